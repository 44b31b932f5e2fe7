package main

import (
	"log"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const cacheLine = 64

// A target emits one routine, for one instruction set and size of lane.
type target struct {
	*routine
	machine
}

func newTarget(f *file, name, params string, size int) target {
	r := newRoutine(f, name, params, size)
	if f.set == neon {
		return newARM(r).target()
	}
	return x86{r, r.code}.target()
}

func (t target) param(name string) reg.Register {
	param, err := t.code.Param(name).Resolve()
	if err != nil {
		log.Fatalf("%s: %v", t.function.Name, err)
	}
	return t.integer(param.Addr)
}

// fields returns a function that addresses the fields of the routine's one
// argument, a pointer to the named Go struct.
func (t target) fields(structName string) func(field string) mem {
	base := t.param("t")
	return func(field string) mem { return fieldOf(base, structName, field) }
}

// fieldOf addresses a field of a Go struct. The offsets come from go_asm.h.
func fieldOf(base reg.Register, structName, field string) mem {
	return mem{Symbol: operand.Symbol{Name: structName + "_" + field}, Base: base}
}

func (t target) triple(r reg.Register) reg.Register { return t.address(indexed(r, r, 2)) }

func imm(n int) op { return operand.I32(n) }

func at(base reg.Register, offset int) mem { return mem{Base: base, Disp: offset} }

// indexed addresses base + times·stride, where times is 0, 1, 2, 4 or 8.
func indexed(base, stride reg.Register, times int) mem {
	if times == 0 {
		return at(base, 0)
	}
	return mem{Base: base, Index: stride, Scale: uint8(times)}
}

func to(label string) op { return operand.LabelRef(label) }

// repeat runs body count times, which must be at least once, and uses up count.
func (t target) repeat(name string, count op, body func()) {
	start := t.newLabel(name)
	t.label(start)
	body()
	t.countDown(count, start)
}

// consume runs body, and takes step from count, while count is at least step.
func (t target) consume(name string, count reg.Register, step int, body func()) {
	start := t.newLabel(name)
	t.jumpIf(count, isUnder, step, start+"_end")
	t.label(start)
	body()
	t.increase(count, imm(-step))
	t.jumpIf(count, isAtLeast, step, start)
	t.label(start + "_end")
}

// unlessZero runs body unless count is zero.
func (t target) unlessZero(count op, body func()) {
	skip := t.newLabel("none")
	t.jumpIf(count, is, 0, skip)
	body()
	t.label(skip)
}

// load reads a vector, with zeros after the tail.
func (t target) load(from mem, part *tail) vector { return t.loadPacked(from, t.size, part) }

func (t target) store(dst mem, v op, part *tail) { t.storePacked(dst, v, t.size, part) }

// copy returns x in a new register.
func (t target) copy(x op) vector {
	v := t.vector()
	t.assign(v, x)
	return v
}

// register returns x in a register, which is x itself if it is one.
func (t target) register(x op) vector {
	if v, ok := x.(vector); ok {
		return v
	}
	return t.copy(x)
}

package main

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type (
	op     = operand.Op
	mem    = operand.Mem
	vector = reg.VecVirtual
)

const cacheLine = 64

type instructionSet struct {
	name         string
	width        int // bytes in a vector
	panelVectors int // vectors across the widest tile that fits in the registers
}

var (
	avx2   = instructionSet{"avx2", 32, 2}
	avx512 = instructionSet{"avx512", 64, 4}
)

func (s instructionSet) owns(symbol string) bool { return strings.HasPrefix(symbol, s.name) }

// A target emits code for one instruction set and element size.
type target struct {
	*file
	set  instructionSet
	size int
}

// pick returns the single- or the double-precision form of an instruction.
func pick[F any](t target, single, double F) F {
	if t.size == 4 {
		return single
	}
	return double
}

func (t target) lanes() int { return t.set.width / t.size }

func (t target) vector() vector {
	if t.set == avx512 {
		return t.ZMM()
	}
	return t.YMM()
}

var structParam = regexp.MustCompile(`\bt \*\w+`)

func (t target) begin(name, params string) {
	t.Function(name)
	t.labels = 0
	t.Attributes(attr.NOSPLIT)
	// avo needs only the sizes of the parameters.
	t.SignatureExpr("func" + structParam.ReplaceAllString(params, "t *struct{}"))
}

func (t target) end() {
	t.VZEROUPPER()
	t.RET()
}

func (t target) param(name string) reg.Register { return t.Load(t.Param(name), t.GP64()) }

// fields returns a function that addresses the fields of the routine's one
// argument, a pointer to the named Go struct. The offsets come from go_asm.h.
func (t target) fields(structName string) func(field string) mem {
	base := t.param("t")
	return func(field string) mem {
		return mem{Symbol: operand.Symbol{Name: structName + "_" + field}, Base: base}
	}
}

// integer copies a 64-bit value to a new register.
func (t target) integer(from op) reg.Register {
	r := t.GP64()
	t.MOVQ(from, r)
	return r
}

// local copies a 64-bit value to the stack, to spare a register.
func (t target) local(from op) mem {
	slot := t.AllocLocal(8)
	t.MOVQ(t.integer(from), slot)
	return slot
}

// address computes an address into a new register.
func (t target) address(m mem) reg.Register {
	r := t.GP64()
	t.LEAQ(m, r)
	return r
}

func (t target) triple(r reg.Register) reg.Register { return t.address(indexed(r, r, 2)) }

// advance adds times·stride to a pointer.
func (t target) advance(pointer, stride op, times int) {
	product := t.GP64()
	t.IMUL3Q(imm(times), stride, product)
	t.ADDQ(product, pointer)
}

func imm(n int) op { return operand.U32(n) }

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
func (t target) repeat(label string, count op, body func()) {
	t.Label(label)
	body()
	t.DECQ(count)
	t.JNZ(to(label))
}

// consume runs body, and takes step from count, while count is at least step.
func (t target) consume(label string, count reg.Register, step int, body func()) {
	t.CMPQ(count, imm(step))
	t.JLT(to(label + "_end"))
	t.Label(label)
	body()
	t.SUBQ(imm(step), count)
	t.CMPQ(count, imm(step))
	t.JGE(to(label))
	t.Label(label + "_end")
}

// table returns a read-only table of n elements, and defines it on first use.
func (t target) table(name string, n int, bits func(i int) uint64) mem {
	if !t.tables[name] {
		t.tables[name] = true
		t.StaticGlobal(name)
		t.DataAttributes(attr.RODATA | attr.NOPTR)
		for i := 0; i < n; i += 8 / t.size {
			t.AppendDatum(operand.U64(bits(i) | pick(t, bits(i+1)<<32, 0)))
		}
	}
	return operand.NewDataAddr(operand.NewStaticSymbol(name), 0)
}

// pattern returns a vector in memory with the same bits in each lane.
func (t target) pattern(bits uint64) mem {
	name := fmt.Sprintf("f%d_%0*x", 8*t.size, 2*t.size, bits)
	return t.table(name, t.lanes(), func(int) uint64 { return bits })
}

// constant returns a vector in memory with v in each lane.
func (t target) constant(v float64) mem {
	return t.pattern(pick(t, uint64(math.Float32bits(float32(v))), math.Float64bits(v)))
}

func (t target) signBit() mem { return t.pattern(1 << (8*t.size - 1)) }

func (t target) allOnes() uint64 { return pick[uint64](t, math.MaxUint32, math.MaxUint64) }

func (t target) broadcast(from mem) vector {
	v := t.vector()
	pick(t, t.VBROADCASTSS, t.VBROADCASTSD)(from, v)
	return v
}

// flushToZero makes subnormal results zero until restore is called. Subnormal
// inputs keep their values.
func (t target) flushToZero() (restore func()) {
	const flushBit = 1 << 15
	saved, control := t.AllocLocal(8), t.GP32()
	changed := saved.Offset(4)
	t.VSTMXCSR(saved)
	t.MOVL(saved, control)
	t.ORL(imm(flushBit), control)
	t.MOVL(control, changed)
	t.VLDMXCSR(changed)
	return func() { t.VLDMXCSR(saved) }
}

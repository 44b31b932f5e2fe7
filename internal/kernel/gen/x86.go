package main

import (
	"cmp"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/reg"
	"github.com/pkg/errors"
)

// x86 is the machine of AVX2 and AVX-512. This file has its control.
type x86 struct {
	*routine
	*build.Context
}

func (m x86) target() target { return target{m.routine, m} }

// pick returns the form of an instruction for lanes of 4 or of 8 bytes.
func pick[F any](m x86, single, double F) F { return [2]F{single, double}[m.precision()] }

func (m x86) integer(from op) reg.Register {
	r := m.GP64()
	m.MOVQ(from, r)
	m.moves[m.last()] = operand.IsRegister(from)
	return r
}

func (m x86) local(from op) op {
	slot := m.AllocLocal(8)
	m.MOVQ(m.integer(from), slot)
	return slot
}

func (m x86) address(of mem) reg.Register {
	r := m.GP64()
	m.LEAQ(of, r)
	return r
}

func (m x86) increase(dst, by op) { m.ADDQ(by, dst) }

func (m x86) advance(pointer, stride op, times int) {
	product := m.GP64()
	m.IMUL3Q(imm(times), stride, product)
	m.ADDQ(product, pointer)
}

func (m x86) remainder(x op, powerOfTwo int) reg.Register {
	r := m.integer(x)
	m.ANDQ(imm(powerOfTwo-1), r)
	return r
}

func (m x86) storeInteger(dst mem, x reg.Register) { m.MOVQ(x, dst) }

func (m x86) jump(label string) { m.JMP(to(label)) }

func (m x86) jumpIf(x op, c condition, n int, label string) {
	m.CMPQ(x, imm(n))
	[...]func(op){is: m.JEQ, isNot: m.JNE, isUnder: m.JLT, isAtLeast: m.JGE}[c](to(label))
}

func (m x86) jumpIfClear(x op, bit int, label string) {
	m.TESTQ(imm(bit), x)
	m.JZ(to(label))
}

func (m x86) jumpIfFalse(flag mem, label string) {
	m.CMPB(flag, operand.U8(0))
	m.JEQ(to(label))
}

func (m x86) countDown(count op, label string) {
	m.DECQ(count)
	m.JNZ(to(label))
}

// flushToZero leaves subnormal inputs their values.
func (m x86) flushToZero() (restore func()) {
	const flushBit = 1 << 15
	saved, control := m.AllocLocal(8), m.GP32()
	changed := saved.Offset(4)
	m.VSTMXCSR(saved)
	m.MOVL(saved, control)
	m.ORL(imm(flushBit), control)
	m.MOVL(control, changed)
	m.VLDMXCSR(changed)
	return func() { m.VLDMXCSR(saved) }
}

func (m x86) finish() error {
	m.VZEROUPPER()
	m.RET()
	numbers, err := m.compile()
	if err != nil {
		return err
	}
	m.function.Allocation = reg.NewEmptyAllocation()
	for id, n := range numbers {
		m.function.Allocation[id] = reg.LookupPhysical(id.Kind(), reg.Index(n), wholeRegister[id.Kind()]).ID()
	}
	return errors.WithStack(cmp.Or(
		pass.BindRegisters(m.function), pass.EnsureBasePointerCalleeSaved(m.function), pass.RequiredISAExtensions(m.function)))
}

var wholeRegister = map[reg.Kind]reg.Spec{reg.KindGP: reg.S64, reg.KindVector: reg.S512, reg.KindOpmask: reg.S64}

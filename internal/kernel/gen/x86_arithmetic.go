package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"
)

func (m x86) register(x op) vector { return m.target().register(x) }

// source returns x as a register or memory. AVX-512 keeps one lane of a
// constant, which the instruction has to broadcast.
func (m x86) source(x op) op {
	c, ok := x.(constant)
	switch {
	case !ok:
		return x
	case m.set == avx512:
		return m.table(m.repeated(c, 8))
	default:
		return m.table(m.repeated(c, m.set.width))
	}
}

// apply emits an instruction, of whose operands one may be memory or a constant.
func (m x86) apply(instruction func(...op), operands ...op) {
	broadcasts := false
	for i, x := range operands {
		if _, ok := x.(constant); ok && m.set == avx512 {
			if broadcasts = m.size >= 4; !broadcasts {
				x = m.register(x)
			}
		}
		operands[i] = m.source(x)
	}
	instruction(operands...)
	if broadcasts {
		m.last().Suffixes = []string{"BCST"}
	}
}

// result emits an instruction that writes a new vector.
func (m x86) result(instruction func(...op), operands ...op) vector {
	v := m.vector()
	m.apply(instruction, append(operands, v)...)
	// avo takes a blend to read its destination.
	m.last().Inputs = slices.DeleteFunc(m.last().Inputs, func(x op) bool { return x == v })
	return v
}

func (m x86) binary(instruction func(...op), x, y op) vector {
	return m.result(instruction, y, m.register(x))
}

func (m x86) assign(dst vector, x op) {
	switch c, isConstant := x.(constant); {
	case isConstant && c == 0:
		m.VXORPS(dst, dst, dst)
	case isConstant && m.set == avx512:
		pick(m, m.VBROADCASTSS, m.VBROADCASTSD)(m.source(c), dst)
	default:
		m.VMOVUPS(m.source(x), dst)
		m.moves[m.last()] = operand.IsRegister(x)
	}
}

func (m x86) add(x, y op) vector { return m.binary(pick(m, m.VADDPS, m.VADDPD), x, y) }
func (m x86) sub(x, y op) vector { return m.binary(pick(m, m.VSUBPS, m.VSUBPD), x, y) }
func (m x86) mul(x, y op) vector { return m.binary(pick(m, m.VMULPS, m.VMULPD), x, y) }
func (m x86) div(x, y op) vector { return m.binary(pick(m, m.VDIVPS, m.VDIVPD), x, y) }
func (m x86) sqrt(x op) vector   { return m.result(pick(m, m.VSQRTPS, m.VSQRTPD), x) }
func (m x86) neg(x op) vector    { return m.xor(x, m.signBit()) }
func (m x86) abs(x op) vector    { return m.and(x, m.signBit()-1) }

func (m x86) round(x op, mode rounding) vector {
	const quietly = 1 << 3
	if m.set == avx512 {
		return m.result(pick(m, m.VRNDSCALEPS, m.VRNDSCALEPD), operand.U8(mode|quietly), x)
	}
	v := m.vector()
	pick(m, m.VROUNDPS, m.VROUNDPD)(operand.U8(mode|quietly), m.source(x), v)
	return v
}

func (m x86) fma(x, y, z op) vector {
	if !operand.IsRegister(z) && operand.IsRegister(y) {
		v := m.target().copy(x)
		m.apply(pick(m, m.VFMADD213PS, m.VFMADD213PD), z, y, v)
		return v
	}
	sum := m.target().copy(z)
	m.addProduct(sum, x, y)
	return sum
}

func (m x86) subProduct(z, x, y op) vector {
	v := m.target().copy(z)
	m.apply(pick(m, m.VFNMADD231PS, m.VFNMADD231PD), y, m.register(x), v)
	return v
}

func (m x86) addProduct(sum vector, x, y op) {
	m.apply(pick(m, m.VFMADD231PS, m.VFMADD231PD), y, m.register(x), sum)
}

func (m x86) addTo(sum vector, x op) { m.apply(pick(m, m.VADDPS, m.VADDPD), x, sum, sum) }

// The instructions give y if either is NaN or both are zero.
func (m x86) maxSkippingNaN(x, y op) vector { return m.binary(pick(m, m.VMAXPS, m.VMAXPD), x, y) }
func (m x86) minSkippingNaN(x, y op) vector { return m.binary(pick(m, m.VMINPS, m.VMINPD), x, y) }

func (m x86) raised(x, y op) vector  { return m.maxSkippingNaN(y, x) }
func (m x86) lowered(x, y op) vector { return m.minSkippingNaN(y, x) }

func (m x86) max(x, y op) vector {
	const unordered = 0x03
	return m.nanWhere(m.compare(x, unordered, y), m.and(m.maxSkippingNaN(x, y), m.maxSkippingNaN(y, x)))
}

func (m x86) min(x, y op) vector { return m.or(m.minSkippingNaN(x, y), m.minSkippingNaN(y, x)) }

// maxMagnitude compares the bits as integers, among which NaNs are the greatest.
func (m x86) maxMagnitude(x, y op) vector {
	if m.set == avx2 && m.size == 8 {
		return m.choose(m.lessIntegers(x, y), y, x)
	}
	return m.binary(pick(m, m.VPMAXSD, m.VPMAXSQ), x, y)
}

func (m x86) and(x, y op) vector { return m.binary(pick(m, m.VANDPS, m.VANDPD), x, y) }
func (m x86) or(x, y op) vector  { return m.binary(pick(m, m.VORPS, m.VORPD), x, y) }
func (m x86) xor(x, y op) vector { return m.binary(pick(m, m.VXORPS, m.VXORPD), x, y) }

func (m x86) addIntegers(x, y op) vector { return m.binary(pick(m, m.VPADDD, m.VPADDQ), x, y) }
func (m x86) subIntegers(x, y op) vector { return m.binary(pick(m, m.VPSUBD, m.VPSUBQ), x, y) }

func (m x86) shiftLeft(x op, bits int) vector {
	return m.binary(pick(m, m.VPSLLD, m.VPSLLQ), x, operand.U8(bits))
}

func (m x86) shiftRight(x op, bits int) vector {
	return m.binary(pick(m, m.VPSRLD, m.VPSRLQ), x, operand.U8(bits))
}

func (m x86) toFloat(x op) vector {
	if m.set == avx512 || m.size == 4 {
		return m.result(pick(m, m.VCVTDQ2PS, m.VCVTQQ2PD), x)
	}
	// Each half becomes the low bits of a large float; the high one with 2³¹ added, to make it unsigned.
	high := m.xor(m.shiftRight(x, 32), m.constant(0x1p84+0x1p63))
	low := m.or(m.and(x, constant(math.MaxUint32)), m.constant(0x1p52))
	return m.add(m.sub(high, m.constant(0x1p84+0x1p63+0x1p52)), low)
}

func (m x86) toInteger(x op) vector {
	limit := math.Ldexp(1, 8*m.size-1)
	var n vector
	if m.set == avx512 || m.size == 4 {
		// This gives the least integer for all that is out of range.
		n = m.result(pick(m, m.VCVTTPS2DQ, m.VCVTTPD2QQ), x)
	} else {
		t := m.target()
		whole := m.round(t.atLeast(x, -limit), toZero)
		high := m.round(m.mul(whole, m.constant(0x1p-32)), down)
		low := m.subProduct(whole, high, m.constant(0x1p32))
		n = m.addIntegers(m.shiftLeft(t.inLowBits(high), 32), m.subIntegers(t.inLowBits(low), t.rounder(0)))
	}
	return m.choose(m.compare(x, less, m.constant(limit)), n, m.keep(m.compare(x, equal, x), m.signBit()-1))
}

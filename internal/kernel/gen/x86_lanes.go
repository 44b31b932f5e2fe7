package main

import (
	"bytes"
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the masking and shuffling of x86. A mask is an opmask register
// in AVX-512, and in AVX2 a vector whose lanes have all bits alike.

func (m x86) newMask(instruction func(...op), operands ...op) op {
	if m.set == avx2 {
		return m.result(instruction, operands...)
	}
	mask := m.K()
	m.apply(instruction, append(operands, mask)...)
	return mask
}

func (m x86) compare(x op, p predicate, y op) op {
	return m.newMask(pick(m, m.VCMPPS, m.VCMPPD), operand.U8(p), y, m.register(x))
}

func (m x86) equalIntegers(x, y op) op {
	return m.newMask(map[int]func(...op){1: m.VPCMPEQB, 4: m.VPCMPEQD, 8: m.VPCMPEQQ}[m.size], y, m.register(x))
}

func (m x86) lessIntegers(x, y op) op {
	return m.newMask(pick(m, m.VPCMPGTD, m.VPCMPGTQ), x, m.register(y))
}

func (m x86) both(a, b op) op {
	if m.set == avx2 {
		return m.and(a, b)
	}
	mask := m.K()
	m.KANDW(a, b, mask)
	return mask
}

func (m x86) either(a, b op) op {
	if m.set == avx2 {
		return m.or(a, b)
	}
	mask := m.K()
	m.KORW(a, b, mask)
	return mask
}

func (m x86) marks(mask op) reg.Register {
	bits := m.GP64()
	if m.set == avx2 {
		pick(m, m.VMOVMSKPS, m.VMOVMSKPD)(mask, bits.As32())
	} else {
		m.KMOVW(mask, bits.As32())
	}
	return bits
}

func (m x86) choose(mask, yes, no op) vector {
	if m.set == avx512 {
		return m.result(map[int]func(...op){1: m.VPBLENDMB, 4: m.VBLENDMPS, 8: m.VBLENDMPD}[m.size], yes, m.register(no), mask)
	}
	v := m.vector()
	map[int]func(op, op, op, op){1: m.VPBLENDVB, 4: m.VBLENDVPS, 8: m.VBLENDVPD}[m.size](mask, m.source(yes), m.register(no), v)
	return v
}

func (m x86) keep(mask, x op) vector {
	if m.set == avx2 {
		return m.and(mask, x)
	}
	v := m.vector()
	if _, ok := x.(constant); ok && m.size >= 4 {
		pick(m, m.VBROADCASTSS_Z, m.VBROADCASTSD_Z)(m.source(x), mask, v)
	} else {
		map[int]func(op, op, op){1: m.VMOVDQU8_Z, 4: m.VMOVUPS_Z, 8: m.VMOVUPD_Z}[m.size](m.register(x), mask, v)
	}
	return v
}

// nanWhere sets all bits, which makes a NaN.
func (m x86) nanWhere(mask, x op) vector {
	if m.set == avx2 {
		return m.or(x, mask)
	}
	return m.choose(mask, m.allOnes(), x)
}

func (m x86) swapped(x vector, bytes int) vector {
	const swapPairs, swapNeighbours = operand.U8(0b01_00_11_10), operand.U8(0b10_11_00_01)
	result := m.vector()
	switch {
	case bytes == 32:
		m.VSHUFF32X4(swapPairs, x, x, result)
	case bytes == 16 && m.set == avx512:
		m.VSHUFF32X4(swapNeighbours, x, x, result)
	case bytes == 16:
		m.VPERM2F128(operand.U8(1), x, x, result)
	case bytes == 8:
		m.VPERMILPS(swapPairs, x, result)
	default:
		m.VPERMILPS(swapNeighbours, x, result)
	}
	return result
}

func (m x86) zip(x, y vector, bytes int) (low, high vector) {
	if bytes == 4 {
		return m.binary(m.VUNPCKLPS, x, y), m.binary(m.VUNPCKHPS, x, y)
	}
	return m.binary(m.VUNPCKLPD, x, y), m.binary(m.VUNPCKHPD, x, y)
}

// A resize is the sizes of a packed element and of a lane.
type resize struct{ packed, lane int }

func (m x86) widen(x vector, size int, signed bool) vector {
	instructions := map[resize]func(...op){{1, 4}: m.VPMOVZXBD, {2, 4}: m.VPMOVZXWD, {1, 8}: m.VPMOVZXBQ}
	if signed {
		instructions = map[resize]func(...op){{1, 4}: m.VPMOVSXBD, {4, 8}: m.VPMOVSXDQ}
	}
	return m.result(instructions[resize{size, m.size}], low(x, size*m.lanes()))
}

func (m x86) narrow(x op, size int) vector {
	v := m.vector()
	if m.set == avx512 {
		instructions := map[resize]func(...op){{1, 4}: m.VPMOVDB, {2, 4}: m.VPMOVDW, {1, 8}: m.VPMOVQB, {4, 8}: m.VPMOVQD}
		instructions[resize{size, m.size}](m.register(x), low(v, size*m.lanes()))
		return v
	}
	// Each group moves its bytes to their final places, and clears the others.
	const clears = 0x80
	order := bytes.Repeat([]byte{clears}, m.set.width)
	for i := range size * m.lanes() {
		from := i/size*m.size + i%size
		order[from/groupBytes*groupBytes+i] = byte(from % groupBytes)
	}
	spread := m.binary(m.VPSHUFB, x, m.table(fmt.Sprintf("narrow%dto%d", m.size, size), order))
	m.VEXTRACTI128(operand.U8(1), spread, v.AsX())
	m.VPOR(spread.AsX(), v.AsX(), v.AsX())
	return v
}

func (m x86) widenFloats(x vector) vector {
	return m.result(pick(m, m.VCVTPH2PS, m.VCVTPS2PD), low(x, m.set.width/2))
}

func (m x86) narrowFloats(x op) vector {
	v := m.vector()
	switch half := low(v, m.set.width/2); {
	case m.size == 4:
		m.VCVTPS2PH(operand.U8(toEven), m.register(x), half)
	case m.set == avx512:
		m.VCVTPD2PS(m.register(x), half)
	default:
		m.VCVTPD2PSY(m.register(x), half)
	}
	return v
}

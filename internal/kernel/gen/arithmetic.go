package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

// The methods in this file build expressions: each returns a new register and
// leaves its operands alone, unless it says otherwise. An operand may be a
// register or memory.

// A predicate is the immediate operand of VCMPPS.
type predicate uint8

const (
	equal     predicate = 0x00
	unordered predicate = 0x03
	notEqual  predicate = 0x04 // true for NaN
	less      predicate = 0x11
	notLess   predicate = 0x15 // true for NaN
	notAtMost predicate = 0x16 // true for NaN
	greater   predicate = 0x1e
)

func (t target) register(x op) op {
	if operand.IsMem(x) {
		return t.load(x, nil)
	}
	return x
}

func (t target) binary(instruction func(...op), x, y op) vector {
	result := t.vector()
	instruction(y, t.register(x), result)
	return result
}

func (t target) zero() vector {
	v := t.vector()
	t.VXORPS(v, v, v)
	return v
}

func (t target) add(x, y op) vector { return t.binary(pick(t, t.VADDPS, t.VADDPD), x, y) }
func (t target) sub(x, y op) vector { return t.binary(pick(t, t.VSUBPS, t.VSUBPD), x, y) }
func (t target) mul(x, y op) vector { return t.binary(pick(t, t.VMULPS, t.VMULPD), x, y) }
func (t target) div(x, y op) vector { return t.binary(pick(t, t.VDIVPS, t.VDIVPD), x, y) }
func (t target) and(x, y op) vector { return t.binary(t.VANDPS, x, y) }
func (t target) or(x, y op) vector  { return t.binary(t.VORPS, x, y) }
func (t target) neg(x op) vector    { return t.binary(t.VXORPS, x, t.signBit()) }
func (t target) abs(x op) vector    { return t.and(x, t.pattern(t.allOnes()>>1)) }

func (t target) sqrt(x op) vector {
	root := t.vector()
	pick(t, t.VSQRTPS, t.VSQRTPD)(x, root)
	return root
}

// maxOrSecond and minOrSecond return y if either is NaN or both are zero.
func (t target) maxOrSecond(x, y op) vector { return t.binary(pick(t, t.VMAXPS, t.VMAXPD), x, y) }
func (t target) minOrSecond(x, y op) vector { return t.binary(pick(t, t.VMINPS, t.VMINPD), x, y) }

// max and min treat NaN and signed zeros as Go's built-in functions do.
func (t target) max(x, y op) vector {
	ordered := t.and(t.maxOrSecond(x, y), t.maxOrSecond(y, x))
	if t.set == avx2 {
		return t.or(ordered, t.compare(x, unordered, y)) // A lane of ones is a NaN.
	}
	return t.choose(t.compare(x, unordered, y), t.pattern(t.allOnes()), ordered)
}

func (t target) min(x, y op) vector { return t.or(t.minOrSecond(x, y), t.minOrSecond(y, x)) }

// atLeast, atMost and clamp let NaN through.
func (t target) atLeast(x op, low float64) vector { return t.maxOrSecond(t.constant(low), x) }
func (t target) atMost(x op, high float64) vector { return t.minOrSecond(t.constant(high), x) }

func (t target) clamp(x op, low, high float64) vector { return t.atMost(t.atLeast(x, low), high) }

// addProduct adds x·y to sum in place, with one rounding.
func (t target) addProduct(sum vector, x, y op) {
	pick(t, t.VFMADD231PS, t.VFMADD231PD)(y, x, sum)
}

// scaleAndAdd sets x to x·y + z in place, with one rounding.
func (t target) scaleAndAdd(x vector, y, z op) {
	pick(t, t.VFMADD213PS, t.VFMADD213PD)(z, t.register(y), x)
}

// fma returns x·y + z with one rounding.
func (t target) fma(x, y, z op) vector {
	sum := t.load(z, nil)
	t.addProduct(sum, x, y)
	return sum
}

// polynomial evaluates at x the coefficients, which start with the constant term.
func (t target) polynomial(x op, coefficients []float64) vector {
	sum := t.load(t.constant(coefficients[len(coefficients)-1]), nil)
	for i := len(coefficients) - 2; i >= 0; i-- {
		t.scaleAndAdd(sum, x, t.constant(coefficients[i]))
	}
	return sum
}

// compare returns a mask of the lanes in which the predicate holds.
func (t target) compare(x op, p predicate, y op) op {
	mask := op(t.vector())
	if t.set == avx512 {
		mask = t.K()
	}
	pick(t, t.VCMPPS, t.VCMPPD)(operand.U8(p), y, t.register(x), mask)
	return mask
}

// choose returns yes in the lanes of mask and no in the others.
func (t target) choose(mask, yes, no op) vector {
	result := t.vector()
	if t.set == avx512 {
		pick(t, t.VBLENDMPS, t.VBLENDMPD)(yes, t.register(no), mask, result)
	} else {
		pick(t, t.VBLENDVPS, t.VBLENDVPD)(mask, yes, t.register(no), result)
	}
	return result
}

// keep returns x in the lanes of mask and zero in the others.
func (t target) keep(mask, x op) vector {
	if t.set == avx512 {
		return t.load(x, &tail{mask: mask})
	}
	return t.and(mask, x)
}

func (t target) minusInfinity() mem { return t.constant(math.Inf(-1)) }

// fold combines all lanes of x, and leaves the result in each.
func (t target) fold(x vector, combine func(x, y op) vector) vector {
	for distance := t.set.width / 2; distance >= t.size; distance /= 2 {
		x = combine(x, t.swapped(x, distance))
	}
	return x
}

// swapped exchanges neighbouring groups of the given number of bytes.
func (t target) swapped(x vector, group int) vector {
	const swapPairs, swapNeighbours = operand.U8(0b01_00_11_10), operand.U8(0b10_11_00_01)
	result := t.vector()
	switch {
	case group == 32:
		t.VSHUFF32X4(swapPairs, x, x, result)
	case group == 16 && t.set == avx512:
		t.VSHUFF32X4(swapNeighbours, x, x, result)
	case group == 16:
		t.VPERM2F128(operand.U8(1), x, x, result)
	case group == 8:
		t.VPERMILPS(swapPairs, x, result)
	default:
		t.VPERMILPS(swapNeighbours, x, result)
	}
	return result
}

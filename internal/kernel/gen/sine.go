package main

import "math"

// reducedReach bounds the reduced argument. It is over π/4 because the quotient by π/2 is rounded.
const reducedReach = 0.86

var (
	// Up to this magnitude, three floats hold enough of π.
	sineReach = [2]float64{0x1p20, 0x1p45}

	// (sin r − r) / r³ and (cos r − 1) / r², as functions of r².
	sinTail = fitBoth(func(z number) number { return z.sqrt().sin().div(z.sqrt()).plus(-1).div(z) }, 0, reducedReach*reducedReach, 3, 6)
	cosTail = fitBoth(func(z number) number { return z.sqrt().cos().plus(-1).div(z) }, 0, reducedReach*reducedReach, 3, 6)
)

// sine returns sin(|x| + quarters·π/2), and the lanes that are out of its reach.
func (t target) sine(x op, quarters float64) (y vector, rare op) {
	r := t.abs(x)
	rare = t.compare(r, greater, t.constant(sineReach[t.precision()]))
	quadrant := t.fma(r, t.constant(2/math.Pi), t.rounder(quarters))
	n := t.sub(quadrant, t.rounder(quarters))
	for _, part := range t.parts(pi.over(2), 3) {
		r = t.subProduct(r, n, part)
	}
	square := t.mul(r, r)
	sin := t.fma(t.mul(t.polynomial(square, sinTail[t.precision()]), square), r, r)
	cos := t.fma(t.polynomial(square, cosTail[t.precision()]), square, t.one())
	even := t.equalIntegers(t.and(quadrant, constant(1)), constant(0))
	return t.xor(t.choose(even, sin, cos), t.signOf(t.shiftLeft(quadrant, 8*t.size-2))), rare
}

func (t target) sin(in []vector) (y vector, rare op) {
	y, rare = t.sine(in[0], 0)
	return t.xor(y, t.signOf(in[0])), rare
}

func (t target) cos(in []vector) (y vector, rare op) { return t.sine(in[0], 1) }

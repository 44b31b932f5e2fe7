package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

// The formulas in this file are for float32 only. The tests of package kernel
// hold them to the error bounds that its documentation states.

const (
	fractionBits = 23
	exponentBias = 127
	minNormal    = 0x1p-126

	// ln2High has few enough bits that its product with an exponent is exact.
	ln2High = 0x1.62e4p-1
	ln2Low  = math.Ln2 - ln2High

	// GELUTanh is x·sigmoid(geluLinear·x + geluCubic·x³).
	geluLinear = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic  = 0.044715 * geluLinear

	// Beyond ±geluReach both forms of GELU are x or 0.
	geluReach = 14

	erfSplit, erfReach = 1, 4
	millsScale         = 0.3
)

var (
	// eʳ, for |r| ≤ ln 2 / 2.
	expCoefficients = append([]float64{1, 1},
		fit(series(func(k int) float64 { return 1 / factorial(k+2) }), -math.Ln2/2, math.Ln2/2, 4)...)

	// (log(1+f) − f) / f², for 1+f in [√½, √2].
	logCoefficients = fit(series(func(k int) float64 { return -alternating(k) / float64(k+2) }),
		math.Sqrt2/2-1, math.Sqrt2-1, 8)

	// erf(x)/x − 1 as a function of x², for |x| ≤ erfSplit.
	erfNearCoefficients = fit(func(square float64) float64 {
		return math.Erf(math.Sqrt(square))/math.Sqrt(square) - 1
	}, 0, erfSplit*erfSplit, 6)

	// log erfc(erfSplit + d), up to erfReach.
	erfFarCoefficients = fit(func(d float64) float64 { return math.Log(math.Erfc(erfSplit + d)) },
		0, erfReach-erfSplit, 8)

	// Φ(−a) / (s·exp(−a²/2)) as a function of s = 1 / (1 + millsScale·a).
	millsCoefficients = fit(func(s float64) float64 {
		a := (1/s - 1) / millsScale
		return math.Erfc(a/math.Sqrt2) / 2 * math.Exp(a*a/2) / s
	}, 1/(1+millsScale*geluReach), 1, 9)
)

// splitByLn2 writes x as n·ln 2 + r, where n is an integer and |r| ≤ ln 2 / 2.
// The low bits of exponent hold n + bias.
func (t target) splitByLn2(x op, bias float64) (exponent, r vector) {
	// Floats of this size are one apart, so adding it rounds to an integer.
	rounder := t.constant(1.5*(1<<fractionBits) + bias)
	exponent = t.fma(x, t.constant(math.Log2E), rounder)
	n := t.sub(exponent, rounder)
	r = t.fma(n, t.constant(-ln2High), x)
	t.addProduct(r, n, t.constant(-ln2Low))
	return exponent, r
}

func (t target) shift(instruction func(...op), x op, bits int) vector {
	result := t.vector()
	instruction(operand.U8(bits), x, result)
	return result
}

// powerOfTwo moves the low bits of a biased exponent into place.
func (t target) powerOfTwo(exponent op) vector { return t.shift(t.VPSLLD, exponent, fractionBits) }

// flushedExp returns eˣ, or zero in place of a result under 2⁻¹²⁵.
func (t target) flushedExp(x op) vector {
	// As 2eʳ·2ⁿ⁻¹, the power is zero at the low limit and finite at the high one.
	exponent, r := t.splitByLn2(t.clamp(x, -87.3, 89), exponentBias-1)
	return t.mul(t.polynomial(r, scaled(expCoefficients, 2)), t.powerOfTwo(exponent))
}

// exp returns eˣ with gradual underflow.
func (t target) exp(x op) vector {
	const underflow = -104
	// 2ⁿ may be out of range, so it is applied in two halves.
	exponent, r := t.splitByLn2(t.clamp(x, underflow, 89), 2*exponentBias)
	half := t.shift(t.VPSRLD, exponent, 1)
	rest := t.binary(t.VPSUBD, exponent, half)
	// Masked-out logits would otherwise take the slow way to zero.
	mantissa := t.keep(t.compare(x, notLess, t.constant(underflow)), t.polynomial(r, expCoefficients))
	return t.mul(t.mul(mantissa, t.powerOfTwo(half)), t.powerOfTwo(rest))
}

func (t target) log(x op) vector {
	subnormal := t.compare(x, less, t.constant(minNormal))
	normal := t.choose(subnormal, t.mul(x, t.constant(1<<fractionBits)), x)

	// Write it as 2ⁿ·(1+f), with 1+f in [√½, √2).
	exponent := t.shift(t.VPSRAD, t.binary(t.VPSUBD, normal, t.constant(math.Sqrt2/2)), fractionBits)
	f := t.sub(t.binary(t.VPSUBD, normal, t.powerOfTwo(exponent)), t.constant(1))
	t.VCVTDQ2PS(exponent, exponent)
	n := t.sub(exponent, t.keep(subnormal, t.constant(fractionBits)))

	y := t.mul(t.polynomial(f, logCoefficients), t.mul(f, f))
	t.addProduct(y, n, t.constant(ln2Low))
	y = t.add(y, f)
	t.addProduct(y, n, t.constant(ln2High))

	y = t.choose(t.compare(x, notLess, t.constant(math.Inf(1))), x, y)
	y = t.choose(t.compare(x, less, t.constant(0)), t.pattern(t.allOnes()), y)
	return t.choose(t.compare(x, equal, t.constant(0)), t.minusInfinity(), y)
}

// withSignOf gives a non-negative magnitude the sign of x.
func (t target) withSignOf(x, magnitude op) vector { return t.or(magnitude, t.and(x, t.signBit())) }

// tanh uses m / (m + 2), where m = e²ˣ − 1 is computed without cancellation.
func (t target) tanh(x op) vector {
	a := t.atMost(t.abs(x), 10)
	exponent, r := t.splitByLn2(t.add(a, a), exponentBias)
	power := t.powerOfTwo(exponent)
	m := t.sub(power, t.constant(1))
	growth := t.mul(t.polynomial(r, expCoefficients[2:]), r)
	t.scaleAndAdd(growth, r, r) // eʳ − 1
	t.addProduct(m, power, growth)
	return t.withSignOf(x, t.div(m, t.add(m, t.constant(2))))
}

func (t target) sigmoid(x op) vector {
	return t.div(t.constant(1), t.add(t.flushedExp(t.neg(x)), t.constant(1)))
}

func (t target) erf(x op) vector {
	a := t.atMost(t.abs(x), erfReach)
	near := t.polynomial(t.mul(a, a), erfNearCoefficients)
	t.scaleAndAdd(near, a, a)
	far := t.sub(t.constant(1), t.flushedExp(t.polynomial(t.sub(a, t.constant(erfSplit)), erfFarCoefficients)))
	return t.withSignOf(x, t.choose(t.compare(a, less, t.constant(erfSplit)), near, far))
}

// normal returns Φ(x) and exp(−x²/2). It works from the tail, Φ(−|x|), so that
// small results keep their relative accuracy.
func (t target) normal(x op) (cdf, bell vector) {
	a := t.atMost(t.abs(x), geluReach)
	minusHalf := t.mul(a, t.constant(-0.5))
	exponent := t.mul(minusHalf, a)
	// The exponential would magnify the rounding error of its argument.
	t.VFMSUB213PS(exponent, a, minusHalf)
	bell = t.flushedExp(exponent)
	t.addProduct(bell, bell, minusHalf)

	s := t.div(t.constant(1), t.fma(a, t.constant(millsScale), t.constant(1)))
	tail := t.mul(t.mul(t.polynomial(s, millsCoefficients), s), bell)
	return t.choose(t.compare(x, less, t.constant(0)), tail, t.sub(t.constant(1), tail)), bell
}

func (t target) gelu(x op) vector {
	cdf, _ := t.normal(x)
	return t.mul(t.atLeast(x, -geluReach), cdf)
}

func (t target) geluSlope(x op) vector {
	slope, bell := t.normal(x)
	t.addProduct(slope, bell, t.mul(t.clamp(x, -geluReach, geluReach), t.constant(1/(math.Sqrt2*math.SqrtPi))))
	return slope
}

// geluOdds returns e⁻ᵘ, where GELUTanh is x·sigmoid(u).
func (t target) geluOdds(x, square op) vector {
	return t.flushedExp(t.mul(x, t.polynomial(square, []float64{-geluLinear, -geluCubic})))
}

func (t target) geluTanh(x op) vector {
	return t.div(t.atLeast(x, -geluReach), t.add(t.geluOdds(x, t.mul(x, x)), t.constant(1)))
}

func (t target) geluTanhSlope(x op) vector {
	x = t.clamp(x, -geluReach, geluReach)
	square := t.mul(x, x)
	odds := t.geluOdds(x, square)
	s := t.div(t.constant(1), t.add(odds, t.constant(1)))
	// This is 1 − s without cancellation. Infinite odds make it NaN, and so 1.
	complement := t.minOrSecond(t.mul(odds, s), t.constant(1))
	growth := t.mul(x, t.polynomial(square, []float64{geluLinear, 3 * geluCubic}))
	return t.mul(s, t.fma(growth, complement, t.constant(1)))
}

package main

import "math"

// The tests of package kernel hold the formulas in this file, and those for the
// other functions, to the error bounds that its documentation states.

var (
	// ln2High has few enough bits that its product with an exponent is exact.
	ln2High = [2]float64{math.Floor(math.Ln2*0x1p16) / 0x1p16, math.Floor(math.Ln2*0x1p42) / 0x1p42}

	// Beyond these, eˣ is infinite, zero, and in flushedExp zero.
	expOverflow, expUnderflow, expFlushed = [2]float64{89, 710}, [2]float64{-104, -746}, [2]float64{-87.3, -708.3}

	// Beyond this, eˣ is too small to change 1.
	expNegligible = [2]float64{-20, -40}

	// (eʳ − 1 − r) / r², for |r| ≤ ln 2 / 2.
	expTail = fitBoth(func(r number) number { return r.exp().plus(-1).sub(r).div(r.mul(r)) }, -math.Ln2/2, math.Ln2/2, 4, 9)
)

func (t target) ln2() (high, low constant) {
	part := ln2High[t.precision()]
	return t.constant(part), t.constant(ln2.plus(-part).rounded())
}

// countLn2 returns n, the integer nearest to x / ln 2. The low bits of exponent hold n + bias.
func (t target) countLn2(x op, bias float64) (exponent, n vector) {
	exponent = t.fma(x, t.constant(math.Log2E), t.rounder(bias))
	return exponent, t.sub(exponent, t.rounder(bias))
}

// splitByLn2 writes x as n·ln 2 + r, with n as countLn2 gives it.
func (t target) splitByLn2(x op, bias float64) (exponent, r vector) {
	high, low := t.ln2()
	exponent, n := t.countLn2(x, bias)
	return exponent, t.subProduct(t.subProduct(x, n, high), n, low)
}

// powerOfTwo moves the low bits of a biased exponent into place.
func (t target) powerOfTwo(exponent op) vector { return t.shiftLeft(exponent, t.fractionBits()) }

// scaleGradually multiplies x by a power of two whose exponent has twice the
// bias. That may be out of range, so it is applied in two halves.
func (t target) scaleGradually(x, exponent op) vector {
	half := t.shiftRight(exponent, 1)
	return t.mul(t.mul(x, t.powerOfTwo(half)), t.powerOfTwo(t.subIntegers(exponent, half)))
}

func (t target) expCoefficients() []float64 {
	return append([]float64{1, 1}, expTail[t.precision()]...)
}

// flushedExp returns eˣ, or zero in place of a result under twice the least normal number.
func (t target) flushedExp(x op) vector {
	// As 2eʳ·2ⁿ⁻¹, the power is zero at the low limit and finite at the high one.
	exponent, r := t.splitByLn2(t.clamp(x, expFlushed[t.precision()], expOverflow[t.precision()]), t.exponentBias()-1)
	return t.mul(t.polynomial(r, scaled(t.expCoefficients(), 2)), t.powerOfTwo(exponent))
}

// exp returns eˣ with gradual underflow.
func (t target) exp(x op) vector {
	if t.set == avx512 {
		return t.machine.(x86).expByTable(x)
	}
	underflow := expUnderflow[t.precision()]
	// Masked-out logits would otherwise take the slow way to zero.
	aboveZero := t.compare(x, notLess, t.constant(underflow))
	exponent, r := t.splitByLn2(t.clamp(x, underflow, expOverflow[t.precision()]), 2*t.exponentBias())
	return t.scaleGradually(t.keep(aboveZero, t.polynomial(r, t.expCoefficients())), exponent)
}

// scaledExpm1 returns (eˣ − 1)·2ˢ without cancellation, if eˣ·2ˢ is a normal number.
func (t target) scaledExpm1(x op, s int) vector {
	exponent, r := t.splitByLn2(x, t.exponentBias()+float64(s))
	growth := t.fma(t.mul(t.polynomial(r, expTail[t.precision()]), r), r, r) // eʳ − 1
	power := t.powerOfTwo(exponent)
	return t.fma(power, growth, t.sub(power, t.constant(math.Ldexp(1, s))))
}

func (t target) expm1(x op) vector {
	// Halving keeps the power of two finite, but would cost the least numbers their last bit.
	half := t.scaledExpm1(t.clamp(x, expNegligible[t.precision()], expOverflow[t.precision()]), -1)
	return t.choose(t.compare(t.abs(x), less, t.constant(0x1p-60)), x, t.add(half, half))
}

// tanh is m / (m + 2), where m = e²ˣ − 1.
func (t target) tanh(x op) vector {
	a := t.atMost(t.abs(x), -expNegligible[t.precision()]/2)
	m := t.scaledExpm1(t.add(a, a), 0)
	return t.withSignOf(x, t.div(m, t.add(m, t.constant(2))))
}

func (t target) sigmoid(x op) vector { return t.reciprocal(t.add(t.flushedExp(t.neg(x)), t.one())) }

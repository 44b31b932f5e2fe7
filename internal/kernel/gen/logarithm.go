package main

import "math"

// The range of f, if 1+f is in [√½, √2].
const leastFraction, greatestFraction = math.Sqrt2/2 - 1, math.Sqrt2 - 1

// (log(1+f) − f) / f²
var logTail = fitBoth(func(f number) number { return f.plus(1).log().sub(f).div(f.mul(f)) }, leastFraction, greatestFraction, 8, 20)

// splitNormal writes a positive normal x as 2ⁿ·(1+f), with 1+f in [√½, √2).
// exponent is n plus the bias, as an integer.
func (t target) splitNormal(x op) (exponent, f vector) {
	root := t.constant(math.Sqrt2 / 2)
	carried := t.addIntegers(x, t.one()-root)
	mantissa := t.addIntegers(t.and(carried, constant(1)<<t.fractionBits()-1), root)
	return t.shiftRight(carried, t.fractionBits()), t.sub(mantissa, t.one())
}

// unbiased returns a biased exponent as a float, given the rounder for its bias.
func (t target) unbiased(exponent, rounder op) vector {
	return t.sub(t.or(exponent, t.rounder(0)), rounder)
}

// splitByTwo is splitNormal for subnormal numbers too, and with n as a float.
func (t target) splitByTwo(x op) (n, f vector) {
	bias, bits := t.exponentBias(), t.fractionBits()
	subnormal := t.compare(x, less, t.constant(math.Exp2(1-bias)))
	exponent, f := t.splitNormal(t.choose(subnormal, t.mul(x, t.constant(math.Ldexp(1, bits))), x))
	return t.unbiased(exponent, t.choose(subnormal, t.rounder(bias+float64(bits)), t.rounder(bias))), f
}

// logOfParts returns log(2ⁿ·(1+f)).
func (t target) logOfParts(n, f op) vector {
	high, low := t.ln2()
	y := t.mul(t.polynomial(f, logTail[t.precision()]), t.mul(f, f))
	return t.fma(n, high, t.add(t.fma(n, low, y), f))
}

// withLogLimits corrects y, the logarithm of x, where x is zero, infinite or NaN.
func (t target) withLogLimits(x, y op) vector {
	y = t.choose(t.compare(x, less, t.infinity()), y, x)
	return t.choose(t.compare(x, equal, constant(0)), t.constant(math.Inf(-1)), y)
}

func (t target) log(x op) vector {
	if t.set == avx512 {
		return t.machine.(x86).logByTable(x)
	}
	y := t.withLogLimits(x, t.logOfParts(t.splitByTwo(x)))
	return t.nanWhere(t.compare(x, less, constant(0)), y)
}

func (t target) log1p(x op) vector {
	sum := t.add(x, t.one())
	exponent, f := t.splitNormal(sum)
	// What the sum has lost goes back into f. Where 2⁻ⁿ is out of range, its bits make 0 or −∞.
	lost := t.sub(x, t.sub(sum, t.one()))
	inverse := t.atLeast(t.powerOfTwo(t.subIntegers(constant(2*t.exponentBias()), exponent)), 0)
	y := t.logOfParts(t.unbiased(exponent, t.rounder(t.exponentBias())), t.fma(lost, inverse, f))
	return t.nanWhere(t.compare(sum, less, constant(0)), t.withSignOf(x, t.withLogLimits(sum, y)))
}

// softplus is max(x, 0) + log(1 + e), where e = exp(−|x|) is at most 1.
func (t target) softplus(x op) vector {
	e := t.exp(t.or(x, t.signBit()))
	halved := t.compare(e, greater, t.constant(greatestFraction))
	f := t.choose(halved, t.fma(e, t.constant(0.5), t.constant(-0.5)), e)
	return t.add(t.logOfParts(t.keep(halved, t.one()), f), t.atLeast(x, 0))
}

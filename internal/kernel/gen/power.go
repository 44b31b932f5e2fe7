package main

// aᵇ is exp(b·log a), where the exponential magnifies the error of the logarithm
// some hundred times. So that is carried as a sum of two floats, high and low.
// The error then stays under one unit in the last place, and exact powers are exact.

// greatestRatio bounds u = 2f / (2+f), in terms of which log(1+f) = u + u³/12 + u⁵/80 + …
const greatestRatio = 2 * greatestFraction / (2 + greatestFraction)

var (
	// The terms of that series from u⁵ on, over u⁵, as a function of u².
	ratioTail = fitBoth(func(square number) number {
		u := square.sqrt()
		log := u.plus(2).div(exactly(2).sub(u)).log()
		return log.div(u).plus(-1).div(square).sub(exactly(1).over(12)).div(square)
	}, 0, greatestRatio*greatestRatio, 2, 7)

	// 1 / (1 + u/2), which turns the remainder of the division into its share of the logarithm.
	remainderShare = fitBoth(func(u number) number { return exactly(2).div(u.plus(2)) }, -greatestRatio, greatestRatio, 3, 4)
)

// addedExactly returns x + y and what that lost in rounding, if |x| ≥ |y| or x is zero.
func (t target) addedExactly(x, y op) (sum, lost vector) {
	sum = t.add(x, y)
	return sum, t.add(t.sub(x, sum), y)
}

// preciseLog returns the logarithm of a finite, positive x.
func (t target) preciseLog(x op) (high, low vector) {
	n, f := t.splitByTwo(x)
	half := t.mul(f, t.constant(0.5))
	u := t.div(f, t.add(half, t.one()))
	low = t.mul(t.subProduct(t.sub(f, u), u, half), t.polynomial(u, remainderShare[t.precision()]))

	square := t.mul(u, u)
	cube := t.mul(square, u)
	excess := t.fma(t.subProduct(square, u, u), u, t.subProduct(cube, square, u)) // of cube over u³
	twelfth := t.parts(exactly(1).over(12), 2)
	high = t.fma(cube, twelfth[0], u)
	low = t.add(t.subProduct(low, excess, twelfth[0]), t.fma(cube, twelfth[0], t.sub(u, high)))

	ln2High, ln2Low := t.ln2()
	low = t.fma(n, ln2Low, low)
	high, lost := t.addedExactly(t.mul(n, ln2High), high)
	tail := t.fma(t.polynomial(square, ratioTail[t.precision()]), square, twelfth[1])
	return t.addedExactly(high, t.fma(cube, tail, t.add(low, lost)))
}

// preciseExp returns the exponential of high + low.
func (t target) preciseExp(high, low op) vector {
	underflow := expUnderflow[t.precision()]
	inRange := t.compare(t.abs(high), less, t.constant(-underflow))
	aboveZero := t.compare(high, notLess, t.constant(underflow))
	high = t.clamp(high, underflow, expOverflow[t.precision()])
	ln2High, ln2Low := t.ln2()
	exponent, n := t.countLn2(high, 2*t.exponentBias())
	high, low = t.subProduct(high, n, ln2High), t.subProduct(t.keep(inRange, low), n, ln2Low)
	r := t.add(high, low)
	sum, lost := t.addedExactly(t.one(), high)
	rest := t.fma(t.polynomial(r, expTail[t.precision()]), t.mul(r, r), t.add(low, lost))
	return t.scaleGradually(t.keep(aboveZero, t.add(sum, rest)), exponent)
}

// pow has the special cases of IEEE 754, and squares as a product does.
func (t target) pow(a, b op) vector {
	magnitude := t.abs(a)
	high, low := t.preciseLog(magnitude)
	high = t.withLogLimits(magnitude, high)
	// An infinite exponent acts as the greatest float, which is even and gives 0 with log 1.
	b = t.clamp(b, -t.greatest(), t.greatest())
	// a⁰ and 1ᵇ are 1 even for NaN.
	high, b = t.keep(t.compare(b, notEqual, constant(0)), high), t.keep(t.compare(a, notEqual, t.one()), b)
	product := t.mul(b, high)
	y := t.preciseExp(product, t.neg(t.subProduct(t.subProduct(product, b, high), b, low)))

	half := t.mul(b, t.constant(0.5))
	odd := t.compare(t.sub(half, t.round(half, down)), equal, t.constant(0.5))
	y = t.withSignOf(t.keep(odd, a), y)
	negative := t.both(t.compare(a, less, constant(0)), t.compare(a, notEqual, t.infinity()|t.signBit()))
	y = t.nanWhere(t.both(negative, t.compare(b, notEqual, t.round(b, down))), y)
	return t.choose(t.compare(b, equal, t.constant(2)), t.mul(a, a), y)
}

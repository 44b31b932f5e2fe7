package main

import "math"

// The error function, and both forms of GELU.

const (
	// GELUTanh is x·sigmoid(geluLinear·x + geluCubic·x³).
	geluLinear = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic  = 0.044715 * geluLinear

	erfSplit = 1
)

var (
	// Beyond ±geluReach both forms of GELU are x or 0, and beyond erfReach erf is 1.
	geluReach, erfReach = [2]float64{14, 38}, [2]float64{4, 6}

	// erf(x)/x − 1 as a function of x², for |x| ≤ erfSplit.
	erfNear = fitBoth(func(square number) number { return square.sqrt().erf().div(square.sqrt()).plus(-1) }, 0, erfSplit*erfSplit, 6, 11)

	erfFar = [2][]float64{fitErfFar(erfReach[0], 8), fitErfFar(erfReach[1], 23)}

	mills = [2]millsRatio{fitMills(0.3, 0, geluReach[0], 9), fitMills(0.25, 0.5, geluReach[1], 22)}
)

// fitErfFar fits log erfc(erfSplit + d).
func fitErfFar(reach float64, degree int) []float64 {
	return fit(func(d number) number { return d.plus(erfSplit).erfc().log() }, 0, reach-erfSplit, degree)
}

// A millsRatio gives Φ(−a) / (s·exp(−a²/2)), where s = 1 / (1 + scale·a), as a
// polynomial in s − centre. A long one would cancel without a centre.
type millsRatio struct {
	scale, centre float64
	coefficients  []float64
}

func fitMills(scale, centre, reach float64, degree int) millsRatio {
	return millsRatio{scale, centre, fit(func(offset number) number {
		s := offset.plus(centre)
		a := exactly(1).div(s).plus(-1).over(scale)
		return a.div(exactly(2).sqrt()).erfc().over(2).mul(a.mul(a).over(2).exp()).div(s)
	}, 1/(1+float64(scale*reach))-centre, 1-centre, degree)}
}

func (t target) erf(x op) vector {
	a := t.atMost(t.abs(x), erfReach[t.precision()])
	far := t.sub(t.one(), t.flushedExp(t.polynomial(t.sub(a, t.constant(erfSplit)), erfFar[t.precision()])))
	near := t.fma(t.polynomial(t.mul(a, a), erfNear[t.precision()]), a, a)
	return t.withSignOf(x, t.choose(t.compare(a, less, t.constant(erfSplit)), near, far))
}

func (t target) geluReach() float64 { return geluReach[t.precision()] }

// normal returns Φ(x) and exp(−x²/2). It works from the tail, Φ(−|x|), so that
// small results keep their relative accuracy.
func (t target) normal(x op) (cdf, bell vector) {
	a := t.atMost(t.abs(x), t.geluReach())
	minusHalf := t.mul(a, t.constant(-0.5))
	exponent := t.mul(minusHalf, a)
	// The exponential would magnify the rounding error of its argument.
	excess := t.subProduct(exponent, minusHalf, a)
	bell = t.flushedExp(exponent)
	bell = t.subProduct(bell, bell, excess)

	ratio := mills[t.precision()]
	s := t.reciprocal(t.fma(a, t.constant(ratio.scale), t.one()))
	offset := s
	if ratio.centre != 0 {
		offset = t.sub(s, t.constant(ratio.centre))
	}
	tail := t.mul(t.mul(t.polynomial(offset, ratio.coefficients), s), bell)
	return t.choose(t.compare(x, less, constant(0)), tail, t.sub(t.one(), tail)), bell
}

func (t target) gelu(x op) vector {
	cdf, _ := t.normal(x)
	return t.mul(t.atLeast(x, -t.geluReach()), cdf)
}

func (t target) geluSlope(x op) vector {
	cdf, bell := t.normal(x)
	return t.fma(bell, t.mul(t.clamp(x, -t.geluReach(), t.geluReach()), t.constant(1/(math.Sqrt2*math.SqrtPi))), cdf)
}

// geluOdds returns e⁻ᵘ, where GELUTanh is x·sigmoid(u).
func (t target) geluOdds(x, square op) vector {
	return t.flushedExp(t.mul(x, t.polynomial(square, []float64{-geluLinear, -geluCubic})))
}

func (t target) geluTanh(x op) vector {
	odds := t.geluOdds(x, t.mul(x, x))
	return t.div(t.atLeast(x, -t.geluReach()), t.add(odds, t.one()))
}

func (t target) geluTanhSlope(x op) vector {
	x = t.clamp(x, -t.geluReach(), t.geluReach())
	square := t.mul(x, x)
	odds := t.geluOdds(x, square)
	s := t.reciprocal(t.add(odds, t.one()))
	// This is 1 − s without cancellation. Infinite odds make it NaN, and so 1.
	complement := t.minSkippingNaN(t.mul(odds, s), t.one())
	growth := t.mul(x, t.polynomial(square, []float64{geluLinear, 3 * geluCubic}))
	return t.mul(s, t.fma(growth, complement, t.one()))
}

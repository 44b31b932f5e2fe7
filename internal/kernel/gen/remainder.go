package main

import "math"

// remainderOfMagnitudes returns |a| mod |b| exactly, except in the rare lanes,
// where the quotient is NaN or has too many bits.
func (t target) remainderOfMagnitudes(a, b op) (r vector, rare op) {
	a, b = t.abs(a), t.abs(b)
	quotient := t.div(a, b)
	rare = t.compare(quotient, notLess, t.constant(math.Ldexp(1, t.fractionBits()+1)))
	// The quotient may have been rounded up to an integer. With an infinite b it is 0, and 0·∞ is NaN.
	r = t.subProduct(a, t.round(quotient, toZero), t.atMost(b, t.greatest()))
	return t.add(r, t.keep(t.compare(r, less, constant(0)), b)), rare
}

func (t target) fmod(in []vector) (r vector, rare op) {
	r, rare = t.remainderOfMagnitudes(in[0], in[1])
	return t.withSignOf(in[0], r), rare
}

func (t target) mod(in []vector) (r vector, rare op) {
	a, b := in[0], in[1]
	r, rare = t.remainderOfMagnitudes(a, b)
	crosses := t.compare(t.withSignOf(t.xor(a, b), r), less, constant(0))
	return t.withSignOf(b, t.choose(crosses, t.sub(t.abs(b), r), r)), rare
}

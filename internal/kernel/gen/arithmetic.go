package main

import "math"

// Expressions that every machine builds from its primitives in the same way.

// The formats of float32 and float64.
var (
	fractionBits = [2]int{23, 52}
	exponentBias = [2]float64{127, 1023}
	greatest     = [2]float64{math.MaxFloat32, math.MaxFloat64}
)

func (t target) fractionBits() int     { return fractionBits[t.precision()] }
func (t target) exponentBias() float64 { return exponentBias[t.precision()] }
func (t target) greatest() float64     { return greatest[t.precision()] }

func (t target) zero() vector           { return t.copy(constant(0)) }
func (t target) one() constant          { return t.constant(1) }
func (t target) infinity() constant     { return t.constant(math.Inf(1)) }
func (t target) reciprocal(x op) vector { return t.div(t.one(), x) }

// atLeast, atMost and clamp let NaN through.
func (t target) atLeast(x op, low float64) vector { return t.raised(x, t.constant(low)) }
func (t target) atMost(x op, high float64) vector { return t.lowered(x, t.constant(high)) }

func (t target) clamp(x op, low, high float64) vector { return t.atMost(t.atLeast(x, low), high) }

func (t target) isNaN(x op) op { return t.compare(x, notEqual, x) }

func (t target) zeroForNaN(x op) vector { return t.keep(t.compare(x, equal, x), x) }

func (t target) signOf(x op) vector { return t.and(x, t.signBit()) }

// withSignOf sets the sign bit of y where x has it.
func (t target) withSignOf(x, y op) vector { return t.or(y, t.signOf(x)) }

// rounder returns a float, plus an offset, whose neighbours are one away. Adding it
// to a much smaller one rounds that to an integer, which the low bits of the sum hold.
func (t target) rounder(offset float64) constant {
	return t.constant(math.Ldexp(1.5, t.fractionBits()) + offset)
}

// inLowBits rounds a small float to the nearest even integer, and returns lanes whose low bits hold that.
func (t target) inLowBits(x op) vector { return t.add(x, t.rounder(0)) }

// smallToFloat converts an integer that has at most 32 bits.
func (t target) smallToFloat(n op) vector {
	if t.size == 4 {
		return t.toFloat(n)
	}
	return t.sub(t.addIntegers(n, t.rounder(0)), t.rounder(0))
}

// polynomial evaluates at x the coefficients, which start with the constant term.
func (t target) polynomial(x op, coefficients []float64) vector {
	const longestChain, leadingTerms = 13, 4
	if len(coefficients) <= longestChain {
		last := len(coefficients) - 1
		return t.horner(t.constant(coefficients[last]), x, coefficients[:last])
	}
	// Two chains take half as long. The terms that matter most stay in one, which rounds less.
	var halves [2][]float64
	for i, c := range coefficients[leadingTerms:] {
		halves[i%2] = append(halves[i%2], c)
	}
	square := t.mul(x, x)
	return t.horner(t.fma(t.polynomial(square, halves[1]), x, t.polynomial(square, halves[0])), x, coefficients[:leadingTerms])
}

// horner evaluates a polynomial that has top as the coefficient after the given ones.
func (t target) horner(top, x op, coefficients []float64) (sum vector) {
	for i := len(coefficients) - 1; i >= 0; i-- {
		sum = t.fma(top, x, t.constant(coefficients[i]))
		top = sum
	}
	return sum
}

// fold combines all lanes of x, and leaves the result in each.
func (t target) fold(x vector, combine func(x, y op) vector) vector {
	for distance := t.set.width / 2; distance >= t.size; distance /= 2 {
		x = combine(x, t.swapped(x, distance))
	}
	return x
}

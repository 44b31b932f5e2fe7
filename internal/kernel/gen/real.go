package main

import "math/big"

// realBits leaves float64 many digits to spare, even after erfc has cancelled 1,100 bits.
const realBits = 1400

// A number is a real one, for fitting polynomials. Its methods return new ones.
type number struct{ value *big.Float }

func newFloat() *big.Float { return new(big.Float).SetPrec(realBits) }

func exactly(x float64) number { return number{newFloat().SetFloat64(x)} }

func (x number) add(y number) number { return number{newFloat().Add(x.value, y.value)} }
func (x number) sub(y number) number { return number{newFloat().Sub(x.value, y.value)} }
func (x number) mul(y number) number { return number{newFloat().Mul(x.value, y.value)} }
func (x number) div(y number) number { return number{newFloat().Quo(x.value, y.value)} }
func (x number) sqrt() number        { return number{newFloat().Sqrt(x.value)} }

func (x number) plus(y float64) number  { return x.add(exactly(y)) }
func (x number) times(y float64) number { return x.mul(exactly(y)) }
func (x number) over(y float64) number  { return x.div(exactly(y)) }

func (x number) rounded() float64 {
	nearest, _ := x.value.Float64()
	return nearest
}

// series sums a power series in x. Its first term is 1, and ratio(k) is
// coefficient k over the one before, as a fraction.
func (x number) series(ratio func(k float64) (numerator, denominator float64)) number {
	sum, term := exactly(1), exactly(1)
	for k := 1.0; term.value.Sign() != 0 && term.value.MantExp(nil) > sum.value.MantExp(nil)-realBits; k++ {
		numerator, denominator := ratio(k)
		term = term.mul(x).times(numerator).over(denominator)
		sum = sum.add(term)
	}
	return sum
}

var (
	pi  = exactly(1).series(func(k float64) (float64, float64) { return k, 2*k + 1 }).times(2)
	ln2 = exactly(2).logNearOne()
)

func (x number) exp() number { return x.series(func(k float64) (float64, float64) { return 1, k }) }

// logNearOne is 2·atanh((x−1)/(x+1)).
func (x number) logNearOne() number {
	s := x.plus(-1).div(x.plus(1))
	return s.mul(s).series(func(k float64) (float64, float64) { return 2*k - 1, 2*k + 1 }).mul(s).times(2)
}

func (x number) log() number {
	fraction := newFloat()
	exponent := x.value.MantExp(fraction)
	return number{fraction}.logNearOne().add(ln2.times(float64(exponent)))
}

func (x number) cos() number {
	return x.mul(x).series(func(k float64) (float64, float64) { return -1, (2*k - 1) * 2 * k })
}

func (x number) sin() number { return x.sub(pi.over(2)).cos() }

func (x number) erf() number {
	square := x.mul(x)
	sum := square.series(func(k float64) (float64, float64) { return 2, 2*k + 1 })
	return sum.mul(x).times(2).div(pi.sqrt()).div(square.exp())
}

func (x number) erfc() number { return exactly(1).sub(x.erf()) }

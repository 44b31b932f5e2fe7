package kernel

import (
	"math"
	"math/big"
)

// The functions, in enough bits to judge float64. They share nothing with the
// generator, whose polynomials they test.

const referenceBits = 128

// A calculator works in a number of bits.
type calculator uint

func (c calculator) new() *big.Float                { return new(big.Float).SetPrec(uint(c)) }
func (c calculator) of(x float64) *big.Float        { return c.new().SetFloat64(x) }
func (c calculator) add(x, y *big.Float) *big.Float { return c.new().Add(x, y) }
func (c calculator) sub(x, y *big.Float) *big.Float { return c.new().Sub(x, y) }
func (c calculator) mul(x, y *big.Float) *big.Float { return c.new().Mul(x, y) }
func (c calculator) div(x, y *big.Float) *big.Float { return c.new().Quo(x, y) }

func (c calculator) negligible(term, sum *big.Float) bool {
	return term.Sign() == 0 || term.MantExp(nil) < sum.MantExp(nil)-int(c)
}

// sum adds first, first·x/divisor(1), that times x/divisor(2), and so on.
func (c calculator) sum(first, x *big.Float, divisor func(k int) int) *big.Float {
	total, term, scratch := c.new().Set(first), c.new().Set(first), calculator(64).new()
	for k := 1; !c.negligible(term, total); k++ {
		total.Add(total, term.Quo(term.Mul(term, x), scratch.SetInt64(int64(divisor(k)))))
	}
	return total
}

// pi has bits enough to reduce the greatest float64. It comes from the iteration of Gauss and Legendre.
var pi = func(c calculator) *big.Float {
	a, b, t := c.of(1), c.new().Sqrt(c.of(0.5)), c.of(0.25)
	for weight := 1.0; weight < 1<<11; weight *= 2 {
		mean := c.mul(c.add(a, b), c.of(0.5))
		step := c.sub(a, mean)
		a, b, t = mean, c.new().Sqrt(c.mul(a, b)), c.sub(t, c.mul(c.mul(step, step), c.of(weight)))
	}
	return c.div(c.mul(a, a), t)
}(1400)

// expm1 halves x until its series is short, and doubles the result back.
func (c calculator) expm1(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil)+6, 0)
	small := c.new().SetMantExp(x, -halvings)
	m := c.sum(small, small, func(k int) int { return k + 1 })
	for range halvings {
		m = c.mul(m, c.add(m, c.of(2)))
	}
	return m
}

// exp treats all that is far out of the range of float64 alike.
func (c calculator) exp(x *big.Float) *big.Float {
	if x.Sign() < 0 {
		return c.div(c.of(1), c.exp(c.new().Neg(x)))
	}
	if limit := c.of(2000); x.Cmp(limit) > 0 {
		x = limit
	}
	return c.add(c.expm1(x), c.of(1))
}

// log improves a guess by Newton's method, of which one step leaves 100 bits or so.
func (c calculator) log(x *big.Float) *big.Float {
	fraction := c.new()
	exponent := x.MantExp(fraction)
	nearest, _ := fraction.Float64()
	y := c.of(math.Log(nearest) + float64(exponent)*math.Ln2)
	for range 2 {
		y = c.add(y, c.sub(c.div(x, c.exp(y)), c.of(1)))
	}
	return y
}

func (c calculator) log1p(x *big.Float) *big.Float {
	if x.MantExp(nil) < -45 {
		return c.sub(x, c.mul(c.mul(x, x), c.of(0.5)))
	}
	return c.log(c.add(x, c.of(1)))
}

// sine returns sin(x + turns·2π).
func (c calculator) sine(x *big.Float, turns float64) *big.Float {
	wide := c + calculator(64+max(x.MantExp(nil), 0))
	x = wide.add(x, wide.mul(pi, c.of(2*turns)))
	halfTurns, _ := wide.add(wide.div(x, pi), c.of(0.5*float64(x.Sign()))).Int(nil)
	r := c.sub(x, wide.mul(wide.new().SetInt(halfTurns), pi))
	if halfTurns.Bit(0) == 1 {
		r.Neg(r)
	}
	return c.sum(r, c.mul(r, r), func(k int) int { return -2 * k * (2*k + 1) })
}

func (c calculator) sigmoid(x *big.Float) *big.Float {
	return c.div(c.of(1), c.add(c.exp(c.new().Neg(x)), c.of(1)))
}

// density is that of the normal distribution.
func (c calculator) density(x *big.Float) *big.Float {
	return c.div(c.exp(c.mul(c.mul(x, x), c.of(-0.5))), c.new().Sqrt(c.add(pi, pi)))
}

// centralMass returns Φ(x) − ½.
func (c calculator) centralMass(x *big.Float) *big.Float {
	if c.new().Abs(x).Cmp(c.of(12)) > 0 {
		return c.of(0.5 * float64(x.Sign()))
	}
	return c.mul(c.density(x), c.sum(x, c.mul(x, x), func(k int) int { return 2*k + 1 }))
}

// normal returns Φ(x), by Laplace's continued fraction where a sum would cancel.
func (c calculator) normal(x *big.Float) *big.Float {
	if x.Cmp(c.of(-6)) > 0 {
		return c.add(c.centralMass(x), c.of(0.5))
	}
	fraction := c.new().Neg(x)
	for k := 80.0; k > 0; k-- {
		fraction = c.sub(c.div(c.of(k), fraction), x)
	}
	return c.div(c.density(x), fraction)
}

// geluCubic returns 2·√(2/π)·(x + factor·0.044715·x³).
func (c calculator) geluCubic(x *big.Float, factor float64) *big.Float {
	cubic := c.mul(c.mul(c.mul(x, x), x), c.div(c.of(44715*factor), c.of(1e6)))
	return c.mul(c.add(x, cubic), c.new().Sqrt(c.div(c.of(8), pi)))
}

// references take finite arguments within their domains.
var references = map[string]func(c calculator, x *big.Float) *big.Float{
	"Exp": calculator.exp, "ExpSum": calculator.exp, "Log": calculator.log, "Log1p": calculator.log1p, "Sigmoid": calculator.sigmoid,
	"Expm1": calculator.boundedExpm1,
	"Sin":   func(c calculator, x *big.Float) *big.Float { return c.sine(x, 0) },
	"Cos":   func(c calculator, x *big.Float) *big.Float { return c.sine(x, 0.25) },
	"Tanh": func(c calculator, x *big.Float) *big.Float {
		m := c.boundedExpm1(c.add(x, x))
		return c.div(m, c.add(m, c.of(2)))
	},
	"Softplus": func(c calculator, x *big.Float) *big.Float {
		if x.Sign() > 0 {
			return c.add(x, c.log1p(c.exp(c.new().Neg(x))))
		}
		return c.log1p(c.exp(x))
	},
	"Erf": func(c calculator, x *big.Float) *big.Float {
		return c.mul(c.centralMass(c.mul(x, c.new().Sqrt(c.of(2)))), c.of(2))
	},
	"GELU":     func(c calculator, x *big.Float) *big.Float { return c.mul(x, c.normal(x)) },
	"GELUGrad": func(c calculator, x *big.Float) *big.Float { return c.add(c.normal(x), c.mul(x, c.density(x))) },
	"GELUTanh": func(c calculator, x *big.Float) *big.Float { return c.mul(x, c.sigmoid(c.geluCubic(x, 1))) },
	"GELUTanhGrad": func(c calculator, x *big.Float) *big.Float {
		u := c.geluCubic(x, 1)
		if u.MantExp(nil) > 11 {
			return c.sigmoid(u)
		}
		return c.mul(c.sigmoid(u), c.add(c.mul(c.sigmoid(c.new().Neg(u)), c.geluCubic(x, 3)), c.of(1)))
	},
}

func (c calculator) boundedExpm1(x *big.Float) *big.Float {
	if x.MantExp(nil) > 1 {
		return c.sub(c.exp(x), c.of(1))
	}
	return c.expm1(x)
}

// A truth is a true value, as the nearest float64 and what is left, in units in its last place.
type truth struct{ nearest, rest float64 }

func truthOf(y *big.Float) truth {
	const c = calculator(referenceBits)
	nearest, _ := y.Float64()
	if math.IsInf(nearest, 0) {
		return truth{nearest, 0}
	}
	rest, _ := c.div(c.sub(y, c.of(nearest)), c.of(ulp[float64](nearest))).Float64()
	return truth{nearest, rest}
}

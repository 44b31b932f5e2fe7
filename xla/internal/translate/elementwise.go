package translate

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

// namesakes maps ops to those of StableHLO, or of its companion CHLO, that do just the same.
var namesakes = map[string]string{
	"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "fmod": "remainder", "neg": "negate",
	"maximum": "maximum", "minimum": "minimum", "and": "and", "or": "or", "xor": "xor", "not": "not",
	"exp": "exponential", "expm1": "exponential_minus_one", "log": "log", "log1p": "log_plus_one",
	"sqrt": "sqrt", "rsqrt": "rsqrt", "floor": "floor", "ceil": "ceil", "round": "round_nearest_even",
	"sin": "sine", "cos": "cosine", "tan": "tan", "atan2": "atan2", "tanh": "tanh", "sigmoid": "logistic",
	"asin": "chlo.asin", "acos": "chlo.acos", "atan": "chlo.atan", "sinh": "chlo.sinh", "cosh": "chlo.cosh",
	"asinh": "chlo.asinh", "acosh": "chlo.acosh", "atanh": "chlo.atanh",
	"erf": "chlo.erf", "erfinv": "chlo.erf_inv", "lgamma": "chlo.lgamma",
}

// withCoefficient holds the ops whose attribute is a number, as functions of the operand and that.
var withCoefficient = map[string]func(x, c hlo.Value) hlo.Value{
	"scale":      hlo.Value.Mul,
	"shift":      hlo.Value.Add,
	"leaky_relu": func(x, slope hlo.Value) hlo.Value { return x.Like(0).Lt(x).Select(x, x.Mul(slope)) },
}

func unary(f func(x hlo.Value) hlo.Value) rule {
	return one(func(a application) hlo.Value { return f(a.in[0]) })
}

func binary(f func(x, y hlo.Value) hlo.Value) rule {
	return one(func(a application) hlo.Value { return f(a.in[0], a.in[1]) })
}

func elementwiseRules() map[string]rule {
	table := map[string]rule{
		"abs":        unary(hlo.Value.Abs),
		"sign":       unary(sign),
		"square":     unary(square),
		"reciprocal": unary(func(x hlo.Value) hlo.Value { return x.Like(1).Div(x) }),
		"trunc":      unary(func(x hlo.Value) hlo.Value { return x.Lt(x.Like(0)).Select(x.Map("ceil"), x.Map("floor")) }),
		"mod":        binary(mod),
		"pow":        binary(pow),
		"hypot":      binary(hypot),
		"polygamma":  one(polygamma),

		"relu":           unary(func(x hlo.Value) hlo.Value { return x.Max(x.Like(0)) }),
		"softplus":       unary(softplus),
		"gelu":           unary(gated(normalGate)),
		"gelu_tanh":      unary(gated(cubicGate)),
		"gelu_grad":      binary(gatedGrad(normalGate)),
		"gelu_tanh_grad": binary(gatedGrad(cubicGate)),
		"relu_grad":      binary(func(g, y hlo.Value) hlo.Value { return y.Like(0).Lt(y).Select(g, g.Like(0)) }),
		"sigmoid_grad":   binary(func(g, y hlo.Value) hlo.Value { return g.Mul(y).Mul(y.Like(1).Sub(y)) }),
		"tanh_grad":      binary(func(g, y hlo.Value) hlo.Value { return g.Mul(y.Like(1).Sub(y).Mul(y.Shift(1))) }),

		"equal":      binary(hlo.Value.Eq),
		"less":       binary(hlo.Value.Lt),
		"less_equal": binary(hlo.Value.Le),
		"is_nan":     unary(hlo.Value.IsNaN),
		"is_inf":     unary(isInf),
		"is_finite":  unary(isFinite),
		"where":      one(func(a application) hlo.Value { return a.in[0].Select(a.in[1], a.in[2]) }),
		"clip":       one(func(a application) hlo.Value { return a.in[0].Max(a.in[1]).Min(a.in[2]) }),

		"cast":           one(cast),
		"convert":        one(cast),
		"check_integers": one(checkIntegers),
		"onnx.bit_cast":  one(func(a application) hlo.Value { return a.in[0].Bits(typeOf(a.n).Elem) }),
	}
	for name, namesake := range namesakes {
		table[name] = one(func(a application) hlo.Value { return a.in[0].Map(namesake, a.in[1:]...) })
	}
	for name, f := range withCoefficient {
		table[name] = one(func(a application) hlo.Value { return f(a.in[0], a.in[0].Like(a.n.Attrs().(attr.Coefficient).Value())) })
	}
	return table
}

func square(x hlo.Value) hlo.Value   { return x.Mul(x) }
func isInf(x hlo.Value) hlo.Value    { return x.Abs().Eq(x.Like(math.Inf(1))) }
func isFinite(x hlo.Value) hlo.Value { return x.Abs().Lt(x.Like(math.Inf(1))) }
func isZero(x hlo.Value) hlo.Value   { return x.Eq(x.Like(0)) }

// oneForZero returns x as a divisor.
func oneForZero(x hlo.Value) hlo.Value { return isZero(x).Select(x.Like(1), x) }

func sign(x hlo.Value) hlo.Value {
	if x.Elem == hlo.U8 {
		return x.Min(x.Like(1))
	}
	return x.Map("sign")
}

func mod(x, y hlo.Value) hlo.Value {
	r, zero := x.Map("remainder", y), x.Like(0)
	return r.Ne(zero).And(r.Lt(zero).Ne(y.Lt(zero))).Select(r.Add(y), r)
}

// pow squares and multiplies integers itself, since XLA reads only the low bits of their exponent.
func pow(base, exponent hlo.Value) hlo.Value {
	if base.Elem.IsFloat() {
		return base.Map("power", exponent)
	}
	ones := base.Module().Full(base.Add(exponent).Type, 1)
	return hlo.For(63, []hlo.Value{ones, base, exponent}, func(_ hlo.Value, s []hlo.Value) []hlo.Value {
		power, base, exponent, one := s[0], s[1], s[2], s[2].Like(1)
		return []hlo.Value{exponent.And(one).Eq(one).Select(power.Mul(base), power), square(base), exponent.Map("shift_right_logical", one)}
	})[0]
}

func hypot(x, y hlo.Value) hlo.Value {
	long, short := x.Abs().Max(y.Abs()), x.Abs().Min(y.Abs())
	length := long.Mul(square(short.Div(oneForZero(long))).Shift(1).Map("sqrt"))
	return isInf(x).Or(isInf(y)).Select(x.Like(math.Inf(1)), length)
}

func polygamma(a application) hlo.Value {
	if order := a.n.Attrs().(int); order > 0 {
		return a.in[0].Like(float64(order)).Map("chlo.polygamma", a.in[0])
	}
	return a.in[0].Map("chlo.digamma")
}

func softplus(x hlo.Value) hlo.Value {
	return x.Max(x.Like(0)).Add(x.Abs().Map("negate").Map("exponential").Map("log_plus_one"))
}

// A gate gives the share of x that a GELU lets through, and the slope of that.
type gate func(x hlo.Value) (share, slope hlo.Value)

func normalGate(x hlo.Value) (share, slope hlo.Value) {
	return x.Scale(-1 / math.Sqrt2).Map("chlo.erfc").Scale(0.5), square(x).Scale(-0.5).Map("exponential").Scale(1 / (math.Sqrt2 * math.SqrtPi))
}

func cubicGate(x hlo.Value) (share, slope hlo.Value) {
	const linear, cubic = 2 * math.Sqrt2 / math.SqrtPi, 0.044715 * 2 * math.Sqrt2 / math.SqrtPi
	u := x.Mul(square(x).Scale(cubic).Shift(linear))
	share = u.Map("logistic")
	return share, share.Mul(u.Map("negate").Map("logistic")).Mul(square(x).Scale(3 * cubic).Shift(linear))
}

// gateReach is where a gate is shut or open, so that no infinity need meet a zero beyond.
const gateReach = 40

func gated(open gate) func(x hlo.Value) hlo.Value {
	return func(x hlo.Value) hlo.Value {
		x = x.Max(x.Like(-gateReach))
		share, _ := open(x)
		return x.Mul(share)
	}
}

func gatedGrad(open gate) func(g, x hlo.Value) hlo.Value {
	return func(g, x hlo.Value) hlo.Value {
		x = x.Max(x.Like(-gateReach)).Min(x.Like(gateReach))
		share, slope := open(x)
		return g.Mul(share.Add(x.Mul(slope)))
	}
}

// cast spells out the clipping of floats to integers, which StableHLO leaves open.
func cast(a application) hlo.Value {
	x, to := a.in[0], hlo.ElemOf(a.n.DType())
	if !x.Elem.IsFloat() || to.IsFloat() || to == hlo.Bool {
		return x.Convert(to)
	}
	whole := x.Convert(to)
	least, greatest := hlo.Greatest.Identity(whole), hlo.Least.Identity(whole)
	clipped := x.Le(least.Convert(x.Elem)).Select(least, greatest.Convert(x.Elem).Le(x).Select(greatest, whole))
	return x.IsNaN().Select(whole.Like(0), clipped)
}

func checkIntegers(a application) hlo.Value {
	x, rule := a.in[0], a.n.Attrs().(attr.Forbidding)
	if constantIn(a.n.Inputs()[0], 1, math.MaxInt) {
		return x
	}
	bad := x.Lt(x.Like(0))
	if rule.ForbidsZero() {
		bad = isZero(x)
	}
	a.refuse(bad, x, func(position int, _ int64) error { return errors.Errorf("element %d: %v", position, rule) })
	return x
}

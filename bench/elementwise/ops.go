package main

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// An op has the same name in peer.py.
type op struct {
	name           string
	build          func(in []*graph.Node) *graph.Node
	operands       []operand
	dtypes         []array.DType
	differentiable bool
}

// An operand is drawn evenly from a range. Bools are true half of the time.
type operand struct {
	low, high float64
	dtype     array.DType // if not that of the trial
}

var (
	signed, positive, bools = operand{low: -5, high: 5}, operand{low: 0.1, high: 5}, operand{dtype: array.Bool}

	floats = []array.DType{array.Float32, array.Float64}
)

func unary(name string, f func(x *graph.Node) *graph.Node, x operand) op {
	return op{name, func(in []*graph.Node) *graph.Node { return f(in[0]) }, []operand{x}, floats, true}
}

func withNumber(name string, f func(*graph.Node, float64) *graph.Node, number float64) op {
	return unary(name, func(x *graph.Node) *graph.Node { return f(x, number) }, signed)
}

func binary(name string, f func(a, b *graph.Node) *graph.Node, a, b operand) op {
	return op{name, func(in []*graph.Node) *graph.Node { return f(in[0], in[1]) }, []operand{a, b}, floats, true}
}

func ternary(name string, f func(a, b, c *graph.Node) *graph.Node, a, b, c operand) op {
	return op{name, func(in []*graph.Node) *graph.Node { return f(in[0], in[1], in[2]) }, []operand{a, b, c}, floats, true}
}

// on returns the op for other types, and without a gradient.
func (o op) on(dtypes ...array.DType) op {
	o.dtypes, o.differentiable = dtypes, false
	return o
}

func comparison(name string, f func(a, b *graph.Node) *graph.Node) op {
	return binary(name, f, signed, signed).on(floats...)
}

func cast(to array.DType) op {
	from := []array.DType{array.Float32, array.Float64, array.Int32, array.Int64, array.Uint8, array.Bool}
	o := unary("cast_to_"+to.String(), func(x *graph.Node) *graph.Node { return nodes.Cast(x, to) }, positive)
	return o.on(slices.DeleteFunc(from, func(d array.DType) bool { return d == to })...)
}

var ops = []op{
	binary("add", nodes.Add, signed, signed),
	binary("sub", nodes.Sub, signed, signed),
	binary("mul", nodes.Mul, signed, signed),
	binary("div", nodes.Div, signed, positive),
	binary("pow", nodes.Pow, positive, signed),
	binary("mod", nodes.Mod, signed, positive),
	binary("fmod", nodes.FMod, signed, positive),
	binary("maximum", nodes.Maximum, signed, signed),
	binary("minimum", nodes.Minimum, signed, signed),
	ternary("clip", nodes.Clip, signed, operand{low: -3, high: -1}, operand{low: 1, high: 3}),
	ternary("where", nodes.Where, bools, signed, signed),
	withNumber("scale", nodes.Scale, 2.5),
	withNumber("shift", nodes.Shift, 2.5),
	unary("neg", nodes.Neg, signed),
	unary("abs", nodes.Abs, signed),
	unary("sign", nodes.Sign, signed),
	unary("square", nodes.Square, signed),
	unary("reciprocal", nodes.Reciprocal, positive),
	unary("sqrt", nodes.Sqrt, positive),
	unary("rsqrt", nodes.Rsqrt, positive),
	unary("floor", nodes.Floor, signed),
	unary("ceil", nodes.Ceil, signed),
	unary("round", nodes.Round, signed),
	unary("trunc", nodes.Trunc, signed),
	unary("exp", nodes.Exp, signed),
	unary("expm1", nodes.Expm1, signed),
	unary("log", nodes.Log, positive),
	unary("log1p", nodes.Log1p, positive),
	unary("sin", nodes.Sin, signed),
	unary("cos", nodes.Cos, signed),
	unary("erf", nodes.Erf, signed),
	unary("tanh", nodes.Tanh, signed),
	unary("sigmoid", nodes.Sigmoid, signed),
	unary("softplus", nodes.Softplus, signed),
	unary("gelu", nodes.GELU, signed),
	unary("gelu_tanh", nodes.GELUTanh, signed),
	unary("silu", nodes.SiLU, signed),
	withNumber("elu", nodes.ELU, 0.5),
	unary("relu", nodes.ReLU, signed),
	withNumber("leaky_relu", nodes.LeakyReLU, 0.1),
	unary("relu6", nodes.ReLU6, signed),
	unary("hard_sigmoid", nodes.HardSigmoid, signed),
	unary("hard_swish", nodes.HardSwish, signed),
	comparison("equal", nodes.Equal),
	comparison("not_equal", nodes.NotEqual),
	comparison("less", nodes.Less),
	comparison("less_equal", nodes.LessEqual),
	unary("is_nan", nodes.IsNaN, signed).on(floats...),
	unary("is_inf", nodes.IsInf, signed).on(floats...),
	unary("is_finite", nodes.IsFinite, signed).on(floats...),
	binary("and", nodes.And, bools, bools).on(array.Bool),
	binary("or", nodes.Or, bools, bools).on(array.Bool),
	binary("xor", nodes.Xor, bools, bools).on(array.Bool),
	unary("not", nodes.Not, bools).on(array.Bool),
	cast(array.Float32), cast(array.Float64), cast(array.Int32), cast(array.Int64), cast(array.Uint8), cast(array.Bool),
}

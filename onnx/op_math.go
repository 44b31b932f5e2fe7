package onnx

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/nodes/linalg"
)

// combine folds the operands that are not nil, and returns nil if there are none.
func combine(f func(a, b *graph.Node) *graph.Node, operands []*graph.Node) (result *graph.Node) {
	for _, x := range operands {
		if result == nil {
			result = x
		} else if x != nil {
			result = f(result, x)
		}
	}
	return result
}

// inFloats extends a function to integers, whose results are rounded toward zero.
func inFloats(f func(*graph.Node) *graph.Node) func(*graph.Node) *graph.Node {
	return func(x *graph.Node) *graph.Node {
		if !x.DType().IsInteger() {
			return f(x)
		}
		return cast(f(cast(x, array.Float64)), x.DType())
	}
}

func mean(n *Node) *graph.Node {
	sum := combine(nodes.Add, n.in)
	return nodes.Div(sum, nodes.Like(sum, float64(len(n.in))))
}

func mod(n *Node) *graph.Node {
	if n.flag("fmod") {
		return nodes.FMod(n.Input(0), n.Input(1))
	}
	return nodes.Mod(n.Input(0), n.Input(1))
}

// pow has the type of its base, whatever that of the exponent.
func pow(base, exponent *graph.Node) *graph.Node {
	switch e, known := number(exponent); {
	case known && e == 2 && exponent.Rank() <= base.Rank():
		return nodes.Square(base)
	case known && e == 3 && exponent.Rank() <= base.Rank():
		return nodes.Mul(nodes.Square(base), base)
	case exponent.DType().IsFloat():
		return inFloats(func(x *graph.Node) *graph.Node { return nodes.Pow(x, cast(exponent, x.DType())) })(base)
	}
	return nodes.Pow(base, cast(exponent, base.DType()))
}

// number returns the value of a constant that has one element, a number.
func number(x *graph.Node) (float64, bool) {
	if a := x.Constant(); a != nil && a.Size() == 1 && a.DType().IsNumber() {
		return a.Float(0), true
	}
	return 0, false
}

func where(n *Node) *graph.Node { return nodes.Where(n.Input(0), n.Input(1), n.Input(2)) }

func clip(n *Node) *graph.Node {
	x := n.Input(0)
	low, high := extremes(x)
	bound := func(attribute string, i int, otherwise *graph.Node) *graph.Node {
		switch {
		case n.Has(attribute):
			return nodes.Like(x, n.Float(attribute, 0))
		case n.Input(i) != nil:
			return n.scalar(i)
		}
		return otherwise
	}
	return nodes.Clip(x, bound("min", 1, low), bound("max", 2, high))
}

// extremes returns the least and the greatest value of the element type of x.
func extremes(x *graph.Node) (low, high *graph.Node) {
	switch g := x.Graph(); x.DType() {
	case array.Int64:
		return g.Const(array.Scalar[int64](math.MinInt64)), g.Const(array.Scalar[int64](math.MaxInt64))
	case array.Int32:
		return nodes.Like(x, math.MinInt32), nodes.Like(x, math.MaxInt32)
	case array.Uint8:
		return nodes.Like(x, 0), nodes.Like(x, math.MaxUint8)
	default:
		return nodes.Like(x, math.Inf(-1)), nodes.Like(x, math.Inf(1))
	}
}

func isInf(n *Node) *graph.Node {
	x := n.Input(0)
	low, high := extremes(x)
	switch negative, positive := n.Int("detect_negative", 1) != 0, n.Int("detect_positive", 1) != 0; {
	case negative && positive || !x.DType().IsFloat():
		return nodes.IsInf(x)
	case negative:
		return nodes.Equal(x, low)
	case positive:
		return nodes.Equal(x, high)
	}
	return nodes.Zeros(n.Graph(), array.Bool, x.Shape()...)
}

func gemm(n *Node) *graph.Node {
	a, b, c := n.Input(0), n.Input(1), n.Input(2)
	if a.Rank() != 2 || b.Rank() != 2 {
		return n.failf("A and B must be matrices")
	}
	if n.flag("transA") {
		a = nodes.Transpose(a)
	}
	y := scaled(n.product(a, b, n.flag("transB")), n.Float("alpha", 1))
	beta := n.Float("beta", 1)
	if c == nil || beta == 0 {
		return y
	}
	sum := nodes.Add(y, scaled(c, beta))
	if !sum.Shape().Equal(y.Shape()) {
		return n.failf("C does not broadcast to the product, %v", y.Shape())
	}
	return sum
}

func scaled(x *graph.Node, factor float64) *graph.Node {
	if factor == 1 {
		return x
	}
	return nodes.Scale(x, factor)
}

func einsum(n *Node) *graph.Node {
	n.require("equation")
	return nodes.Einsum(n.Text("equation", ""), n.in...)
}

func determinant(x *graph.Node) *graph.Node {
	sign, log := linalg.SignLogDet(cast(x, array.Float64))
	return cast(nodes.Mul(sign, nodes.Exp(log)), x.DType())
}

package nodes

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
)

// Like returns the scalar v in the graph and element type of x, as in
// Mul(x, Like(x, 0.5)). A value that an integer type cannot hold is a fault.
func Like(x *graph.Node, v float64) *graph.Node {
	if !graph.Check("Like", x) {
		return invalid(x)
	}
	return Full(x.Graph(), v, x.DType())
}

// Full returns an array with v in every element. It takes no memory.
func Full(g *graph.Graph, v float64, dtype array.DType, shape ...int) *graph.Node {
	if dtype == array.String || dtype.Size() == 0 {
		return g.Fail("Full", errors.Errorf("%v cannot hold the number %v", dtype, v))
	}
	value := array.Zeros(dtype)
	value.SetFloat(0, v)
	if !attr.IsReal(dtype) && (value.Float(0) != v || v >= math.MaxInt64) {
		return g.Fail("Full", errors.Errorf("%v cannot hold %v", dtype, v))
	}
	if len(shape) == 0 {
		return g.Const(value)
	}
	return BroadcastTo(g.Const(value), shape...)
}

// Zeros returns an array of zeros, or of false.
func Zeros(g *graph.Graph, dtype array.DType, shape ...int) *graph.Node {
	return Full(g, 0, dtype, shape...)
}

// ZerosLike returns zeros of the type and shape of x.
func ZerosLike(x *graph.Node) *graph.Node { return BroadcastTo(Like(x, 0), x.Shape()...) }

// OnesLike returns ones of the type and shape of x.
func OnesLike(x *graph.Node) *graph.Node { return BroadcastTo(Like(x, 1), x.Shape()...) }

// indexConstant returns i as the int64 scalar operand that offsets are.
func indexConstant(g *graph.Graph, i int) *graph.Node { return g.Const(array.Scalar(int64(i))) }

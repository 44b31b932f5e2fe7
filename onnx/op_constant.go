package onnx

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
)

func constant(n *Node) *graph.Node {
	if len(n.step.attributes) != 1 {
		return n.failf("a constant must have one attribute")
	}
	var a *array.Array
	switch name := sortedKeys(n.step.attributes)[0]; name {
	case "value_float":
		a = array.Scalar(float32(n.Float(name, 0)))
	case "value_floats":
		a = array.Vector(mathx.As[float32](n.Floats(name))...)
	case "value_int":
		a = array.Scalar(int64(n.Int(name, 0)))
	case "value_ints":
		a = array.Vector(mathx.As[int64](n.Ints(name))...)
	case "value_string":
		a = array.Scalar(n.Text(name, ""))
	case "value_strings":
		a = array.Vector(n.Texts(name)...)
	default:
		a = n.Array(name)
	}
	return n.Graph().Const(a)
}

func constantOfShape(n *Node) *graph.Node {
	value := n.Array("value")
	if value == nil {
		value = array.Scalar(float32(0))
	}
	return nodes.BroadcastTo(nodes.Reshape(n.Graph().Const(value)), n.shape(0)...)
}

func shapeOf(n *Node) *graph.Node {
	shape := n.Input(0).Shape()
	bound := func(attribute string, otherwise int) int {
		return clamp(n.Int(attribute, otherwise), len(shape), 0, len(shape))
	}
	start, end := bound("start", 0), bound("end", len(shape))
	return n.Graph().Const(array.Vector(mathx.As[int64](shape[start:max(start, end)])...))
}

// clamp counts a negative position from the end of an axis, and brings it into [low, high].
func clamp(position, length, low, high int) int {
	if position < 0 {
		position += length
	}
	return min(max(position, low), high)
}

func sizeOf(n *Node) *graph.Node {
	return n.Graph().Const(array.Scalar(int64(n.Input(0).Shape().Size())))
}

func rangeOf(n *Node) *graph.Node {
	dtype := n.Input(0).DType()
	if n.Input(1).DType() != dtype || n.Input(2).DType() != dtype {
		return n.failf("the inputs must have one type")
	}
	if dtype.IsFloat() {
		return nodes.Range(n.Graph(), dtype, n.constantFloat(0, 0), n.constantFloat(1, 0), n.constantFloat(2, 1))
	}
	start, limit, delta := n.constantInt(0, 0), n.constantInt(1, 0), n.constantInt(2, 1)
	if delta == 0 {
		return n.failf("delta is 0")
	}
	steps := nodes.Range(n.Graph(), dtype, 0, float64(stepsBetween(start, limit, delta)), 1)
	return nodes.Add(nodes.Mul(steps, n.scalar(2)), n.scalar(0))
}

// stepsBetween counts the integers from start up to but without limit. Unsigned differences cannot overflow.
func stepsBetween(start, limit, delta int) int {
	if delta < 0 {
		start, limit, delta = limit, start, -delta
	}
	if limit <= start {
		return 0
	}
	return int(min((uint64(limit-start)-1)/uint64(delta)+1, math.MaxInt))
}

func eyeLike(n *Node) *graph.Node {
	x, g := n.Input(0), n.Graph()
	n.expect(x.Rank() == 2, "the input must be a matrix")
	return n.typed("dtype", x.DType(), func(array.DType) *graph.Node {
		diagonal := nodes.Sub(along(g, x.Dim(1), 0), along(g, x.Dim(0), 1))
		return nodes.Equal(diagonal, g.Const(array.Scalar(int64(n.Int("k", 0)))))
	})
}

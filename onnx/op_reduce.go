package onnx

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
)

type reduction = func(x *graph.Node, axes ...int) *graph.Node

func reduceOperator(f reduction) *operator {
	return one("data axes?!", "axes keepdims noop_with_empty_axes", func(n *Node) *graph.Node {
		x := n.Input(0)
		axes := n.setting("axes", 1)
		if len(axes) == 0 && !n.flag("noop_with_empty_axes") {
			axes = mathx.Below(x.Rank())
		}
		switch axes = n.axes(axes, x.Rank(), 0); {
		case len(axes) == 0:
			// Each element is reduced by itself, so that a sum of squares still squares it.
			return f(nodes.Unsqueeze(x, -1), -1)
		case n.Int("keepdims", 1) != 0:
			return nodes.KeepDims(f, x, axes...)
		}
		return f(x, axes...)
	})
}

func reduceInFloats(f reduction) reduction {
	return func(x *graph.Node, axes ...int) *graph.Node {
		return inFloats(func(x *graph.Node) *graph.Node { return f(x, axes...) })(x)
	}
}

func sumOfMagnitudes(x *graph.Node, axes ...int) *graph.Node { return nodes.Sum(nodes.Abs(x), axes...) }

func sumOfSquares(x *graph.Node, axes ...int) *graph.Node { return nodes.Sum(nodes.Square(x), axes...) }

func logOfSum(x *graph.Node, axes ...int) *graph.Node { return nodes.Log(nodes.Sum(x, axes...)) }

func greatest(x *graph.Node, axes ...int) *graph.Node {
	if x.DType() == array.Bool {
		return nodes.Any(x, axes...)
	}
	low, _ := extremes(x)
	return extreme(nodes.Max, low, x, axes)
}

func least(x *graph.Node, axes ...int) *graph.Node {
	if x.DType() == array.Bool {
		return nodes.All(x, axes...)
	}
	_, high := extremes(x)
	return extreme(nodes.Min, high, x, axes)
}

// extreme applies Max or Min, and gives ofNothing where they have no element to choose.
func extreme(f reduction, ofNothing, x *graph.Node, axes []int) *graph.Node {
	if slices.ContainsFunc(axes, func(axis int) bool { return x.Dim(axis) == 0 }) {
		return nodes.Add(nodes.Sum(x, axes...), ofNothing)
	}
	return f(x, axes...)
}

func argOperator(f func(x *graph.Node, axis int) *graph.Node) *operator {
	return one("data", "axis keepdims select_last_index", func(n *Node) *graph.Node {
		x := n.Input(0)
		axis := n.axis(n.Int("axis", 0), x.Rank())
		var position *graph.Node
		if n.flag("select_last_index") {
			fromEnd := f(nodes.Flip(x, axis), axis)
			position = nodes.Sub(nodes.Like(fromEnd, float64(x.Dim(axis)-1)), fromEnd)
		} else {
			position = f(x, axis)
		}
		if n.Int("keepdims", 1) != 0 {
			return nodes.Unsqueeze(position, axis)
		}
		return position
	}).withoutGradient()
}

// runningOperator makes a running sum or product, which starts at what neutral gives.
func runningOperator(f func(x *graph.Node, axis int) *graph.Node, neutral func(*graph.Node) *graph.Node) *operator {
	return one("x axis!", "exclusive reverse", func(n *Node) *graph.Node {
		x := n.Input(0)
		axis := n.axis(n.constantInt(1, 0), x.Rank())
		if n.flag("reverse") {
			x = nodes.Flip(x, axis)
		}
		if length := x.Dim(axis); n.flag("exclusive") && length > 0 {
			x = nodes.Concat(axis, neutral(nodes.Slice(x, axis, 0, 1)), nodes.Slice(x, axis, 0, length-1))
		}
		if n.flag("reverse") {
			return nodes.Flip(f(x, axis), axis)
		}
		return f(x, axis)
	})
}

package onnx

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// These are small compositions of nodes that many operators share.

// cast returns x in another element type, or x itself if it has that type or is nil.
func cast(x *graph.Node, dtype array.DType) *graph.Node {
	if x == nil || x.DType() == dtype {
		return x
	}
	return nodes.Cast(x, dtype)
}

// positions returns the int64 numbers 0, 1, … in row-major order, in a shape.
func positions(g *graph.Graph, shape ...int) *graph.Node {
	return nodes.Reshape(nodes.Range(g, array.Int64, 0, float64(array.Shape(shape).Size()), 1), shape...)
}

// ones returns a shape whose axes all have length 1.
func ones(rank int) []int { return slices.Repeat([]int{1}, rank) }

// along returns the int64 positions of an axis, with a number of axes of length 1 after it.
func along(g *graph.Graph, length, after int) *graph.Node {
	return positions(g, append([]int{length}, ones(max(after, 0))...)...)
}

// plus adds the terms that are not nil.
func plus(terms ...*graph.Node) *graph.Node { return combine(nodes.Add, terms) }

// nonzero returns a divisor with 1 in place of 0.
func nonzero(x *graph.Node) *graph.Node {
	return nodes.Where(nodes.Equal(x, nodes.Like(x, 0)), nodes.Like(x, 1), x)
}

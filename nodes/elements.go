package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// GatherElements is PyTorch's gather: each element of indices is replaced by
// the element of x that lies where it does, but at that index of the axis. The
// other axes of indices may be shorter than those of x. A negative index counts
// from the end, and one that is out of range fails the run.
func GatherElements(x *graph.Node, axis int, indices *graph.Node) *graph.Node {
	axis, ok := elementsAxis("GatherElements", x, axis, indices)
	if !ok {
		return invalid(x, indices)
	}
	for a, length := range indices.Shape() {
		if a != axis && length < x.Dim(a) {
			x = Slice(x, a, 0, length)
		}
	}
	return alongLastAxis(gatherOp, axis, x, indices)
}

// ScatterElements returns x with updates, of the shape of indices, written to
// the places that GatherElements reads. Of repeated indices the last one wins.
func ScatterElements(x *graph.Node, axis int, indices, updates *graph.Node) *graph.Node {
	return scatterElements("ScatterElements", scatterSetOp, x, axis, indices, updates)
}

// ScatterAddElements is ScatterElements that adds. Repeated indices add up.
func ScatterAddElements(x *graph.Node, axis int, indices, updates *graph.Node) *graph.Node {
	return scatterElements("ScatterAddElements", scatterAddOp, x, axis, indices, updates)
}

func scatterElements(name string, op *graph.Op, x *graph.Node, axis int, indices, updates *graph.Node) *graph.Node {
	axis, ok := elementsAxis(name, x, axis, indices)
	if !ok || !updates.Shape().Equal(indices.Shape()) {
		return graph.Fail(name, errors.New("the updates must have the shape of the indices"), x, indices, updates)
	}
	for a, length := range indices.Shape() {
		if a != axis && length < x.Dim(a) {
			part := scatterElements(name, op, Slice(x, a, 0, length), axis, indices, updates)
			return UpdateAt(x, a, indexConstant(x.Graph(), 0), part)
		}
	}
	return alongLastAxis(op, axis, x, indices, updates)
}

func elementsAxis(name string, x *graph.Node, axis int, indices *graph.Node) (resolved int, ok bool) {
	if axis, ok = axisOf(name, x, axis); !ok || !graph.Check(name, x, indices) {
		return 0, false
	}
	for a, length := range x.Shape() {
		if indices.Rank() != x.Rank() || a != axis && indices.Dim(a) > length {
			graph.Fail(name, errors.Errorf("the indices must have %d axes, and fit inside %v along all but axis %d", x.Rank(), x.Shape(), axis), x, indices)
			return 0, false
		}
	}
	return axis, true
}

// alongLastAxis applies a gather or a scatter with every other axis as its batch.
func alongLastAxis(op *graph.Op, axis int, operands ...*graph.Node) *graph.Node {
	last := operands[0].Rank() - 1
	ix := indexing{batch: last, axis: last, fromEnd: true}
	if axis == last {
		return graph.Apply(op, ix, operands...)
	}
	for i, operand := range operands {
		operands[i] = MoveAxis(operand, axis, last)
	}
	return MoveAxis(graph.Apply(op, ix, operands...), last, axis)
}

// OneHot adds a last axis with a position per class, which holds 1 at the id
// and 0 elsewhere. An id outside [0, classes) fails the run.
func OneHot(ids *graph.Node, classes int, dtype array.DType) *graph.Node {
	g, rank := ids.Graph(), ids.Rank()
	zeros := Zeros(g, dtype, slices.Concat(ids.Shape(), []int{classes})...)
	return graph.Apply(scatterSetOp, indexing{batch: rank, axis: rank}, zeros, ids, Full(g, 1, dtype, ids.Shape()...))
}

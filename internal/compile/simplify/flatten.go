package simplify

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// FlattenChains undoes an array that grows or shrinks step by step. Concatenations
// of concatenations become one, and a slice of a slice, as in their gradient,
// reads the whole. The steps then have the same shapes, and each element is copied once.
func FlattenChains(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
	if !slices.ContainsFunc(r.Nodes(), endsChain) {
		return r, nil
	}
	uses, extended := ir.Uses(r), make([]bool, len(r.Nodes()))
	for _, n := range r.Nodes() {
		for _, in := range n.Inputs() {
			extended[in.ID()] = uses[in.ID()] == 1 && extends(n, in)
		}
	}
	inner := map[*graph.Node]bool{} // the copies of the extended nodes
	// Equal nodes are not merged, since that would make the first turn of a loop differ from the rest.
	return w.Rewrite(r, func(b *ir.Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
		copied := sealed.Open(b.Graph).Copy(n, inputs...)
		switch {
		case extended[n.ID()]:
			inner[copied] = true
		case slices.ContainsFunc(inputs, func(in *graph.Node) bool { return inner[in] }):
			copied = nodes.Concat(n.Attrs().(attr.Concat).Axis, partsOf(copied, inner)...)
		case len(inputs) > 0 && narrows(copied, inputs[0]):
			whole := inputs[0].Inputs()[0]
			start := b.Graph.Const(array.Scalar(int64(startOf(inputs[0]) + startOf(copied))))
			copied = graph.Apply(ir.Slice, n.Attrs(), whole, start)
		}
		return copied.Outputs()
	})
}

// endsChain reports whether n is the third link of a chain. Shorter ones are not worth a pass.
func endsChain(n *graph.Node) bool {
	follows := func(n, in *graph.Node) bool { return extends(n, in) || narrows(n, in) }
	return (n.Op() == ir.Concat || n.Op() == ir.Slice) && slices.ContainsFunc(n.Inputs(), func(in *graph.Node) bool {
		return follows(n, in) && slices.ContainsFunc(in.Inputs(), func(first *graph.Node) bool { return follows(in, first) })
	})
}

// extends reports whether n and its operand are concatenations along the same axis.
func extends(n, in *graph.Node) bool {
	return n.Op() == ir.Concat && in.Op() == ir.Concat && n.Attrs() == in.Attrs() && !n.Attrs().(attr.Concat).NewAxis
}

// narrows reports whether n and its operand are fixed slices of the same axis, the operand's without gaps.
func narrows(n, in *graph.Node) bool {
	if n.Op() != ir.Slice || in.Op() != ir.Slice || n.Inputs()[0] != in {
		return false
	}
	outer := in.Attrs().(attr.Slice)
	return outer.Axis == n.Attrs().(attr.Slice).Axis && outer.Step == 1 && !outer.Drop && liesInside(n) && liesInside(in)
}

// liesInside reports whether a slice has a constant start, and cannot fail.
func liesInside(slice *graph.Node) bool {
	_, ok := ir.Slice.View(slice, graph.Layout{Strides: slice.Inputs()[0].Shape().Strides()})
	return ok
}

func startOf(slice *graph.Node) int {
	start, _ := attr.ConstantIndex(slice.Inputs()[1])
	return start
}

// partsOf returns the operands of a concatenation, with the inner ones replaced by their own.
func partsOf(joined *graph.Node, inner map[*graph.Node]bool) (parts []*graph.Node) {
	for pending := slices.Clone(joined.Inputs()); len(pending) > 0; {
		last := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; inner[last] {
			pending = append(pending, last.Inputs()...)
		} else {
			parts = append(parts, last)
		}
	}
	slices.Reverse(parts)
	return parts
}

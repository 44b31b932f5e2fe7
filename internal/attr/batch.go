package attr

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Batched builds the outputs of b.Node for all turns, or returns nil if its op cannot.
func Batched(b *graph.Batch) []*graph.Node {
	n := b.Node
	var outputs []*graph.Node
	switch op := n.Op(); {
	case op.Batch != nil:
		outputs = op.Batch(b)
	case op.Elementwise != nil:
		inputs := slices.Clone(b.In)
		for i, in := range n.Inputs() {
			if b.Stacked[i] && in.Rank() < n.Rank() { // keep the turns clear of broadcasting
				shape := slices.Concat([]int{b.Turns}, slices.Repeat([]int{1}, n.Rank()-in.Rank()), in.Shape())
				inputs[i] = graph.Apply(graph.Lookup("reshape"), Reshape{graph.IntsOf(shape...)}, inputs[i])
			}
		}
		outputs = []*graph.Node{graph.Apply(op, n.Attrs(), inputs...)}
	}
	if !slices.EqualFunc(outputs, n.Outputs(), func(all, one *graph.Node) bool { return all.Type().Equal(StackedType(one, b.Turns)) }) {
		return nil
	}
	return outputs
}

// StackedType returns the type of the values that n has in so many turns.
func StackedType(n *graph.Node, turns int) graph.Type {
	return graph.Type{DType: n.DType(), Shape: slices.Concat(array.Shape{turns}, n.Shape())}
}

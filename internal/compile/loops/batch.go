package loops

import (
	"slices"
	"strconv"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// batched builds the outputs of b.Node for all turns, or returns nil if its op cannot.
func batched(b *graph.Batch) []*graph.Node {
	n := b.Node
	var outputs []*graph.Node
	switch op := n.Op(); {
	case op.Batch != nil:
		outputs = op.Batch(b)
	case op.Elementwise != nil:
		inputs := slices.Clone(b.In)
		for i, in := range n.Inputs() {
			if b.Stacked[i] && in.Rank() < n.Rank() { // keep the turns clear of broadcasting
				inputs[i] = nodes.Reshape(inputs[i], slices.Concat([]int{b.Turns}, slices.Repeat([]int{1}, n.Rank()-in.Rank()), in.Shape())...)
			}
		}
		outputs = []*graph.Node{graph.Apply(op, n.Attrs(), inputs...)}
	}
	if !slices.EqualFunc(outputs, n.Outputs(), func(all, one *graph.Node) bool { return all.Type().Equal(stackedType(one, b.Turns)) }) {
		return nil
	}
	return outputs
}

// summed builds the sum of b.Node over all turns, or returns nil if its op cannot.
func summed(b *graph.Batch) *graph.Node {
	if rule := b.Node.Op().BatchSum; rule != nil {
		if sum := rule(b); ir.SameType(sum, b.Node) {
			return sum
		}
	}
	return nil
}

func stackedType(n *graph.Node, turns int) graph.Type {
	return graph.Type{DType: n.DType(), Shape: slices.Concat(array.Shape{turns}, n.Shape())}
}

// trial returns the arguments of a batching rule in a graph that is thrown
// away, to learn whether the rule applies. A rule may look at constants, so
// constant gives the value of each operand that has one.
func trial(n *graph.Node, turns int, stacked []bool, constant func(*graph.Node) *graph.Node) *graph.Batch {
	g := graph.New()
	b := &graph.Batch{Node: n, Turns: turns, Stacked: stacked}
	sealed.Open(g).BuildFor(n, func() {
		for i, in := range n.Inputs() {
			t := in.Type()
			if stacked[i] {
				t = stackedType(in, turns)
			}
			if known := constant(in); known != nil {
				b.In = append(b.In, sealed.Open(g).Copy(known))
			} else {
				b.In = append(b.In, g.Input(strconv.Itoa(i), t.DType, t.Shape...))
			}
		}
	})
	return b
}

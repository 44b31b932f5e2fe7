package loops

import (
	"strconv"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// summed builds the sum of b.Node over all turns, or returns nil if its op cannot.
func summed(b *graph.Batch) *graph.Node {
	if rule := b.Node.Op().BatchSum; rule != nil {
		if sum := rule(b); ir.SameType(sum, b.Node) {
			return sum
		}
	}
	return nil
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
				t = attr.StackedType(in, turns)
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

package precision

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
)

// readLastStates has what reads the last turn's row of a stacked state read the
// state instead. One such reader would otherwise keep all the rows in float32.
func readLastStates(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
	return w.RewriteOps(r, func(n *graph.Node) bool { return lastState(n) >= 0 }, func(_ *ir.Builder, n *graph.Node, in []*graph.Node) []*graph.Node {
		return []*graph.Node{in[0].Outputs()[lastState(n)]}
	})
}

// lastState returns which of a loop's final states n equals, or -1.
func lastState(n *graph.Node) int {
	if slice, ok := n.Attrs().(attr.Slice); !ok || slice.Axis != 0 || !slice.Drop {
		return -1
	}
	stack := n.Inputs()[0]
	loop, ok := stack.Attrs().(attr.Loop)
	if !ok || stack.Index() < loop.Carried {
		return -1
	}
	last := loop.Turns - 1
	if loop.Reverse {
		last = 0
	}
	if row, ok := attr.ConstantIndex(n.Inputs()[1]); !ok || row != last {
		return -1
	}
	results := loop.Body.Results()
	return slices.Index(results[:loop.Carried], results[stack.Index()])
}

package nodes

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
)

// hoist returns a region like r, whose last parameters stand for captured, that
// captures two more kinds of value: fixed slices, and the arrays of which it reads a
// small part. It must make them from outer nodes alone, by ops that mayMove. Gradients
// then cost the part, and not the whole, each time that the region runs, and branches
// that read different positions are the same.
func hoist(g *graph.Graph, r *graph.Region, captured []*graph.Node, mayMove func(*graph.Node) bool) (*graph.Region, []*graph.Node) {
	if r == nil {
		return nil, nil
	}
	declared := len(r.Params()) - len(captured)
	fixed, moves := make([]bool, len(r.Nodes())), make([]bool, len(r.Nodes()))
	for id, n := range r.Nodes()[declared:] {
		fixed[declared+id] = len(n.Inputs()) == 0 || !n.HasEffect() && mayMove(n) && lists.Every(n.Inputs(), func(in *graph.Node) bool { return fixed[in.ID()] })
	}
	var moved []*graph.Node
	for id, n := range slices.Backward(r.Nodes()) {
		switch {
		case moves[id] && len(n.Inputs()) > 0, fixed[id] && n.Op() == sliceOp && isFixedView(n):
			moved = append(moved, n)
			for _, in := range n.Inputs() {
				moves[in.ID()] = true
			}
		default:
			for _, whole := range attr.ReadInPart(n) {
				moves[whole.ID()] = moves[whole.ID()] || fixed[whole.ID()] && attr.IsReal(whole.DType())
			}
		}
	}
	if len(moved) == 0 {
		return r, captured
	}
	c := newCopier(g, r)
	c.bind(r.Params()[declared:], captured)
	for _, n := range slices.Backward(moved) {
		for _, in := range n.Inputs() {
			if in.Constant() != nil {
				c.copy(in)
			}
		}
		c.copy(n)
	}
	return g.Region(typesOf(r.Params()[:declared]), func(params []*graph.Node) []*graph.Node {
		c.bind(r.Params()[:declared], params)
		return c.copyAll(r.Results())
	})
}

// isFixedView reports whether n addresses its operand in a way that is known now, and so cannot fail.
func isFixedView(n *graph.Node) bool {
	if n.Op() != sliceOp && n.Op() != transposeOp && n.Op() != reshapeOp {
		return false
	}
	_, ok := n.Op().View(n, graph.Layout{Strides: n.Inputs()[0].Shape().Strides()})
	return ok
}

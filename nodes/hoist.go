package nodes

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
)

// hoistWholes returns a region like r, whose last parameters stand for captured,
// that captures the arrays of which it reads a small part, if it makes them from
// outer nodes alone and by ops that mayMove. The gradient of a part then need not
// go through those ops, at the cost of the whole, each time that the region runs.
func hoistWholes(g *graph.Graph, r *graph.Region, captured []*graph.Node, mayMove func(*graph.Node) bool) (*graph.Region, []*graph.Node) {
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
		case moves[id] && len(n.Inputs()) > 0:
			moved = append(moved, n)
			for _, in := range n.Inputs() {
				moves[in.ID()] = true
			}
		case attr.ReadsSmallPart(n) && attr.IsReal(n.DType()) && fixed[n.Inputs()[0].ID()]:
			moves[n.Inputs()[0].ID()] = true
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

// cannotFail reports whether n may run although its branch is not taken, at no cost.
func cannotFail(n *graph.Node) bool {
	switch n.Attrs().(type) {
	case attr.Reshape, attr.Transpose, attr.Broadcast:
		return true
	case attr.Slice:
		start, constant := attr.ConstantIndex(n.Inputs()[1])
		return n.Op() == sliceOp && constant && checkPart(n.Inputs()[0].Shape(), n.Attrs().(attr.Slice), int64(start)) == nil
	default:
		return false
	}
}

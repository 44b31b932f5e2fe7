package translate

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
)

// Obstacles finds what has no translation. It looks into each region once.
type Obstacles map[*graph.Region]*graph.Node

// Of returns nil if the op of n can be translated, and otherwise the node that is to blame: n, or one that it runs.
func (known Obstacles) Of(n *graph.Node) *graph.Node {
	isString := func(n *graph.Node) bool { return n.DType() == array.String }
	if slices.ContainsFunc(n.Outputs(), isString) || slices.ContainsFunc(n.Inputs(), isString) {
		return n
	}
	if variants, ok := n.Attrs().(attr.ByTurn); ok {
		return known.among(*variants.All)
	}
	switch {
	case n.Constant() != nil:
	case rules[n.Op().Name] == nil:
		if n.Op().Decompose == nil || n.Op().Effect {
			return n
		}
		parts, err := decomposition(n, lists.Map(n.Inputs(), (*graph.Node).Shape))
		if err != nil || slices.ContainsFunc(parts.Nodes(), func(part *graph.Node) bool { return ir.SameKind(part, n) }) || known.In(parts) != nil {
			return n
		}
	case ir.HoldsRegions(n):
		for _, r := range n.Attrs().(graph.RegionHolder).Regions() {
			if obstacle := known.In(r); obstacle != nil {
				return obstacle
			}
		}
	}
	return nil
}

// In returns the first obstacle in r, or nil.
func (known Obstacles) In(r *graph.Region) *graph.Node {
	if _, ok := known[r]; !ok {
		known[r] = known.among(r.Nodes()[len(r.Params()):])
	}
	return known[r]
}

func (known Obstacles) among(nodes []*graph.Node) *graph.Node {
	for _, n := range nodes {
		if n.Index() > 0 {
			continue
		}
		if obstacle := known.Of(n); obstacle != nil {
			return obstacle
		}
	}
	return nil
}

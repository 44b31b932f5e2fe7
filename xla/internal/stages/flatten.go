package stages

import (
	"cmp"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/xla/internal/translate"
)

// flatten returns one region for the main one and the updates. Its results are the outputs, and then the next
// value of each leaf in assigned. Calls that hold an obstacle are spelled out, so that no more than that goes to the host.
func flatten(p compile.Program, obstacles translate.Obstacles) (whole *graph.Region, assigned []int, err error) {
	var spellOut ir.Rule
	spellOut = func(b *ir.Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
		if call, ok := n.Attrs().(attr.Call); ok && obstacles.In(call.Body) != nil {
			return b.Replay(call.Body, inputs, spellOut)
		}
		return nil
	}
	w := ir.NewRewriter()
	w.KeepEqualNodes = true
	whole, err = w.Rebuild(p.Main, func(b *ir.Builder, params []*graph.Node) []*graph.Node {
		results, next := b.Replay(p.Main, params, spellOut), make([]*graph.Node, len(params))
		for _, u := range p.Updates {
			values := lists.Map(u.Operands, func(i int) *graph.Node { return results[i] })
			leaves := lists.Map(u.Targets, func(i int) int { return p.Main.Results()[i].ID() })
			if u.InPlace {
				values[0] = cmp.Or(next[leaves[0]], values[0])
			}
			if u.Body != nil {
				values = b.Graph.Inline(u.Body, values...)
			}
			for i, leaf := range leaves {
				if next[leaf] == nil {
					assigned = append(assigned, leaf)
				}
				next[leaf] = values[i]
			}
		}
		return append(results[:p.Outputs], lists.Map(assigned, func(leaf int) *graph.Node { return next[leaf] })...)
	})
	return whole, assigned, err
}

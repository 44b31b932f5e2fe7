package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
)

// Cond returns the results of then if condition, a bool scalar, is true, and
// those of otherwise if not. Both must give the same types, and may use outer
// nodes. Unlike with Where, the branch that is not taken does not run, and has
// no part in any gradient.
func Cond(condition *graph.Node, then, otherwise func() []*graph.Node) []*graph.Node {
	g := condition.Graph()
	if then == nil || otherwise == nil {
		return []*graph.Node{g.Fail("Cond", errors.New("a branch is nil"), condition)}
	}
	branches := []branch{newBranch(g, then), newBranch(g, otherwise)}
	count := branches[0].count
	if other := branches[1].count; other != count {
		g.Fail("Cond", errors.Errorf("one branch gives %d results and the other %d", count, other), condition)
	}
	if g.Err() != nil {
		return slices.Repeat([]*graph.Node{invalid(condition)}, count)
	}

	operands := distinctNodes(slices.Concat(branches[0].captured, branches[1].captured))
	cond := attr.Cond{Then: branches[0].aligned(g, operands, branches), Else: branches[1].aligned(g, operands, branches)}
	total := count + len(branches[0].effects) + len(branches[1].effects)
	return slices.Clip(applyRegions(g, condOp, total, cond, slices.Insert(operands, 0, condition))[:count])
}

// branch is one side of a Cond, as it was built.
type branch struct {
	draft             *graph.Region
	captured, effects []*graph.Node
	count             int
}

func newBranch(g *graph.Graph, build func() []*graph.Node) branch {
	var b branch
	defer g.SetRandomKey(g.RandomKey())
	b.draft, b.captured = g.Region(nil, func([]*graph.Node) []*graph.Node {
		results := build()
		b.count = len(results)
		return results
	})
	if b.draft, b.captured = hoist(g, b.draft, b.captured, isFixedView); b.draft != nil {
		b.effects = effectValues(b.draft)
	}
	return b
}

// aligned returns the branch as a region that takes all the operands. After its
// results it gives the values of the effects of both branches, for the backward
// pass, with blanks for those of the other.
func (b branch) aligned(g *graph.Graph, operands []*graph.Node, both []branch) *graph.Region {
	r, _ := g.Region(typesOf(operands), func(params []*graph.Node) []*graph.Node {
		paramOf := make(map[*graph.Node]*graph.Node, len(params))
		for i, operand := range operands {
			paramOf[operand] = params[i]
		}
		c := newCopier(g, b.draft)
		for i, outer := range b.captured {
			c.copies[i] = paramOf[outer]
		}
		results := c.copyAll(b.draft.Results())
		for _, side := range both {
			for _, value := range side.effects {
				if side.draft == b.draft {
					results = append(results, c.copies[value.ID()])
				} else {
					results = append(results, BroadcastTo(g.Const(array.Zeros(value.DType())), value.Shape()...))
				}
			}
		}
		return results
	})
	return r
}

func distinctNodes(nodes []*graph.Node) []*graph.Node {
	seen := map[*graph.Node]bool{}
	return slices.DeleteFunc(nodes, func(n *graph.Node) bool {
		repeated := seen[n]
		seen[n] = true
		return repeated
	})
}

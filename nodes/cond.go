package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/sealed"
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
	if b.draft != nil {
		b.hoistSlices(g)
		b.effects = effectValues(b.draft)
	}
	return b
}

// hoistSlices takes the fixed slices of outer nodes before the branch, where
// they cost nothing. The branch is then the same at every position, and its
// gradient has the size of the slice, not that of the whole.
func (b *branch) hoistSlices(g *graph.Graph) {
	draft := b.draft
	isOuter := make([]bool, len(draft.Nodes()))
	var views, parts []*graph.Node
	for id, n := range draft.Nodes() {
		if isOuter[id] = id < len(b.captured); isFixedView(n) && isOuter[n.Inputs()[0].ID()] {
			isOuter[id], views = true, append(views, n)
			if n.Op() == sliceOp {
				parts = append(parts, n)
			}
		}
	}
	if len(parts) == 0 {
		return
	}
	outside := newCopier(g, draft)
	outside.bind(draft.Params(), b.captured)
	for _, n := range views {
		operands := outside.copiesOf(n.Inputs())
		if n.Op() == sliceOp {
			operands[1] = g.Const(n.Inputs()[1].Constant())
		}
		outside.copies[n.ID()] = sealed.Open(g).Copy(n, operands...)
	}
	b.draft, b.captured = g.Region(nil, func([]*graph.Node) []*graph.Node {
		c := newCopier(g, draft)
		c.bind(draft.Params(), b.captured)
		c.bind(parts, outside.copiesOf(parts))
		return c.copyAll(draft.Results())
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

// condBackward is a Cond between the backward passes of the branches.
func condBackward(b *graph.Backward) []*graph.Node {
	cond, g, args := b.Attrs.(attr.Cond), b.In[0].Graph(), b.In[1:]
	var seeds, wanted []int
	for i, grad := range b.Grad {
		if grad != nil {
			seeds = append(seeds, i)
		}
	}
	for p := range args {
		if b.Needs[1+p] {
			wanted = append(wanted, p)
		}
	}
	then, otherwise := newPullback(g, cond.Then, seeds, wanted, b.VJP), newPullback(g, cond.Else, seeds, wanted, b.VJP)
	targets := slices.Compact(slices.Sorted(slices.Values(slices.Concat(then.targets, otherwise.targets))))
	grads := make([]*graph.Node, len(b.In))
	if len(targets) == 0 || g.Err() != nil {
		return grads
	}
	backward := func(back pullback) func() []*graph.Node {
		return func() []*graph.Node {
			results := pick(back.apply(args, back.forward.Results(), b.Out, pick(b.Grad, seeds)), targets)
			for i, p := range targets {
				results[i] = orZeros(results[i], args[p])
			}
			return results
		}
	}
	for i, grad := range Cond(b.In[0], backward(then), backward(otherwise)) {
		grads[1+targets[i]] = grad
	}
	return grads
}

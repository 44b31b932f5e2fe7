package loops

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// maxStackedSize bounds, in elements, a value that is copied to be batched. Larger ones keep a kernel busy alone.
const maxStackedSize = 1 << 14

// BatchByDepth computes like ops that are equally far from the inputs as one, on
// their operands stacked. That is how a recursion over a tree gets large products.
// Equal nodes of r must have been merged.
func BatchByDepth(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
	s := ir.NewSequence(r)
	const minLinks = 8
	d := &depthBatcher{kinds: ir.KindsOf(s.Ops), uses: ir.Uses(r), sums: sumsOf(r, minLinks)}
	return w.Rebuild(r, func(b *ir.Builder, params []*graph.Node) []*graph.Node {
		d.replayer = newReplayer(b, s, params)
		for _, group := range d.groups() {
			sealed.Open(b.Graph).BuildFor(group[0], func() { d.build(group) })
		}
		return d.results()
	})
}

type depthBatcher struct {
	*replayer
	kinds []int32 // by position
	uses  []int32 // by ID
	sums  []*sum  // by ID
}

func (d *depthBatcher) kindOf(n *graph.Node) int32 { return d.kinds[d.Position[n.ID()]] }

// groups returns the ops that are computed together, operands first. Views are
// built when they are needed, and a sum is built whole, with the products that only it reads.
func (d *depthBatcher) groups() [][]*graph.Node {
	inSum := make([]bool, len(d.Position))
	for id, s := range d.sums {
		if inSum[id] = s != nil && s.last.ID() != id; s == nil || inSum[id] {
			continue
		}
		for _, term := range s.terms {
			if product, _ := d.productOf(term); product != nil {
				inSum[product.ID()] = true
			}
		}
	}
	type key struct {
		depth  int
		kind   int32
		shared [3]*graph.Node
	}
	var groups [][]*graph.Node
	depth, place, lastEffect := make([]int, len(d.Position)), map[key]int{}, 0
	for _, n := range d.Ops {
		k := key{kind: d.kindOf(n)}
		for _, in := range n.Inputs() {
			k.depth = max(k.depth, depth[ir.ApplicationOf(in)])
		}
		if depth[n.ID()] = k.depth; ir.IsView(n) || inSum[n.ID()] {
			continue
		}
		if depth[n.ID()]++; n.HasEffect() {
			lastEffect = max(depth[n.ID()], lastEffect+1)
			depth[n.ID()] = lastEffect
		}
		if k.shared = d.sharedOperands(n); d.sums[n.ID()] != nil || !isStackable(n) {
			k.shared[0], k.kind = n, -1
		}
		i, seen := place[k]
		if !seen {
			i, place[k], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], n)
	}
	slices.SortStableFunc(groups, func(a, b []*graph.Node) int { return depth[a[0].ID()] - depth[b[0].ID()] })
	return groups
}

func isStackable(n *graph.Node) bool {
	return (n.Op().Batch != nil || n.Op().Elementwise != nil) && !n.HasEffect() && n.Shape().Size() <= maxStackedSize
}

// sharedOperands returns those of the first operands that a group has in common: weights, and whatever is large.
func (d *depthBatcher) sharedOperands(n *graph.Node) (shared [3]*graph.Node) {
	const usesOfFactor, usesOfWeight = 8, 32
	for k, in := range n.Inputs()[:min(len(shared), len(n.Inputs()))] {
		isWeight := d.uses[in.ID()] >= usesOfWeight && !isScalarConstant(in)
		if ir.IsProduct(n) && k < 2 {
			isWeight = d.uses[in.ID()] >= max(usesOfFactor, d.uses[n.Inputs()[1-k].ID()]+1)
		}
		if isWeight || in.Shape().Size() > maxStackedSize {
			shared[k] = in
		}
	}
	return shared
}

func (d *depthBatcher) build(group []*graph.Node) {
	if s := d.sums[group[0].ID()]; s != nil {
		d.refs[s.last.ID()] = ref{d.total(s), noRow}
		return
	}
	var outputs []*graph.Node
	if b := d.batch(group, 0); b != nil && attr.Batched(rehearsal(b)) != nil {
		outputs = attr.Batched(b)
	}
	for row, n := range group {
		if at := d.Position[n.ID()]; outputs == nil {
			d.keep(at, at+1)
		}
		for i, out := range outputs {
			d.refs[n.ID()+i] = ref{out, row}
		}
	}
}

// batch returns the arguments of a rule for like ops, with their operands from
// the first on, or nil if those are the same in all of them or too large.
func (d *depthBatcher) batch(group []*graph.Node, first int) *graph.Batch {
	n := group[0]
	b := &graph.Batch{Node: n, Turns: len(group), In: make([]*graph.Node, len(n.Inputs())), Stacked: make([]bool, len(n.Inputs()))}
	for k := first; k < len(b.In); k++ {
		in, values := n.Inputs()[k], operandsAt(group, k)
		switch b.Stacked[k] = !allEqual(values); {
		case !b.Stacked[k]:
			b.In[k] = d.nodeOf(in)
		case in.Shape().Size() > maxStackedSize:
			return nil
		default:
			b.In[k] = d.stack(values, maxViewDepth)
		}
	}
	if !slices.Contains(b.Stacked, true) {
		return nil
	}
	return b
}

func operandsAt(ops []*graph.Node, k int) []*graph.Node {
	return lists.Map(ops, func(n *graph.Node) *graph.Node { return n.Inputs()[k] })
}

func allEqual(values []*graph.Node) bool {
	return lists.Every(values, func(n *graph.Node) bool { return n == values[0] })
}

// rehearsal returns arguments like b in a graph that is thrown away, where a rule that fails does no harm.
func rehearsal(b *graph.Batch) *graph.Batch {
	k := -1
	return trial(b.Node, b.Turns, b.Stacked, func(*graph.Node) *graph.Node {
		if k++; b.In[k].Constant() == nil {
			return nil
		}
		return b.In[k]
	})
}

// stack returns old values along a new first axis. Like views become one view of their operands stacked.
func (d *depthBatcher) stack(values []*graph.Node, depth int) *graph.Node {
	first := values[0]
	if lists.Every(values, isScalarConstant) {
		return d.Graph.Const(vectorOf(values))
	}
	if depth > 0 && lists.Every(values, func(n *graph.Node) bool {
		return ir.IsView(n) && ir.SameKind(n, first) && slices.Equal(n.Inputs()[1:], first.Inputs()[1:]) && n.Inputs()[0].Shape().Size() <= maxStackedSize
	}) {
		b := &graph.Batch{Node: first, Turns: len(values), Stacked: make([]bool, len(first.Inputs()))}
		b.In = append([]*graph.Node{d.stack(operandsAt(values, 0), depth-1)}, lists.Map(first.Inputs()[1:], d.nodeOf)...)
		if b.Stacked[0] = true; attr.Batched(rehearsal(b)) != nil {
			if views := attr.Batched(b); views != nil {
				return views[0]
			}
		}
	}
	return stackOf(0, lists.Map(values, func(old *graph.Node) ref {
		v := d.refOf(old)
		if v.row == noRow {
			return refTo(v.node)
		}
		return v
	}))
}

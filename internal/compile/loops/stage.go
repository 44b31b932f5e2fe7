package loops

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Stage returns the pass that leaves in each loop only what has to be there.
// What is the same in every turn is computed once, and what nobody uses is
// dropped. Products that carry no state become single large ones, if that stacks at most limit bytes.
func Stage(limit int) ir.Pass {
	return func(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) { return stage(w, r, limit) }
}

func stage(w *ir.Rewriter, r *graph.Region, limit int) (*graph.Region, error) {
	uses := ir.Uses(r)
	return w.RewriteOps(r, ir.IsLoop, func(b *ir.Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
		loop := n.Attrs().(attr.Loop)
		if loop.Turns < 2 {
			return nil
		}
		wanted := usedOutputs(n, uses)
		s := stager{Builder: b, staging: stagingWithin(limit, loop, inputs, wanted)}
		return s.build(wanted)
	})
}

func usedOutputs(n *graph.Node, uses []int32) []bool {
	return lists.Map(n.Outputs(), func(out *graph.Node) bool { return uses[out.ID()] > 0 })
}

// stager builds the levels of one loop.
type stager struct {
	*ir.Builder
	*staging
	// whole holds, by ID in the body, the one value of a node that does not vary,
	// and the values of all turns of one that does.
	whole   []*graph.Node
	outputs []*graph.Node
}

func (s *stager) build(wanted []bool) []*graph.Node {
	s.whole, s.outputs = make([]*graph.Node, len(s.nodes)), make([]*graph.Node, len(wanted))
	byLevel := make([][]*graph.Node, slices.Max(s.level)+1)
	exported := make([]bool, len(s.nodes))
	for id, n := range s.nodes {
		switch {
		case !s.live[id] || s.IsTabled(id):
		case s.isUnchanged(id):
			s.whole[id], s.outputs[id] = s.operands[id], s.operands[id]
		case id >= s.Carried && id < len(s.Body.Params()):
			from, _ := s.Operands(id)
			s.whole[id] = s.operands[from]
		case !s.varies[id]:
			copy(s.whole[id:], s.Copy(n, ir.LookUp(s.whole, n.Inputs())...).Outputs())
		case s.placed(id):
			byLevel[s.level[id]] = append(byLevel[s.level[id]], n)
			for _, in := range s.reads(n) {
				in = s.root(in)
				exported[in.ID()] = exported[in.ID()] || s.level[ir.ApplicationOf(in)] < s.level[id]
			}
		}
	}
	for i := s.Carried; i < len(wanted); i++ {
		if wanted[i] {
			exported[s.root(s.result(i)).ID()] = true
		}
	}
	for level, members := range byLevel {
		switch {
		case !isLoopLevel(level):
			s.buildBatch(members)
		case len(members) > 0:
			s.buildLoop(level, members, exported)
		}
	}
	for i := s.Carried; i < len(wanted); i++ {
		if wanted[i] {
			s.outputs[i] = s.stack(s.result(i))
		}
	}
	return s.outputs
}

// reads returns the operands of n; a carried parameter reads the result that feeds it.
func (s *staging) reads(n *graph.Node) []*graph.Node {
	if n.ID() < s.Carried {
		return []*graph.Node{s.result(n.ID())}
	}
	return n.Inputs()
}

// stack returns the values that n takes in all turns.
func (s *stager) stack(n *graph.Node) *graph.Node {
	id := n.ID()
	switch {
	case !s.varies[id]:
		return nodes.BroadcastTo(s.whole[id], attr.StackedType(n, s.Turns).Shape...)
	case s.whole[id] != nil:
	case s.IsTabled(id):
		from, to := s.Operands(id)
		s.whole[id] = stackOf(0, lists.Map(s.operands[from:to], refTo))
	default:
		sealed.Open(s.Graph).BuildFor(n, func() { copy(s.whole[id:], attr.Batched(s.batch(n, ir.LookUp(s.varies, n.Inputs())))) })
	}
	return s.whole[id]
}

// batch returns the arguments of a batching rule. An operand that varies but is not stacked is left nil.
func (s *stager) batch(n *graph.Node, stacked []bool) *graph.Batch {
	b := &graph.Batch{Node: n, Turns: s.Turns, Stacked: stacked, In: make([]*graph.Node, len(stacked))}
	for i, in := range n.Inputs() {
		if stacked[i] {
			b.In[i] = s.stack(in)
		} else if !s.isVarying(in) {
			b.In[i] = s.whole[in.ID()]
		}
	}
	return b
}

func (s *stager) buildBatch(members []*graph.Node) {
	var sums []int
	inSum := map[*graph.Node]bool{}
	for _, n := range members {
		if n.ID() < s.Carried {
			sums = append(sums, n.ID())
			for _, link := range s.sums[n.ID()] {
				inSum[link] = true
			}
		} else if !inSum[n] {
			s.stack(n)
		}
	}
	for _, i := range sums {
		total, previous := s.operands[i], s.nodes[i]
		for _, link := range s.sums[i] {
			sealed.Open(s.Graph).BuildFor(link, func() { total = s.addAll(total, previous, link) })
			previous = link
		}
		s.outputs[i] = total
	}
}

// addAll adds to total what link adds to previous over all turns.
func (s *stager) addAll(total, previous, link *graph.Node) *graph.Node {
	if link.Op() != ir.Add {
		b := s.batch(link, s.summedOperands(link))
		b.In[0] = total
		return summed(b)
	}
	term := s.sum(link.Inputs()[1-slices.Index(link.Inputs(), previous)])
	if attr.IsZeros(total) {
		return term
	}
	return nodes.Add(total, term)
}

// sum returns the sum of n over all turns, without stacking it if its op knows how.
func (s *stager) sum(n *graph.Node) *graph.Node {
	switch id := n.ID(); {
	case !s.varies[id] || s.uses[id] > 1:
	case s.transparent[id]:
		return s.Copy(n, append([]*graph.Node{s.sum(n.Inputs()[0])}, ir.LookUp(s.whole, n.Inputs()[1:])...)...)
	case len(n.Inputs()) > 0 && !isLoopLevel(s.level[ir.ApplicationOf(n)]) && !n.Op().Accumulates:
		if total := summed(s.batch(n, s.summedOperands(n))); total != nil {
			return total
		}
	}
	return nodes.Sum(s.stack(n), 0)
}

// buildLoop builds a level as a loop, which reads earlier levels row by row.
func (s *stager) buildLoop(level int, members []*graph.Node, exported []bool) {
	spec := ir.LoopSpec{Turns: s.Turns, Reverse: s.Reverse}
	var carried, sliced, tabled, stacked []*graph.Node
	for _, n := range members {
		if n.ID() < s.Carried {
			carried, spec.Carried = append(carried, n), append(spec.Carried, s.operands[n.ID()])
		}
		for _, out := range n.Outputs() {
			if exported[out.ID()] {
				stacked = append(stacked, out)
			}
		}
	}
	seen := map[*graph.Node]bool{}
	for _, n := range members {
		for _, in := range s.reads(n) {
			if in = s.root(in); !s.isVarying(in) || s.level[ir.ApplicationOf(in)] == level || seen[in] {
				continue
			}
			if seen[in] = true; s.IsTabled(in.ID()) {
				from, to := s.Operands(in.ID())
				tabled, spec.Tabled = append(tabled, in), append(spec.Tabled, s.operands[from:to])
			} else {
				sliced, spec.Sliced = append(sliced, in), append(spec.Sliced, s.stack(in))
			}
		}
	}
	results := append(lists.Map(carried, func(n *graph.Node) *graph.Node { return s.result(n.ID()) }), stacked...)
	outputs := s.Builder.Loop(spec, func(b *ir.Builder, params []*graph.Node) []*graph.Node {
		return s.buildBody(b, slices.Concat(carried, sliced, tabled), params, members[len(carried):], results)
	})
	for i, n := range carried {
		s.outputs[n.ID()] = outputs[i]
	}
	for i, n := range stacked {
		s.whole[n.ID()] = outputs[len(carried)+i]
	}
}

func (s *stager) buildBody(b *ir.Builder, oldParams, params, ops, results []*graph.Node) []*graph.Node {
	made := make([]*graph.Node, len(s.nodes))
	for i, old := range oldParams {
		made[old.ID()] = params[i]
	}
	var local func(n *graph.Node) *graph.Node
	local = func(n *graph.Node) *graph.Node {
		if outer := s.whole[n.ID()]; !s.isVarying(n) {
			if attr.IsZeros(outer) { // built inside, where later passes can see what it is
				return b.Copy(outer, outer.Inputs()...)
			}
			return outer
		}
		if made[n.ID()] == nil {
			copy(made[n.ID():], b.Copy(n, lists.Map(n.Inputs(), local)...).Outputs())
		}
		return made[n.ID()]
	}
	for _, n := range ops {
		local(n)
	}
	return lists.Map(results, local)
}

package loops

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// staging cuts the body of a loop into levels that run one after the other.
// An even level runs once, on the values of all turns stacked. An odd level is
// a loop. Products that carry no state get an even level, and the rest goes
// where it costs the least memory traffic: into a loop, where it is fused.
//
// Its tables are indexed by the IDs of the body's nodes. Where an op has
// several outputs, the first stands for all.
type staging struct {
	attr.Loop
	nodes    []*graph.Node
	operands []*graph.Node // of the loop
	effects  []*graph.Node // of the body
	batching bool

	live, varies []bool
	uses         []int
	user         []*graph.Node // the last to read a node
	// transparent views belong to no level: each level builds those that it needs.
	transparent []bool
	needs       [][]int
	level       []int
	sums        map[int][]*graph.Node // by carry, the additions that become one sum after the loop
}

func newStaging(loop attr.Loop, operands []*graph.Node, wanted []bool, batching bool) *staging {
	count := len(loop.Body.Nodes())
	s := &staging{
		Loop: loop, nodes: loop.Body.Nodes(), operands: operands, batching: batching,
		live: make([]bool, count), varies: make([]bool, count), uses: make([]int, count), user: make([]*graph.Node, count),
		transparent: make([]bool, count), needs: make([][]int, count), level: make([]int, count), sums: map[int][]*graph.Node{},
	}
	s.effects = slices.DeleteFunc(slices.Clone(s.nodes), func(n *graph.Node) bool { return n.Index() > 0 || !n.HasEffect() })
	s.markLive(wanted)
	s.link()
	s.linkEffects()
	if batching {
		s.findSums()
	}
	s.assignLevels()
	return s
}

func (s *staging) result(i int) *graph.Node { return s.Body.Results()[i] }

// markLive finds what the wanted outputs need, and counts its uses.
func (s *staging) markLive(wanted []bool) {
	var pending []*graph.Node
	use := func(n, by *graph.Node) {
		s.uses[n.ID()]++
		s.user[n.ID()] = by
		if id := ir.ApplicationOf(n); !s.live[id] {
			s.live[id], pending = true, append(pending, s.nodes[id])
		}
	}
	for _, n := range s.effects {
		use(n, nil)
	}
	for i, want := range wanted {
		switch {
		case want && i >= s.Carried:
			use(s.result(i), nil)
		case want && !s.live[i]:
			s.live[i], pending = true, append(pending, s.nodes[i])
		}
	}
	for len(pending) > 0 {
		n := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; n.ID() < s.Carried {
			use(s.result(n.ID()), n)
		}
		for _, in := range n.Inputs() {
			use(in, n)
		}
	}
}

// link records what varies, and which other nodes each one that does must wait for.
func (s *staging) link() {
	for id, n := range s.nodes {
		s.varies[id] = id < s.Carried+s.Sliced+s.Tabled && !s.isUnchanged(id) || n.HasEffect() || slices.ContainsFunc(n.Inputs(), s.isVarying)
		if !s.live[id] || !s.varies[id] {
			continue
		}
		if s.transparent[id] = ir.IsView(n) && s.canBatch(n); s.transparent[id] {
			continue
		}
		for _, in := range n.Inputs() {
			if s.isVarying(in) {
				s.needs[id] = append(s.needs[id], ir.ApplicationOf(s.root(in)))
			}
		}
	}
	for i := range s.Carried {
		if s.live[i] && s.isVarying(s.result(i)) {
			s.needs[i] = []int{ir.ApplicationOf(s.root(s.result(i)))}
		}
	}
}

// linkEffects has the effects wait for each other in a ring, which keeps them in
// one loop and so in their order. An op that checks indices waits for the effect
// before it, which may be an Assert that says better what is wrong with them.
func (s *staging) linkEffects() {
	for i, effect := range s.effects {
		s.needs[effect.ID()] = append(s.needs[effect.ID()], s.effects[(i+1)%len(s.effects)].ID())
		end := len(s.nodes)
		if i+1 < len(s.effects) {
			end = s.effects[i+1].ID()
		}
		for _, n := range s.nodes[effect.ID()+1 : end] {
			if s.placed(n.ID()) && n.Index() == 0 && checksIndices(n) {
				s.needs[n.ID()] = append(s.needs[n.ID()], effect.ID())
			}
		}
	}
}

func checksIndices(n *graph.Node) bool {
	return !n.Op().Infallible && n.Op().View == nil && n.Origin() == nil &&
		slices.ContainsFunc(n.Inputs(), func(in *graph.Node) bool { return in.DType().IsInteger() })
}

// isUnchanged reports whether a node is a state that each turn passes on as it is.
func (s *staging) isUnchanged(id int) bool { return id < s.Carried && s.result(id).ID() == id }

func (s *staging) isVarying(n *graph.Node) bool { return s.varies[n.ID()] }

// placed reports whether a node has a level.
func (s *staging) placed(id int) bool { return s.live[id] && s.varies[id] && !s.transparent[id] }

// root looks through transparent views.
func (s *staging) root(n *graph.Node) *graph.Node {
	for s.transparent[n.ID()] {
		n = n.Inputs()[0]
	}
	return n
}

func (s *staging) trial(n *graph.Node, stacked []bool) *graph.Batch {
	return trial(n, s.Turns, stacked, func(in *graph.Node) *graph.Node {
		if id := in.ID(); id >= s.Carried && id < len(s.Body.Params()) && !s.IsTabled(id) {
			from, _ := s.Operands(id)
			in = s.operands[from]
		}
		if in.Constant() == nil {
			return nil
		}
		return in
	})
}

func (s *staging) canBatch(n *graph.Node) (ok bool) {
	b := s.trial(n, ir.LookUp(s.varies, n.Inputs()))
	sealed.Open(b.In[0].Graph()).BuildFor(n, func() { ok = attr.Batched(b) != nil })
	return ok
}

// summedOperands marks the operands of n that are stacked when it is summed over the turns.
func (s *staging) summedOperands(n *graph.Node) []bool {
	stacked := ir.LookUp(s.varies, n.Inputs())
	stacked[0] = stacked[0] && !n.Op().Accumulates
	return stacked
}

// findSums finds the carries that are only added to: nothing reads them inside the loop.
func (s *staging) findSums() {
	for i := range s.Carried {
		var chain []*graph.Node
		for n := s.nodes[i]; s.live[i] && s.uses[n.ID()] == 1; {
			next := s.user[n.ID()]
			if next == s.nodes[i] && len(chain) > 0 {
				s.sums[i] = chain
			}
			if next == nil || !s.addsTo(next, n) {
				break
			}
			chain, n = append(chain, next), next
		}
	}
}

func (s *staging) addsTo(n, total *graph.Node) bool {
	if n.Op() == ir.Add {
		return ir.SameType(n.Inputs()[0], n.Inputs()[1])
	}
	return n.Op().Accumulates && !n.HasEffect() && n.Inputs()[0] == total && summed(s.trial(n, s.summedOperands(n))) != nil
}

// summedProducts returns the products that only a sum reads.
func (s *staging) summedProducts(chain []*graph.Node) (products []int) {
	for _, link := range chain {
		for _, in := range link.Inputs() {
			for s.transparent[in.ID()] && s.uses[in.ID()] == 1 {
				in = in.Inputs()[0]
			}
			if link.Op() == ir.Add && ir.IsProduct(in) && s.isVarying(in) && s.uses[in.ID()] == 1 {
				products = append(products, in.ID())
			}
		}
	}
	return products
}

// gainsByBatching reports whether n is worth a pass over stacked arrays: a
// product with the same matrix in every turn, or a slice that becomes a view.
func (s *staging) gainsByBatching(n *graph.Node) bool {
	if n.Op().View != nil {
		return !s.isVarying(n.Inputs()[0])
	}
	if !s.batching || !ir.IsProduct(n) {
		return false
	}
	fixed, varying := n.Inputs()[0], n.Inputs()[1]
	if s.isVarying(fixed) {
		fixed, varying = varying, fixed
	}
	// A table has to be copied to be stacked, which does not pay for a weight per turn.
	const worthCopying = 4
	return !s.isVarying(fixed) && (!s.IsTabled(s.root(varying).ID()) || varying.Shape().Size() <= worthCopying*fixed.Shape().Size())
}

func roundToLoop(level int) int  { return level | 1 }
func roundToBatch(level int) int { return level + level%2 }
func isLoopLevel(level int) bool { return level%2 == 1 }

// assignLevels first puts everything as early as it can be, and then lets the
// nodes that could be batched, but gain nothing by it, sink to their first reader.
func (s *staging) assignLevels() {
	summedProduct := map[int]bool{}
	for _, chain := range s.sums {
		for _, id := range s.summedProducts(chain) {
			summedProduct[id] = true
		}
	}
	floats, fromTable := make([]bool, len(s.nodes)), make([]bool, len(s.nodes))
	parts := components(s.needs)
	for _, part := range parts {
		id, n := part[0], s.nodes[part[0]]
		earliest, tabled := 0, s.IsTabled(id)
		for _, member := range part {
			for _, need := range s.needs[member] {
				earliest, tabled = max(earliest, s.level[need]), tabled || fromTable[need]
			}
		}
		level := roundToLoop(earliest)
		switch {
		case !s.placed(id) || id >= s.Carried && id < len(s.Body.Params()):
			level, fromTable[id] = 0, tabled
		case s.sums[id] != nil:
			if !isLoopLevel(earliest) && !tabled || len(s.summedProducts(s.sums[id])) > 0 {
				level = roundToBatch(earliest)
			}
		case id < s.Carried || len(part) > 1 || n.HasEffect():
		case (summedProduct[id] || s.gainsByBatching(n)) && s.canBatch(n):
			level = roundToBatch(earliest)
		case s.batching && !isLoopLevel(earliest) && s.canBatch(n):
			level, floats[id], fromTable[id] = earliest, true, tabled
		}
		for _, member := range part {
			s.level[member] = level
		}
	}
	firstReader := slices.Repeat([]int{math.MaxInt}, len(s.nodes))
	for _, part := range slices.Backward(parts) {
		for _, id := range part {
			switch {
			case floats[id] && firstReader[id] != math.MaxInt:
				s.level[id] = firstReader[id]
			case floats[id] && fromTable[id]:
				s.level[id] = roundToLoop(s.level[id])
			}
			for _, need := range s.needs[id] {
				firstReader[need] = min(firstReader[need], s.level[id])
			}
		}
	}
}

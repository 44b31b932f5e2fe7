// Package memory trades time for memory: it has the backward pass compute
// forward values again, so that they need not be kept. The blocks that are
// computed again are either marked by hand, or cut to meet a budget.
package memory

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// block is forward ops that are computed again together, just before the
// backward pass first needs one. Any choice of ops gives the same results.
type block struct {
	ops []*graph.Node
	// lastTurn is the ops of one turn, if the block ends in the middle of a loop.
	lastTurn []*graph.Node
	// unbatched keeps a loop of such blocks from being batched, which would hold the values of many.
	unbatched bool
	replayed  bool
}

func (b *block) last() *graph.Node { return b.ops[len(b.ops)-1] }

// recomputer builds a sequence in which the backward pass does not read the
// forward values of blocks. Its tables are indexed by ID.
type recomputer struct {
	*ir.Builder
	*ir.Sequence
	isBackward func(*graph.Node) bool
	blockOf    []*block
	// Saved values are kept, and wanted ones computed again. States are the saved values of a last turn.
	saved, wanted, isState []bool
	made, remade           []*graph.Node
}

// recompute returns the region of s itself if there is nothing to compute again.
// Otherwise w keeps equal nodes apart from then on.
func recompute(w *ir.Rewriter, s *ir.Sequence, blocks []*block, isBackward func(*graph.Node) bool) (*graph.Region, error) {
	count := len(s.Position)
	r := &recomputer{
		Sequence: s, isBackward: isBackward, blockOf: make([]*block, count),
		saved: make([]bool, count), wanted: make([]bool, count), isState: make([]bool, count),
		made: make([]*graph.Node, count), remade: make([]*graph.Node, count),
	}
	given := givenValues(s)
	for _, b := range blocks {
		for _, n := range b.ops {
			for _, out := range n.Outputs() {
				if !given[out.ID()] {
					r.blockOf[out.ID()] = b
				}
			}
		}
	}
	r.markSaved(blocks)
	if r.markWanted(); !slices.Contains(r.wanted, true) {
		return s.Region, nil
	}
	w.KeepEqualNodes = true
	return w.Rebuild(s.Region, func(b *ir.Builder, params []*graph.Node) []*graph.Node {
		r.Builder = b
		copy(r.made, params)
		for _, n := range s.Region.Nodes()[len(params):] {
			if n.Index() == 0 {
				r.add(n)
			}
		}
		return ir.LookUp(r.made, s.Region.Results())
	})
}

// givenValues marks the parameters, the constants and their views, which cost nothing to keep.
func givenValues(s *ir.Sequence) []bool {
	given := make([]bool, len(s.Position))
	for id, n := range s.Region.Nodes() {
		given[id] = len(n.Inputs()) == 0 || ir.IsView(n) && given[n.Inputs()[0].ID()]
	}
	return given
}

// maxRecomputedParts bounds the parts of a concatenation that is computed again.
const maxRecomputedParts = 8

// collects reports whether n gathers values from far and wide, as it does the
// outputs of all turns. It is cheaper to keep such a result than its parts.
func collects(n *graph.Node) bool {
	return n.Op() == ir.Concat && len(n.Inputs()) > maxRecomputedParts || n.Op().Validate != nil
}

// markSaved finds what the forward pass reads across the border of a block, and what cannot be computed again.
func (r *recomputer) markSaved(blocks []*block) {
	for _, n := range r.Ops {
		if collects(n) || n.HasEffect() {
			for _, out := range n.Outputs() {
				r.saved[out.ID()] = true
			}
		}
		if collects(n) || r.isBackward(n) {
			continue
		}
		for _, in := range n.Inputs() {
			r.saved[in.ID()] = r.saved[in.ID()] || r.blockOf[in.ID()] != r.blockOf[n.ID()]
		}
	}
	for _, b := range blocks {
		for _, n := range b.lastTurn {
			for _, out := range n.Outputs() {
				r.isState[out.ID()] = r.saved[out.ID()] && r.blockOf[out.ID()] == b && !n.HasEffect()
			}
		}
	}
	for _, n := range slices.Backward(r.Ops) {
		if r.saved[n.ID()] && !r.isState[n.ID()] && ir.IsView(n) { // A view keeps its whole operand anyway.
			r.saved[n.Inputs()[0].ID()] = true
		}
	}
}

// readsAgain reports whether n reads a value that is computed again for it.
func (r *recomputer) readsAgain(n, in *graph.Node) bool {
	b := r.blockOf[in.ID()]
	return b != nil && !r.saved[in.ID()] && n.ID() > b.last().ID() && r.isBackward(n)
}

func (r *recomputer) isWanted(n *graph.Node) bool {
	return slices.ContainsFunc(n.Outputs(), func(out *graph.Node) bool { return r.wanted[out.ID()] })
}

// markWanted finds the values of blocks that the backward pass reads, and what they need in their block.
func (r *recomputer) markWanted() {
	for _, n := range slices.Backward(r.Ops) {
		again := r.isWanted(n)
		for _, in := range n.Inputs() {
			if r.readsAgain(n, in) || again && !r.saved[in.ID()] && r.blockOf[in.ID()] == r.blockOf[n.ID()] {
				r.wanted[in.ID()] = true
			}
		}
	}
}

func (r *recomputer) add(n *graph.Node) {
	inputs := lists.Map(n.Inputs(), func(in *graph.Node) *graph.Node {
		if !r.readsAgain(n, in) {
			return r.made[in.ID()]
		}
		r.replay(r.blockOf[in.ID()])
		return r.remade[in.ID()]
	})
	copy(r.made[n.ID():], sealed.Open(r.Graph).Copy(n, inputs...).Outputs())
	if b := r.blockOf[n.ID()]; b != nil && b.last() == n {
		r.end(b)
	}
}

// end gives the states of a block memory of their own.
func (r *recomputer) end(b *block) {
	for _, n := range b.lastTurn {
		for _, out := range n.Outputs() {
			if r.isState[out.ID()] {
				r.made[out.ID()] = r.passThrough(ir.Checkpoint, r.made[out.ID()])
			}
		}
	}
	if last := b.last().ID(); b.unbatched && slices.ContainsFunc(b.ops, r.isWanted) {
		r.made[last] = r.passThrough(ir.Unbatched, r.made[last])
	}
}

func (r *recomputer) passThrough(op *graph.Op, n *graph.Node) (same *graph.Node) {
	sealed.Open(r.Graph).BuildFor(n, func() { same = graph.Apply(op, nil, n) })
	return same
}

func (r *recomputer) replay(b *block) {
	if b.replayed {
		return
	}
	b.replayed = true
	ops := slices.DeleteFunc(slices.Clone(b.ops), func(n *graph.Node) bool { return !r.isWanted(n) })
	operands := r.keptOperands(ops)
	for _, n := range ops {
		inputs := lists.Map(n.Inputs(), func(in *graph.Node) *graph.Node {
			if kept := operands[in]; kept != nil {
				return kept
			}
			return r.remade[in.ID()]
		})
		copy(r.remade[n.ID():], sealed.Open(r.Graph).Copy(n, inputs...).Outputs())
	}
	if last := ops[len(ops)-1].ID(); b.unbatched {
		r.remade[last] = r.passThrough(ir.Unbatched, r.remade[last])
	}
}

// keptOperands returns the values that ops read from the forward pass, cut off from it.
func (r *recomputer) keptOperands(ops []*graph.Node) map[*graph.Node]*graph.Node {
	operands := map[*graph.Node]*graph.Node{}
	for _, n := range ops {
		for _, in := range n.Inputs() {
			switch made := r.made[in.ID()]; {
			case operands[in] != nil || r.wanted[in.ID()] && r.blockOf[in.ID()] == r.blockOf[n.ID()]:
			case r.isState[in.ID()]:
				// A second checkpoint keeps the blocks from rolling into one outer loop,
				// whose offsets would no longer be constants that batching can read.
				operands[in] = r.passThrough(ir.Checkpoint, made)
			case ir.Fusable(made):
				operands[in] = r.passThrough(ir.Fence, made)
			default:
				operands[in] = made
			}
		}
	}
	return operands
}

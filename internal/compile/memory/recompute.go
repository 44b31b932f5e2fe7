// Package memory trades time for memory: it has the backward pass compute
// forward values again, so that they need not be kept.
package memory

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile/loops"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/outline"
)

// A Plan is a region whose forward loops can be cut into blocks.
type Plan struct {
	sequence *ir.Sequence
	loops    []outline.Loop
}

// NewPlan finds the forward loops of a region in which none is rolled yet.
func NewPlan(r *graph.Region) (*Plan, error) {
	s := ir.NewSequence(r)
	found, err := loops.Find(s)
	return &Plan{s, slices.DeleteFunc(found, func(loop outline.Loop) bool {
		return slices.ContainsFunc(s.Ops[loop.Start:loop.At(1, 0)], isBackward)
	})}, err
}

// MostTurns returns the turns of the longest loop, or 0.
func (p *Plan) MostTurns() (turns int) {
	for _, loop := range p.loops {
		turns = max(turns, loop.Turns)
	}
	return turns
}

func isBackward(n *graph.Node) bool { return n.Origin() != nil }

// block is consecutive turns of a forward loop.
type block struct {
	start, end int
	saved      []*graph.Node // what the next block reads
	replayed   bool
}

// recomputer builds a sequence in which the backward pass does not read the
// forward values of loops. Each block is computed again just before they are needed.
type recomputer struct {
	*ir.Builder
	*ir.Sequence
	blockAt       []*block      // by position
	saved, wanted []bool        // by ID; wanted values are computed again
	made, remade  []*graph.Node // by ID
}

// Recompute cuts each loop into a number of blocks. From then on, w keeps equal nodes apart.
func (p *Plan) Recompute(w *ir.Rewriter, blocks int) (*graph.Region, error) {
	w.KeepEqualNodes = true
	s := p.sequence
	count := len(s.Position)
	r := &recomputer{
		Sequence: s, blockAt: make([]*block, len(s.Ops)),
		saved: make([]bool, count), wanted: make([]bool, count), made: make([]*graph.Node, count), remade: make([]*graph.Node, count),
	}
	for _, loop := range p.loops {
		r.cut(loop, mathx.CeilDiv(loop.Turns, blocks))
	}
	r.markWanted()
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

func (r *recomputer) blockOf(n *graph.Node) *block {
	if at := r.Position[n.ID()]; at >= 0 {
		return r.blockAt[at]
	}
	return nil
}

func (r *recomputer) cut(loop outline.Loop, turns int) {
	var previous *block
	for turn := 0; turn < loop.Turns; turn += turns {
		b := &block{start: loop.At(turn, 0), end: loop.At(min(turn+turns, loop.Turns), 0)}
		for at := b.start; at < b.end; at++ {
			r.blockAt[at] = b
			for _, in := range r.Ops[at].Inputs() {
				if previous != nil && r.blockOf(in) == previous && !r.saved[in.ID()] {
					r.saved[in.ID()], previous.saved = true, append(previous.saved, in)
				}
			}
		}
		previous = b
	}
}

// markWanted finds the values of blocks that the backward pass reads, and what they need in their block.
func (r *recomputer) markWanted() {
	for at, n := range slices.Backward(r.Ops) {
		again := slices.Contains(ir.LookUp(r.wanted, n.Outputs()), true)
		for _, in := range n.Inputs() {
			if b := r.blockOf(in); b != nil && !r.saved[in.ID()] && (isBackward(n) || again && b == r.blockAt[at]) {
				r.wanted[in.ID()] = true
			}
		}
	}
}

func (r *recomputer) add(n *graph.Node) {
	inputs := lists.Map(n.Inputs(), func(in *graph.Node) *graph.Node {
		if !isBackward(n) || !r.wanted[in.ID()] {
			return r.made[in.ID()]
		}
		r.replay(r.blockOf(in))
		return r.remade[in.ID()]
	})
	copy(r.made[n.ID():], sealed.Open(r.Graph).Copy(n, inputs...).Outputs())
	if b := r.blockOf(n); b != nil && r.Position[n.ID()] == b.end-1 {
		for _, old := range b.saved {
			r.made[old.ID()] = r.checkpoint(r.made[old.ID()])
		}
	}
}

func (r *recomputer) checkpoint(n *graph.Node) (own *graph.Node) {
	sealed.Open(r.Graph).BuildFor(n, func() { own = graph.Apply(ir.Checkpoint, nil, n) })
	return own
}

func (r *recomputer) replay(b *block) {
	if b.replayed {
		return
	}
	b.replayed = true
	// A second checkpoint of the state keeps the blocks from rolling into one outer loop,
	// whose offsets would no longer be constants that batching can read.
	state := map[*graph.Node]*graph.Node{}
	if b.start > 0 && r.blockAt[b.start-1] != nil {
		for _, old := range r.blockAt[b.start-1].saved {
			state[old] = r.checkpoint(r.made[old.ID()])
		}
	}
	for _, n := range r.Ops[b.start:b.end] {
		if !slices.Contains(ir.LookUp(r.wanted, n.Outputs()), true) {
			continue
		}
		inputs := lists.Map(n.Inputs(), func(in *graph.Node) *graph.Node {
			switch {
			case state[in] != nil:
				return state[in]
			case r.blockOf(in) == b && r.wanted[in.ID()]:
				return r.remade[in.ID()]
			default:
				return r.made[in.ID()]
			}
		})
		copy(r.remade[n.ID():], sealed.Open(r.Graph).Copy(n, inputs...).Outputs())
	}
}

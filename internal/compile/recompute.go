package compile

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// checkpointOp gives a value memory of its own, apart from the stacked values
// of its loop, and ends that loop: no repeat spans it.
var checkpointOp = graph.Register(graph.Op{
	Name:    "checkpoint",
	Shape:   func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in, nil },
	Forward: func(*graph.Call) error { return nil },
	InPlace: true,
})

func isBackward(n *graph.Node) bool { return n.Origin() != nil }

func forwardLoops(s *sequence) []span {
	return slices.DeleteFunc(findLoops(s), func(loop span) bool {
		return slices.ContainsFunc(s.ops[loop.start:loop.at(1, 0)], isBackward)
	})
}

// block is consecutive turns of a forward loop.
type block struct {
	start, end int
	saved      []*graph.Node // what the next block reads
	replayed   bool
}

// recomputer builds a sequence in which the backward pass does not read the
// forward values of loops. Each block is computed again just before they are needed.
type recomputer struct {
	*builder
	*sequence
	blockAt       []*block      // by position
	saved, wanted []bool        // by ID; wanted values are computed again
	made, remade  []*graph.Node // by ID
}

// recompute cuts each loop into a number of blocks.
func (c *compiler) recompute(s *sequence, loops []span, blocks int) (*graph.Region, error) {
	count := len(s.position)
	r := &recomputer{
		sequence: s, blockAt: make([]*block, len(s.ops)),
		saved: make([]bool, count), wanted: make([]bool, count), made: make([]*graph.Node, count), remade: make([]*graph.Node, count),
	}
	for _, loop := range loops {
		r.cut(loop, mathx.CeilDiv(loop.turns, blocks))
	}
	r.markWanted()
	return c.rebuild(s.region, func(b *builder, params []*graph.Node) []*graph.Node {
		r.builder = b
		copy(r.made, params)
		for _, n := range s.region.Nodes()[len(params):] {
			if n.Index() == 0 {
				r.add(n)
			}
		}
		return lookUp(r.made, s.region.Results())
	})
}

func (r *recomputer) blockOf(n *graph.Node) *block {
	if at := r.position[n.ID()]; at >= 0 {
		return r.blockAt[at]
	}
	return nil
}

func (r *recomputer) cut(loop span, turns int) {
	var previous *block
	for turn := 0; turn < loop.turns; turn += turns {
		b := &block{start: loop.at(turn, 0), end: loop.at(min(turn+turns, loop.turns), 0)}
		for at := b.start; at < b.end; at++ {
			r.blockAt[at] = b
			for _, in := range r.ops[at].Inputs() {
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
	for at, n := range slices.Backward(r.ops) {
		again := slices.Contains(lookUp(r.wanted, n.Outputs()), true)
		for _, in := range n.Inputs() {
			if b := r.blockOf(in); b != nil && !r.saved[in.ID()] && (isBackward(n) || again && b == r.blockAt[at]) {
				r.wanted[in.ID()] = true
			}
		}
	}
}

func (r *recomputer) add(n *graph.Node) {
	inputs := mapped(n.Inputs(), func(in *graph.Node) *graph.Node {
		if !isBackward(n) || !r.wanted[in.ID()] {
			return r.made[in.ID()]
		}
		r.replay(r.blockOf(in))
		return r.remade[in.ID()]
	})
	copy(r.made[n.ID():], sealed.Open(r.g).Copy(n, inputs...).Outputs())
	if b := r.blockOf(n); b != nil && r.position[n.ID()] == b.end-1 {
		for _, old := range b.saved {
			r.made[old.ID()] = r.checkpoint(r.made[old.ID()])
		}
	}
}

func (r *recomputer) checkpoint(n *graph.Node) (own *graph.Node) {
	sealed.Open(r.g).BuildFor(n, func() { own = graph.Apply(checkpointOp, nil, n) })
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
	for _, n := range r.ops[b.start:b.end] {
		if !slices.Contains(lookUp(r.wanted, n.Outputs()), true) {
			continue
		}
		inputs := mapped(n.Inputs(), func(in *graph.Node) *graph.Node {
			switch {
			case state[in] != nil:
				return state[in]
			case r.blockOf(in) == b && r.wanted[in.ID()]:
				return r.remade[in.ID()]
			default:
				return r.made[in.ID()]
			}
		})
		copy(r.remade[n.ID():], sealed.Open(r.g).Copy(n, inputs...).Outputs())
	}
}

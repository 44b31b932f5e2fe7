package loops

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/outline"
)

// Roll returns the pass that turns back-to-back repeats into loops, and merges
// equal nodes. It looks for them in the order in which nodes were built. If that
// leaves much spelled out, it tries other forms of the same computation, and keeps
// those that roll better. With batching, those may reorder sums.
func Roll(batching bool) ir.Pass {
	return func(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
		best, err := newPlan(r)
		if err != nil {
			return nil, err
		}
		// What is recomputed to save memory has to stay where it was put.
		if w.KeepEqualNodes || !best.isPoor() || slices.ContainsFunc(best.Ops, ir.IsBarrier) {
			return best.roll(w)
		}
		reordered, err := reorder(w, best.Sequence, batching)
		if err != nil {
			return nil, err
		}
		other, err := newPlan(reordered)
		if err != nil {
			return nil, err
		}
		if 4*other.size() <= 3*best.size() {
			best = other
		}
		return best.roll(w)
	}
}

// A plan is a sequence and the loops that were found in it.
type plan struct {
	*ir.Sequence
	loops []outline.Loop
}

func newPlan(r *graph.Region) (plan, error) {
	s := ir.NewSequence(r)
	found, err := Find(s)
	return plan{s, found}, err
}

// size returns how many ops are left once the loops are rolled.
func (p plan) size() int {
	size := len(p.Ops)
	for _, loop := range p.loops {
		size -= (loop.Turns - 1) * loop.Length
	}
	return size
}

// isPoor reports whether so much is left that a second search is worth its time.
func (p plan) isPoor() bool {
	const few, many, share = 96, 1000, 8
	size := p.size()
	return size >= few && (size >= many || share*size >= len(p.Ops))
}

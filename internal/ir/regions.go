package ir

import (
	"hash/maphash"
	"slices"

	"github.com/reprise-ml/reprise/graph"
)

// hashedBytes is how much of a constant tells regions apart.
const hashedBytes = 64

// Intern returns the first region equal to r that w was given. Equal regions
// are then lowered once, and the ops that run them can match.
func (w *Rewriter) Intern(r *graph.Region) *graph.Region {
	var hash uint64
	for _, n := range r.Nodes() {
		if n.Index() > 0 { // the first output has told all
			continue
		}
		hash = mix(hash^kindHash(n), 0)
		if c := n.Constant(); c != nil {
			hash ^= maphash.Bytes(hashSeed, c.Bytes()[:min(len(c.Bytes()), hashedBytes)])
		}
		for _, in := range n.Inputs() {
			hash = mix(hash, in.ID())
		}
	}
	for _, known := range w.regions[hash] {
		if sameRegion(known, r) {
			return known
		}
	}
	w.regions[hash] = append(w.regions[hash], r)
	return r
}

func sameRegion(a, b *graph.Region) bool {
	sameIDs := func(x, y []*graph.Node) bool {
		return slices.EqualFunc(x, y, func(m, n *graph.Node) bool { return m.ID() == n.ID() })
	}
	return sameIDs(a.Results(), b.Results()) && slices.EqualFunc(a.Nodes(), b.Nodes(), func(m, n *graph.Node) bool {
		return m.Index() == n.Index() && (m.Index() > 0 || SameKind(m, n) && sameIDs(m.Inputs(), n.Inputs()))
	})
}

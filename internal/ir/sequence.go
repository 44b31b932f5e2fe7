package ir

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
)

// Sequence is the applications of a region, in the order they were built.
type Sequence struct {
	Region   *graph.Region
	Ops      []*graph.Node
	Position []int // in Ops, by node ID; -1 for parameters and constants
	// lastUse is the last position that needs a node's memory, itself or through views.
	lastUse []int
}

// NewSequence lists the applications of r.
func NewSequence(r *graph.Region) *Sequence {
	s := &Sequence{Region: r, Position: make([]int, len(r.Nodes())), lastUse: make([]int, len(r.Nodes()))}
	for i, n := range r.Nodes() {
		isLeaf := len(n.Inputs()) == 0
		if !isLeaf && n.Index() == 0 {
			s.Ops = append(s.Ops, n)
		}
		if s.Position[i] = len(s.Ops) - 1; isLeaf {
			s.Position[i] = -1
		}
	}
	for _, n := range r.Results() {
		s.lastUse[n.ID()] = len(s.Ops)
	}
	for at, n := range slices.Backward(s.Ops) {
		if IsView(n) {
			at = max(at, s.lastUse[n.ID()])
		}
		for _, in := range n.Inputs() {
			s.lastUse[in.ID()] = max(s.lastUse[in.ID()], at)
		}
	}
	return s
}

// Output returns an output of the op at a position.
func (s *Sequence) Output(position, index int) *graph.Node {
	return s.Region.Nodes()[s.Ops[position].ID()+index]
}

// Escapes reports whether a region that ends before a position must yield n.
// Views never are: whoever needs one builds it again.
func (s *Sequence) Escapes(n *graph.Node, end int) bool {
	return s.lastUse[n.ID()] >= end && !IsView(n)
}

package compile

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// sequence is the applications of a region, in the order they were built. A
// Go loop builds each turn alike, and autodiff walks that order backward, so
// this is the order in which a graph repeats.
type sequence struct {
	region   *graph.Region
	ops      []*graph.Node
	position []int // in ops, by node ID; -1 for parameters and constants
	// lastUse is the last position that needs a node's memory, itself or through views.
	lastUse []int
}

func newSequence(r *graph.Region) *sequence {
	s := &sequence{region: r, position: make([]int, len(r.Nodes())), lastUse: make([]int, len(r.Nodes()))}
	for i, n := range r.Nodes() {
		isLeaf := len(n.Inputs()) == 0
		if !isLeaf && n.Index() == 0 {
			s.ops = append(s.ops, n)
		}
		if s.position[i] = len(s.ops) - 1; isLeaf {
			s.position[i] = -1
		}
	}
	for _, n := range r.Results() {
		s.lastUse[n.ID()] = len(s.ops)
	}
	for at, n := range slices.Backward(s.ops) {
		if isView(n) {
			at = max(at, s.lastUse[n.ID()])
		}
		for _, in := range n.Inputs() {
			s.lastUse[in.ID()] = max(s.lastUse[in.ID()], at)
		}
	}
	return s
}

// output returns an output of the op at a position.
func (s *sequence) output(position, index int) *graph.Node {
	return s.region.Nodes()[s.ops[position].ID()+index]
}

// escapes reports whether a region that ends before a position must yield n.
// Views never are: whoever needs one builds it again.
func (s *sequence) escapes(n *graph.Node, end int) bool {
	return s.lastUse[n.ID()] >= end && !isView(n)
}

// ref is a node of a new region, or one row of it.
type ref struct {
	node *graph.Node
	row  int
}

const noRow = -1

// replayer builds a sequence again, while parts of it are replaced by regions.
type replayer struct {
	*builder
	*sequence
	refs []ref // by old ID; empty for a view that has not been needed yet
	rows map[ref]*graph.Node
}

func newReplayer(b *builder, s *sequence, params []*graph.Node) *replayer {
	r := &replayer{builder: b, sequence: s, refs: make([]ref, len(s.position)), rows: map[ref]*graph.Node{}}
	for i, param := range params {
		r.refs[i] = ref{param, noRow}
	}
	return r
}

// refOf returns what an old node has become. It builds constants, and the views
// that were left behind in a region, on demand.
func (r *replayer) refOf(old *graph.Node) ref {
	if known := r.refs[old.ID()]; known.node != nil {
		return known
	}
	missing := []*graph.Node{old}
	for n := old; len(n.Inputs()) > 0 && r.refs[n.Inputs()[0].ID()].node == nil; {
		n = n.Inputs()[0]
		missing = append(missing, n)
	}
	for _, n := range slices.Backward(missing) {
		r.refs[n.ID()] = ref{r.copy(n, mapped(n.Inputs(), r.nodeOf)...), noRow}
	}
	return r.refs[old.ID()]
}

func (r *replayer) nodeOf(old *graph.Node) *graph.Node { return r.resolve(r.refOf(old)) }

func (r *replayer) resolve(v ref) *graph.Node {
	if v.row == noRow {
		return v.node
	}
	if r.rows[v] == nil {
		sealed.Open(r.g).BuildFor(v.node, func() { r.rows[v] = nodes.Index(v.node, 0, v.row) })
	}
	return r.rows[v]
}

func (r *replayer) define(old *graph.Node, outputs []*graph.Node) {
	for i, out := range outputs {
		r.refs[old.ID()+i] = ref{out, noRow}
	}
}

// keep builds the ops at positions [from, to) as they are.
func (r *replayer) keep(from, to int) {
	for _, n := range r.ops[from:to] {
		if stack := r.restack(n); stack != nil {
			r.refs[n.ID()] = ref{stack, noRow}
		} else {
			r.define(n, r.copy(n, mapped(n.Inputs(), r.nodeOf)...).Outputs())
		}
	}
}

func (r *replayer) results() []*graph.Node { return mapped(r.region.Results(), r.nodeOf) }

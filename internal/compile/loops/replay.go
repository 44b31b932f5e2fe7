package loops

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// ref is a node of a new region, or one row of it.
type ref struct {
	node *graph.Node
	row  int
}

const noRow = -1

// replayer builds a sequence again, while parts of it are replaced by regions.
type replayer struct {
	*ir.Builder
	*ir.Sequence
	refs []ref // by old ID; empty for a view that has not been needed yet
	rows map[ref]*graph.Node
}

func newReplayer(b *ir.Builder, s *ir.Sequence, params []*graph.Node) *replayer {
	r := &replayer{Builder: b, Sequence: s, refs: make([]ref, len(s.Position)), rows: map[ref]*graph.Node{}}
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
		r.refs[n.ID()] = ref{r.Copy(n, lists.Map(n.Inputs(), r.nodeOf)...), noRow}
	}
	return r.refs[old.ID()]
}

func (r *replayer) nodeOf(old *graph.Node) *graph.Node { return r.resolve(r.refOf(old)) }

func (r *replayer) resolve(v ref) *graph.Node {
	if v.row == noRow {
		return v.node
	}
	if r.rows[v] == nil {
		sealed.Open(r.Graph).BuildFor(v.node, func() { r.rows[v] = nodes.Index(v.node, 0, v.row) })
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
	for _, n := range r.Ops[from:to] {
		if stack := r.restack(n); stack != nil {
			r.refs[n.ID()] = ref{stack, noRow}
		} else {
			r.define(n, r.Copy(n, lists.Map(n.Inputs(), r.nodeOf)...).Outputs())
		}
	}
}

func (r *replayer) results() []*graph.Node { return lists.Map(r.Region.Results(), r.nodeOf) }

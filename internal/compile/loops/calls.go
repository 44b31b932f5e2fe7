package loops

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/outline"
)

// callCosts counts in ops. A call ends fusion and keeps its arguments alive, so
// only a repeat that saves a good many is worth one.
var callCosts = outline.Options{Threshold: 16, CallCost: 3, ArgumentCost: 0.25}

// OutlineCalls turns repeats that are not back to back into calls of one body.
func OutlineCalls(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
	s := ir.NewSequence(r)
	if float64(len(s.Ops)) < 2*callCosts.Threshold {
		return r, nil
	}
	matches, err := outline.Find(forMatcher(s), callCosts)
	if err != nil || len(matches) == 0 {
		return r, err
	}
	callAt := outermost(matches, len(s.Ops))
	return w.Rebuild(r, func(b *ir.Builder, params []*graph.Node) []*graph.Node {
		replay := newReplayer(b, s, params)
		for at := 0; at < len(s.Ops); {
			body := callAt[at]
			if body == nil {
				replay.keep(at, at+1)
				at++
				continue
			}
			sealed.Open(b.Graph).BuildFor(s.Ops[at], func() { body.call(replay, at) })
			at += body.Length
		}
		return replay.results()
	})
}

// forMatcher describes the sequence to the matcher. The constants of a view are
// part of its kind, since as arguments they would turn it into a copy.
func forMatcher(s *ir.Sequence) []outline.Op {
	type kindOfView struct {
		kind     int
		constant *graph.Node
	}
	views := map[kindOfView]int{}
	ops := abstract(s, ir.KindsOf(s.Ops))
	for at, n := range s.Ops {
		op := &ops[at]
		op.Barrier = op.Barrier || n.HasEffect() // A call would hold it back until all its arguments are there.
		if !ir.IsView(n) {
			op.Cost = 1
			continue
		}
		for _, constant := range n.Inputs()[1:] {
			key := kindOfView{op.Kind, constant}
			if views[key] == 0 {
				views[key] = len(ops) + len(views)
			}
			op.Kind = views[key]
		}
	}
	return ops
}

// outlined is the body that the intervals of a match share.
type outlined struct {
	outline.Match
	region    *graph.Region
	arguments [][2]int // the offset of an op, and which of its operands
	results   [][2]int // the offset of an op, and which of its outputs
}

// outermost returns, by start, the matches that lie inside no other. Those
// inside are found again when the pass reaches the bodies.
func outermost(matches []outline.Match, ops int) map[int]*outlined {
	callAt := map[int]*outlined{}
	taken := make([]bool, ops)
	for _, m := range matches {
		m.Starts = slices.DeleteFunc(m.Starts, func(start int) bool { return taken[start] })
		if len(m.Starts) < 2 {
			continue
		}
		body := &outlined{Match: m}
		for _, start := range m.Starts {
			callAt[start] = body
			for i := range m.Length {
				taken[start+i] = true
			}
		}
	}
	return callAt
}

func (o *outlined) call(r *replayer, start int) {
	if o.region == nil {
		o.build(r)
	}
	if len(o.arguments) == 0 || len(o.results) == 0 {
		r.keep(start, start+o.Length)
		return
	}
	args := lists.Map(o.arguments, func(at [2]int) *graph.Node { return r.nodeOf(r.Ops[start+at[0]].Inputs()[at[1]]) })
	for i, out := range graph.ApplyN(ir.Call, len(o.results), attr.Call{Body: o.region}, args...) {
		r.refs[r.Output(start+o.results[i][0], o.results[i][1]).ID()] = ref{out, noRow}
	}
}

// build makes the body from the first interval.
func (o *outlined) build(r *replayer) {
	first := o.Starts[0]
	ops := r.Ops[first : first+o.Length]
	made := map[*graph.Node]*graph.Node{}
	var params []*graph.Node
	for offset, n := range ops {
		for k, in := range n.Inputs() {
			if _, seen := made[in]; seen || r.Position[in.ID()] >= first {
				continue
			}
			made[in] = nil
			if in.Constant() != nil && lists.Every(o.Starts, func(start int) bool { return r.Ops[start+offset].Inputs()[k] == in }) {
				made[in] = r.nodeOf(in)
			} else {
				params, o.arguments = append(params, in), append(o.arguments, [2]int{offset, k})
			}
		}
		for i := range n.Outputs() {
			if slices.ContainsFunc(o.Starts, func(start int) bool { return r.Escapes(r.Output(start+offset, i), start+o.Length) }) {
				o.results = append(o.results, [2]int{offset, i})
			}
		}
	}
	o.region, _ = r.Graph.Region(ir.TypesOf(params), func(inner []*graph.Node) []*graph.Node {
		for i, old := range params {
			made[old] = inner[i]
		}
		for _, n := range ops {
			copied := sealed.Open(r.Graph).Copy(n, lists.Map(n.Inputs(), func(in *graph.Node) *graph.Node { return made[in] })...)
			for i, out := range copied.Outputs() {
				made[n.Outputs()[i]] = out
			}
		}
		return lists.Map(o.results, func(at [2]int) *graph.Node { return made[r.Output(first+at[0], at[1])] })
	})
}

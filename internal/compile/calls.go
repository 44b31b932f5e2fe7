package compile

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/outline"
)

// callCosts counts in ops. A call ends fusion and keeps its arguments alive, so
// only a repeat that saves a good many is worth one.
var callCosts = outline.Options{Threshold: 16, CallCost: 3, ArgumentCost: 0.25}

// outlineCalls turns repeats that are not back to back into calls of one body.
func (c *compiler) outlineCalls(r *graph.Region) (*graph.Region, error) {
	s := newSequence(r)
	if float64(len(s.ops)) < 2*callCosts.Threshold {
		return r, nil
	}
	matches, err := outline.Find(s.abstract(), callCosts)
	if err != nil || len(matches) == 0 {
		return r, err
	}
	callAt := outermost(matches, len(s.ops))
	return c.rebuild(r, func(b *builder, params []*graph.Node) []*graph.Node {
		replay := newReplayer(b, s, params)
		for at := 0; at < len(s.ops); {
			body := callAt[at]
			if body == nil {
				replay.keep(at, at+1)
				at++
				continue
			}
			sealed.Open(b.g).BuildFor(s.ops[at], func() { body.call(replay, at) })
			at += body.Length
		}
		return replay.results()
	})
}

// abstract describes the sequence to the matcher. The constants of a view are
// part of its kind, since as arguments they would turn it into a copy.
func (s *sequence) abstract() []outline.Op {
	type kindOfView struct {
		kind     int
		constant *graph.Node
	}
	views := map[kindOfView]int{}
	ops := make([]outline.Op, len(s.ops))
	for at, kind := range kindsOf(s.ops) {
		n := s.ops[at]
		op := outline.Op{Kind: int(kind), Cost: 1, Barrier: isBarrier(n)}
		inputs := n.Inputs()
		if isView(n) {
			for _, constant := range inputs[1:] {
				key := kindOfView{op.Kind, constant}
				if views[key] == 0 {
					views[key] = len(s.ops) + len(views)
				}
				op.Kind = views[key]
			}
			op.Cost = 0
		}
		for _, in := range inputs {
			value := outline.Value{Op: s.position[in.ID()], Output: in.Index()}
			if value.Op < 0 {
				value.Op = -1 - in.ID()
			}
			op.Inputs = append(op.Inputs, value)
		}
		ops[at] = op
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
	args := mapped(o.arguments, func(at [2]int) *graph.Node { return r.nodeOf(r.ops[start+at[0]].Inputs()[at[1]]) })
	for i, out := range graph.ApplyN(callOp, len(o.results), attr.Call{Body: o.region}, args...) {
		r.refs[r.output(start+o.results[i][0], o.results[i][1]).ID()] = ref{out, noRow}
	}
}

// build makes the body from the first interval.
func (o *outlined) build(r *replayer) {
	first := o.Starts[0]
	ops := r.ops[first : first+o.Length]
	made := map[*graph.Node]*graph.Node{}
	var params []*graph.Node
	for offset, n := range ops {
		for k, in := range n.Inputs() {
			if _, seen := made[in]; seen || r.position[in.ID()] >= first {
				continue
			}
			made[in] = nil
			if in.Constant() != nil && every(o.Starts, func(start int) bool { return r.ops[start+offset].Inputs()[k] == in }) {
				made[in] = r.nodeOf(in)
			} else {
				params, o.arguments = append(params, in), append(o.arguments, [2]int{offset, k})
			}
		}
		for i := range n.Outputs() {
			if slices.ContainsFunc(o.Starts, func(start int) bool { return r.escapes(r.output(start+offset, i), start+o.Length) }) {
				o.results = append(o.results, [2]int{offset, i})
			}
		}
	}
	o.region, _ = r.g.Region(typesOf(params), func(inner []*graph.Node) []*graph.Node {
		for i, old := range params {
			made[old] = inner[i]
		}
		for _, n := range ops {
			copied := sealed.Open(r.g).Copy(n, mapped(n.Inputs(), func(in *graph.Node) *graph.Node { return made[in] })...)
			for i, out := range copied.Outputs() {
				made[n.Outputs()[i]] = out
			}
		}
		return mapped(o.results, func(at [2]int) *graph.Node { return made[r.output(first+at[0], at[1])] })
	})
}

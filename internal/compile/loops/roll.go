package loops

import (
	"cmp"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/outline"
)

// maxViewDepth bounds how many views of an operand move into a loop's body.
const maxViewDepth = 8

// roll builds the sequence with its loops, and merges equal nodes.
func (p plan) roll(w *ir.Rewriter) (*graph.Region, error) {
	return w.Rebuild(p.Region, func(b *ir.Builder, params []*graph.Node) []*graph.Node {
		replay, done := newReplayer(b, p.Sequence, params), 0
		for _, loop := range p.loops {
			replay.keep(done, loop.Start)
			sealed.Open(b.Graph).BuildFor(p.Ops[loop.Start], func() { (&roller{replayer: replay, span: loop}).roll() })
			done = loop.End()
		}
		replay.keep(done, len(p.Ops))
		return replay.results()
	})
}

// term is a value of the body that is being planned.
type term struct {
	outer   *graph.Node // the same in every turn; nil if it varies
	inner   *graph.Node // set while the body is built
	op      *graph.Node // what makes it from inputs, if it is not a parameter
	inputs  []*term
	outputs []*term // of op, kept by the first
}

// column is an operand that comes from before the loop and differs between turns.
type column struct {
	term
	old  []*graph.Node
	refs []ref // nil if the values are scalar constants, which become one vector
}

type carry struct {
	term
	source, initial *graph.Node // old nodes; the source is in the first turn
}

// roller builds one loop.
type roller struct {
	*replayer
	span    outline.Loop
	terms   map[*graph.Node]*term // by the old node of the first turn
	steps   []*term
	carries []*carry
	columns []*column
	byFirst map[*graph.Node][]*column
	scratch []*graph.Node
}

func (r *roller) roll() {
	r.terms, r.byFirst = map[*graph.Node]*term{}, map[*graph.Node][]*column{}
	for offset := range r.span.Length {
		n := r.Ops[r.span.At(0, offset)]
		inputs := make([]*term, len(n.Inputs()))
		for k := range inputs {
			inputs[k] = r.operand(offset, k)
		}
		general, columns := generalize(r.inAllTurns(offset))
		for _, scalars := range columns {
			c := &column{old: scalars}
			inputs, r.columns = append(inputs, &c.term), append(r.columns, c)
		}
		for i, t := range r.apply(cmp.Or(general, n), inputs).outputs {
			r.terms[r.Output(r.span.At(0, offset), i)] = t
		}
	}
	stacked, finals := r.exports()
	if len(stacked)+len(finals) == 0 && !slices.ContainsFunc(r.steps, func(t *term) bool { return t.op.HasEffect() }) {
		return
	}
	spec, params := r.operands()
	outputs := r.Loop(spec, func(b *ir.Builder, inner []*graph.Node) []*graph.Node {
		for i, t := range params {
			t.inner = inner[i]
		}
		for _, t := range r.steps {
			for i, out := range b.Copy(t.op, lists.Map(t.inputs, (*term).node)...).Outputs() {
				t.outputs[i].inner = out
			}
		}
		sources := lists.Map(r.carries, func(c *carry) *graph.Node { return c.source })
		return lists.Map(append(sources, stacked...), func(old *graph.Node) *graph.Node { return r.terms[old].node() })
	})
	for _, i := range finals {
		r.refs[r.inTurn(r.carries[i].source, r.span.Turns-1).ID()] = ref{outputs[i], noRow}
	}
	for i, old := range stacked {
		for turn := range r.span.Turns {
			row := turn
			if spec.Reverse {
				row = r.span.Turns - 1 - turn
			}
			r.refs[r.inTurn(old, turn).ID()] = ref{outputs[len(r.carries)+i], row}
		}
	}
}

func (t *term) node() *graph.Node {
	if t.outer != nil {
		return t.outer
	}
	return t.inner
}

// inTurn returns the counterpart of a node of the first turn.
func (r *roller) inTurn(old *graph.Node, turn int) *graph.Node {
	return r.Output(r.Position[old.ID()]+turn*r.span.Length, old.Index())
}

// inAllTurns returns the op at an offset of each turn. The next call overwrites the slice.
func (r *roller) inAllTurns(offset int) []*graph.Node {
	r.scratch = r.scratch[:0]
	for turn := range r.span.Turns {
		r.scratch = append(r.scratch, r.Ops[r.span.At(turn, offset)])
	}
	return r.scratch
}

// apply plans an op. If no operand varies and it has no effect, it is built once, before the loop.
func (r *roller) apply(n *graph.Node, inputs []*term) *term {
	first := &term{op: n, inputs: inputs}
	first.outputs = []*term{first}
	for range n.Outputs()[1:] {
		first.outputs = append(first.outputs, &term{})
	}
	if n.HasEffect() || slices.ContainsFunc(inputs, func(t *term) bool { return t.outer == nil }) {
		r.steps = append(r.steps, first)
		return first
	}
	for i, out := range r.Copy(n, lists.Map(inputs, (*term).node)...).Outputs() {
		first.outputs[i].outer = out
	}
	return first
}

// operand plans operand k of the op at an offset. The second turn shows where it comes from.
func (r *roller) operand(offset, k int) *term {
	first, second := r.Ops[r.span.At(0, offset)].Inputs()[k], r.Ops[r.span.At(1, offset)].Inputs()[k]
	switch made := r.Position[second.ID()]; {
	case made >= r.span.At(1, 0):
		return r.terms[first]
	case made >= r.span.Start:
		i := slices.IndexFunc(r.carries, func(c *carry) bool { return c.source == second && c.initial == first })
		if i < 0 {
			i, r.carries = len(r.carries), append(r.carries, &carry{source: second, initial: first})
		}
		return &r.carries[i].term
	}
	values := make([]*graph.Node, r.span.Turns)
	for turn := range values {
		values[turn] = r.Ops[r.span.At(turn, offset)].Inputs()[k]
	}
	return r.outerOperand(values, maxViewDepth)
}

// outerOperand plans an operand that has one old value per turn.
func (r *roller) outerOperand(values []*graph.Node, depth int) *term {
	first := values[0]
	if allEqual(values) {
		return &term{outer: r.nodeOf(first)}
	}
	if depth > 0 && lists.Every(values, func(n *graph.Node) bool { return ir.IsView(n) && ir.SameKind(n, first) }) {
		// Like views move into the body, which uncovers what they are views of.
		inputs := make([]*term, len(first.Inputs()))
		for k := range inputs {
			inputs[k] = r.outerOperand(operandsAt(values, k), depth-1)
		}
		return r.apply(first, inputs)
	}
	for _, c := range r.byFirst[first] {
		if slices.Equal(c.old, values) {
			return &c.term
		}
	}
	c := &column{old: values}
	if !lists.Every(values, isScalarConstant) {
		c.refs = lists.Map(values, r.refOf)
		if lists.Every(c.refs, func(v ref) bool { return v == c.refs[0] }) {
			return &term{outer: r.resolve(c.refs[0])}
		}
	}
	r.columns, r.byFirst[first] = append(r.columns, c), append(r.byFirst[first], c)
	return &c.term
}

func isScalarConstant(n *graph.Node) bool {
	return n.Constant() != nil && n.Rank() == 0 && n.DType() != array.String
}

// exports maps the old nodes that do not vary, and returns those of the first
// turn that must be stacked, and the carries of which only the last value is needed.
func (r *roller) exports() (stacked []*graph.Node, finals []int) {
	for _, n := range r.Ops[r.span.Start:r.span.At(1, 0)] {
		for _, old := range n.Outputs() {
			firstNeeded := r.span.Turns
			for turn := r.span.Turns - 1; turn >= 0; turn-- {
				counterpart := r.inTurn(old, turn)
				if outer := r.terms[old].outer; outer != nil {
					r.refs[counterpart.ID()] = ref{outer, noRow}
				} else if r.Escapes(counterpart, r.span.End()) {
					firstNeeded = turn
				}
			}
			if firstNeeded == r.span.Turns {
				continue
			}
			carried := slices.IndexFunc(r.carries, func(c *carry) bool { return c.source == old })
			if carried >= 0 && firstNeeded == r.span.Turns-1 {
				finals = append(finals, carried)
			} else {
				stacked = append(stacked, old)
			}
		}
	}
	return stacked, finals
}

// operands returns what feeds the loop, and the terms of its parameters.
func (r *roller) operands() (ir.LoopSpec, []*term) {
	spec := ir.LoopSpec{Turns: r.span.Turns, Reverse: r.runsBackward()}
	var params, tabled []*term
	for _, c := range r.carries {
		spec.Carried, params = append(spec.Carried, r.nodeOf(c.initial)), append(params, &c.term)
	}
	for _, c := range r.columns {
		if spec.Reverse {
			slices.Reverse(c.old)
			slices.Reverse(c.refs)
		}
		switch runs := runsOf(c.refs); {
		case c.refs == nil:
			spec.Sliced, params = append(spec.Sliced, r.Graph.Const(vectorOf(c.old))), append(params, &c.term)
		case len(runs) == 1 && runs[0].step > 0:
			spec.Sliced, params = append(spec.Sliced, runs[0].rows()), append(params, &c.term)
		default:
			spec.Tabled, tabled = append(spec.Tabled, lists.Map(c.refs, r.resolve)), append(tabled, &c.term)
		}
	}
	return spec, append(params, tabled...)
}

// runsBackward reports whether most columns walk their rows or offsets downward.
// The loop then counts down, so that its own rows line up with theirs.
func (r *roller) runsBackward() bool {
	votes := 0
	for _, c := range r.columns {
		middle := r.span.Turns / 2
		switch {
		case c.refs == nil && c.old[0].DType() == array.Int64:
			votes += cmp.Compare(c.old[middle].Constant().Float(0), c.old[middle-1].Constant().Float(0))
		case c.refs != nil && c.refs[middle-1].node == c.refs[middle].node:
			votes += 2 * cmp.Compare(c.refs[middle].row, c.refs[middle-1].row)
		}
	}
	return votes < 0
}

func vectorOf(scalars []*graph.Node) *array.Array {
	vector := array.Zeros(scalars[0].DType(), len(scalars))
	rest := vector.Bytes()
	for _, n := range scalars {
		rest = rest[copy(rest, n.Constant().Bytes()):]
	}
	return vector
}

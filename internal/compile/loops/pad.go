package loops

import (
	"cmp"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

var condOp = ir.BuiltIn("cond")

// pad makes the turns of uneven loops alike, so that they roll as any others do.
// What only some turns have goes into a Cond on a constant, and an operand that
// comes from different places is picked by Where. It returns nil if there is no such loop.
func (p plan) pad(w *ir.Rewriter) (*graph.Region, error) {
	templates := p.templates()
	if len(templates) == 0 {
		return nil, nil
	}
	return w.Rebuild(p.Region, func(b *ir.Builder, params []*graph.Node) []*graph.Node {
		d, done := padder{b.Graph, withLeaves(b, p.Region, params)}, 0
		for _, t := range templates {
			d.keep(p.Ops[done:t.start()])
			d.build(t)
			done = t.end()
		}
		d.keep(p.Ops[done:])
		return ir.LookUp(d.made, p.Region.Results())
	})
}

// templates returns those of uneven loops that do not overlap, in order.
func (p plan) templates() (templates []*template) {
	candidates := p.unevenLoops()
	if len(candidates) == 0 {
		return nil
	}
	lastRead := make([]int, len(p.Position))
	for at, n := range p.Ops {
		for _, in := range n.Inputs() {
			lastRead[in.ID()] = at
		}
	}
	for _, n := range p.Region.Results() {
		lastRead[n.ID()] = len(p.Ops)
	}
	const triesPerOp = 4 // keeps the search linear
	taken, effort := make([]bool, len(p.Ops)), 0
	for _, u := range candidates {
		span := taken[u.start():u.end()]
		if effort > triesPerOp*len(p.Ops) || slices.Contains(span, true) {
			continue
		}
		effort += len(span)
		if t := newTemplate(p.Sequence, p.kinds, u, lastRead); t != nil {
			templates = append(templates, t)
			for i := range span {
				span[i] = true
			}
		}
	}
	slices.SortFunc(templates, func(a, b *template) int { return a.start() - b.start() })
	return templates
}

// padder merges no nodes, so that all turns stay alike.
type padder struct {
	graph *graph.Graph
	made  []*graph.Node // by old ID
}

func (d padder) keep(ops []*graph.Node) {
	for _, n := range ops {
		copy(d.made[n.ID():], sealed.Open(d.graph).Copy(n, ir.LookUp(d.made, n.Inputs())...).Outputs())
	}
}

func (d padder) build(t *template) {
	branches := map[*step]*branch{}
	var results []*result
	for i, st := range t.steps {
		if results = append(results, st.outputs...); t.isOptional(st) && st.block == i {
			branches[st] = d.newBranch(slices.DeleteFunc(slices.Clone(t.steps[i:]), func(other *step) bool { return other.block != i }))
		}
	}
	for _, out := range results {
		if like := out.step.model.Outputs()[out.index]; out.initial != nil {
			out.value = d.made[out.initial.ID()]
		} else if out.exported && isSelectable(like) {
			out.value = orZeros(d.graph, nil, like)
		}
	}
	for turn := range t.formOf {
		for _, out := range results {
			out.previous = out.value
		}
		for _, st := range t.steps {
			sealed.Open(d.graph).BuildFor(st.model, func() {
				if b := branches[st]; b != nil {
					d.applyBranch(b, turn)
				} else if !t.isOptional(st) {
					inputs := lists.Map(st.operands, func(c *choice) *graph.Node { return d.pick(c, turn) })
					d.define(st.outputs, turn, sealed.Open(d.graph).Copy(st.ops[turn], inputs...).Outputs())
				}
			})
		}
	}
}

func (d padder) define(results []*result, turn int, values []*graph.Node) {
	for i, out := range results {
		if out.value = values[i]; out.step.ops[turn] != nil {
			d.made[out.step.ops[turn].ID()+out.index] = out.value
		}
	}
}

// pick builds an operand, with the same ops in every turn.
func (d padder) pick(c *choice, turn int) (picked *graph.Node) {
	for i, from := range c.sources {
		var value *graph.Node
		switch {
		case from.result == nil:
			value = d.made[c.outer[turn].ID()]
		case from.carried:
			value = from.previous
		default:
			value = from.value
		}
		if i > 0 {
			value = nodes.Where(d.graph.Const(array.Scalar(c.chosen[turn] == i)), value, picked)
		}
		picked = value
	}
	return picked
}

// A branch is a block of steps that only some turns have. Its operands are the
// choices, then the scalars, and then the previous values of the results that are held.
type branch struct {
	attr.Cond
	first   *step
	choices []*choice
	scalars [][]*graph.Node // by turn: the constants that stand for changing attributes
	results []*result
}

func (d padder) newBranch(steps []*step) *branch {
	b := &branch{first: steps[0]}
	var types, heldTypes []graph.Type
	models := make([]*graph.Node, len(steps))
	for i, st := range steps {
		for k, c := range st.operands {
			if !c.sources[0].isLocalTo(st) {
				b.choices, types = append(b.choices, c), append(types, st.model.Inputs()[k].Type())
			}
		}
		general, columns := generalize(lists.Map(st.ops, func(n *graph.Node) *graph.Node { return cmp.Or(n, st.model) }))
		models[i], b.scalars = cmp.Or(general, st.model), append(b.scalars, columns...)
		for _, out := range st.outputs {
			if out.exported {
				b.results = append(b.results, out)
			}
			if out.held {
				heldTypes = append(heldTypes, st.model.Outputs()[out.index].Type())
			}
		}
	}
	types = slices.Concat(types, columnTypes(b.scalars), heldTypes)
	b.Then, _ = d.graph.Region(types, func(params []*graph.Node) []*graph.Node {
		values, scalars := map[*result]*graph.Node{}, params[len(b.choices):]
		for i, st := range steps {
			inputs := lists.Map(st.operands, func(c *choice) *graph.Node {
				if from := c.sources[0]; from.isLocalTo(st) {
					return values[from.result]
				}
				return params[slices.Index(b.choices, c)]
			})
			added := len(models[i].Inputs()) - len(inputs)
			inputs, scalars = append(inputs, scalars[:added]...), scalars[added:]
			for j, out := range sealed.Open(d.graph).Copy(models[i], inputs...).Outputs() {
				values[st.outputs[j]] = out
			}
		}
		return lists.Map(b.results, func(out *result) *graph.Node { return values[out] })
	})
	b.Else, _ = d.graph.Region(types, func(params []*graph.Node) []*graph.Node {
		held := params[len(params)-len(heldTypes):]
		return lists.Map(b.results, func(out *result) (value *graph.Node) {
			if out.held {
				value, held = held[0], held[1:]
			}
			return orZeros(d.graph, value, out.step.model.Outputs()[out.index])
		})
	})
	return b
}

func (d padder) applyBranch(b *branch, turn int) {
	operands := []*graph.Node{d.graph.Const(array.Scalar(b.first.ops[turn] != nil))}
	for _, c := range b.choices {
		operands = append(operands, d.pick(c, turn))
	}
	for _, scalars := range b.scalars {
		operands = append(operands, sealed.Open(d.graph).Copy(scalars[turn]))
	}
	for _, out := range b.results {
		if out.held {
			operands = append(operands, out.previous)
		}
	}
	d.define(b.results, turn, graph.ApplyN(condOp, len(b.results), b.Cond, operands...))
}

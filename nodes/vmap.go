package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Vmap turns a function of single examples into one of batches. The result takes
// arrays whose first axes have one length, and gives what f gives for each row of
// them, stacked along a new first axis:
//
//	perExample := Vmap(func(row ...*graph.Node) []*graph.Node {
//		return autodiff.Grad(loss(row[0], row[1]), weights...)
//	})(x, labels)
//
// f is called once, and follows the rules of a Scan's body. Outer nodes that it uses
// are the same for all rows, and random ops draw other numbers for each. An op with no
// Batch rule, an effect, and a Cond or While whose condition differs run row by row.
func Vmap(f func(rows ...*graph.Node) []*graph.Node) func(batches ...*graph.Node) []*graph.Node {
	return func(batches ...*graph.Node) []*graph.Node {
		g := graph.Of(batches...)
		rows, err := countTurns(batches, 0)
		switch {
		case len(batches) == 0:
			return []*graph.Node{graph.New().Fail("Vmap", errors.New("there is no array to map over"))}
		case f == nil:
			return []*graph.Node{g.Fail("Vmap", errNilFunction)}
		case graph.Check("Vmap", batches...) && err != nil:
			g.Fail("Vmap", errors.New("the arrays must have first axes of one length; let f use others as outer nodes"), batches...)
		}
		s := scan{graph: g, turns: rows, sequences: batches}
		body := func(_, row []*graph.Node) (_, outputs []*graph.Node) { return nil, f(row...) }
		if rows == 0 {
			_, outputs := s.build(body)
			return outputs
		}
		draft, captured, count := s.draft(body)
		if draft == nil {
			return slices.Repeat([]*graph.Node{invalid(batches...)}, count)
		}
		args := append(lists.Map(batches, asStacked), mapped{})
		if usedNodes(draft)[len(batches)] > 0 {
			args[len(batches)] = asStacked(s.sequence(len(batches)))
		}
		m := mapper{g, rows}
		return lists.Map(m.region(draft, append(args, lists.Map(captured, asShared)...)), m.stack)
	}
}

// A mapped value has a new first axis if it is stacked, and is otherwise the same for all rows.
type mapped struct {
	node    *graph.Node
	stacked bool
}

func asStacked(n *graph.Node) mapped { return mapped{n, true} }
func asShared(n *graph.Node) mapped  { return mapped{n, false} }
func isStacked(v mapped) bool        { return v.stacked }
func nodeOf(v mapped) *graph.Node    { return v.node }

// A mapper builds regions again, for all rows at once.
type mapper struct {
	graph *graph.Graph
	rows  int
}

func (m mapper) stack(v mapped) *graph.Node {
	if v.stacked {
		return v.node
	}
	return BroadcastTo(v.node, slices.Concat([]int{m.rows}, v.node.Shape())...)
}

// stackIf returns the nodes of values, stacked where that is wanted.
func (m mapper) stackIf(values []mapped, wanted []bool) []*graph.Node {
	nodes := lists.Map(values, nodeOf)
	for i, v := range values {
		if wanted[i] {
			nodes[i] = m.stack(v)
		}
	}
	return nodes
}

func mappedAs(nodes []*graph.Node, stacked []bool) []mapped {
	values := make([]mapped, len(nodes))
	for i, n := range nodes {
		values[i] = mapped{n, stacked[i]}
	}
	return values
}

func (m mapper) region(r *graph.Region, args []mapped) []mapped {
	values := make([]mapped, len(r.Nodes()))
	valueOf := func(n *graph.Node) mapped { return values[n.ID()] }
	for _, n := range r.Nodes()[copy(values, args):] {
		if n.Index() == 0 && m.graph.Err() == nil {
			sealed.Open(m.graph).BuildFor(n, func() { copy(values[n.ID():], m.apply(n, lists.Map(n.Inputs(), valueOf))) })
		}
	}
	return lists.Map(r.Results(), valueOf)
}

func (m mapper) apply(n *graph.Node, in []mapped) []mapped {
	if !slices.ContainsFunc(in, isStacked) {
		return lists.Map(sealed.Open(m.graph).Copy(n, lists.Map(in, nodeOf)...).Outputs(), asShared)
	}
	switch attrs := n.Attrs().(type) {
	case attr.Loop:
		return m.loop(attrs, in)
	case attr.Cond:
		if !in[0].stacked {
			return m.cond(attrs, in[0].node, in[1:])
		}
	}
	if !n.HasEffect() {
		if outputs := attr.Batched(&graph.Batch{Node: n, In: lists.Map(in, nodeOf), Stacked: lists.Map(in, isStacked), Turns: m.rows}); outputs != nil {
			return lists.Map(outputs, asStacked)
		}
		if parts := m.decomposition(n); parts != nil {
			return m.region(parts, in)
		}
	}
	return m.rowByRow(n, in)
}

// decomposition returns n in simpler ops, if it is computed and differentiated through those; or nil.
func (m mapper) decomposition(n *graph.Node) *graph.Region {
	op := n.Op()
	if op.Decompose == nil || op.Forward != nil || op.Prepare != nil || op.Backward != nil || op.Tangent != nil || op.Nonlinear {
		return nil
	}
	r, captured := m.graph.Region(typesOf(n.Inputs()), func(in []*graph.Node) []*graph.Node { return op.Decompose(in, n.Attrs()) })
	if r == nil || len(captured) > 0 || slices.ContainsFunc(r.Nodes(), func(part *graph.Node) bool { return part.Op() == op }) ||
		!slices.EqualFunc(typesOf(r.Results()), typesOf(n.Outputs()), graph.Type.Equal) {
		return nil
	}
	return r
}

func (m mapper) rowByRow(n *graph.Node, in []mapped) []mapped {
	s := scan{graph: m.graph, turns: m.rows}
	for _, v := range in {
		if v.stacked {
			s.sequences = append(s.sequences, v.node)
		}
	}
	_, outputs := s.build(func(_, row []*graph.Node) (_, outputs []*graph.Node) {
		operands := lists.Map(in, nodeOf)
		for i, v := range in {
			if v.stacked {
				operands[i], row = row[0], row[1:]
			}
		}
		return nil, sealed.Open(m.graph).Copy(n, operands...).Outputs()
	})
	return lists.Map(outputs, asStacked)
}

// stackedResults tells which results of r depend on a stacked parameter.
func stackedResults(r *graph.Region, params []bool) []bool {
	stacked := make([]bool, len(r.Nodes()))
	of := func(n *graph.Node) bool { return stacked[n.ID()] }
	for _, n := range r.Nodes()[copy(stacked, params):] {
		if stacked[n.ID()] = of(n.Outputs()[0]); n.Index() == 0 {
			stacked[n.ID()] = slices.ContainsFunc(n.Inputs(), of)
		}
	}
	return lists.Map(r.Results(), of)
}

func (m mapper) cond(branches attr.Cond, condition *graph.Node, args []mapped) []mapped {
	stacked := stackedResults(branches.Then, lists.Map(args, isStacked))
	for i, inElse := range stackedResults(branches.Else, lists.Map(args, isStacked)) {
		stacked[i] = stacked[i] || inElse
	}
	branch := func(r *graph.Region) func() []*graph.Node {
		return func() []*graph.Node { return m.stackIf(m.region(r, args), stacked) }
	}
	return mappedAs(Cond(condition, branch(branches.Then), branch(branches.Else)), stacked)
}

// loop keeps the turns outermost, and stacks only the states that come to differ between rows.
func (m mapper) loop(loop attr.Loop, in []mapped) []mapped {
	params, results := lists.Map(in, isStacked), []bool(nil)
	for changed := true; changed; {
		results, changed = stackedResults(loop.Body, params), false
		for p := range loop.Carried {
			changed, params[p] = changed || results[p] && !params[p], params[p] || results[p]
		}
	}
	copy(results, params[:loop.Carried])
	swapped := func(v mapped) *graph.Node {
		if v.stacked {
			return SwapAxes(v.node, 0, 1)
		}
		return v.node
	}
	fixed := loop.Carried + loop.Sliced
	s := scan{m.graph, loop.Turns, loop.Reverse, m.stackIf(in[:loop.Carried], params), lists.Map(in[loop.Carried:fixed], swapped)}
	final, outputs := s.build(func(states, row []*graph.Node) (next, outputs []*graph.Node) {
		all := m.stackIf(m.region(loop.Body, append(mappedAs(slices.Concat(states, row), params), in[fixed:]...)), results)
		return all[:loop.Carried], all[loop.Carried:]
	})
	return mappedAs(slices.Concat(final, lists.Map(mappedAs(outputs, results[loop.Carried:]), swapped)), results)
}

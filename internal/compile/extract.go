package compile

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/cpu/lower"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// extract copies what a program needs out of the user's graph, which it leaves
// as it is. It also returns the number of nodes that it found there.
func (c *compiler) extract(g *graph.Graph, outputs []*graph.Node) (lower.Program, int, error) {
	assignments := g.Assignments()
	always := slices.Concat(outputs, g.Effects())
	all := graph.Ancestors(slices.Concat(always, mapped(assignments, func(a graph.Assignment) *graph.Node { return a.Value }))...)
	if len(all) == 0 {
		return lower.Program{}, 0, errors.New("there is nothing to compute: no outputs, assignments or effects")
	}
	plan := planCommit(all, always, assignments, c.options.Fuse)

	x := extractor{builder: builder{compiler: c, g: graph.NewWithMode(g.Mode())}, copied: map[*graph.Region]*graph.Region{}}
	program := lower.Program{Outputs: len(outputs)}
	program.Main, program.Leaves = x.g.Region(nil, func([]*graph.Node) []*graph.Node {
		made := make([]*graph.Node, all[len(all)-1].ID()+1)
		x.copyAll(slices.DeleteFunc(slices.Clone(all), plan.defers), made)
		results := lookUp(made, outputs)
		for _, group := range plan.groups {
			update, operands := x.update(group, made)
			for i := range operands {
				update.Operands = append(update.Operands, len(results)+i)
			}
			results = append(results, operands...)
			for _, a := range group.assignments {
				update.Targets, results = append(update.Targets, len(results)), append(results, x.g.Read(a.Variable))
			}
			program.Updates = append(program.Updates, update)
		}
		return results
	})
	return program, len(all), x.g.Err()
}

// extractor copies nodes without merging equal ones, since that would make the
// first turn of a loop differ from the rest.
type extractor struct {
	builder
	copied map[*graph.Region]*graph.Region
}

// copyAll records a copy of each node in made, which is indexed by ID.
func (x *extractor) copyAll(nodes, made []*graph.Node) {
	var inputs []*graph.Node
	for _, n := range nodes {
		if n.Index() > 0 {
			continue
		}
		inputs = inputs[:0]
		for _, in := range n.Inputs() {
			inputs = append(inputs, made[in.ID()])
		}
		switch {
		case changesNothing(n):
			made[n.ID()] = inputs[0]
		case needsDecomposing(n):
			sealed.Open(x.g).BuildFor(n, func() { copy(made[n.ID():], x.decompose(n, slices.Clone(inputs))) })
		case holdsRegions(n):
			sealed.Open(x.g).BuildFor(n, func() { copy(made[n.ID():], x.copyHolder(n, inputs)) })
		default:
			copy(made[n.ID():], sealed.Open(x.g).Copy(n, inputs...).Outputs())
		}
	}
}

func (x *extractor) copyHolder(n *graph.Node, inputs []*graph.Node) []*graph.Node {
	outputs := withRegions(n, inputs, func(r *graph.Region) *graph.Region {
		if x.copied[r] == nil {
			copied, _ := x.g.Region(typesOf(r.Params()), func(params []*graph.Node) []*graph.Node { return x.inline(r, params) })
			if copied == nil {
				return r
			}
			x.copied[r] = x.regions.intern(copied)
		}
		return x.copied[r]
	})
	if outputs == nil {
		return sealed.Open(x.g).Copy(n, inputs...).Outputs()
	}
	return outputs
}

func (x *extractor) inline(r *graph.Region, args []*graph.Node) []*graph.Node {
	made := make([]*graph.Node, len(r.Nodes()))
	copy(made, args)
	x.copyAll(r.Nodes()[len(args):], made)
	return lookUp(made, r.Results())
}

// decompose builds n from simpler ops, which may need decomposing in turn.
func (x *extractor) decompose(n *graph.Node, inputs []*graph.Node) []*graph.Node {
	r, captured := x.g.Region(nil, func([]*graph.Node) []*graph.Node { return n.Op().Decompose(inputs, n.Attrs()) })
	if r == nil {
		return nil
	}
	if !slices.EqualFunc(r.Results(), n.Outputs(), sameType) {
		x.g.Fail(n.Op().Name, errors.Errorf("Decompose gives %v, and the shape rule %v", typesOf(r.Results()), typesOf(n.Outputs())), inputs...)
		return nil
	}
	if slices.ContainsFunc(r.Nodes(), func(part *graph.Node) bool { return sameKind(part, n) }) {
		x.g.Fail(n.Op().Name, errors.New("Decompose applies the op itself"), inputs...)
		return nil
	}
	return x.inline(r, captured)
}

func needsDecomposing(n *graph.Node) bool {
	op := n.Op()
	return op.Decompose != nil && op.Forward == nil && op.Prepare == nil && op.Elementwise == nil && op.View == nil
}

// changesNothing reports whether n is a view of its whole operand, just as it
// is. Markers for autodiff are, and have served their purpose by now.
func changesNothing(n *graph.Node) bool {
	if n.Op().View == nil || n.HasEffect() || !sameType(n, n.Inputs()[0]) {
		return false
	}
	strides := n.Shape().Strides()
	layout, ok := n.Op().View(n, graph.Layout{Strides: strides})
	for axis, length := range n.Shape() {
		ok = ok && (length == 1 || layout.Strides[axis] == strides[axis])
	}
	return ok && layout.Offset == 0
}

// update returns an update without its indices, and the nodes that feed it.
func (x *extractor) update(group commitGroup, made []*graph.Node) (lower.Update, []*graph.Node) {
	values := mapped(group.assignments, func(a graph.Assignment) *graph.Node { return a.Value })
	if len(group.nodes) == 0 {
		return lower.Update{}, lookUp(made, values)
	}
	body, operands := x.g.Region(nil, func([]*graph.Node) []*graph.Node {
		x.copyAll(group.nodes, made)
		return lookUp(made, values)
	})
	if body == nil {
		return lower.Update{}, nil
	}
	return lower.Update{Body: x.regions.intern(body)}, operands
}

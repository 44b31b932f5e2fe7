package compile

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// extract copies what a program needs out of the user's graph, which it leaves
// as it is. It also returns the number of nodes that it found there.
func extract(w *ir.Rewriter, g *graph.Graph, outputs []*graph.Node, o Options) (Program, int, error) {
	assignments, always := g.Assignments(), slices.Concat(outputs, g.Effects())
	if o.OutputsOnly {
		assignments, always = nil, outputs
	}
	all := graph.Ancestors(slices.Concat(always, lists.Map(assignments, func(a graph.Assignment) *graph.Node { return a.Value }))...)
	if len(all) == 0 {
		return Program{}, 0, errors.New("there is nothing to compute: no outputs, assignments or effects")
	}
	if slices.ContainsFunc(all, sealed.Open(g).IsParameter) {
		return Program{}, 0, errors.New("a node inside a Scan, While or Vmap has no value by itself; look at it with nodes.Print")
	}
	plan := planCommit(all, always, assignments, o.Fuse)

	x := extractor{Rewriter: w, g: graph.NewWithMode(g.Mode()), copied: map[*graph.Region]*graph.Region{}}
	program := Program{Mode: g.Mode(), Outputs: len(outputs)}
	program.Main, program.Leaves = x.g.Region(nil, func([]*graph.Node) []*graph.Node {
		made := make([]*graph.Node, all[len(all)-1].ID()+1)
		x.copyAll(slices.DeleteFunc(slices.Clone(all), plan.defers), made)
		results := ir.LookUp(made, outputs)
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
	*ir.Rewriter
	g      *graph.Graph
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
		case ir.HoldsRegions(n):
			sealed.Open(x.g).BuildFor(n, func() { copy(made[n.ID():], x.copyHolder(n, inputs)) })
		default:
			copy(made[n.ID():], sealed.Open(x.g).Copy(n, inputs...).Outputs())
		}
	}
}

func (x *extractor) copyHolder(n *graph.Node, inputs []*graph.Node) []*graph.Node {
	outputs := ir.WithRegions(n, inputs, func(r *graph.Region) *graph.Region {
		if x.copied[r] == nil {
			copied, _ := x.g.Region(ir.TypesOf(r.Params()), func(params []*graph.Node) []*graph.Node { return x.inline(r, params) })
			if copied == nil {
				return r
			}
			x.copied[r] = x.Intern(copied)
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
	return ir.LookUp(made, r.Results())
}

// decompose builds n from simpler ops, which may need decomposing in turn.
func (x *extractor) decompose(n *graph.Node, inputs []*graph.Node) []*graph.Node {
	r, captured := x.g.Region(nil, func([]*graph.Node) []*graph.Node { return n.Op().Decompose(inputs, n.Attrs()) })
	if r == nil {
		return nil
	}
	if !slices.EqualFunc(r.Results(), n.Outputs(), ir.SameType) {
		x.g.Fail(n.Op().Name, errors.Errorf("Decompose gives %v, and the shape rule %v", ir.TypesOf(r.Results()), ir.TypesOf(n.Outputs())), inputs...)
		return nil
	}
	if slices.ContainsFunc(r.Nodes(), func(part *graph.Node) bool { return ir.SameKind(part, n) }) {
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
	if n.Op().View == nil || n.HasEffect() || !ir.SameType(n, n.Inputs()[0]) {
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
func (x *extractor) update(group commitGroup, made []*graph.Node) (Update, []*graph.Node) {
	if group.inPlace {
		n := group.nodes[0]
		body, _ := x.g.Region(ir.TypesOf(n.Inputs()), func(params []*graph.Node) []*graph.Node {
			return []*graph.Node{sealed.Open(x.g).Copy(n, params...)}
		})
		return Update{Body: body, InPlace: true}, append([]*graph.Node{x.g.Read(group.assignments[0].Variable)}, ir.LookUp(made, n.Inputs()[1:])...)
	}
	values := lists.Map(group.assignments, func(a graph.Assignment) *graph.Node { return a.Value })
	if len(group.nodes) == 0 {
		return Update{}, ir.LookUp(made, values)
	}
	body, operands := x.g.Region(nil, func([]*graph.Node) []*graph.Node {
		x.copyAll(group.nodes, made)
		return ir.LookUp(made, values)
	})
	if body == nil {
		return Update{}, nil
	}
	return Update{Body: x.Intern(body)}, operands
}

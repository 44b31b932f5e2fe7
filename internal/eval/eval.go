// Package eval evaluates graphs plainly: node by node, in the order they were
// built, into a fresh contiguous array each. It is the oracle for the compiler
// and for the tests of ops, so it puts simplicity before speed.
package eval

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Run returns the values of the outputs, and runs their graph's effects. Then,
// if all went well, it makes the graph's assignments.
func Run(outputs []*graph.Node, inputs array.Map) ([]*array.Array, error) {
	return Evaluator{}.Run(outputs, inputs)
}

// Evaluator is Run with a say in how ops are computed.
type Evaluator struct {
	// Compute replaces the function Compute if it is not nil.
	Compute func(n *graph.Node, in []*array.Array) ([]*array.Array, error)
}

// Run is the function Run.
func (e Evaluator) Run(outputs []*graph.Node, inputs array.Map) ([]*array.Array, error) {
	g := graph.Of(outputs...)
	if !graph.Check("eval", outputs...) {
		return nil, g.Err()
	}
	roots := slices.Clone(outputs)
	var assigned []*graph.Variable
	for _, a := range g.Assignments() {
		assigned, roots = append(assigned, a.Variable), append(roots, a.Value)
	}
	order := graph.Ancestors(slices.Concat(roots, g.Effects())...)
	known, err := leaves(order, inputs)
	if err != nil {
		return nil, err
	}
	if err := e.fill(known, order); err != nil {
		return nil, err
	}
	results := known.of(roots)
	for i, a := range results {
		results[i] = a.Clone()
	}
	if err := graph.Restore(assigned, results[len(outputs):]); err != nil {
		return nil, err
	}
	return results[:len(outputs)], nil
}

// values holds what has been computed. Nothing changes an array once it is here.
type values map[*graph.Node]*array.Array

func (v values) of(nodes []*graph.Node) []*array.Array {
	arrays := make([]*array.Array, len(nodes))
	for i, n := range nodes {
		arrays[i] = v[n]
	}
	return arrays
}

// leaves returns the values of the inputs and variables among nodes.
func leaves(nodes []*graph.Node, inputs array.Map) (values, error) {
	known := values{}
	for _, n := range nodes {
		if v := n.Variable(); v != nil {
			known[n] = v.Value()
		}
		if name, ok := n.InputName(); ok {
			if known[n] = inputs[name]; known[n] == nil || !graph.TypeOf(known[n]).Equal(n.Type()) {
				return nil, errors.Errorf("eval: input %q must be given, as %v", name, n.Type())
			}
		}
	}
	return known, nil
}

// fill computes those of the nodes that are not yet known.
func (e Evaluator) fill(known values, nodes []*graph.Node) error {
	for _, n := range nodes {
		if c := n.Constant(); c != nil {
			known[n] = c
		}
		if known[n] != nil {
			continue
		}
		results, err := e.apply(n, known.of(n.Inputs()))
		if err != nil {
			return err
		}
		for i, out := range n.Outputs() {
			known[out] = results[i]
		}
	}
	return nil
}

func (e Evaluator) apply(n *graph.Node, in []*array.Array) ([]*array.Array, error) {
	if results, isRegion, err := e.runRegions(n, in); isRegion {
		return results, err
	}
	op := n.Op()
	switch {
	case op.Forward == nil && op.Prepare == nil && op.Elementwise == nil && op.View == nil:
		return e.Decomposed(n, in)
	case e.Compute != nil:
		return e.Compute(n, in)
	default:
		return Compute(n, in)
	}
}

// Decomposed computes the outputs of n's op through its decomposition.
func (e Evaluator) Decomposed(n *graph.Node, in []*array.Array) ([]*array.Array, error) {
	if n.Op().Decompose == nil {
		return nil, n.Wrap(errors.New("the op has no Forward, Prepare, Elementwise, View or Decompose"))
	}
	g := graph.NewWithMode(n.Graph().Mode())
	var outputs []*graph.Node
	sealed.Open(g).BuildFor(n, func() {
		operands := make([]*graph.Node, len(in))
		for i, a := range in {
			operands[i] = g.Const(a)
		}
		outputs = n.Op().Decompose(operands, n.Attrs())
	})
	if g.Err() == nil && !slices.EqualFunc(outputs, n.Outputs(), func(a, b *graph.Node) bool { return a.Type().Equal(b.Type()) }) {
		return nil, n.Wrap(errors.Errorf("the decomposition gives %v, and the shape rule %v", outputs, n.Outputs()))
	}
	return e.Run(outputs, nil)
}

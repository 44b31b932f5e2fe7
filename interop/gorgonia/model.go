package gorgonia

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"
	gg "gorgonia.org/gorgonia"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Options says what the leaves of an expression are. All others are inputs, fed by name.
type Options struct {
	_ sealed.Growable

	// Weights become variables, which start with the nodes' values.
	Weights gg.Nodes
	// Constants keep the values that they have now, as an initial state might.
	Constants gg.Nodes
}

// Model is an imported expression. Packages nn, optim and train take it as they
// do any struct of variables.
type Model struct {
	// Weights holds a variable for each of Options.Weights, in that order. One
	// that is put in another's place is read by the graphs that are built afterwards.
	Weights []*graph.Variable

	bound   gg.Nodes
	types   []graph.Type  // of the weights
	steps   []*expression // operands first
	outputs []*expression
}

// expression is a node of Gorgonia's, and how to build it here.
type expression struct {
	node     *gg.Node
	typ      graph.Type
	operands []*expression
	build    builder
}

// builder makes a node of an expression's size and element type from its operands.
type builder func(in graph.Inputs, operands []*graph.Node) *graph.Node

// Import reads the expressions for the outputs, which are of one graph. The
// error lists every op that cannot be imported.
//
// Arithmetic, comparisons, unary functions, products, Sum, Mean, Max, SoftMax, Reshape,
// Transpose, Concat, Slice, ByIndices, MaxPool2D and GlobalAveragePool2D become the
// same op. Of the others:
//
//   - Conv2d, which arrives as im2col and a product, becomes nodes.Conv.
//   - Rectify, which arrives as a comparison and a product, becomes nodes.ReLU, whose
//     gradient at exactly 0 is 0, not 1.
//   - Broadcasting, which arrives as a repeat, becomes a view.
//   - Dropout becomes nodes.Dropout, which follows the graph's mode and draws from its
//     key.
//   - BatchNorm, random nodes, Let and Read statements and YOLO are refused by name,
//     since they hold state or have effects. So is a strided slice for which Gorgonia
//     computes too short a shape, such as [0:5:2].
//   - Any other op, your own included, runs through its Do method. Asking for its
//     gradient is an error that names it.
func Import(outputs gg.Nodes, options Options) (*Model, error) {
	if len(outputs) == 0 || slices.Contains(slices.Concat(outputs, options.Weights, options.Constants), nil) {
		return nil, errors.New("gorgonia: Import needs an output, and takes no nil node")
	}
	m := &Model{bound: slices.Clone(options.Weights)}
	leaves, err := m.bindLeaves(options)
	if err != nil {
		return nil, err
	}
	all, err := expressionsOf(outputs)
	if err != nil {
		return nil, err
	}
	m.steps = all.inOrder
	inputs := map[string]bool{}
	var refused []string
	for _, e := range m.steps {
		switch name := e.node.Name(); {
		case leaves[e.node] != nil:
			e.build = leaves[e.node]
		case e.node.Op() != nil:
			if e.build, err = translate(e); err != nil {
				refused = append(refused, err.Error())
			}
		case inputs[name]:
			return nil, errors.Errorf("gorgonia: two inputs are named %q; name them apart, or list them in the Options", name)
		default:
			inputs[name], e.build = true, inputBuilder(name, e.typ)
		}
	}
	if slices.Sort(refused); len(refused) > 0 {
		return nil, errors.Errorf("gorgonia: cannot import %q", slices.Compact(refused))
	}
	for _, out := range outputs {
		m.outputs = append(m.outputs, all.byNode[out])
	}
	return m, nil
}

func (m *Model) bindLeaves(options Options) (map[*gg.Node]builder, error) {
	leaves := map[*gg.Node]builder{}
	for i, n := range slices.Concat(options.Weights, options.Constants) {
		if n.Op() != nil || leaves[n] != nil {
			return nil, errors.Errorf("gorgonia: %q is not a leaf, or is listed twice", n.Name())
		}
		value, err := fromValue(n.Value())
		if err != nil {
			return nil, errors.WithMessagef(err, "gorgonia: %q", n.Name())
		}
		if i >= len(options.Weights) {
			leaves[n] = constantBuilder(value)
			continue
		}
		v := graph.NewVariable(value)
		v.SetName(n.Name())
		m.Weights, m.types = append(m.Weights, v), append(m.types, v.Type())
		leaves[n] = func(in graph.Inputs, _ []*graph.Node) *graph.Node {
			if err := m.checkWeight(i); err != nil {
				return in.Graph().Fail("gorgonia", err)
			}
			return in.Graph().Read(m.Weights[i])
		}
	}
	return leaves, nil
}

// checkWeight returns an error unless Weights still has a variable that fits node i.
func (m *Model) checkWeight(i int) error {
	if len(m.Weights) != len(m.bound) {
		return errors.Errorf("Weights has %d variables, and the model was imported with %d", len(m.Weights), len(m.bound))
	}
	if v := m.Weights[i]; v == nil || !v.Type().Equal(m.types[i]) {
		return errors.Errorf("Weights[%d] must be %v, as %q is in Gorgonia", i, m.types[i], m.bound[i].Name())
	}
	return nil
}

func constantBuilder(value *array.Array) builder {
	value = value.Clone()
	return func(in graph.Inputs, _ []*graph.Node) *graph.Node { return in.Graph().Const(value) }
}

func inputBuilder(name string, want graph.Type) builder {
	return func(in graph.Inputs, _ []*graph.Node) *graph.Node {
		x := in.Get(name)
		if x.Valid() && !x.Type().Equal(want) {
			return graph.Fail("gorgonia", errors.Errorf("input %q must be %v, as in Gorgonia; drop a last batch that is short", name, want), x)
		}
		return x
	}
}

// Build builds the outputs on the inputs that have the names of Gorgonia's. It
// suits reprise.NewFunc as it is.
func (m *Model) Build(in graph.Inputs) []*graph.Node {
	built := map[*expression]*graph.Node{}
	builtFor := func(expressions []*expression) (results []*graph.Node) {
		for _, e := range expressions {
			results = append(results, built[e])
		}
		return results
	}
	for _, e := range m.steps {
		built[e] = e.conform(e.build(in, builtFor(e.operands)))
	}
	return builtFor(m.outputs)
}

// conform gives n the shape of e, since Gorgonia takes [3] and [3 1] to be the same.
func (e *expression) conform(n *graph.Node) *graph.Node {
	switch {
	case !n.Valid() || n.Type().Equal(e.typ):
		return n
	case n.DType() != e.typ.DType || n.Shape().Size() != e.typ.Shape.Size():
		return graph.Fail("gorgonia", errors.Errorf("%s gives %v, where Gorgonia expects %v", e, n.Type(), e.typ), n)
	default:
		return nodes.Reshape(n, e.typ.Shape...)
	}
}

func (e *expression) String() string {
	if op := e.node.Op(); op != nil {
		return fmt.Sprintf("%T (%v)", op, op)
	}
	return e.node.Name()
}

// WriteBack stores the variables in the nodes of Options.Weights.
func (m *Model) WriteBack() error {
	for i := range m.bound {
		if err := m.checkWeight(i); err != nil {
			return errors.Wrap(err, "gorgonia")
		}
	}
	for i, a := range graph.Snapshot(m.Weights[:len(m.bound)]...) {
		n := m.bound[i]
		value, err := toValue(a, n.Dtype())
		if err == nil {
			err = gg.Let(n, value)
		}
		if err != nil {
			return errors.Wrapf(err, "gorgonia: writing %q", n.Name())
		}
	}
	return nil
}

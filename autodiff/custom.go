package autodiff

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Custom is a function of nodes with a gradient of its own. It costs nothing at
// run time, and repeated applications are matched like any other nodes.
type Custom struct {
	_ sealed.Growable

	// Name is for messages.
	Name string

	// Forward builds the outputs. Every node that it uses and that needs a
	// gradient must be among its inputs. Its ops need no gradients.
	Forward func(in []*graph.Node) []*graph.Node

	// Backward builds the gradient of each input, as that of an op does. It must
	// not use the nodes that Forward built: return those as further outputs.
	Backward func(b *graph.Backward) []*graph.Node

	// Linear promises that Backward is linear in b.Grad, as a true derivative is
	// and clipping is not. JVP needs either that or a Tangent.
	Linear bool

	// Tangent, if it is not nil, is the rule that JVP uses.
	Tangent func(t *graph.Tangent) []*graph.Node
}

// Apply builds the function on one input or more, and returns its outputs.
func (c Custom) Apply(in ...*graph.Node) []*graph.Node {
	name := cmp.Or(c.Name, customOp.Name)
	if c.Forward == nil || c.Backward == nil || len(in) == 0 {
		return []*graph.Node{graph.Fail(name, errors.New("a custom gradient needs a Forward, a Backward and an input"), in...)}
	}
	// With the inputs cut off, an output can need a gradient only through a node that Forward captured.
	constants := make([]*graph.Node, len(in))
	for i, n := range in {
		constants[i] = nodes.StopGradient(n)
	}
	outputs := c.Forward(constants)
	m := &marker{custom: c, inputs: len(in), rules: graph.Op{Name: name, Nonlinear: !c.Linear}}
	m.rules.Backward = m.backward
	if c.Tangent != nil {
		m.rules.Tangent = m.tangent
	}
	return graph.ApplyN(customOp, len(outputs), m, slices.Concat(in, outputs)...)
}

// customOp takes the inputs of a custom function and then its outputs, and
// passes the outputs on. It decomposes into nothing, so no marker gets as far as
// the matcher.
var customOp = graph.Register(graph.Op{
	Name: "custom_gradient",
	Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
		return in[attrs.(*marker).inputs:], nil
	},
	Decompose: func(in []*graph.Node, attrs graph.Attrs) []*graph.Node { return in[attrs.(*marker).inputs:] },
	// The marker's rules are used. With one here, Vmap does not take the op for its decomposition.
	Backward: func(b *graph.Backward) []*graph.Node { return b.Attrs.(*marker).backward(b) },
})

// marker is the attribute of one application of a custom function.
type marker struct {
	custom Custom
	inputs int
	rules  graph.Op
}

func (m *marker) backward(b *graph.Backward) []*graph.Node {
	grads := m.custom.Backward(&graph.Backward{In: b.In[:m.inputs], Out: b.Out, Grad: b.Grad, Needs: b.Needs[:m.inputs], VJP: b.VJP})
	if len(grads) != m.inputs {
		graph.Fail(m.rules.Name, errors.Errorf("the backward rule gave %d gradients for %d inputs", len(grads), m.inputs), b.In[:m.inputs]...)
	}
	return slices.Concat(grads, make([]*graph.Node, len(b.Out)))
}

func (m *marker) tangent(t *graph.Tangent) []*graph.Node {
	return m.custom.Tangent(&graph.Tangent{In: t.In[:m.inputs], Out: t.Out, Tangents: t.Tangents[:m.inputs]})
}

// checkCaptures refuses to leave out the gradient of a node that Forward used behind the back of the rules.
func (m *marker) checkCaptures(b *graph.Backward) error {
	if slices.Contains(b.Needs[m.inputs:], true) {
		return errors.New("the function uses an outer node that needs a gradient; pass it to Apply, or put StopGradient around it")
	}
	return nil
}

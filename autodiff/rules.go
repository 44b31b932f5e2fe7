package autodiff

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
)

// rulesOf returns the op whose rules differentiate n.
func rulesOf(n *graph.Node) *graph.Op {
	if m, ok := n.Attrs().(*marker); ok {
		return &m.rules
	}
	return n.Op()
}

// operandGradients builds the gradients of an op's operands by the best rule
// that it has. With linear, they must be linear in b.Grad.
func operandGradients(op *graph.Op, b *graph.Backward, linear bool) ([]*graph.Node, error) {
	if m, ok := b.Attrs.(*marker); ok {
		if err := m.checkCaptures(b); err != nil {
			return nil, err
		}
	}
	if _, runsRegions := b.Attrs.(graph.RegionHolder); !runsRegions && isNarrow(b.Out[0]) && isNarrow(b.In[0]) {
		return widenedGradients(op, b, linear)
	}
	switch {
	case linear && op.Tangent != nil:
		return transposeTangent(op, b)
	case linear && op.Nonlinear:
		return nil, errors.WithStack(ErrNoTangent)
	case op.Backward != nil:
		return op.Backward(b), nil
	case op.Decompose != nil:
		return b.VJP(op.Decompose(b.In, b.Attrs), b.Grad, onlyNeeded(b.In, b)), nil
	case op.Tangent != nil:
		return transposeTangent(op, b)
	default:
		return nil, errors.WithStack(ErrNoGradient)
	}
}

func isNarrow(n *graph.Node) bool { return n != nil && n.DType().IsStorage() && attr.IsReal(n.DType()) }

// widenedGradients runs in float32 the rule of an op that moves narrow floats, since the rule may add.
func widenedGradients(op *graph.Op, b *graph.Backward, linear bool) ([]*graph.Node, error) {
	widen := func(n *graph.Node) *graph.Node {
		if isNarrow(n) {
			return nodes.Cast(n, array.Float32)
		}
		return n
	}
	wide := *b
	wide.In, wide.Out, wide.Grad = lists.Map(b.In, widen), lists.Map(b.Out, widen), lists.Map(b.Grad, widen)
	grads, err := operandGradients(op, &wide, linear)
	for i, grad := range grads[:min(len(grads), len(b.In))] {
		if grad != nil && isNarrow(b.In[i]) {
			grads[i] = nodes.Cast(nodes.SumTo(grad, b.In[i].Shape()...), b.In[i].DType())
		}
	}
	return grads, err
}

// transposeTangent makes a backward rule of a forward one. That is linear, so
// its gradient is its transpose at any point.
func transposeTangent(op *graph.Op, b *graph.Backward) ([]*graph.Node, error) {
	t := &graph.Tangent{In: b.In, Out: b.Out, Attrs: b.Attrs, Tangents: make([]*graph.Node, len(b.In))}
	for i, in := range b.In {
		if in.DType().IsFloat() {
			t.Tangents[i] = placeholder(in)
		}
	}
	tangents := op.Tangent(t)
	if len(tangents) != len(b.Out) {
		return nil, errors.Errorf("the Tangent rule gave %d tangents for %d outputs", len(tangents), len(b.Out))
	}
	var outputs, cotangents []*graph.Node
	for i, tangent := range tangents {
		if tangent != nil {
			outputs, cotangents = append(outputs, tangent), append(cotangents, b.Grad[i])
		}
	}
	return b.VJP(outputs, cotangents, onlyNeeded(t.Tangents, b)), nil
}

// placeholder returns a node like x to differentiate a linear function by. Its
// value is zero, which no rule can see.
func placeholder(x *graph.Node) *graph.Node { return nodes.StopGradient(nodes.ZerosLike(x)) }

// onlyNeeded takes one node per operand, and puts nil for those that want no gradient.
func onlyNeeded(perOperand []*graph.Node, b *graph.Backward) []*graph.Node {
	kept := slices.Clone(perOperand)
	for i, needed := range b.Needs {
		if !needed {
			kept[i] = nil
		}
	}
	return kept
}

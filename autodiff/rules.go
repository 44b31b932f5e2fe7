package autodiff

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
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

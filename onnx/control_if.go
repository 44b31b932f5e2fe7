package onnx

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func init() {
	register("", table{"If": general("cond", "else_branch then_branch", branch).running("else_branch then_branch")})
}

// single returns the one element of a tensor that must have an element type.
func (n *Node) single(v operand, dtype array.DType, name string) *graph.Node {
	x := n.ofKind(v, aTensor).tensor()
	switch {
	case x.DType() != dtype || x.Shape().Size() != 1:
		return n.failf("%s must be one %v, and is %v", name, dtype, x.Type())
	case x.Constant() != nil:
		return x.Graph().Const(array.Must(x.Constant().Reshape()))
	}
	return nodes.Reshape(x)
}

// truth reports whether a bool scalar is known to be true, and whether it is known at all.
func truth(x *graph.Node) (isTrue, known bool) {
	a := x.Constant()
	return a != nil && a.Float(0) != 0, a != nil
}

func branch(n *Node) []operand {
	b, condition := n.builder, n.single(n.operands[0], array.Bool, "the condition")
	then, otherwise := n.block("then_branch", 0, n.NumOutputs()), n.block("else_branch", 0, n.NumOutputs())
	switch isTrue, known := truth(condition); {
	case n.failed():
		return nil
	case isTrue:
		return b.call(then, nil)
	case known:
		return b.call(otherwise, nil)
	}
	t := b.rehearsal(n.step)
	results, others := t.call(then, nil), t.call(otherwise, nil)
	switch {
	case t.graph.Err() != nil:
		n.Fail(errors.Wrapf(errNeedsRun, "the condition is not known at import, and a branch cannot be built for these shapes (%v)", t.graph.Err()))
	case !alike(results, others):
		n.Fail(errors.Wrap(errNeedsRun, "the condition is not known at import, and decides the shapes of the results"))
	case len(partsOf(results)) > 0:
		side := func(body *block) func() []*graph.Node {
			return func() []*graph.Node { return partsOf(b.call(body, nil)) }
		}
		return withParts(results, nodes.Cond(condition, side(then), side(otherwise)))
	}
	return results
}

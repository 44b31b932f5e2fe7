package autodiff

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// JVP returns Jacobian-vector products: how each output changes as the targets
// move along their tangents. A tangent has the type and shape of its target. An
// output that depends on no target gets zeros.
//
// A backward pass is linear in its cotangents, so JVP builds one and
// differentiates it by them. What remains costs as much as forward mode would.
func JVP(outputs, targets, tangents []*graph.Node) []*graph.Node {
	all := slices.Concat(outputs, targets, tangents)
	g := graph.Of(all...)
	if !graph.Check("JVP", all...) || !checkPairs(g, "JVP", "tangent", targets, tangents) || !checkOutputs("JVP", outputs...) {
		return faulty(g, len(outputs))
	}
	cotangents := make([]*graph.Node, len(outputs))
	for i, out := range outputs {
		cotangents[i] = placeholder(out)
	}
	grads := requireUsed("JVP", pullBack("JVP", outputs, cotangents, targets, pass{linear: true}), targets)
	return orZeros(pullBack("JVP", grads, tangents, cotangents, pass{linear: true}), outputs)
}

// orZeros replaces each nil derivative by zeros like the node at its position.
func orZeros(derivatives, like []*graph.Node) []*graph.Node {
	for i, d := range derivatives {
		if d == nil {
			derivatives[i] = nodes.ZerosLike(like[i])
		}
	}
	return derivatives
}

package autodiff

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// Jacobian returns, for each target, the derivative of every element of y by
// every element of the target. Its shape is that of y followed by that of the
// target, and it is zero if y does not depend on the target.
//
// It builds one backward pass, and runs it once per element of y.
func Jacobian(y *graph.Node, targets ...*graph.Node) []*graph.Node {
	g := graph.Of(slices.Concat([]*graph.Node{y}, targets)...)
	if !graph.Check("Jacobian", slices.Concat([]*graph.Node{y}, targets)...) || !checkOutputs("Jacobian", y) || !checkTargets("Jacobian", targets) {
		return faulty(g, len(targets))
	}
	if len(targets) == 0 {
		return nil
	}
	elements := nodes.Range(g, array.Int64, 0, float64(y.Shape().Size()), 1)
	_, rows := nodes.Scan(nil, []*graph.Node{elements}, func(_, element []*graph.Node) (_, outputs []*graph.Node) {
		basis := nodes.Reshape(nodes.Cast(nodes.Equal(elements, element[0]), y.DType()), y.Shape()...)
		return nil, orZeros(pullBack("Jacobian", []*graph.Node{y}, []*graph.Node{basis}, targets, pass{}), targets)
	}, nodes.ScanOptions{})
	if g.Err() != nil {
		return faulty(g, len(targets))
	}
	for i, target := range targets {
		rows[i] = nodes.Reshape(rows[i], slices.Concat(y.Shape(), target.Shape())...)
	}
	return rows
}

// Hessian returns the second derivatives of y, which has one element. Block
// [i][j] has the shape of target i followed by that of target j.
func Hessian(y *graph.Node, targets ...*graph.Node) [][]*graph.Node {
	blocks := make([][]*graph.Node, len(targets))
	for i, grad := range orZeros(GradOrNil(y, targets...), targets) {
		blocks[i] = Jacobian(grad, targets...)
	}
	return blocks
}

// HVP returns the product of the Hessian of y and one vector per target, for
// the cost of a few gradients. The Hessian itself is never built.
func HVP(y *graph.Node, targets, vectors []*graph.Node) []*graph.Node {
	all := slices.Concat([]*graph.Node{y}, targets, vectors)
	if g := graph.Of(all...); !graph.Check("HVP", all...) || !checkPairs(g, "HVP", "vector", targets, vectors) {
		return faulty(g, len(targets))
	}
	return orZeros(pullBack("HVP", orZeros(GradOrNil(y, targets...), targets), vectors, targets, pass{}), targets)
}

func checkOutputs(caller string, outputs ...*graph.Node) bool {
	i := slices.IndexFunc(outputs, func(n *graph.Node) bool { return !n.DType().IsFloat() })
	if i >= 0 {
		graph.Fail(caller, errors.Errorf("output %d: only floats have derivatives", i), outputs[i])
	}
	return i < 0
}

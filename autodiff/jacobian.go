package autodiff

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
)

// Jacobian returns, for each target, the derivative of every element of y by
// every element of the target. Its shape is that of y followed by that of the
// target, and it is zero if y does not depend on the target.
//
// It builds one backward pass, and maps it over the elements of y with
// [nodes.Vmap], as many at a time as fit in about 256 MiB.
func Jacobian(y *graph.Node, targets ...*graph.Node) []*graph.Node {
	g := graph.Of(slices.Concat([]*graph.Node{y}, targets)...)
	if !graph.Check("Jacobian", slices.Concat([]*graph.Node{y}, targets)...) || !checkOutputs("Jacobian", y) || !checkTargets("Jacobian", targets) {
		return faulty(g, len(targets))
	}
	if len(targets) == 0 {
		return nil
	}
	size := y.Shape().Size()
	elements := nodes.Range(g, array.Int64, 0, float64(size), 1)
	rows := inBlocks(elements, passesAtOnce(y, targets), nodes.Vmap(func(element ...*graph.Node) []*graph.Node {
		basis := nodes.Reshape(nodes.Cast(nodes.Equal(elements, element[0]), y.DType()), y.Shape()...)
		return orZeros(pullBack("Jacobian", []*graph.Node{y}, []*graph.Node{basis}, targets, pass{}), targets)
	}))
	if g.Err() != nil {
		return faulty(g, len(targets))
	}
	for i, target := range targets {
		rows[i] = nodes.Reshape(rows[i], slices.Concat(y.Shape(), target.Shape())...)
	}
	return rows
}

// passesAtOnce takes a backward pass to need as much memory as the forward pass.
func passesAtOnce(y *graph.Node, targets []*graph.Node) int {
	const limit = 256 << 20
	bytes, floor := 1, slices.MinFunc(targets, byID).ID()
	for _, n := range graph.Ancestors(y) {
		if n.ID() >= floor {
			bytes = min(bytes+n.Type().Bytes(), limit)
		}
	}
	return limit / bytes
}

// inBlocks applies a mapped function to a vector, at most so many elements at a time.
func inBlocks(x *graph.Node, most int, mapped func(...*graph.Node) []*graph.Node) []*graph.Node {
	length := x.Dim(0)
	if length <= most {
		return mapped(x)
	}
	blocks := mathx.CeilDiv(length, most)
	width := mathx.CeilDiv(length, blocks)
	padded := nodes.Pad(x, nodes.PadOptions{After: []int{blocks*width - length}, Mode: nodes.PadEdge})
	_, results := nodes.Scan(nil, []*graph.Node{nodes.Reshape(padded, blocks, width)}, func(_, block []*graph.Node) (_, outputs []*graph.Node) {
		return nil, mapped(block[0])
	}, nodes.ScanOptions{})
	return lists.Map(results, func(r *graph.Node) *graph.Node {
		return nodes.Slice(nodes.Reshape(r, slices.Concat([]int{blocks * width}, r.Shape()[min(2, r.Rank()):])...), 0, 0, length)
	})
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

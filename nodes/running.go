package nodes

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
)

// CumProd returns the running products along an axis. Its gradient is right where x holds zeros.
func CumProd(x *graph.Node, axis int) *graph.Node { return runningBy("CumProd", Mul, x, axis) }

// CumLogSumExp returns Log(CumSum(Exp(x))) along an axis, without overflow.
func CumLogSumExp(x *graph.Node, axis int) *graph.Node {
	combine := func(a, b *graph.Node) *graph.Node { return LogSumExp(Stack(0, a, b), 0) }
	return runningBy("CumLogSumExp", combine, asFloats("CumLogSumExp", x), axis)
}

// runningBy scans neighbouring pairs, and then fills in the positions between them.
// That is twice the work of a plain loop, in few ops, and divides by nothing.
func runningBy(name string, combine func(a, b *graph.Node) *graph.Node, x *graph.Node, axis int) *graph.Node {
	axis, ok := axisOf(name, x, axis)
	if !ok {
		return invalid(x)
	}
	length := x.Dim(axis)
	if length < 2 {
		return Reshape(x, x.Shape()...)
	}
	pairs := length / 2
	odd := runningBy(name, combine, combine(SliceStep(x, axis, 0, 2*pairs, 2), SliceStep(x, axis, 1, length, 2)), axis)
	even := Concat(axis, Slice(x, axis, 0, 1), combine(Slice(odd, axis, 0, length-pairs-1), SliceStep(x, axis, 2, length, 2)))
	shape := slices.Clone(x.Shape())
	shape[axis] = 2 * pairs
	woven := Reshape(Stack(axis+1, Slice(even, axis, 0, pairs), odd), shape...)
	if length%2 == 0 {
		return woven
	}
	return Concat(axis, woven, Slice(even, axis, pairs, pairs+1))
}

package ir

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
)

// ApplicationOf returns the ID of the first output of the op that made n.
func ApplicationOf(n *graph.Node) int { return n.ID() - n.Index() }

// OperandsOnce returns the operands of n if it is its op's first output, and
// otherwise none. A walk over all nodes then sees each operand once, not once per output.
func OperandsOnce(n *graph.Node) []*graph.Node {
	if n.Index() > 0 {
		return nil
	}
	return n.Inputs()
}

// TypesOf returns the type of each node.
func TypesOf(nodes []*graph.Node) []graph.Type { return lists.Map(nodes, (*graph.Node).Type) }

// LookUp returns the entries of a table that is indexed by node ID.
func LookUp[T any](table []T, nodes []*graph.Node) []T {
	return lists.Map(nodes, func(n *graph.Node) T { return table[n.ID()] })
}

// Uses counts, by ID, how often each node of r is an operand or a result.
func Uses(r *graph.Region) []int32 {
	uses := make([]int32, len(r.Nodes()))
	for _, n := range r.Nodes() {
		for _, in := range OperandsOnce(n) {
			uses[in.ID()]++
		}
	}
	for _, n := range r.Results() {
		uses[n.ID()]++
	}
	return uses
}

// HoldsRegions reports whether n runs regions.
func HoldsRegions(n *graph.Node) bool {
	_, ok := n.Attrs().(graph.RegionHolder)
	return ok
}

// IsLoop reports whether n is an output of a loop.
func IsLoop(n *graph.Node) bool { return n.Op() == Loop }

// IsProduct reports whether n multiplies matrices.
func IsProduct(n *graph.Node) bool {
	_, ok := n.Attrs().(attr.Product)
	return ok
}

// Widens reports whether n converts narrow floats to float32.
func Widens(n *graph.Node) bool { return n.Op() == Convert && n.DType() == array.Float32 }

// IsView reports whether n only addresses its first operand, in a way that is
// known at compile time. It is cheaper to build such a node again than to pass it on.
func IsView(n *graph.Node) bool {
	return n.Op().View != nil && !n.Op().Effect && lists.Every(n.Inputs()[1:], func(in *graph.Node) bool { return in.Constant() != nil })
}

// Fusable reports whether n can be part of a chain of elementwise ops, whose
// inner values are never stored. Strings cannot: the collector has to see them.
func Fusable(n *graph.Node) bool {
	return n.Op().Elementwise != nil && !n.Op().Effect && !isString(n) && !slices.ContainsFunc(n.Inputs(), isString)
}

func isString(n *graph.Node) bool { return n.DType() == array.String }

// FullOperands returns the distinct operands of an elementwise node that are not broadcast.
func FullOperands(n *graph.Node) []*graph.Node {
	return slices.Compact(slices.DeleteFunc(slices.Clone(n.Inputs()), func(in *graph.Node) bool { return !in.Shape().Equal(n.Shape()) }))
}

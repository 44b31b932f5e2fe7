// Package simplify holds the passes that replace a few ops by cheaper ones.
package simplify

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
)

// maxJoinedParts bounds how far back a chain is followed, which keeps the pass linear.
const maxJoinedParts = 16

// JoinParts finds the gradient of a split, which adds each part into zeros, and
// makes it a concatenation, which writes every element once.
func JoinParts(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
	isSliceAdd := func(n *graph.Node) bool { return n.Op() == ir.SliceAdd }
	return w.RewriteOps(r, isSliceAdd, func(b *ir.Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
		sum := b.Copy(n, inputs...)
		if joined := concatenationOf(sum); joined != nil {
			return []*graph.Node{joined}
		}
		return []*graph.Node{sum}
	})
}

// concatenationOf returns nil unless the parts that sum adds to zeros cover one axis exactly.
func concatenationOf(sum *graph.Node) *graph.Node {
	type part struct {
		attr.Slice
		start int
		value *graph.Node
	}
	var parts []part
	axis, base := sum.Attrs().(attr.Slice).Axis, sum
	for ; base.Op() == ir.SliceAdd && len(parts) < maxJoinedParts; base = base.Inputs()[0] {
		place := base.Attrs().(attr.Slice)
		start, constant := attr.ConstantIndex(base.Inputs()[2])
		if !constant || place.Axis != axis || place.Step != 1 {
			return nil
		}
		parts = append(parts, part{place, start, base.Inputs()[1]})
	}
	slices.SortStableFunc(parts, func(a, b part) int { return a.start - b.start })
	end := 0
	for _, p := range parts {
		if p.start != end {
			return nil
		}
		end += p.Length
	}
	if end != sum.Dim(axis) || !attr.IsZeros(base) {
		return nil
	}
	return nodes.Concat(axis, lists.Map(parts, func(p part) *graph.Node {
		if p.Drop {
			return nodes.Unsqueeze(p.value, axis)
		}
		return p.value
	})...)
}

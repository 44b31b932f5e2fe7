package simplify

import (
	"cmp"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/quantized"
	"github.com/reprise-ml/reprise/nodes"
)

// maxStoredDepth bounds the views that are looked through between a stored value and its reader.
const maxStoredDepth = 8

// ReadStored has products and lookups read narrow and quantized values as they
// are stored, so that these are never widened whole.
func ReadStored(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
	if !slices.ContainsFunc(r.Nodes(), func(n *graph.Node) bool { return ir.Widens(n) || n.Op() == quantized.DecodeOp }) {
		return r, nil
	}
	return w.Rewrite(r, func(b *ir.Builder, n *graph.Node, in []*graph.Node) []*graph.Node {
		var replacement *graph.Node
		switch {
		case n.Op() == ir.MatMul:
			replacement = storedProduct(b, n, in[0], in[1])
		case n.Op() == ir.Gather || n.Op() == ir.Slice:
			replacement = storedPart(b, n, in[0], in[1])
		}
		if replacement == nil {
			return nil
		}
		return []*graph.Node{replacement}
	})
}

// storedPart widens only the part of whole that n picks, or returns nil.
func storedPart(b *ir.Builder, n, whole, place *graph.Node) *graph.Node {
	pick := func(x *graph.Node) *graph.Node { return b.Apply(n.Op(), n.Attrs(), x, place) }
	if ir.Widens(whole) {
		return b.Apply(whole.Op(), whole.Attrs(), pick(whole.Inputs()[0]))
	}
	picksRows := false
	switch attrs := n.Attrs().(type) {
	case attr.Indexing:
		picksRows = attrs.PicksRows()
	case attr.Slice:
		picksRows = attrs.Axis == 0
	}
	if whole.Op() == quantized.DecodeOp && whole.Rank() > 1 && picksRows {
		return b.Apply(whole.Op(), whole.Attrs(), pick(whole.Inputs()[0]), pick(whole.Inputs()[1]))
	}
	return nil
}

func storedProduct(b *ir.Builder, n, x, y *graph.Node) *graph.Node {
	if n.Rank() == 2 {
		if product := quantizedProduct(x, y, false); product != nil {
			return product
		}
		if product := quantizedProduct(y, x, true); product != nil { // x·y = (yᵀ·xᵀ)ᵀ
			return nodes.Transpose(product)
		}
	}
	return b.Apply(n.Op(), n.Attrs(), cmp.Or(unwidened(x, maxStoredDepth), x), cmp.Or(unwidened(y, maxStoredDepth), y))
}

// quantizedProduct returns x·y, or xᵀ·yᵀ, if y is quantized; and otherwise nil.
func quantizedProduct(x, y *graph.Node, flipped bool) *graph.Node {
	transposed := flipped
	for y.Op() == ir.Transpose && y.Rank() == 2 {
		transposed, y = transposed != (y.Attrs().(attr.Transpose).Order == graph.IntsOf(1, 0)), y.Inputs()[0]
	}
	if y.Op() != quantized.DecodeOp || x.DType() != array.Float32 {
		return nil
	}
	if flipped {
		x = nodes.Transpose(x)
	}
	return graph.Apply(quantized.ProductOp, quantized.Product{Decoding: y.Attrs().(quantized.Decoding), Transposed: transposed}, x, y.Inputs()[0], y.Inputs()[1])
}

// unwidened returns the narrow floats that n is a view of, seen in the same way; or nil.
func unwidened(n *graph.Node, depth int) *graph.Node {
	if ir.Widens(n) {
		return n.Inputs()[0]
	}
	if depth == 0 || !ir.IsView(n) || !n.Op().Storage {
		return nil
	}
	stored := unwidened(n.Inputs()[0], depth-1)
	if stored == nil {
		return nil
	}
	return graph.Apply(n.Op(), n.Attrs(), append([]*graph.Node{stored}, n.Inputs()[1:]...)...)
}

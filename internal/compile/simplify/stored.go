package simplify

import (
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

// ReadStored has products, convolutions and lookups read narrow and quantized values as they
// are stored, so that these are never widened whole.
func ReadStored(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
	if !slices.ContainsFunc(r.Nodes(), decodes) {
		return r, nil
	}
	return w.Rewrite(r, func(b *ir.Builder, n *graph.Node, in []*graph.Node) []*graph.Node {
		var replacement *graph.Node
		switch {
		case n.Op() == ir.MatMul:
			replacement = storedProduct(b, n, in[0], in[1])
		case n.Op() == ir.Gather || n.Op() == ir.Slice:
			replacement = storedPart(b, n, in[0], in[1])
		case (n.Op() == ir.Conv || n.Op() == convTranspose) && ir.Widens(in[1]):
			replacement = b.Apply(n.Op(), n.Attrs(), slices.Concat(in[:1], in[1].Inputs(), in[2:])...)
		case n.Op() == embeddingBag:
			replacement = storedBags(b, n, in)
		case ir.HoldsRegions(n):
			return decodeInside(b, n, in)
		}
		if replacement == nil {
			return nil
		}
		return []*graph.Node{replacement}
	})
}

func decodes(n *graph.Node) bool { return ir.Widens(n) || n.Op() == quantized.DecodeOp }

// decoderOf returns the node that decodes the stored values that n is a view of, or nil.
func decoderOf(n *graph.Node) *graph.Node {
	for depth := 0; depth < maxStoredDepth && ir.IsView(n) && n.Op().Storage; depth++ {
		n = n.Inputs()[0]
	}
	if !decodes(n) {
		return nil
	}
	return n
}

// viewOf returns source, seen in the way that n sees its decoder.
func viewOf(n, source *graph.Node) *graph.Node {
	if decodes(n) {
		return source
	}
	return graph.Apply(n.Op(), n.Attrs(), append([]*graph.Node{viewOf(n.Inputs()[0], source)}, n.Inputs()[1:]...)...)
}

// decodeInside hands a loop or a branch the stored form of what it captures, or returns
// nil. What a loop then has to decode after all, staging takes out of it again.
func decodeInside(b *ir.Builder, n *graph.Node, in []*graph.Node) []*graph.Node {
	varying, first := 0, 0 // the parameters and the operands that come before the captured ones
	switch attrs := n.Attrs().(type) {
	case attr.Loop:
		varying = attrs.Carried + attrs.Sliced + attrs.Tabled
		first, _ = attrs.Operands(varying)
	case attr.Cond:
		first = 1
	default:
		return nil
	}
	captured := in[first:]
	if !slices.ContainsFunc(captured, func(c *graph.Node) bool { return decoderOf(c) != nil }) {
		return nil
	}
	var passed []*graph.Node
	for _, c := range captured {
		if decoder := decoderOf(c); decoder != nil {
			passed = append(passed, decoder.Inputs()...)
		} else {
			passed = append(passed, c)
		}
	}
	return ir.WithRegions(n, slices.Concat(in[:first], passed), func(body *graph.Region) *graph.Region {
		r, _ := b.Graph.Region(ir.TypesOf(slices.Concat(body.Params()[:varying], passed)), func(params []*graph.Node) []*graph.Node {
			args, rest := slices.Clone(params[:varying]), params[varying:]
			for _, c := range captured {
				arg, count := rest[0], 1
				if decoder := decoderOf(c); decoder != nil {
					count = len(decoder.Inputs())
					arg = viewOf(c, graph.Apply(decoder.Op(), decoder.Attrs(), rest[:count]...))
				}
				args, rest = append(args, arg), rest[count:]
			}
			return b.Graph.Inline(body, args...)
		})
		return r
	})
}

var convTranspose, embeddingBag = ir.BuiltIn("conv_transpose"), ir.BuiltIn("embedding_bag")

// storedBags combines rows from a table of just those that the ids pick, or returns nil.
func storedBags(b *ir.Builder, n *graph.Node, in []*graph.Node) *graph.Node {
	table, ids, lengths := in[0], in[1], nodes.Unsqueeze(in[2], -1)
	count := ids.Shape().Size()
	if !decodes(table) || count >= table.Dim(0) {
		return nil
	}
	counts := nodes.Less(nodes.Range(b.Graph, lengths.DType(), 0, float64(ids.Dim(-1)), 1), lengths)
	lookup := nodes.Embedding(table, nodes.Where(counts, ids, nodes.Like(ids, 0))) // Padding may be any number.
	rows := nodes.Reshape(storedPart(b, lookup, table, lookup.Inputs()[1]), count, table.Dim(1))
	places := nodes.Reshape(nodes.Range(b.Graph, array.Int64, 0, float64(count), 1), ids.Shape()...)
	return graph.Apply(n.Op(), n.Attrs(), rows, places, in[2], in[3])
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
	return b.Apply(n.Op(), n.Attrs(), unwidened(x), unwidened(y))
}

// quantizedProduct returns x·y, or xᵀ·yᵀ, if y is quantized; and otherwise nil.
func quantizedProduct(x, y *graph.Node, flipped bool) *graph.Node {
	transposed := flipped
	for ; ir.IsView(y); y = y.Inputs()[0] {
		switch attrs := y.Attrs().(type) {
		case attr.Transpose:
			transposed = transposed != (attrs.Order == graph.IntsOf(1, 0))
		case attr.Reshape, attr.StopGradient:
			if !ir.SameType(y, y.Inputs()[0]) {
				return nil
			}
		default:
			return nil
		}
	}
	if y.Op() != quantized.DecodeOp || x.DType() != array.Float32 {
		return nil
	}
	if flipped {
		x = nodes.Transpose(x)
	}
	return graph.Apply(quantized.ProductOp, quantized.Product{Decoding: y.Attrs().(quantized.Decoding), Transposed: transposed}, x, y.Inputs()[0], y.Inputs()[1])
}

// unwidened returns the narrow floats that n is a view of, seen in the same way; or else n.
func unwidened(n *graph.Node) *graph.Node {
	if decoder := decoderOf(n); decoder != nil && ir.Widens(decoder) {
		return viewOf(n, decoder.Inputs()[0])
	}
	return n
}

package cpu

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/views"
)

// minPackedTurns is the fewest turns that repay the packing.
const minPackedTurns = 3

// packWeights returns the pass that lays out the matrix that a loop multiplies by
// once, in the order that the product reads it, rather than in every turn. It
// leaves alone the parameters of the main region whose layouts are kept between runs anyway.
func packWeights(main *graph.Region, kept []bool) ir.Pass {
	return func(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
		isKept := func(matrix *graph.Node) bool {
			for ir.IsView(matrix) {
				matrix = matrix.Inputs()[0]
			}
			return r == main && matrix.ID() < len(kept) && kept[matrix.ID()]
		}
		return w.RewriteOps(r, ir.IsLoop, func(b *ir.Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
			return packLoop(b, n, inputs, isKept)
		})
	}
}

func packLoop(b *ir.Builder, n *graph.Node, inputs []*graph.Node, isKept func(*graph.Node) bool) []*graph.Node {
	loop := n.Attrs().(attr.Loop)
	if loop.Turns < minPackedTurns {
		return nil
	}
	varying := loop.Carried + loop.Sliced + loop.Tabled
	firstFixed, _ := loop.Operands(varying)
	packed := map[*graph.Node]*graph.Node{} // by product
	for _, product := range loop.Body.Nodes() {
		attrs, ok := product.Attrs().(attr.MatMul)
		if !ok || product.Rank() != 2 || !product.DType().IsFloat() || product.Shape().Size() == 0 {
			continue
		}
		// Packing would widen a matrix that is stored narrow.
		matrix := product.Inputs()[1]
		if p := matrix.ID() - varying; p >= 0 && matrix.ID() < len(loop.Body.Params()) && matrix.DType().IsFloat() && !isKept(n.Inputs()[firstFixed+p]) {
			packed[product] = b.Apply(packOp, attrs.Narrow, inputs[firstFixed+p])
		}
	}
	if len(packed) == 0 {
		return nil
	}
	spec := ir.LoopSpec{Turns: loop.Turns, Reverse: loop.Reverse, Carried: inputs[:loop.Carried], Sliced: inputs[loop.Carried:][:loop.Sliced]}
	spec.Tabled = slices.Collect(slices.Chunk(inputs[loop.Carried+loop.Sliced:firstFixed], loop.Turns))
	return b.Loop(spec, func(b *ir.Builder, params []*graph.Node) []*graph.Node {
		return b.Replay(loop.Body, append(params, inputs[firstFixed:]...), func(_ *ir.Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
			if packed[n] == nil {
				return nil
			}
			return []*graph.Node{graph.Apply(packedProductOp, packedProduct{n.Dim(1), n.Attrs().(attr.MatMul).Narrow}, inputs[0], packed[n])}
		})
	})
}

// packOp has as its attribute whether the product is narrow.
var packOp = graph.Register(graph.Op{
	Name: "pack",
	Shape: func(in []graph.Type, narrow graph.Attrs) ([]graph.Type, error) {
		length := kernel.PackedLen[float32]
		if in[0].DType == array.Float64 {
			length = kernel.PackedLen[float64]
		}
		return []graph.Type{{DType: in[0].DType, Shape: array.Shape{length(in[0].Shape[0], in[0].Shape[1], attr.ArithmeticOf(narrow.(bool)))}}}, nil
	},
	Strided: true,
	Prepare: perFloat(packMatrix[float32], packMatrix[float64]),
})

func packMatrix[T array.Float](c *graph.Call) error {
	kernel.Pack(c.Worker, graph.Data[T](c.Out[0]), views.Operand(c.In[0], 0), attr.ArithmeticOf(c.Attrs.(bool)))
	return nil
}

type packedProduct struct {
	Cols   int
	Narrow bool
}

// Operands implements attr.Product.
func (p packedProduct) Operands(in []graph.View, _ int) (a, b kernel.Operand, arithmetic kernel.Arithmetic) {
	if arithmetic = attr.ArithmeticOf(p.Narrow); in[1].DType == array.Float64 {
		return views.Operand(in[0], 0), kernel.Packed(graph.Data[float64](in[1]), in[0].Shape[1], p.Cols, arithmetic), arithmetic
	}
	return views.Operand(in[0], 0), kernel.Packed(graph.Data[float32](in[1]), in[0].Shape[1], p.Cols, arithmetic), arithmetic
}

// The packed operand is always contiguous, since it is a result of packOp.
var packedProductOp = graph.Register(graph.Op{
	Name: "packed_matmul",
	Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
		return []graph.Type{{DType: in[1].DType, Shape: array.Shape{in[0].Shape[0], attrs.(packedProduct).Cols}}}, nil
	},
	Strided: true,
	Storage: true,
	Prepare: perFloat(attr.Multiply[float32], attr.Multiply[float64]),
})

func perFloat(single, double func(*graph.Call) error) func(*graph.Call) func(*graph.Call) error {
	return func(c *graph.Call) func(*graph.Call) error {
		if c.Out[0].DType == array.Float64 {
			return double
		}
		return single
	}
}

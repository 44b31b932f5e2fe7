package cpu

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// minPackedTurns is the fewest turns that repay the packing.
const minPackedTurns = 3

// packWeights lays out the matrix that a loop multiplies by once, in the order
// that the product reads it, rather than in every turn.
func packWeights(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
	return w.RewriteOps(r, ir.IsLoop, func(b *ir.Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
		loop := n.Attrs().(attr.Loop)
		if loop.Turns < minPackedTurns {
			return nil
		}
		varying := loop.Carried + loop.Sliced + loop.Tabled
		firstFixed, _ := loop.Operands(varying)
		packed := map[*graph.Node]*graph.Node{} // by product
		for _, product := range loop.Body.Nodes() {
			if product.Op() != ir.MatMul || product.Inputs()[0].DType().IsStorage() || product.Inputs()[1].DType().IsStorage() || product.Rank() != 2 || !product.DType().IsFloat() || product.Shape().Size() == 0 {
				continue
			}
			if p := product.Inputs()[1].ID(); p >= varying && p < len(loop.Body.Params()) {
				packed[product] = b.Apply(packOp, nil, inputs[firstFixed+p-varying])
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
				return []*graph.Node{graph.Apply(packedProductOp, n.Dim(1), inputs[0], packed[n])}
			})
		})
	})
}

var packOp = graph.Register(graph.Op{
	Name: "pack",
	Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
		length := kernel.PackedLen[float32]
		if in[0].DType == array.Float64 {
			length = kernel.PackedLen[float64]
		}
		return []graph.Type{{DType: in[0].DType, Shape: array.Shape{length(in[0].Shape[0], in[0].Shape[1])}}}, nil
	},
	Strided: true,
	Prepare: perFloat(packMatrix[float32], packMatrix[float64]),
})

// packedProductOp has the number of columns as its attribute.
var packedProductOp = graph.Register(graph.Op{
	Name: "packed_matmul",
	Shape: func(in []graph.Type, columns graph.Attrs) ([]graph.Type, error) {
		return []graph.Type{{DType: in[0].DType, Shape: array.Shape{in[0].Shape[0], columns.(int)}}}, nil
	},
	Strided: true,
	Prepare: perFloat(multiplyPacked[float32], multiplyPacked[float64]),
})

func perFloat(single, double func(*graph.Call) error) func(*graph.Call) func(*graph.Call) error {
	return func(c *graph.Call) func(*graph.Call) error {
		if c.In[0].DType == array.Float64 {
			return double
		}
		return single
	}
}

func packMatrix[T array.Float](c *graph.Call) error {
	kernel.Pack(c.Worker, graph.Data[T](c.Out[0]), matrixOf[T](c.In[0]))
	return nil
}

func multiplyPacked[T array.Float](c *graph.Call) error {
	packed := graph.Data[T](c.In[1])
	if length, stride := c.In[1].Shape[0], c.In[1].Strides[0]; stride != 1 { // Strided speaks for both operands
		column := kernel.Matrix[T]{Data: packed, Rows: length, Cols: 1, RowStride: stride, ColStride: 1}
		packed = graph.Scratch[T](c.Worker, length)
		kernel.Copy(kernel.Matrix[T]{Data: packed, Rows: length, Cols: 1, RowStride: 1, ColStride: 1}, column)
	}
	kernel.GemmPacked(c.Worker, matrixOf[T](c.Out[0]), matrixOf[T](c.In[0]), packed, false)
	return nil
}

func matrixOf[T array.Float](v graph.View) kernel.Matrix[T] {
	return kernel.Matrix[T]{Data: graph.Data[T](v), Rows: v.Shape[0], Cols: v.Shape[1], RowStride: v.Strides[0], ColStride: v.Strides[1]}
}

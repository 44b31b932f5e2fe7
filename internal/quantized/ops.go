package quantized

import (
	"slices"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/views"
	"github.com/reprise-ml/reprise/nodes"
)

// Decoding is the attribute of [DecodeOp].
type Decoding struct {
	// RoundActivations lets a product round its other operand to int8 too, where that is faster.
	RoundActivations bool
}

// DecodeOp takes the data and the scales, and gives the float32 values. The rows
// may lie along any number of axes.
var DecodeOp = graph.Register(graph.Op{
	Name:    "dequantize",
	Storage: true,
	Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
		shape := slices.Clone(in[0].Shape)
		shape[len(shape)-1] = rowLength(in[0])
		return []graph.Type{{DType: array.Float32, Shape: shape}}, nil
	},
	Forward: func(c *graph.Call) error {
		kernel.Widen(c.Worker, graph.Data[float32](c.Out[0]), matrixOf(c.In[0], c.In[1]))
		return nil
	},
	Batch: func(b *graph.Batch) []*graph.Node {
		if !b.Stacked[0] || !b.Stacked[1] {
			return nil
		}
		return []*graph.Node{graph.Apply(b.Node.Op(), b.Node.Attrs(), b.In...)}
	},
})

func rowLength(data graph.Type) int {
	if length := data.Shape[len(data.Shape)-1]; data.DType == array.Uint8 {
		return 2 * length
	}
	return data.Shape[len(data.Shape)-1]
}

func matrixOf(data, scales graph.View) kernel.Operand {
	rows := data.Shape[:len(data.Shape)-1].Size()
	return kernel.Quantized(data.DType, unsafe.Slice((*byte)(data.Base), data.Bytes()), graph.Data[float32](scales), rows, rowLength(data.Type))
}

// Product is the attribute of [ProductOp].
type Product struct {
	Decoding
	// Transposed says that the quantized rows are the columns of the right operand, as in a linear layer.
	Transposed bool
	// Whole vouches that the other operand has only the values of int8. See kernel.Whole.
	Whole bool
}

// Operands implements attr.Product.
func (p Product) Operands(in []graph.View, _ int) (a, b kernel.Operand, arithmetic kernel.Arithmetic) {
	if b = matrixOf(in[1], in[2]); p.Transposed {
		b = b.T()
	}
	if p.Whole {
		arithmetic = kernel.Whole
	} else if p.RoundActivations {
		arithmetic = kernel.Int8
	}
	return views.Operand(in[0], 0), b, arithmetic
}

// ProductOp takes a float32 matrix, and the data and the scales of the one to multiply it by.
// The compiler builds it from a product with the result of [DecodeOp].
var ProductOp = graph.Register(graph.Op{
	Name:    "quantized_matmul",
	Storage: true,
	Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
		cols := rowLength(in[1])
		if attrs.(Product).Transposed {
			cols = in[1].Shape[0]
		}
		return []graph.Type{{DType: array.Float32, Shape: array.Shape{in[0].Shape[0], cols}}}, nil
	},
	Forward: attr.Multiply[float32],
	Decompose: func(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
		p := attrs.(Product)
		matrix := graph.Apply(DecodeOp, p.Decoding, in[1], in[2])
		if p.Transposed {
			matrix = nodes.Transpose(matrix)
		}
		return []*graph.Node{nodes.MatMul(in[0], matrix)}
	},
	Batch: func(b *graph.Batch) []*graph.Node {
		if b.Stacked[1] || b.Stacked[2] {
			return nil
		}
		n := b.Node
		rows := nodes.Reshape(b.In[0], b.Turns*n.Dim(0), b.In[0].Dim(-1))
		return []*graph.Node{nodes.Reshape(graph.Apply(n.Op(), n.Attrs(), rows, b.In[1], b.In[2]), b.Turns, n.Dim(0), n.Dim(1))}
	},
	Cost: func(n *graph.Node) float64 { return 2 * float64(n.Shape().Size()) * float64(n.Inputs()[0].Dim(-1)) },
})

package simplify_test

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile/simplify"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/quantized"
	"github.com/reprise-ml/reprise/internal/testkit/passtest"
	"github.com/reprise-ml/reprise/nodes"
)

type inputs = passtest.Inputs

func TestJoinParts(t *testing.T) {
	gradient := func(x *graph.Node, parts ...*graph.Node) []*graph.Node {
		return autodiff.VJP(parts, lists.Map(parts, nodes.Square), []*graph.Node{x})
	}
	passtest.Run(t, simplify.JoinParts, passtest.Cases{
		"join_halves": func(in *inputs) []*graph.Node {
			x := in.Floats(2, 6)
			return gradient(x, nodes.Chunk(x, 1, 2)...)
		},
		"join_leaves_a_gap": func(in *inputs) []*graph.Node {
			x := in.Floats(2, 6)
			return gradient(x, nodes.Slice(x, 1, 0, 2), nodes.Slice(x, 1, 3, 6))
		},
	})
}

func TestMultiplyTables(t *testing.T) {
	product := func(in *inputs, rows int) (y, table, weight *graph.Node) {
		table, weight = in.Floats(rows, 16), in.Floats(16, 3)
		return nodes.MatMul(nodes.Embedding(table, in.IDs(rows, 40)), weight), table, weight
	}
	passtest.Run(t, simplify.MultiplyTables, passtest.Cases{
		"tables_small": func(in *inputs) []*graph.Node {
			y, _, _ := product(in, 5)
			return []*graph.Node{y}
		},
		"tables_large": func(in *inputs) []*graph.Node {
			y, _, _ := product(in, 50)
			return []*graph.Node{y}
		},
		"tables_gradients": func(in *inputs) []*graph.Node {
			y, table, weight := product(in, 5)
			return autodiff.VJP([]*graph.Node{y}, []*graph.Node{in.Floats(40, 3)}, []*graph.Node{table, weight})
		},
	})
}

func TestPoolFirst(t *testing.T) {
	pool := func(x *graph.Node) *graph.Node { return nodes.MaxPool(x, nodes.PoolOptions{Size: []int{2}}) }
	passtest.Run(t, simplify.PoolFirst, passtest.Cases{
		"pool_with_gradient": func(in *inputs) []*graph.Node {
			x := in.Floats(1, 3, 8)
			y := pool(nodes.ReLU(x))
			return append(autodiff.VJP([]*graph.Node{y}, []*graph.Node{in.Floats(1, 3, 4)}, []*graph.Node{x}), y)
		},
		"pool_of_a_relu_that_is_needed": func(in *inputs) []*graph.Node {
			h := nodes.ReLU(in.Floats(1, 3, 8))
			return []*graph.Node{pool(h), h}
		},
	})
}

func TestReadStored(t *testing.T) {
	widened := func(in *inputs, shape ...int) *graph.Node {
		return nodes.Cast(nodes.Cast(in.Floats(shape...), array.BFloat16), array.Float32)
	}
	decoded := func(in *inputs, rows, cols int) *graph.Node {
		return graph.Apply(quantized.DecodeOp, quantized.Decoding{}, nodes.Cast(in.IDs(100, rows, cols), array.Int8), in.Floats(rows, 1))
	}
	passtest.Run(t, simplify.ReadStored, passtest.Cases{
		"stored_narrow_product": func(in *inputs) []*graph.Node {
			return []*graph.Node{nodes.MatMul(in.Floats(2, 4), nodes.Transpose(widened(in, 3, 4)))}
		},
		"stored_narrow_convolutions": func(in *inputs) []*graph.Node {
			x, weight := in.Floats(1, 2, 5), widened(in, 2, 2, 3)
			return []*graph.Node{nodes.Conv(x, weight, in.Floats(2), nodes.ConvOptions{}), nodes.ConvTranspose(x, weight, nil, nodes.ConvOptions{})}
		},
		"stored_quantized_products": func(in *inputs) []*graph.Node {
			weight := decoded(in, 3, 4)
			return []*graph.Node{nodes.MatMul(in.Floats(2, 4), nodes.Transpose(weight)), nodes.MatMul(weight, in.Floats(4, 5))}
		},
		"stored_lookups": func(in *inputs) []*graph.Node {
			ids := in.IDs(9, 2)
			return []*graph.Node{nodes.Embedding(widened(in, 9, 4), ids), nodes.Embedding(decoded(in, 9, 4), ids)}
		},
		"stored_in_a_loop": func(in *inputs) []*graph.Node {
			weight := nodes.Transpose(decoded(in, 4, 4))
			final, _ := nodes.Scan([]*graph.Node{in.Floats(2, 4)}, nil, func(h, _ []*graph.Node) (next, _ []*graph.Node) {
				return []*graph.Node{nodes.MatMul(h[0], weight)}, nil
			}, nodes.ScanOptions{Turns: 3})
			return final
		},
	})
}

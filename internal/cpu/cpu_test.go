package cpu

import (
	"cmp"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/internal/testkit/passtest"
	"github.com/reprise-ml/reprise/nodes"
)

type inputs = passtest.Inputs

func scan(initial, sequence *graph.Node, turn func(state, row *graph.Node) *graph.Node) []*graph.Node {
	final, _ := nodes.Scan([]*graph.Node{initial}, []*graph.Node{sequence}, func(states, rows []*graph.Node) (next, outputs []*graph.Node) {
		return []*graph.Node{turn(states[0], rows[0])}, nil
	}, nodes.ScanOptions{})
	return final
}

// The widths are whole vectors on every instruction set, so that packed matrices have one length.
func TestPackWeights(t *testing.T) {
	passtest.Run(t, packWeights(nil, nil), passtest.Cases{
		"pack_a_fixed_matrix": func(in *inputs) []*graph.Node {
			w := in.Floats(16, 16)
			return scan(in.Floats(2, 16), in.Floats(5, 2, 16), func(h, x *graph.Node) *graph.Node { return nodes.Add(nodes.MatMul(h, w), x) })
		},
		"pack_nothing_that_varies": func(in *inputs) []*graph.Node {
			return scan(in.Floats(2, 16), in.Floats(5, 16, 16), nodes.MatMul)
		},
	})
}

// TestLower shows what is fused, copied and kept, with no pass before but staging.
func TestLower(t *testing.T) {
	for name, f := range (passtest.Cases{
		"lower_one_chain": func(in *inputs) []*graph.Node {
			x := in.Floats(4, 8)
			return []*graph.Node{nodes.Tanh(nodes.Add(nodes.Mul(x, x), in.Floats(8)))}
		},
		"lower_views_as_strides": func(in *inputs) []*graph.Node {
			x := nodes.Transpose(in.Floats(8, 4))
			return []*graph.Node{nodes.MatMul(nodes.Slice(x, 1, 2, 5), in.Floats(3, 2)), nodes.CumSum(x, 1)}
		},
		"lower_no_chain_across_an_op": func(in *inputs) []*graph.Node {
			h := nodes.Exp(in.Floats(4, 8))
			return []*graph.Node{nodes.Neg(nodes.Div(h, nodes.CumSum(h, 1)))}
		},
		"lower_an_epilogue": func(in *inputs) []*graph.Node {
			product := nodes.Reshape(nodes.MatMul(in.Floats(6, 4), in.Floats(4, 8)), 2, 3, 8)
			return []*graph.Node{nodes.Tanh(nodes.Add(product, in.Floats(8)))}
		},
		"lower_a_sequel_of_a_convolution": func(in *inputs) []*graph.Node {
			x := in.Floats(2, 3, 5, 5)
			return []*graph.Node{nodes.ReLU(nodes.Add(nodes.Conv(x, in.Floats(3, 3, 3, 3), nil, nodes.ConvOptions{Padding: []int{1}}), x))}
		},
		"lower_no_epilogue_of_a_product_read_twice": func(in *inputs) []*graph.Node {
			product := nodes.MatMul(in.Floats(6, 4), in.Floats(4, 8))
			return []*graph.Node{nodes.Tanh(product), nodes.CumSum(product, 0)}
		},
		"lower_no_epilogue_that_holds_more": func(in *inputs) []*graph.Node {
			late := nodes.MatMul(nodes.Exp(in.Floats(2, 64)), in.Floats(64, 2))
			early := nodes.MatMul(nodes.Sin(in.Floats(2, 64)), in.Floats(64, 2))
			for range 4 {
				late = nodes.CumSum(late, 0)
			}
			return []*graph.Node{nodes.Add(early, late)}
		},
		"lower_sums_in_a_chain": func(in *inputs) []*graph.Node {
			h := nodes.Mul(nodes.Exp(in.Floats(4, 8)), in.Floats(4, 8))
			return []*graph.Node{h, nodes.Sum(h, 0), nodes.Sum(nodes.Square(h), 1)}
		},
		"lower_a_concat_in_place": func(in *inputs) []*graph.Node {
			x := in.Floats(4, 8)
			return []*graph.Node{nodes.Concat(1, nodes.Tanh(x), nodes.Exp(in.Floats(4, 8)))}
		},
		"lower_a_state_in_place": func(in *inputs) []*graph.Node {
			return scan(in.Floats(8), in.Floats(5, 8), func(h, x *graph.Node) *graph.Node { return nodes.Sin(nodes.Sub(h, x)) })
		},
		"lower_like_updates_as_one": func(in *inputs) []*graph.Node {
			x := in.Floats(8)
			for range 2 {
				v := graph.NewVariable(array.Zeros(array.Float32, 8))
				in.Graph.Assign(v, nodes.Add(nodes.Scale(x, 0.1), nodes.Scale(in.Graph.Read(v), 0.9)))
			}
			return []*graph.Node{nodes.CumSum(x, 0)}
		},
	}) {
		t.Run(name, func(t *testing.T) {
			in := passtest.NewInputs()
			outputs := f(in)
			sums, slack := strings.Contains(name, "sums"), 0.0
			if sums {
				slack = 1 // Only they change rounding.
			}
			code, err := compile.Compile(in.Graph, outputs, New(), compile.Options{Fuse: true, Batch: sums, Verify: true})
			if err != nil {
				t.Fatal(err)
			}
			got := lists.Map(outputs, func(n *graph.Node) *array.Array { return array.Zeros(n.DType(), n.Shape()...) })
			if err := code.Run(t.Context(), in.Values, got); err != nil {
				t.Fatal(err)
			}
			want, err := eval.Run(outputs, in.Values)
			if err = cmp.Or(err, near.All(got, want, slack)); err != nil {
				t.Error(err)
			}
			passtest.Compare(t, name, passtest.GraphText(in.Graph, outputs), code.Listing().String())
		})
	}
}

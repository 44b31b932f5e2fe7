package loops_test

import (
	"testing"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile/loops"
	"github.com/reprise-ml/reprise/internal/testkit/passtest"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

type inputs = passtest.Inputs

func TestRoll(t *testing.T) {
	passtest.Run(t, loops.Roll(1<<20, new(loops.Remarks)), passtest.Cases{
		"roll_recurrence": func(in *inputs) []*graph.Node {
			x, w, h := in.Floats(8, 2, 3), in.Floats(3, 3), in.Floats(2, 3)
			for t := range x.Dim(0) {
				h = nodes.Tanh(nodes.Add(nodes.Index(x, 0, t), nodes.MatMul(h, w)))
			}
			return []*graph.Node{h}
		},
		"roll_layers_with_their_own_weights": func(in *inputs) []*graph.Node {
			h, outputs := in.Floats(3), []*graph.Node{}
			for range 8 {
				h = nodes.Sub(nodes.Tanh(nodes.Mul(nodes.Sin(h), in.Floats(3))), h)
				outputs = append(outputs, h)
			}
			return []*graph.Node{nodes.Stack(0, outputs...)}
		},
		"roll_merges_equal_nodes": func(in *inputs) []*graph.Node {
			x := in.Floats(3)
			return []*graph.Node{nodes.Add(nodes.Exp(x), nodes.Exp(x))}
		},
	})
}

// recurrence is h = tanh(x[t]·u + h·exp(w)), with an output that nobody reads.
func recurrence(in *inputs) []*graph.Node {
	x, u, w := in.Floats(5, 2, 4), in.Floats(4, 3), in.Floats(3, 3)
	final, _ := nodes.Scan([]*graph.Node{in.Floats(2, 3)}, []*graph.Node{x}, func(states, rows []*graph.Node) (next, outputs []*graph.Node) {
		h := nodes.Tanh(nodes.Add(nodes.MatMul(rows[0], u), nodes.MatMul(states[0], nodes.Exp(w))))
		return []*graph.Node{h}, []*graph.Node{nodes.Sin(h)}
	}, nodes.ScanOptions{})
	return final
}

func TestStage(t *testing.T) {
	passtest.Run(t, loops.Stage(0), passtest.Cases{"stage_without_batching": recurrence})
	passtest.Run(t, loops.Stage(1<<20), passtest.Cases{
		"stage_input_projection": recurrence,
		"stage_sum_of_products": func(in *inputs) []*graph.Node {
			sequences := []*graph.Node{in.Floats(5, 3, 2), in.Floats(5, 2, 4)}
			final, _ := nodes.Scan([]*graph.Node{in.Floats(3, 4)}, sequences, func(states, rows []*graph.Node) (next, outputs []*graph.Node) {
				return []*graph.Node{nodes.Add(nodes.MatMul(rows[0], rows[1]), states[0])}, nil
			}, nodes.ScanOptions{})
			return final
		},
	})
}

func TestOutlineCalls(t *testing.T) {
	block := func(x *graph.Node) *graph.Node {
		y := x
		for _, f := range []nn.Func{nodes.Sin, nodes.Cos, nodes.Tanh, nodes.Exp, nodes.Sqrt, nodes.Log, nodes.Erf, nodes.Abs} {
			y = nodes.Add(f(y), nodes.Abs(x))
		}
		return y
	}
	passtest.Run(t, loops.OutlineCalls, passtest.Cases{
		"calls_of_a_block_used_twice": func(in *inputs) []*graph.Node {
			return []*graph.Node{block(nodes.Softplus(block(nodes.Square(in.Floats(3)))))}
		},
	})
}

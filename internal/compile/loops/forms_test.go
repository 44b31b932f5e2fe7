package loops_test

import (
	"fmt"
	"testing"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile/loops"
	"github.com/reprise-ml/reprise/internal/testkit/passtest"
	"github.com/reprise-ml/reprise/nodes"
)

// irregular is true for the turns whose bit is set in a number with no period.
func irregular(turn int) bool { return uint64(0xb5e3_49d1_6c2a_d7a6)>>turn&1 == 1 }

func TestRollOtherForms(t *testing.T) {
	passtest.Run(t, loops.Roll(1<<20, new(loops.Remarks)), passtest.Cases{
		"roll_changing_attributes": func(in *inputs) []*graph.Node {
			h := in.Floats(3)
			for t := range 8 {
				h = nodes.LeakyReLU(nodes.Sin(nodes.Shift(nodes.Scale(h, float64(t+2)), float64(t))), 1/float64(t+2))
			}
			return []*graph.Node{h}
		},
		"roll_effects": func(in *inputs) []*graph.Node {
			h := in.Floats(3)
			for t := range 8 {
				nodes.Assert(nodes.IsFinite(h), fmt.Sprint("turn ", t))
				h = nodes.Cos(nodes.Sin(h))
			}
			return []*graph.Node{h}
		},
		"roll_branches_that_differ_in_scalars": func(in *inputs) []*graph.Node {
			x, h := in.Floats(8), in.Floats()
			for t := range 8 {
				h = nodes.Cond(nodes.Greater(nodes.Sin(h), nodes.Like(h, 0)),
					func() []*graph.Node { return []*graph.Node{nodes.Sub(h, nodes.Index(x, 0, t))} },
					func() []*graph.Node { return []*graph.Node{nodes.Shift(h, float64(t+1))} })[0]
			}
			return []*graph.Node{h}
		},
		"roll_in_the_order_of_structure": func(in *inputs) []*graph.Node {
			h := in.Floats(3)
			for t := range 18 {
				if irregular(t) {
					h = nodes.Tanh(nodes.Add(nodes.Sin(h), nodes.Cos(h)))
				} else {
					h = nodes.Tanh(nodes.Add(nodes.Cos(h), nodes.Sin(h)))
				}
			}
			return []*graph.Node{h}
		},
		"roll_uneven_turns": func(in *inputs) []*graph.Node {
			x, h := in.Floats(3), in.Floats(3)
			for t := range 28 {
				if h = nodes.Tanh(nodes.Sub(h, x)); irregular(t) {
					h = nodes.Sin(h)
				}
			}
			return []*graph.Node{h}
		},
	})
}

func TestStageKeepsEffectsInOneLoop(t *testing.T) {
	passtest.Run(t, loops.Stage(1<<20), passtest.Cases{
		"stage_around_effects": func(in *inputs) []*graph.Node {
			x, u := in.Floats(5, 2, 4), in.Floats(4, 3)
			final, _ := nodes.Scan([]*graph.Node{in.Floats(2, 3)}, []*graph.Node{x}, func(states, rows []*graph.Node) (next, outputs []*graph.Node) {
				nodes.Assert(nodes.IsFinite(rows[0]), "input")
				h := nodes.Tanh(nodes.Add(nodes.MatMul(rows[0], u), states[0]))
				nodes.Assert(nodes.IsFinite(h), "state")
				return []*graph.Node{h}, nil
			}, nodes.ScanOptions{})
			return final
		},
	})
}

func TestBatchByDepth(t *testing.T) {
	passtest.Run(t, loops.BatchByDepth, passtest.Cases{
		"depth_of_a_tree": func(in *inputs) []*graph.Node {
			x, w := in.Floats(8, 1, 3), in.Floats(3, 3)
			var encode func(from, to int) *graph.Node
			encode = func(from, to int) *graph.Node {
				if to-from == 1 {
					return nodes.MatMul(nodes.Index(x, 0, from), w)
				}
				return nodes.Tanh(nodes.Sub(encode(from, (from+to)/2), encode((from+to)/2, to)))
			}
			return []*graph.Node{encode(0, 8)}
		},
	})
}

package memory_test

import (
	"testing"

	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile/memory"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/testkit/passtest"
	"github.com/reprise-ml/reprise/nodes"
)

type inputs = passtest.Inputs

func gradient(in *inputs, y *graph.Node, targets ...*graph.Node) []*graph.Node {
	return autodiff.VJP([]*graph.Node{y}, []*graph.Node{in.Floats(y.Shape()...)}, targets)
}

func TestCut(t *testing.T) {
	inTwoBlocks := func(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
		if w.KeepEqualNodes { // a body, and only the main region is cut
			return r, nil
		}
		return memory.Cut(w, r, 2)
	}
	passtest.Run(t, inTwoBlocks, passtest.Cases{
		"recompute_two_blocks": func(in *inputs) []*graph.Node {
			x := in.Floats(3)
			h := x
			for range 5 {
				// Only the tanh is needed again: the other ops are linear, and make the loop long enough to count.
				h = nodes.Tanh(h)
				for _, offset := range []float64{1, 2, 3, 4, 5, 6, -21} {
					h = nodes.Shift(h, offset)
				}
			}
			return gradient(in, h, x)
		},
		"recompute_from_the_narrow_place": func(in *inputs) []*graph.Node {
			x := in.Floats(1, 2)
			h := x
			for _, width := range []int{16, 2, 16, 2} {
				h = nodes.Tanh(nodes.MatMul(h, in.Floats(h.Dim(1), width)))
			}
			return gradient(in, h, x)
		},
		"recompute_scan": func(in *inputs) []*graph.Node {
			h := in.Floats(3)
			final, _ := nodes.Scan([]*graph.Node{h}, []*graph.Node{in.Floats(8, 3)}, func(states, rows []*graph.Node) (next, _ []*graph.Node) {
				return []*graph.Node{nodes.Sin(nodes.Add(states[0], rows[0]))}, nil
			}, nodes.ScanOptions{})
			return gradient(in, final[0], h)
		},
	})
}

func TestRecomputeMarked(t *testing.T) {
	inner := nodes.Checkpoint(func(x *graph.Node) *graph.Node { return nodes.Sin(nodes.Exp(x)) })
	passtest.Run(t, memory.RecomputeMarked, passtest.Cases{
		"marked_part": func(in *inputs) []*graph.Node {
			x := in.Floats(3)
			return gradient(in, nodes.Tanh(inner(nodes.Cos(x))), x)
		},
		"marked_parts_nest": func(in *inputs) []*graph.Node {
			x := in.Floats(3)
			y := nodes.Checkpoint(func(x *graph.Node) *graph.Node { return inner(inner(x)) })(x)
			return append(gradient(in, y, x), y)
		},
		"marked_without_a_gradient": func(in *inputs) []*graph.Node { return []*graph.Node{inner(in.Floats(3))} },
	})
}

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

func TestRecompute(t *testing.T) {
	inTwoBlocks := func(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) { return memory.Cut(w, r, 2) }
	passtest.Run(t, inTwoBlocks, passtest.Cases{
		"recompute_two_blocks": func(in *passtest.Inputs) []*graph.Node {
			x := in.Floats(3)
			h := x
			for range 5 {
				// Only the tanh is needed again: the other ops are linear, and make the loop long enough to count.
				h = nodes.Tanh(h)
				for _, offset := range []float64{1, 2, 3, 4, 5, 6, -21} {
					h = nodes.Shift(h, offset)
				}
			}
			return autodiff.VJP([]*graph.Node{h}, []*graph.Node{in.Floats(3)}, []*graph.Node{x})
		},
	})
}

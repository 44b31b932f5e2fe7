package precision_test

import (
	"testing"

	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile/precision"
	"github.com/reprise-ml/reprise/internal/testkit/passtest"
	"github.com/reprise-ml/reprise/nodes"
)

type inputs = passtest.Inputs

// slack lets a tenth of the greatest element be off by 3%, which a few roundings to 8 bits stay within.
const slack = 150

func TestMix(t *testing.T) {
	passtest.RunWithin(t, precision.Mix, slack, passtest.Cases{
		"mix_keeps_activations_narrow": func(in *inputs) []*graph.Node {
			first, second := in.Floats(2, 16), in.Floats(16, 3)
			y := nodes.MatMul(nodes.Tanh(nodes.MatMul(in.Floats(16, 2), first)), second)
			return append(autodiff.VJP([]*graph.Node{y}, []*graph.Node{in.Floats(16, 3)}, []*graph.Node{first, second}), y)
		},
		"mix_spares_a_scope": func(in *inputs) []*graph.Node {
			h := nodes.MatMul(in.Floats(2, 3), in.Floats(3, 4))
			defer in.Graph.KeepFullPrecision()()
			return []*graph.Node{nodes.MatMul(h, in.Floats(4, 5))}
		},
		"mix_reads_the_last_state": func(in *inputs) []*graph.Node {
			weight := in.Floats(2, 2)
			_, stacks := nodes.Scan([]*graph.Node{in.Floats(3, 2)}, nil, func(h, _ []*graph.Node) (next, outputs []*graph.Node) {
				next = []*graph.Node{nodes.MatMul(h[0], weight)}
				return next, next
			}, nodes.ScanOptions{Turns: 2})
			return []*graph.Node{nodes.Index(stacks[0], 0, 1)}
		},
		"mix_keeps_states_wide": func(in *inputs) []*graph.Node {
			weight := in.Floats(2, 2)
			final, _ := nodes.Scan([]*graph.Node{in.Floats(128, 2)}, nil, func(h, _ []*graph.Node) (next, _ []*graph.Node) {
				return []*graph.Node{nodes.MatMul(h[0], weight)}, nil
			}, nodes.ScanOptions{Turns: 2})
			return autodiff.VJP(final, final, []*graph.Node{weight})
		},
	})
}

package nn_test

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

type attender interface {
	nn.Layer
	Attend(x *graph.Node, context nn.AttendOptions) *graph.Node
}

func TestPackedRowsGiveWhatTheirSequencesDoApart(t *testing.T) {
	rng := nn.NewRand(0)
	inputs := array.Map{"x": random(2, 7, 8), "x.segments": floats(array.Int64, []float64{
		1, 1, 1, 2, 2, 3, 0,
		1, 1, 2, 2, 2, 2, 2,
	}, 2, 7)}
	spans := []struct{ row, from, to int }{{0, 0, 3}, {0, 3, 5}, {0, 5, 6}, {1, 0, 2}, {1, 2, 7}}
	for name, layer := range map[string]attender{
		"attention":               nn.NewMultiHeadAttention(rng, 8, 2, nn.AttentionOptions{}),
		"attention with rotary":   nn.NewMultiHeadAttention(rng, 8, 2, nn.AttentionOptions{Rotary: &nn.Rotary{}}),
		"block":                   nn.NewTransformerBlock(rng, 8, 2, nn.TransformerOptions{}),
		"causal block and rotary": nn.NewTransformerBlock(rng, 8, 2, nn.TransformerOptions{Causal: true, Rotary: &nn.Rotary{}}),
	} {
		t.Run(name, func(t *testing.T) {
			out := run(t, graph.Evaluation, inputs, func(in graph.Inputs) (pairs []*graph.Node) {
				x := in.Get("x")
				packed := layer.Attend(x, nn.AttendOptions{Segments: in.Get("x.segments")})
				for _, s := range spans {
					cut := func(x *graph.Node) *graph.Node {
						return nodes.Slice(nodes.Slice(x, 0, s.row, s.row+1), 1, s.from, s.to)
					}
					pairs = append(pairs, cut(packed), layer.Forward(cut(x)))
				}
				return pairs
			})
			for i := range spans {
				wantNear(t, out[2*i], out[2*i+1])
			}
		})
	}
}

func TestSegmentsThatDoNotFitAreRefused(t *testing.T) {
	attention := nn.NewMultiHeadAttention(nn.NewRand(0), 4, 2, nn.AttentionOptions{})
	check := func(segments *array.Array, cross bool, want string) {
		t.Helper()
		g := graph.New()
		x, context := g.Const(random(2, 3, 4)), nn.AttendOptions{Segments: g.Const(segments)}
		if cross {
			context.Source = x
		}
		attention.Attend(x, context)
		wantError(t, g.Err(), want)
	}
	check(array.Zeros(array.Bool, 2, 3), false, "want integers")
	check(array.Zeros(array.Int64, 2, 1), false, "[batch, steps]")
	check(array.Zeros(array.Int64, 2, 3), true, "self-attention")
}

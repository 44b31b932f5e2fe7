package nn_test

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

func TestMisuseIsAFaultOfTheGraph(t *testing.T) {
	rng := nn.NewRand(0)
	gru := nn.NewGRU(rng, 4, 2, nn.RecurrentOptions{})
	attention := nn.NewMultiHeadAttention(rng, 4, 2, nn.AttentionOptions{})
	flags := func(x *graph.Node, shape ...int) *graph.Node { return nodes.Zeros(x.Graph(), array.Bool, shape...) }
	forward := func(layer nn.Layer) func(*graph.Node) { return func(x *graph.Node) { layer.Forward(x) } }
	// Each is given float32[2 3 4].
	for want, build := range map[string]func(x *graph.Node){
		"takes 5 features":        forward(nn.NewLinear(rng, 5, 2)),
		"positive sizes, not 0":   forward(nn.NewEmbedding(rng, 0, 2)),
		"its 2 groups divide":     forward(nn.NewConv(rng, 3, 4, []int{1}, nodes.ConvOptions{Groups: 2})),
		"window of positive":      forward(nn.NewConv(rng, 3, 4, nil, nodes.ConvOptions{})),
		"into 0 equal groups":     forward(nn.NewGroupNorm(0, 3)),
		"at least one axis":       forward(nn.NewLayerNorm()),
		"among 3 heads":           forward(nn.NewTransformerBlock(rng, 4, 3, nn.TransformerOptions{})),
		"among 0 heads":           forward(nn.NewMultiHeadAttention(rng, 4, 0, nn.AttentionOptions{})),
		"-1 layers":               forward(nn.NewLSTM(rng, 4, 2, nn.RecurrentOptions{Layers: -1})),
		"between layers":          forward(nn.NewLSTM(rng, 4, 2, nn.RecurrentOptions{Dropout: 0.1})),
		"make the layer with":     forward(&nn.Recurrent{}),
		"layer 0 is nil":          forward(nn.Sequential{nil}),
		"even number of features": func(x *graph.Node) { nn.Rotary{}.Forward(nodes.Transpose(x, 0, 2, 1)) },
		"no variance":             func(x *graph.Node) { nn.NewBatchNorm(24).Forward(nodes.Reshape(x, 1, 24)) },
		"at least one step":       func(x *graph.Node) { gru.Forward(nodes.Slice(x, 1, 0, 0)) },
		"want bool[2 3]":          func(x *graph.Node) { gru.Run(x, nn.RunOptions{Mask: flags(x, 3, 2)}) },
		"want [1 2 2]":            func(x *graph.Node) { gru.Run(x, nn.RunOptions{Initial: nn.RecurrentState{H: x}}) },
		"was made for 1":          func(x *graph.Node) { gru.Run(x, nn.RunOptions{Carry: gru.NewCarry(1)}) },
		"go together":             func(x *graph.Node) { attention.Attend(x, nn.AttendOptions{Cache: attention.NewCache(2, 3)}) },
		"1 or heads":              func(x *graph.Node) { attention.Attend(x, nn.AttendOptions{Mask: flags(x, 2, 3, 3)}) },
		"must have one shape":     func(x *graph.Node) { nn.MSE(nodes.Reshape(x, 24, 1), nodes.Reshape(x, 24)) },
		"delta is 0":              func(x *graph.Node) { nn.Huber(x, x, 0) },
		"term must be a scalar":   func(x *graph.Node) { nn.MSE(x, x).Plus(x) },
		"as many axes":            func(x *graph.Node) { nn.Average(x, flags(x, 4)) },
		"must be integers":        func(x *graph.Node) { nn.Accuracy(x, nodes.Index(x, 2, 0), nil) },
		"shape of the labels": func(x *graph.Node) {
			nn.CrossEntropy(x, nodes.Zeros(x.Graph(), array.Int64, 2, 3), nn.CrossEntropyOptions{Mask: flags(x, 3)})
		},
	} {
		g := graph.NewWithMode(graph.Training)
		build(g.Input("x", array.Float32, 2, 3, 4))
		wantError(t, g.Err(), want)
	}
}

func TestLayersSurviveInvalidNodes(t *testing.T) {
	for name, c := range goldenCases() {
		g := graph.NewWithMode(graph.Training)
		for _, out := range c.forward(g.Inputs(nil)) {
			if out.Valid() {
				t.Errorf("%s made a valid node of an invalid one", name)
			}
		}
		wantError(t, g.Err(), `"`) // the first fault, which quotes the missing input
		if layer, ok := c.model.(nn.Layer); ok && layer.Forward(nil).Valid() {
			t.Errorf("%s made a valid node of nil", name)
		}
	}
}

func TestBinaryTargetsAreChecked(t *testing.T) {
	_, err := try(graph.Training, array.Map{"x": random(2), "y": array.Vector[int64](1, -1)}, func(in graph.Inputs) []*graph.Node {
		return []*graph.Node{nn.BinaryCrossEntropy(in.Get("x"), in.Get("y")).Sum}
	})
	wantError(t, err, "outside [0, 1]")
}

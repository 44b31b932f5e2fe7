package workload

import (
	"math/rand/v2"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

const bertVocabulary, bertSteps, bertClasses = 30522, 64, 3

func bert(rng *rand.Rand) task {
	const rows = 16
	return classifier(NewBERT(rng), integers(rng, inputSets, 0, bertVocabulary, rows, bertSteps), integers(rng, labelSets, 0, bertClasses, rows))
}

// NewBERT has the sizes of all-MiniLM-L6-v2, and classifies a sequence by its first step.
func NewBERT(rng *rand.Rand) nn.Sequential {
	const width, heads, blocks = 384, 12, 6
	model := nn.Sequential{
		nn.NewEmbedding(rng, bertVocabulary, width), &positions{nn.NewParameter(rng, nn.Normal(0, 1), bertSteps, width)}, nn.NewLayerNorm(width),
	}
	for range blocks {
		model = append(model, nn.NewTransformerBlock(rng, width, heads, nn.TransformerOptions{Activation: nodes.GELU}))
	}
	first := func(x *graph.Node) *graph.Node { return nodes.Index(x, 1, 0) }
	return append(model, nn.Func(first), nn.NewLinear(rng, width, bertClasses))
}

// recsys scores pairs of ids from one large table.
func recsys(rng *rand.Rand) task {
	const count, rows, width = 2_000_000, 256, 64
	model := nn.Sequential{
		nn.NewEmbedding(rng, count, width), nn.Flatten{}, nn.NewLinear(rng, 2*width, width), nn.Func(nodes.ReLU), nn.NewLinear(rng, width, 2),
	}
	t := classifier(model, integers(rng, inputSets, 0, count, rows, 2), integers(rng, labelSets, 0, 2, rows))
	t.lazy = true
	return t
}

func resnet18(rng *rand.Rand) nn.Sequential {
	model := nn.Sequential{convNorm(rng, 3, 64, 7, 2), nn.Func(nodes.ReLU), nn.MaxPool{Size: 3, Stride: 2, Padding: 1}}
	in := 64
	for _, out := range []int{64, 64, 128, 128, 256, 256, 512, 512} {
		model, in = append(model, newResidual(rng, in, out)), out
	}
	return append(model, nn.AdaptiveAvgPool{Size: 1}, nn.Flatten{}, nn.NewLinear(rng, in, 10))
}

func convNorm(rng *rand.Rand, in, out, size, stride int) nn.Sequential {
	conv := nn.NewConv(rng, in, out, []int{size, size}, nodes.ConvOptions{Stride: []int{stride}, Padding: []int{size / 2}})
	conv.Bias = nil
	return nn.Sequential{conv, nn.NewBatchNorm(out)}
}

// residual halves the sides of its images where it doubles their channels.
type residual struct{ Main, Skip nn.Sequential }

func newResidual(rng *rand.Rand, in, out int) *residual {
	stride := out / in
	r := &residual{Main: nn.Sequential{convNorm(rng, in, out, 3, stride), nn.Func(nodes.ReLU), convNorm(rng, out, out, 3, 1)}}
	if stride > 1 {
		r.Skip = convNorm(rng, in, out, 1, stride)
	}
	return r
}

func (r *residual) Forward(x *graph.Node) *graph.Node {
	return nodes.ReLU(nodes.Add(r.Main.Forward(x), r.Skip.Forward(x)))
}

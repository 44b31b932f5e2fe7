package workload

import (
	"cmp"
	"math/rand/v2"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
)

// The counts of inputs and label sets are coprime, so every input meets every
// label set. A model that could memorize them would reach a loss near zero,
// and the denormal numbers that come with it would distort the timing.
const inputSets, labelSets = 8, 101

// tokens is the size of the sequence models' vocabulary.
const tokens = 96

// task is a classifier to train with Adam, on the inputs "x" and the labels "y".
type task struct {
	model any
	loss  func(in graph.Inputs) nn.Loss
	data  map[string][]*array.Array
	lazy  bool // whether Adam updates only the rows of a table that a batch picks
}

var fixedTasks = map[string]func(rng *rand.Rand) task{
	"mlp-small": func(rng *rand.Rand) task { return onFeatures(rng, mlp(rng, nodes.Tanh, 64, 64, 64), 32, 64) },
	"mlp":       func(rng *rand.Rand) task { return onFeatures(rng, mlp(rng, nodes.ReLU, 784, 512, 256), 128, 784) },
	"mlp-odd":   func(rng *rand.Rand) task { return onFeatures(rng, mlp(rng, nodes.Tanh, 333, 201, 77), 37, 333) },
	"mlp-one":   func(rng *rand.Rand) task { return onFeatures(rng, mlp(rng, nodes.ReLU, 784, 512, 256), 1, 784) },
	"mlp-wide":  func(rng *rand.Rand) task { return onFeatures(rng, mlp(rng, nodes.Tanh, 1024, 2048, 2048), 64, 1024) },
	"cnn":       func(rng *rand.Rand) task { return onFeatures(rng, cnn(rng), 64, 1, 28, 28) },
	"resnet":    func(rng *rand.Rand) task { return onFeatures(rng, resnet18(rng), 8, 3, 224, 224) },
	"bert":      bert,
	"recsys":    recsys,
	"unet":      segmenter,
}

var sequenceTasks = map[string]func(rng *rand.Rand, steps int) task{
	"lstm":          recurrent(func(rng *rand.Rand) nn.Layer { return newLSTM(rng) }),
	"lstm-batched":  recurrent(func(rng *rand.Rand) nn.Layer { return batchedLSTM{newLSTM(rng)} }),
	"cell":          recurrent(func(rng *rand.Rand) nn.Layer { return newCell(rng) }),
	"scan":          scanned,
	"bigru":         maskedGRU(naiveGRU),
	"bigru-batched": maskedGRU(batchedGRU),
	"gpt":           gpt{tokens: tokens, steps: 128, width: 128, heads: 4, blocks: 4}.task,
	"gpt2":          gpt{tokens: 50257, steps: 512, width: 768, heads: 12, blocks: 12}.task,
}

func classifier(model nn.Layer, inputs, labels []*array.Array) task {
	return task{
		model: model,
		loss: func(in graph.Inputs) nn.Loss {
			return nn.CrossEntropy(model.Forward(in.Get("x")), in.Get("y"), nn.CrossEntropyOptions{})
		},
		data: map[string][]*array.Array{"x": inputs, "y": labels},
	}
}

func onFeatures(rng *rand.Rand, model nn.Layer, shape ...int) task {
	return classifier(model, normals(rng, inputSets, shape...), integers(rng, labelSets, 0, 10, shape[0]))
}

func onTokens(rng *rand.Rand, model nn.Layer, tokens, rows, steps int) task {
	return classifier(model, integers(rng, inputSets, 0, tokens, rows, steps), integers(rng, labelSets, 0, tokens, rows, steps))
}

func (t task) compile(config Config) (*Job, error) {
	if err := config.Weights.Store(t.model); err != nil {
		return nil, err
	}
	vars, err := nn.Variables(t.model)
	if err != nil {
		return nil, err
	}
	if config.Forward || config.Weights != Float32 {
		job := &Job{Model: vars, Data: t.data}
		return job, job.compile(graph.Evaluation, config.Options, func(in graph.Inputs) []*graph.Node {
			return []*graph.Node{t.loss(in).Mean()}
		})
	}
	updater, err := optim.New(vars, optim.Adam{LR: 1e-3, Lazy: t.lazy}, optim.Options{})
	if err != nil {
		return nil, err
	}
	job := &Job{Model: vars, State: updater.State(), Loss: t.loss, Data: t.data}
	job.Layers, _ = t.model.(nn.Layer)
	return job, job.compile(graph.Training, config.Options, func(in graph.Inputs) []*graph.Node {
		return []*graph.Node{updater.Minimize(t.loss(in))}
	})
}

func mlp(rng *rand.Rand, activation nn.Func, in, first, second int) nn.Sequential {
	return nn.Sequential{
		nn.NewLinear(rng, in, first), activation,
		nn.NewLinear(rng, first, second), activation,
		nn.NewLinear(rng, second, 10),
	}
}

func cnn(rng *rand.Rand) nn.Sequential {
	relu, same := nn.Func(nodes.ReLU), nodes.ConvOptions{Padding: []int{1}}
	return nn.Sequential{
		nn.NewConv(rng, 1, 32, []int{3, 3}, same), relu, nn.MaxPool{Size: 2},
		nn.NewConv(rng, 32, 64, []int{3, 3}, same), relu, nn.MaxPool{Size: 2},
		nn.Flatten{}, nn.NewLinear(rng, 64*7*7, 128), relu, nn.NewLinear(rng, 128, 10),
	}
}

// gpt holds the sizes of a causal transformer.
type gpt struct{ tokens, steps, width, heads, blocks int }

func (s gpt) task(rng *rand.Rand, steps int) task {
	const rows = 8
	steps = cmp.Or(steps, s.steps)
	model := nn.Sequential{nn.NewEmbedding(rng, s.tokens, s.width), &positions{nn.NewParameter(rng, nn.Normal(0, 1), steps, s.width)}}
	for range s.blocks {
		model = append(model, nn.NewTransformerBlock(rng, s.width, s.heads, nn.TransformerOptions{
			NormFirst: true, Causal: true, Activation: nodes.GELUTanh,
		}))
	}
	return onTokens(rng, append(model, nn.NewLayerNorm(s.width), nn.NewLinear(rng, s.width, s.tokens)), s.tokens, rows, steps)
}

// positions adds a learned vector to each step.
type positions struct{ Weight *graph.Variable }

func (p *positions) Forward(x *graph.Node) *graph.Node { return nodes.Add(x, x.Graph().Read(p.Weight)) }

package workload

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// gemmSize is the side of the gemm workload's square matrices.
const gemmSize = 1024

func newGemm(rng *rand.Rand, options reprise.Options) (*Job, error) {
	job := &Job{Data: map[string][]*array.Array{
		"a": normals(rng, 1, gemmSize, gemmSize),
		"b": normals(rng, 1, gemmSize, gemmSize),
	}}
	return job, job.compile(graph.Training, options, func(in graph.Inputs) []*graph.Node {
		return []*graph.Node{nodes.MatMul(in.Get("a"), in.Get("b"))}
	})
}

// newMatVec multiplies one row by a series of large weights, as generating text
// does. Whatever their type, there are enough of them to overflow any cache.
func newMatVec(rng *rand.Rand, config Config) (*Job, error) {
	const width, leastBytes = 4096, 512 << 20
	matrix := array.Zeros(array.Float32, width, width)
	nn.Normal(0, 1/math.Sqrt(width))(rng, matrix)
	job := &Job{Data: map[string][]*array.Array{"x": normals(rng, inputSets, 1, width)}}
	var model nn.Sequential
	for job.VariableBytes() < leastBytes {
		layer := &nn.Linear{Weight: graph.NewVariable(matrix)}
		err := config.Weights.Store(layer)
		if model = append(model, layer); err == nil {
			job.Model, err = nn.Variables(model)
		}
		if err != nil {
			return nil, err
		}
	}
	return job, job.compile(graph.Evaluation, config.Options, func(in graph.Inputs) []*graph.Node {
		return []*graph.Node{model.Forward(in.Get("x"))}
	})
}

// newUnroll is the test of compile time: h = tanh(x[t]·U + h·W), with gradients.
func newUnroll(rng *rand.Rand, config Config) (*Job, error) {
	const batch, width = 32, 64
	steps := cmp.Or(config.Steps, 1000)
	init := nn.XavierUniform(1)
	model := struct{ U, W *graph.Variable }{nn.NewParameter(rng, init, width, width), nn.NewParameter(rng, init, width, width)}
	vars, err := nn.Variables(&model)
	if err != nil {
		return nil, err
	}
	job := &Job{Model: vars}
	err = job.compile(graph.Training, config.Options, func(in graph.Inputs) []*graph.Node {
		g := in.Graph()
		x := g.Input("x", array.Float32, steps, batch, width)
		u, w := g.Read(model.U), g.Read(model.W)
		h := nodes.Zeros(g, array.Float32, batch, width)
		for t := range steps {
			h = nodes.Tanh(nodes.Add(nodes.MatMul(nodes.Index(x, 0, t), u), nodes.MatMul(h, w)))
		}
		loss := nodes.Sum(h)
		return append([]*graph.Node{loss}, autodiff.Grad(loss, u, w)...)
	})
	if err != nil {
		return nil, err
	}
	// The data comes last: a large heap would spare the compiler most collections.
	x, pattern := array.Zeros(array.Float32, steps, batch, width), normals(rng, 1, inputSets, batch, width)[0]
	for rest := x.Bytes(); len(rest) > 0; {
		rest = rest[copy(rest, pattern.Bytes()):]
	}
	job.Data = map[string][]*array.Array{"x": {x}}
	return job, nil
}

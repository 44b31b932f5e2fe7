package main

import (
	"cmp"
	"context"
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/bench/internal/workload"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/weights"
)

const quantizedBERT = "bert-int8"

// loadQuantized quantizes the weights that the peer did. The two round in different
// ways, so it checks that ours are not much further from float32's output than the peer's.
func loadQuantized(ctx context.Context, stem string, profile bool) (*loaded, error) {
	model := workload.NewBERT(nn.NewRand(0))
	vars, errVars := nn.Variables(model)
	file, errFile := weights.ReadFile(stem + ".safetensors")
	x, errX := weights.ReadNPYFile(stem + ".x.npy")
	peer, errPeer := weights.ReadNPYFile(stem + ".y.npy")
	exact, errExact := weights.ReadNPYFile(stem + ".exact.npy")
	err := cmp.Or(errVars, errFile, errX, errPeer, errExact)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(vars.Load(file.Arrays), nn.Quantize(model, nn.QuantizeOptions{})); err != nil {
		return nil, err
	}
	m := &loaded{inputs: array.Map{"x": x}}
	y := model.Forward(graph.NewWithMode(graph.Evaluation).Input("x", x.DType(), x.Shape()...))
	if m.program, err = reprise.Compile([]*graph.Node{y}, reprise.Options{Profile: profile}); err != nil {
		return nil, err
	}
	if m.outputs, err = m.program.Run(ctx, m.inputs); err != nil {
		return nil, err
	}
	if ours, theirs := distance(m.outputs[0], exact), distance(peer, exact); !(ours <= 2*theirs) {
		return nil, errors.Errorf("the output is %.3g from float32's, and ONNX Runtime's only %.3g", ours, theirs)
	}
	return m, nil
}

func distance(a, b *array.Array) (d float64) {
	for i := range a.Size() {
		d = math.Hypot(d, a.Float(i)-b.Float(i))
	}
	return d
}

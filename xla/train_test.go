package xla_test

import (
	"io"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/internal/testkit/xlatest"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

// fit trains a new model, or resumes it, and returns its variables.
func fit(t *testing.T, config train.Config) []*array.Array {
	t.Helper()
	rng := nn.NewRand(1)
	ids, labels := array.Zeros(array.Int64, 50, 3), array.Zeros(array.Int64, 50)
	for i := range ids.Size() {
		ids.SetFloat(i, float64(rng.IntN(20)))
		labels.SetFloat(i/3, float64(int(ids.Float(i))%2))
	}
	model := nn.Sequential{nn.NewEmbedding(rng, 20, 4), nn.Flatten{}, nn.NewBatchNorm(12), nn.Dropout{P: 0.2}, nn.NewLinear(rng, 12, 2)}
	loss := func(in graph.Inputs) nn.Loss {
		logits := nodes.Mul(model.Forward(in.Get("ids")), train.Value(in, array.Float32, optim.Warmup(4, nil)))
		return nn.CrossEntropy(logits, in.Get("label"), nn.CrossEntropyOptions{})
	}
	reader := must(data.NewReader(data.FromArrays(array.Map{"ids": ids, "label": labels}), data.Config{BatchSize: 8, Seed: 1}))
	config.Optimizer, config.Schedule, config.ClipNorm = optim.AdamW{LR: 1e-2}, optim.Cosine(20, 0.1), 1
	config.Validation, config.Output = reader, io.Discard
	if _, err := train.Fit(t.Context(), model, loss, reader, config); err != nil {
		t.Fatal(err)
	}
	return graph.Snapshot(must(nn.Variables(model)).All()...)
}

func TestFitTrainsAsOnTheCPU(t *testing.T) {
	device, log := xlatest.Open(t), captureLog(t)
	for name, config := range map[string]train.Config{
		"whole steps": {Steps: 20},
		"accumulated": {Steps: 10, Accumulate: 2},
	} {
		want := fit(t, config)
		config.Compile.Device = device
		if err := near.All(fit(t, config), want, 1); err != nil || log.Len() > 0 {
			t.Errorf("%s: %v; the log is %q", name, err, log)
		}
	}
}

func TestACheckpointResumesOnTheOtherSide(t *testing.T) {
	sides, want, dir := []reprise.Device{xlatest.Open(t), {}}, fit(t, train.Config{Steps: 20}), t.TempDir()
	var got []*array.Array
	for i := range 4 {
		got = fit(t, train.Config{Steps: 5 * (i + 1), Dir: dir, Compile: reprise.Options{Device: sides[i%2]}})
	}
	if err := near.All(got, want, 1); err != nil {
		t.Error(err)
	}
}

package tests

import (
	"io"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/onnx"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

// mergedModel has a weight "second" that its exporter merged with "gain", and the "scale" of an attention.
// The first release trained the former two as one, and the scale too.
func mergedModel(t *testing.T) (*onnx.Model, nn.Sequential) {
	body := must(onnx.Load(t.Context(), version1+"/onnx/merged.onnx", onnx.Options{}))
	return body, nn.Sequential{body}
}

func fitMerged(t *testing.T, model nn.Sequential, dir string, steps int) train.Result {
	x := array.Must(array.FromSlice([]float32{1, 2, -1, 0, 3, 1, 0, 2}, 4, 2))
	reader := must(data.NewReader(data.FromArrays(array.Map{"x": x}), data.Config{BatchSize: 2, Seed: 1}))
	loss := func(in graph.Inputs) nn.Loss { return nn.MSE(model.Forward(in.Get("x")), in.Get("x")) }
	return must(train.Fit(t.Context(), model, loss, reader, train.Config{Optimizer: optim.Adam{LR: 0.1}, Steps: steps, Dir: dir, Output: io.Discard}))
}

func TestMergedONNXWeightsOfVersion1Load(t *testing.T) {
	body, model := mergedModel(t)
	if err := train.Load(version1+"/onnx/run", model); err != nil {
		t.Fatal(err)
	}
	got := must(body.Run(t.Context(), array.Map{"x": array.Must(array.FromSlice([]float32{1, 2}, 1, 2))}))[0]
	if err := near.Array(got, array.Must(array.FromSlice([]float32{0.3499698, 0.8821624}, 1, 2)), 0.01); err != nil {
		t.Error(err)
	}
}

func TestARunOfVersion1OnMergedONNXWeightsResumes(t *testing.T) {
	body, model := mergedModel(t)
	dir := copyOf(t, version1, "onnx/run")
	for _, steps := range []int{5, 7} { // The second time, it resumes from its own checkpoint.
		if result := fitMerged(t, model, dir, steps); result.Steps != steps {
			t.Errorf("it ended at step %d, want %d", result.Steps, steps)
		}
	}
	if scale := body.Buffers["scale"].Value(); !scale.Equal(array.Vector[float32](0.96778756)) {
		t.Errorf("the scale is %v, and not what the first release left", scale)
	}
	if body.Parameters["gain"].Value().Equal(body.Parameters["second"].Value()) {
		t.Error("the merged weights still train as one")
	}
}

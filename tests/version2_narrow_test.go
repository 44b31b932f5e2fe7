package tests

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
	"github.com/reprise-ml/reprise/weights"
)

// The second release wrote these files. Like those of version 1, never write them anew.
// The folder run holds bfloat16, float16, int8 and 4-bit weights.
const version2 = "testdata/version2"

// lowRank is a frozen layer with an adapter beside it.
type lowRank struct{ Base, Down, Up *nn.Linear }

func (l *lowRank) Forward(x *graph.Node) *graph.Node {
	return nodes.Add(l.Base.Forward(x), l.Up.Forward(l.Down.Forward(x)))
}

// narrowModel has a frozen layer of each storage, with an adapter on the first.
func narrowModel(t *testing.T, seed uint64) nn.Sequential {
	t.Helper()
	rng := nn.NewRand(seed)
	var layers []*nn.Linear
	for i, storage := range []string{"bfloat16", "float16", "int8", "4 bits"} {
		layers = append(layers, nn.NewLinear(rng, 32, []int{32, 32, 32, 1}[i]))
		if err := cmp.Or(storages[storage](layers[i]), nn.Freeze(layers[i])); err != nil {
			t.Fatal(err)
		}
	}
	return nn.Sequential{&lowRank{layers[0], nn.NewLinear(rng, 32, 2), nn.NewLinear(rng, 2, 32)}, layers[1], layers[2], layers[3]}
}

func narrowTask(model nn.Layer) (train.LossFunc, *data.Reader) {
	x, y := array.Zeros(array.Float32, 12, 32), array.Zeros(array.Float32, 12, 1)
	for i := range x.Size() {
		x.SetFloat(i, float64(i*i%13)/6-1)
	}
	for row := range y.Size() {
		y.SetFloat(row, x.Float(32*row)-x.Float(32*row+1))
	}
	loss := func(in graph.Inputs) nn.Loss { return nn.MSE(model.Forward(in.Get("x")), in.Get("y")) }
	return loss, must(data.NewReader(data.FromArrays(array.Map{"x": x, "y": y}), data.Config{BatchSize: 4, Seed: 3}))
}

// fitNarrow trains the adapter as the stored run did, and returns the loss of each step.
func fitNarrow(t *testing.T, model nn.Layer, dir string, steps int) values {
	t.Helper()
	losses := values{}
	loss, reader := narrowTask(model)
	must(train.Fit(t.Context(), model, loss, reader, train.Config{
		Optimizer: optim.Adam{LR: 0.05}, Steps: steps, Dir: dir, Keep: 1, Output: io.Discard,
		OnStep: func(p train.Progress) error {
			losses[fmt.Sprint("step ", p.Steps)] = []float64{p.Metrics["loss"]}
			return nil
		},
	}))
	return losses
}

func narrowLoss(t *testing.T, model nn.Layer) float64 {
	t.Helper()
	loss, reader := narrowTask(model)
	return must(train.Evaluate(t.Context(), loss, reader, train.EvaluateOptions{}))["loss"]
}

func TestWeightsOfVersion2Load(t *testing.T) {
	model := narrowModel(t, 2)
	if err := train.Load(filepath.Join(version2, "run"), model); err != nil {
		t.Fatal(err)
	}
	values{"loss": {0.2808323}}.match(t, "the model", values{"loss": {narrowLoss(t, model)}})
}

// The run was stopped after step 5. The losses are those of the same run when it was not stopped.
func TestCheckpointOfVersion2Resumes(t *testing.T) {
	dir := copyOf(t, version2, "run")
	values{"step 6": {0.4295900}, "step 7": {0.3854010}, "step 8": {0.2202275}}.match(t, "the losses", fitNarrow(t, narrowModel(t, 2), dir, 8))
}

func TestAdaptersLearnOnFrozenNarrowLayers(t *testing.T) {
	model := narrowModel(t, 1)
	frozen := must(nn.Variables(nn.Sequential{model[0].(*lowRank).Base, model[1:]}))
	before, first := valuesOf(frozen), narrowLoss(t, model)
	fitNarrow(t, model, "", 90)
	if last := narrowLoss(t, model); !(last < first/20) {
		t.Errorf("the loss went from %v to %v", first, last)
	}
	before.match(t, "the frozen weights", valuesOf(frozen))
}

func TestOnlyFilesWithNarrowValuesAreVersion2(t *testing.T) {
	for want, model := range map[string]nn.Sequential{"1": storedModel(1), "2": narrowModel(t, 1)} {
		path := filepath.Join(t.TempDir(), "model")
		if err := train.Save(path, model, train.SaveOptions{}); err != nil {
			t.Fatal(err)
		}
		if got := must(weights.ReadMetadata(path))["reprise/version"]; got != want {
			t.Errorf("got version %q, want %q", got, want)
		}
	}
}

func TestFloatFilesLoadIntoModelsOfAnyStorage(t *testing.T) {
	types := []array.DType{array.Float32, array.BFloat16, array.Float16}
	for _, from := range types {
		for _, to := range types {
			saved, loaded, path := nn.NewLinear(nn.NewRand(1), 4, 3), nn.NewLinear(nn.NewRand(2), 4, 3), filepath.Join(t.TempDir(), "model")
			if err := cmp.Or(nn.Convert(saved, from), nn.Convert(loaded, to), train.Save(path, saved, train.SaveOptions{}), train.Load(path, loaded)); err != nil {
				t.Fatal(err)
			}
			if got, want := loaded.Weight.Value(), saved.Weight.Value().As(to); !got.Equal(want) {
				t.Errorf("from %v: got %v, want %v", from, got, want)
			}
		}
	}
}

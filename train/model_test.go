package train_test

import (
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/train"
	"github.com/reprise-ml/reprise/weights"
)

// The file is the state_dict of the same model in PyTorch, with the embedding
// in float16 and the head in bfloat16. The values are PyTorch's outputs.
func TestLoadsPyTorchStateDict(t *testing.T) {
	rng := nn.NewRand(0)
	m := &struct {
		Embed *nn.Embedding
		LSTM  *nn.Recurrent
		Norm  *nn.BatchNorm
		Head  nn.Sequential
	}{
		nn.NewEmbedding(rng, 5, 3), nn.NewLSTM(rng, 3, 2, nn.RecurrentOptions{}), nn.NewBatchNorm(2),
		nn.Sequential{nn.NewLinear(rng, 2, 3), nn.Func(nodes.ReLU), nn.NewLinear(rng, 3, 2)},
	}
	if err := train.Load("testdata/pytorch.safetensors", m); err != nil {
		t.Fatal(err)
	}
	ids := data.FromArrays(array.Map{"ids": must(array.FromSlice([]int64{0, 3, 4}, 1, 3))})
	got := must(train.Predict(t.Context(), func(in graph.Inputs) []*graph.Node {
		h := nodes.Squeeze(m.LSTM.Forward(m.Embed.Forward(in.Get("ids"))), 0)
		return []*graph.Node{nodes.Unsqueeze(m.Head.Forward(m.Norm.Forward(h)), 0)}
	}, must(data.NewReader(ids, data.Config{})), train.PredictOptions{}))[0]
	want := []float64{-0.23188309, -0.61632484, -0.25271654, -0.63213372, -0.21866600, -0.60629541}
	if !slices.EqualFunc(got.Float64s(), want, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

type tied struct {
	Embed *nn.Embedding
	Head  *nn.Linear
}

func newTied(seed uint64) *tied {
	m := &tied{nn.NewEmbedding(nn.NewRand(seed), 4, 2), nn.NewLinear(nn.NewRand(seed), 2, 4)}
	m.Head.Weight = m.Embed.Weight
	return m
}

func TestTiedWeightsComeBackTied(t *testing.T) {
	path, saved, loaded := filepath.Join(t.TempDir(), "m"), newTied(1), newTied(2)
	if err := errors.Join(train.Save(path, saved, train.SaveOptions{Metadata: map[string]string{"words": "a b"}}), train.Load(path, loaded)); err != nil {
		t.Fatal(err)
	}
	if !same(stateOf(loaded), stateOf(saved)) || loaded.Head.Weight != loaded.Embed.Weight {
		t.Errorf("got %v, want %v", stateOf(loaded), stateOf(saved))
	}
	if f := must(weights.ReadFile(path)); f.Metadata["words"] != "a b" || !same(f.Arrays, stateOf(saved)) {
		t.Errorf("the file holds %v", f)
	}
}

func TestAFolderStandsForItsModel(t *testing.T) {
	dir, saved, loaded := t.TempDir(), newTied(1), newTied(2)
	metadata := map[string]string{"words": "a b"}
	if err := errors.Join(train.Save(dir, saved, train.SaveOptions{Metadata: metadata}), train.Load(filepath.Join(dir, train.ModelFile), loaded)); err != nil {
		t.Fatal(err)
	}
	if got := must(train.LoadMetadata(dir)); !maps.Equal(got, metadata) || !same(stateOf(loaded), stateOf(saved)) {
		t.Errorf("got %v and %v", got, stateOf(loaded))
	}
}

func TestLoadListsWhatDoesNotFit(t *testing.T) {
	path, rng := filepath.Join(t.TempDir(), "m"), nn.NewRand(0)
	if err := train.Save(path, map[string]*nn.Embedding{"kept": nn.NewEmbedding(rng, 1, 1), "old": nn.NewEmbedding(rng, 1, 1), "wide": nn.NewEmbedding(rng, 1, 1)}, train.SaveOptions{}); err != nil {
		t.Fatal(err)
	}
	m := map[string]*nn.Embedding{"kept": nn.NewEmbedding(rng, 1, 1), "new": nn.NewEmbedding(rng, 1, 1), "wide": nn.NewEmbedding(rng, 1, 2)}
	before := stateOf(m)
	var e *nn.MismatchError
	if err := train.Load(path, m); !errors.As(err, &e) {
		t.Fatalf("got %v", err)
	}
	if e.Missing[0] != "new.weight" || e.Extra[0] != "old.weight" || e.Misshapen[0].Name != "wide.weight" || !same(stateOf(m), before) {
		t.Errorf("got %v", e)
	}
}

func TestNoChangedByteGoesUnnoticed(t *testing.T) {
	path, saved := filepath.Join(t.TempDir(), "m"), newTied(1)
	if err := train.Save(path, saved, train.SaveOptions{Metadata: map[string]string{"words": "a b"}}); err != nil {
		t.Fatal(err)
	}
	sound := must(os.ReadFile(path))
	f := must(os.OpenFile(path, os.O_WRONLY, 0))
	defer f.Close()
	for i := range sound {
		must(f.WriteAt([]byte{sound[i] ^ 1}, int64(i)))
		if err := train.Load(path, newTied(2)); err == nil {
			t.Errorf("a change to byte %d of %d was missed", i, len(sound))
		}
		must(f.WriteAt(sound[i:i+1], int64(i)))
	}
}

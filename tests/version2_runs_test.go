package tests

import (
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/pretrained"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/train"
	"github.com/reprise-ml/reprise/weights"
)

// fitUnfrozen trains with lazy Adam and an average of the weights. It unfreezes the table after
// step 2, and freezes the head after step 4. It returns the losses, and at last the averaged weights.
func fitUnfrozen(t *testing.T, dir string, steps int) values {
	t.Helper()
	rng, got := nn.NewRand(1), values{}
	table, head := nn.NewEmbedding(rng, 6, 1), nn.NewLinear(rng, 1, 1)
	model := nn.Sequential{table, head}
	table.Weight.SetTrainable(false)
	average := must(optim.NewWeightAverage(model, 0.5))
	rows := array.Map{"id": array.Vector[int64](0, 1, 2, 3, 4, 5), "y": must(array.FromSlice([]float32{3, 1, 4, 1, 5, 9}, 6, 1))}
	loss := func(in graph.Inputs) nn.Loss { return nn.MSE(model.Forward(in.Get("id")), in.Get("y")) }
	state := &struct {
		Model   nn.Sequential
		Average *optim.WeightAverage
	}{model, average}
	must(train.Fit(t.Context(), state, loss, must(data.NewReader(data.FromArrays(rows), data.Config{BatchSize: 2, Seed: 3})), train.Config{
		Optimizer: optim.Adam{LR: 0.3, Lazy: true}, Steps: steps, Dir: dir, Keep: 1, Output: io.Discard,
		OnStep: func(p train.Progress) error {
			got[fmt.Sprint("step ", p.Steps)] = []float64{p.Metrics["loss"]}
			switch p.Steps {
			case 2:
				table.Weight.SetTrainable(true)
			case 4:
				head.Weight.SetTrainable(false)
			}
			return average.Update(t.Context())
		},
	}))
	average.Swap()
	got["table"], got["head"] = table.Weight.Value().Float64s(), head.Weight.Value().Float64s()
	return got
}

// The run was stopped after step 5. The values are those of the same run when it was not stopped.
func TestARunOfVersion2ThatFrozeAndAveragedResumes(t *testing.T) {
	values{
		"step 6": {2.733553}, "step 7": {25.7804}, "step 8": {5.689404},
		"table": {-0.5543405, -0.04022611, 1.734371, -0.4976004, 0.4311431, -1.012386},
		"head":  {0.04772963},
	}.match(t, "the run", fitUnfrozen(t, copyOf(t, version2, "unfrozen"), 8))
}

// The first release would resume such a run with the wrong variables frozen, so it has to refuse it.
func TestOnlyCheckpointsThatRecordAFreezeAreVersion2(t *testing.T) {
	for steps, want := range map[int]string{1: "1", 2: "2"} {
		dir := t.TempDir()
		fitUnfrozen(t, dir, steps)
		path := filepath.Join(dir, fmt.Sprintf("checkpoint-%09d.safetensors", steps))
		if got := must(weights.ReadMetadata(path))["reprise/version"]; got != want {
			t.Errorf("after step %d: got version %q, want %q", steps, got, want)
		}
	}
}

// finetuneStored trains adapters and a new head on a tiny BERT, and returns the loss of each step.
func finetuneStored(t *testing.T, base, dir string, steps int) (*pretrained.Model, values) {
	t.Helper()
	losses := values{}
	table := data.FromArrays(array.Map{
		"text":  array.Vector("the cat sat", "a dog ran", "the dog sat", "a cat", "cat cat", "dog"),
		"label": array.Vector("cat", "dog", "dog", "cat", "cat", "dog"),
	})
	model, _, err := pretrained.Finetune(t.Context(), base, table, pretrained.FinetuneOptions{
		Text: "text", Label: "label", BatchSize: 2, HoldOut: -1, LoRA: arch.LoRA{Rank: 2},
		Train: train.Config{
			Optimizer: optim.Adam{LR: 0.05}, Steps: steps, Dir: dir, Keep: 1, Output: io.Discard,
			OnStep: func(p train.Progress) error {
				losses[fmt.Sprint("step ", p.Steps)] = []float64{p.Metrics["loss"]}
				return nil
			},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return model, losses
}

// The folder was written by pretrained.Model.Save.
func TestAFineTunedModelOfVersion2Loads(t *testing.T) {
	model := must(pretrained.Load(t.Context(), filepath.Join(version2, "tuned"), pretrained.Options{}))
	got := must(model.Classify(t.Context(), []string{"the cat ran"}))[0]
	values{"dog": {0.3281662, 0.6718339}}.match(t, "the class", values{got.Label: array.Vector(got.Scores...).Float64s()})
}

// The run began at the folder tuned, and was stopped after step 4, in its second epoch.
func TestFineTuningOfVersion2Resumes(t *testing.T) {
	_, losses := finetuneStored(t, filepath.Join(version2, "tuned"), copyOf(t, version2, "adapters"), 7)
	values{"step 5": {0.8619159}, "step 6": {1.4197595}, "step 7": {0.4522574}}.match(t, "the losses", losses)
}

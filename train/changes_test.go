package train_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

func TestFreezingInARunWorksAndResumes(t *testing.T) {
	for _, accumulate := range []int{1, 2} {
		var atFreeze, atThaw array.Map
		fit := func(dir string, steps int) *regressor {
			m, cfg := newRegressor(1), plain()
			m.Hidden.Weight.SetTrainable(false)
			cfg.Optimizer, cfg.Accumulate, cfg.Steps, cfg.Dir = optim.Adam{LR: 0.1}, accumulate, steps, dir
			cfg.OnStep = func(p train.Progress) error {
				switch p.Steps {
				case 2:
					atThaw = stateOf(m)
					return nn.Unfreeze(m.Hidden)
				case 4:
					atFreeze = stateOf(m)
					return nn.Freeze(m.Out)
				}
				return nil
			}
			must(train.Fit(t.Context(), m, m.loss, samples(40, 4), cfg))
			return m
		}
		want, first := stateOf(fit("", 7)), stateOf(newRegressor(1))
		if !atThaw["hidden.weight"].Equal(first["hidden.weight"]) || atFreeze["hidden.weight"].Equal(first["hidden.weight"]) ||
			!want["out.weight"].Equal(atFreeze["out.weight"]) || want["hidden.weight"].Equal(atFreeze["hidden.weight"]) {
			t.Errorf("the weights go from %v through %v and %v to %v", first, atThaw, atFreeze, want)
		}
		dir := t.TempDir()
		for _, steps := range []int{2, 3, 4, 5} {
			fit(dir, steps)
		}
		if got := stateOf(fit(dir, 7)); !same(got, want) {
			t.Errorf("with stops the run ends at %v, want %v", got, want)
		}
	}
}

func TestAValueChangesFromStepToStep(t *testing.T) {
	m, cfg, fromCallback := newPoint(0), plain(), 0.0
	loss := func(in graph.Inputs) nn.Loss {
		slope := train.Value(in, array.Float64, func(steps int) float64 { return float64(steps) + fromCallback })
		return nn.Average(nodes.Mul(nodes.Mul(in.Get("x"), slope), in.Graph().Read(m.W)), nil)
	}
	cfg.Validation, cfg.OnStep = rowsOf(1, 1), func(train.Progress) error { fromCallback += 10; return nil }
	result := must(train.Fit(t.Context(), m, loss, rowsOf(1, 1, 1, 1), cfg))
	evaluated := must(train.Evaluate(t.Context(), loss, cfg.Validation, train.EvaluateOptions{Steps: 3}))
	if m.value() != -(0+11+22) || result.Validation["loss"] != -33*33 || evaluated["loss"] != -33*33 {
		t.Errorf("w is %v, with the losses %v and %v", m.value(), result.Validation, evaluated)
	}
}

func TestAnAverageResumesWithItsModel(t *testing.T) {
	for decay, want := range map[float64]float64{0: -2, 0.5: -2.25} { // of −1, −2 and −3
		dir := t.TempDir()
		fit := func(steps int) (*point, *optim.WeightAverage) {
			m, cfg := newPoint(0), plain()
			average := must(optim.NewWeightAverage(m, decay))
			cfg.Dir, cfg.Steps, cfg.OnStep = dir, steps, func(train.Progress) error { return average.Update(t.Context()) }
			must(train.Fit(t.Context(), &struct {
				Model   *point
				Average *optim.WeightAverage
			}{m, average}, m.loss, rowsOf(1, 1, 1, 1), cfg))
			return m, average
		}
		fit(2)
		m, average := fit(3)
		for _, want := range []float64{want, -3} {
			if average.Swap(); !near(m.value(), want) {
				t.Errorf("with a decay of %v, w is %v, want %v", decay, m.value(), want)
			}
		}
	}
}

// tensorBoardScript prints what TensorBoard's own reader finds.
const tensorBoardScript = `
import sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
events = EventAccumulator(sys.argv[1]).Reload()
for tag in sorted(events.Tags()["scalars"]):
    print(tag, *(f"{e.step}:{e.value:g}" for e in events.Scalars(tag)))
`

func TestTensorBoardReadsARunThatWasKilled(t *testing.T) {
	dir, events := t.TempDir(), t.TempDir()
	fit := func(dir string, steps int) {
		m, cfg := newPoint(0), plain()
		cfg.Dir, cfg.TensorBoard, cfg.Steps, cfg.LogEvery, cfg.Validation = dir, events, steps, 1, rowsOf(1, 2)
		must(train.Fit(t.Context(), m, m.loss, rowsOf(1, 1, 1, 1), cfg))
	}
	fit(dir, 1)
	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	fit(copied, 2) // Its step is in no checkpoint of dir.
	fit(dir, 3)
	if files := must(filepath.Glob(filepath.Join(events, "events.out.tfevents.*"))); len(files) != 3 || !bytes.Contains(must(os.ReadFile(files[2])), []byte("validation/loss")) {
		t.Fatalf("the folder holds %q", files)
	}
	python := os.Getenv("REPRISE_TEST_TENSORBOARD")
	if python == "" {
		t.Skip("REPRISE_TEST_TENSORBOARD names no Python that has tensorboard")
	}
	const want = "optimizer/grad_norm 1:1 2:1 3:1\noptimizer/lr 1:1 2:1 3:1\ntrain/loss 1:0 2:-1 3:-2\nvalidation/loss 1:-2 3:-6\n"
	if got, err := exec.CommandContext(t.Context(), python, "-c", tensorBoardScript, events).Output(); err != nil || string(got) != want {
		t.Errorf("TensorBoard reads\n%s%v", got, err)
	}
}

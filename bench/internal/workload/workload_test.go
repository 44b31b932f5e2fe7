package workload_test

import (
	"math"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/bench/internal/workload"
)

func newJob(t *testing.T, name string, steps int) *workload.Job {
	t.Helper()
	job, err := workload.New(workload.Config{Name: name, Steps: steps})
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func TestModelsHavePyTorchsNumberOfParameters(t *testing.T) {
	for name, want := range map[string]int{"mlp-small": 8970, "mlp": 535818, "cnn": 421642, "lstm": 360544, "cell": 278880, "gpt": 834400} {
		if got := newJob(t, name, 0).Model.Size(); got != want {
			t.Errorf("%s has %d parameters, want %d", name, got, want)
		}
	}
}

func TestBatchingByHandChangesNoLoss(t *testing.T) {
	for _, name := range []string{"lstm", "bigru"} {
		naive, byHand := newJob(t, name, 5), newJob(t, name+"-batched", 5)
		for step := range 3 {
			got, err := naive.Step(t.Context())
			want, otherErr := byHand.Step(t.Context())
			if err != nil || otherErr != nil || !(math.Abs(got-want) < 1e-5) {
				t.Errorf("%s, step %d: the naive loop gives %v, %v and the batched one %v, %v", name, step, got, err, want, otherErr)
			}
		}
	}
}

func TestBadConfigs(t *testing.T) {
	for want, config := range map[string]workload.Config{
		"unknown workload": {Name: "resnet"},
		"has no sequences": {Name: "mlp", Steps: 3},
		"-1 steps":         {Name: "lstm", Steps: -1},
	} {
		if _, err := workload.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

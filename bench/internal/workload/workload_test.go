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

func TestNarrowWeightsKeepTheLossInLessMemory(t *testing.T) {
	loss := func(weights workload.Weights) (float64, int) {
		job, err := workload.New(workload.Config{Name: "mlp-small", Forward: true, Weights: weights})
		if err != nil {
			t.Fatal(err)
		}
		loss, err := job.Step(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return loss, job.VariableBytes()
	}
	want, wide := loss(workload.Float32)
	for weights, ratio := range map[workload.Weights]float64{workload.BFloat16: 0.51, workload.Float16: 0.51, workload.Int8: 0.28, workload.Int4: 0.16} {
		if got, bytes := loss(weights); !(math.Abs(got-want) < 0.01) || float64(bytes) > ratio*float64(wide) {
			t.Errorf("%v: the loss is %v in %d bytes, against %v in %d", weights, got, bytes, want, wide)
		}
	}
}

func TestBadConfigs(t *testing.T) {
	for want, config := range map[string]workload.Config{
		"unknown workload": {Name: "vgg"},
		"has no sequences": {Name: "mlp", Steps: 3},
		"no model":         {Name: "gemm", Weights: workload.Int8},
		"-1 steps":         {Name: "lstm", Steps: -1},
	} {
		if _, err := workload.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

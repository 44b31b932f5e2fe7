package workload_test

import (
	"slices"
	"testing"
	"time"

	"github.com/reprise-ml/reprise/bench/internal/workload"
)

// BenchmarkByHand compares a naive loop with one whose input projection is batched by hand.
func BenchmarkByHand(b *testing.B) {
	for _, name := range []string{"lstm", "bigru"} {
		b.Run(name, func(b *testing.B) {
			reportRatio(b, warmJob(b, workload.Config{Name: name}), warmJob(b, workload.Config{Name: name + "-batched"}))
		})
	}
}

// BenchmarkBudget compares a job in a share of its arena with one that has no budget.
func BenchmarkBudget(b *testing.B) {
	for _, c := range []struct {
		workload.Config
		share float64
	}{
		{workload.Config{Name: "lstm", Steps: 1024}, 1.0 / 4},
		{workload.Config{Name: "scan", Steps: 1024}, 1.0 / 4},
		{workload.Config{Name: "gpt"}, 1.0 / 2},
		{workload.Config{Name: "unet"}, 2.0 / 3},
	} {
		b.Run(c.Name, func(b *testing.B) {
			free := warmJob(b, c.Config)
			c.Options.MemoryBudget = int(c.share * float64(free.Program.Stats().ArenaBytes))
			tight := warmJob(b, c.Config)
			reportRatio(b, tight, free)
			b.ReportMetric(float64(free.Program.Stats().ArenaBytes)/1e6, "MB-free")
			b.ReportMetric(float64(tight.Program.Stats().ArenaBytes)/1e6, "MB")
		})
	}
}

// BenchmarkNarrow compares a forward pass on narrow weights with one in float32.
func BenchmarkNarrow(b *testing.B) {
	for _, weights := range []workload.Weights{workload.BFloat16, workload.Int8, workload.Int4} {
		b.Run(weights.String(), func(b *testing.B) {
			reportRatio(b, warmJob(b, workload.Config{Name: "bert", Weights: weights}), warmJob(b, workload.Config{Name: "bert", Forward: true}))
		})
	}
}

// reportRatio reports the median of the first job's time over the second's.
// Their steps alternate, so a machine whose speed drifts slows both alike.
func reportRatio(b *testing.B, first, second *workload.Job) {
	var ratios []float64
	for b.Loop() {
		ratios = append(ratios, timeStep(b, first)/timeStep(b, second))
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], "ratio")
}

func warmJob(b *testing.B, config workload.Config) *workload.Job {
	job, err := workload.New(config)
	if err != nil {
		b.Fatal(err)
	}
	timeStep(b, job)
	return job
}

func timeStep(b *testing.B, job *workload.Job) (seconds float64) {
	start := time.Now()
	if _, err := job.Step(b.Context()); err != nil {
		b.Fatal(err)
	}
	return time.Since(start).Seconds()
}

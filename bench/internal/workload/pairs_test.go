package workload_test

import (
	"slices"
	"testing"
	"time"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/bench/internal/workload"
)

// BenchmarkPairs reports the median of the first job's time over the second's.
// Their steps alternate, so a machine whose speed drifts slows both alike.
func BenchmarkPairs(b *testing.B) {
	budget := reprise.Options{MemoryBudget: 96_000_000}
	for _, pair := range []struct {
		name    string
		configs [2]workload.Config
	}{
		{"lstm-naive-over-batched", [2]workload.Config{{Name: "lstm"}, {Name: "lstm-batched"}}},
		{"bigru-naive-over-batched", [2]workload.Config{{Name: "bigru"}, {Name: "bigru-batched"}}},
		{"lstm-budget-over-free", [2]workload.Config{{Name: "lstm", Steps: 1024, Options: budget}, {Name: "lstm", Steps: 1024}}},
	} {
		b.Run(pair.name, func(b *testing.B) {
			first, second := stepTimer(b, pair.configs[0]), stepTimer(b, pair.configs[1])
			var ratios []float64
			for b.Loop() {
				ratios = append(ratios, first()/second())
			}
			slices.Sort(ratios)
			b.ReportMetric(ratios[len(ratios)/2], "ratio")
		})
	}
}

// stepTimer returns a function that takes a warm step, and gives its seconds.
func stepTimer(b *testing.B, config workload.Config) func() float64 {
	job, err := workload.New(config)
	if err != nil {
		b.Fatal(err)
	}
	step := func() float64 {
		start := time.Now()
		if _, err := job.Step(b.Context()); err != nil {
			b.Fatal(err)
		}
		return time.Since(start).Seconds()
	}
	step()
	return step
}

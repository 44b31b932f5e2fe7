package main

import (
	"context"
	"slices"
	"time"

	"github.com/reprise-ml/reprise/bench/internal/measure"
	"github.com/reprise-ml/reprise/bench/internal/workload"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// addBandwidth compares a job's reading of its weights with the fastest of some plain reads of
// as many bytes. They take turns, since a machine's bandwidth varies with its neighbours' work.
func (l *line) addBandwidth(ctx context.Context, job *workload.Job, duration time.Duration) error {
	w, buffer := parallel.NewWorker(), raw.Aligned(job.VariableBytes())
	kernel.Fill(raw.As[float32](buffer), 1) // Pages that were never written would all be one page.
	rate := func(start time.Time) float64 { return float64(len(buffer)) / float64(time.Since(start)) }
	var ours []float64
	plain := map[int][]float64{} // by streams: how many keep a core's prefetchers busiest depends on the CPU
	for end := time.Now().Add(duration); len(ours) < 3 || time.Now().Before(end); {
		start := time.Now()
		if _, err := job.Step(ctx); err != nil {
			return err
		}
		ours = append(ours, rate(start))
		for _, streams := range []int{1, 2, 8} {
			r, start := reader{buffer, streams, make([]byte, parallel.Threads())}, time.Now()
			parallel.For(w, len(r.sums), r)
			plain[streams] = append(plain[streams], rate(start))
		}
	}
	limit := 0.0
	for _, rates := range plain {
		limit = max(limit, median(rates))
	}
	l.WeightsGBPS, l.BandwidthGBPS, l.BandwidthShare = measure.Round(median(ours), 1), measure.Round(limit, 1), measure.Round(median(ours)/limit, 3)
	return nil
}

func median(x []float64) float64 { return slices.Sorted(slices.Values(x))[len(x)/2] }

// A reader reads a byte of each cache line, so that nothing but the memory limits it.
type reader struct {
	buffer  []byte
	streams int    // in each part
	sums    []byte // of each part
}

func (r reader) Run(_ *parallel.Worker, part int) {
	length := len(r.buffer) / len(r.sums) / r.streams
	own, sum := r.buffer[part*r.streams*length:], byte(0)
	for at := 0; at < length; at += raw.CacheLine {
		for stream := range r.streams {
			sum += own[stream*length+at]
		}
	}
	r.sums[part] = sum
}

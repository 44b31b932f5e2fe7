package main

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise-ml/reprise/bench/internal/measure"
	"github.com/reprise-ml/reprise/bench/internal/workload"
)

// gigaPerSecond returns the rate of a step that does an amount of work, in units of 10⁹.
func gigaPerSecond(amount float64, step measure.Result) float64 { return amount / step.MedianMS / 1e6 }

// addShare times what bounds a job that has been timed: the memory for matvec, and otherwise gemm.
func (l *line) addShare(ctx context.Context, job *workload.Job, duration time.Duration) error {
	if l.Workload == "matvec" {
		size := job.VariableBytes()
		rate := gigaPerSecond(float64(size), l.Result)
		limit, err := rateOf(readMemory(size), float64(size), duration)
		l.WeightsGBPS, l.BandwidthGBPS, l.BandwidthShare = measure.Round(rate, 1), measure.Round(limit, 1), measure.Round(rate/limit, 3)
		return err
	}
	gemm, err := workload.New(workload.Config{Name: "gemm"})
	if err != nil {
		return err
	}
	rate := gigaPerSecond(job.Program.Stats().ProductFLOPs, l.Result)
	limit, err := rateOf(func() (float64, error) { return gemm.Step(ctx) }, gemm.Program.Stats().ProductFLOPs, duration)
	l.GemmGFLOPS, l.GemmShare = measure.Round(limit, 1), measure.Round(rate/limit, 3)
	return err
}

func rateOf(step measure.Step, amount float64, duration time.Duration) (float64, error) {
	var result measure.Result
	err := result.Warm(step)
	if err == nil {
		err = result.Time(step, duration)
	}
	return gigaPerSecond(amount, result), err
}

// readMemory returns a step in which each thread reads its part of a buffer.
func readMemory(size int) measure.Step {
	buffer := bytes.Repeat([]byte{1}, size) // Pages that were never written would all be one page.
	return func() (float64, error) {
		var readers sync.WaitGroup
		var total atomic.Int64
		for part := range slices.Chunk(buffer, size/runtime.GOMAXPROCS(0)+1) {
			readers.Go(func() { total.Add(int64(touchLines(part))) })
		}
		readers.Wait()
		return float64(total.Load()), nil
	}
}

// touchLines reads a byte of each cache line, so that nothing but the memory limits
// it. It follows several streams, since one leaves a core's prefetchers underused.
func touchLines(part []byte) (sum byte) {
	const line, streams = 64, 8
	length := len(part) / streams
	for at := 0; at < length; at += line {
		for stream := range streams {
			sum += part[stream*length+at]
		}
	}
	return sum
}

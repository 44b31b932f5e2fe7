package main

import (
	"context"
	"time"

	"github.com/reprise-ml/reprise/bench/internal/measure"
	"github.com/reprise-ml/reprise/bench/internal/workload"
)

// gigaPerSecond returns the rate of a step that does an amount of work, in units of 10⁹.
func gigaPerSecond(amount float64, step measure.Result) float64 { return amount / step.MedianMS / 1e6 }

// addShare times what bounds a job that has been timed: the memory for matvec, and otherwise gemm.
func (l *line) addShare(ctx context.Context, job *workload.Job, duration time.Duration) error {
	if l.Workload == "matvec" {
		return l.addBandwidth(ctx, job, duration)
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

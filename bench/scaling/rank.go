package main

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/bench/internal/workload"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/dist/mpi"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

const warmUpSteps = 3

// A timing is what rank 0 of a job prints.
type timing struct {
	Ranks, Rows int
	Millis      float64 // the median step
	Messages    []int   // the bytes of each allreduce of a step
}

func (t timing) rate() float64 { return float64(t.Rows) / t.Millis }

// A meter is a cluster that notes the sizes of its sums.
type meter struct {
	train.Collective
	messages []int
}

func (m *meter) Join(ctx context.Context) (_ train.Collective, err error) {
	m.Collective, err = mpi.World{}.Join(ctx)
	return m, err
}

func (m *meter) AllReduce(a *array.Array) error {
	m.messages = append(m.messages, len(a.Bytes()))
	return m.Collective.AllReduce(a)
}

// measure trains a workload with train.Fit, on global batches of scale times its own.
func measure(ctx context.Context, name string, scale, steps int, w io.Writer) error {
	job, err := workload.New(workload.Config{Name: name})
	if err != nil {
		return err
	}
	if job.Loss == nil {
		return errors.Errorf("workload %s does not train", name)
	}
	t := timing{Rows: scale * job.Data["x"][0].Shape()[0]}
	steps += warmUpSteps
	reader, err := data.NewReader(sourceOf(job, scale*steps), data.Config{BatchSize: t.Rows})
	if err != nil {
		return err
	}
	var cluster meter
	var millis []float64
	last := time.Now()
	result, err := train.Fit(ctx, job.Model.All(), job.Loss, reader, train.Config{
		Optimizer: optim.Adam{LR: 1e-3}, Cluster: &cluster, Output: io.Discard,
		OnStep: func(train.Progress) error {
			now := time.Now()
			millis, last = append(millis, 1e3*now.Sub(last).Seconds()), now
			t.Messages, cluster.messages = cluster.messages, nil
			return nil
		},
	})
	if err != nil || result.Rank > 0 {
		return err
	}
	millis = slices.Sorted(slices.Values(millis[warmUpSteps:]))
	t.Ranks, t.Millis = result.Ranks, millis[len(millis)/2]
	return errors.WithStack(json.NewEncoder(w).Encode(t))
}

// sourceOf joins the job's first batches.
func sourceOf(job *workload.Job, batches int) data.Source {
	parts := make([]data.Source, batches)
	for i := range parts {
		batch := array.Map{}
		for name, values := range job.Data {
			batch[name] = values[i%len(values)]
		}
		parts[i] = data.FromArrays(batch)
	}
	return data.Concat(parts...)
}

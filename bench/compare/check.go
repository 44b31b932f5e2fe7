package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/bench/internal/workload"
	"github.com/reprise-ml/reprise/weights"
)

// tolerance bounds the relative difference of each loss. The two sides round
// their float32 sums differently, and Adam magnifies that where a gradient is near zero.
const tolerance = 1e-4

// checkLosses has PyTorch record ten steps of each workload, and repeats them here.
func checkLosses(ctx context.Context, s settings, dir string, w io.Writer) error {
	torch, err := pythonProgram("torch_peer.py")(ctx, s, dir)
	if err != nil {
		return err
	}
	fmt.Fprint(w, "| workload | PyTorch's last loss | Reprise's | largest relative difference |\n| --- | ---: | ---: | ---: |\n")
	var differing []string
	for _, name := range s.workloads {
		if name == "gemm" {
			continue
		}
		path := filepath.Join(dir, name+".safetensors")
		if _, err := torch.output(ctx, "--workload", name, "--threads", fmt.Sprint(s.threads), "--record", path); err != nil {
			return err
		}
		want, got, err := replay(ctx, name, path)
		if err != nil {
			return errors.Wrapf(err, "repeating %s", name)
		}
		if name == "resnet" { // After one update, PyTorch differs from itself on another number of threads by more than the tolerance.
			want, got = want[:1], got[:1]
		}
		worst := 0.0
		for i := range want {
			worst = max(worst, math.Abs(got[i]/want[i]-1))
		}
		fmt.Fprintf(w, "| %s | %.6f | %.6f | %.1e |\n", name, want[len(want)-1], got[len(got)-1], worst)
		if !(worst <= tolerance) {
			differing = append(differing, name)
		}
	}
	if len(differing) > 0 {
		return errors.Errorf("the losses of %q differ from PyTorch's by more than %v", differing, tolerance)
	}
	return nil
}

// replay returns the recorded losses, and ours from the recorded weights and batches.
func replay(ctx context.Context, name, path string) (want, got []float64, err error) {
	record, err := weights.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	job, err := workload.New(workload.Config{Name: name})
	if err != nil {
		return nil, nil, err
	}
	for input, sets := range job.Data {
		if err := copySets(sets, record.Arrays[input]); err != nil {
			return nil, nil, errors.Wrapf(err, "input %s", input)
		}
		delete(record.Arrays, input)
	}
	want = record.Arrays["losses"].Float64s()
	delete(record.Arrays, "losses")
	if err := job.Model.Load(record.Arrays); err != nil {
		return nil, nil, err
	}
	got = make([]float64, len(want))
	for i := range got {
		if got[i], err = job.Step(ctx); err != nil {
			return nil, nil, err
		}
	}
	return want, got, nil
}

// copySets overwrites each of sets with its row of stacked.
func copySets(sets []*array.Array, stacked *array.Array) error {
	shape := append(array.Shape{len(sets)}, sets[0].Shape()...)
	if stacked == nil || stacked.DType() != sets[0].DType() || !stacked.Shape().Equal(shape) {
		return errors.Errorf("the record does not hold %v%v", sets[0].DType(), shape)
	}
	rest := stacked.Bytes()
	for _, set := range sets {
		rest = rest[copy(set.Bytes(), rest):]
	}
	return nil
}

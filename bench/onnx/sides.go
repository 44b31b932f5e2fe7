package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/bench/internal/measure"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/onnx"
	"github.com/reprise-ml/reprise/weights"
)

// loaded is a model that is ready to run in Reprise.
type loaded struct {
	program *reprise.Program
	inputs  array.Map
	outputs []*array.Array
}

// loadExported compiles the model whose files start with stem, and checks it against the peer's output.
func loadExported(ctx context.Context, stem string, profile bool) (*loaded, error) {
	model, errModel := onnx.Load(ctx, stem+".onnx", onnx.Options{Compile: reprise.Options{Profile: profile}})
	x, errX := weights.ReadNPYFile(stem + ".x.npy")
	y, errY := weights.ReadNPYFile(stem + ".y.npy")
	err := cmp.Or(errModel, errX, errY)
	if err != nil {
		return nil, err
	}
	m := &loaded{inputs: array.Map{"x": x}}
	if m.program, err = model.Program(m.inputs); err != nil {
		return nil, err
	}
	if m.outputs, err = m.program.Run(ctx, m.inputs); err != nil {
		return nil, err
	}
	return m, errors.WithMessage(near.Array(m.outputs[0], y, 1), "the output differs from ONNX Runtime's")
}

func (m *loaded) time(ctx context.Context, duration time.Duration) (result measure.Result, err error) {
	step := func() (float64, error) { return 0, m.program.RunInto(ctx, m.inputs, m.outputs) }
	if err = result.Warm(step); err == nil {
		err = result.Time(step, duration)
	}
	return result, err
}

func fastest(results []measure.Result) measure.Result {
	return slices.MinFunc(results, func(a, b measure.Result) int { return cmp.Compare(a.MedianMS, b.MedianMS) })
}

func (s settings) runPeer(ctx context.Context, args ...string) ([]byte, error) {
	script := filepath.Join("bench", "onnx", "peer.py")
	cmd := exec.CommandContext(ctx, s.python, append([]string{script}, args...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return out, errors.Wrapf(err, "%s %s, which must be run from the root of the repository", s.python, script)
}

func (s settings) exportMissing(ctx context.Context) error {
	missing := slices.DeleteFunc(slices.Clone(s.models), func(name string) bool {
		_, err := os.Stat(filepath.Join(s.dir, name+".y.npy"))
		return err == nil
	})
	if len(missing) == 0 {
		return nil
	}
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return errors.WithStack(err)
	}
	_, err := s.runPeer(ctx, append([]string{"export", s.dir}, missing...)...)
	return err
}

func (s settings) timePeer(ctx context.Context, name string) (result measure.Result, err error) {
	out, err := s.runPeer(ctx, "time", s.dir, name, fmt.Sprint(s.threads), fmt.Sprint(s.duration.Seconds()))
	if err != nil {
		return result, err
	}
	err = json.Unmarshal(out, &result)
	return result, errors.WithStack(err)
}

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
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
	model   *onnx.Model
	program *reprise.Program
	inputs  array.Map
	outputs []*array.Array
}

// loadExported compiles the model whose files start with stem, and checks it against the peer's output.
func loadExported(ctx context.Context, stem string, profile bool) (*loaded, error) {
	file, _, _ := strings.Cut(filepath.Base(stem), "@")
	model, errModel := onnx.Load(ctx, filepath.Join(filepath.Dir(stem), file+".onnx"), onnx.Options{Compile: reprise.Options{Profile: profile}})
	y, errY := weights.ReadNPYFile(stem + ".y.npy")
	err := cmp.Or(errModel, errY)
	if err != nil {
		return nil, err
	}
	m := &loaded{model: model, inputs: array.Map{}}
	for _, in := range model.Inputs() {
		if m.inputs[in.Name], err = weights.ReadNPYFile(stem + "." + in.Name + ".npy"); err != nil {
			return nil, err
		}
	}
	if m.program, err = model.Program(m.inputs); err != nil {
		return nil, err
	}
	if m.outputs, err = m.program.Run(ctx, m.inputs); err != nil {
		return nil, err
	}
	err = near.Array(m.outputs[0], y, 1)
	if m.isDecoder() {
		err = cmp.Or(err, m.checkDecoder(ctx, y))
	}
	return m, errors.WithMessage(err, "the output differs from ONNX Runtime's")
}

func (m *loaded) isDecoder() bool { return m.inputs["position_ids"] != nil }

// checkDecoder takes the first step again once the model has seen its cache grow.
func (m *loaded) checkDecoder(ctx context.Context, want *array.Array) error {
	step := m.decoder(ctx)
	for range 2 {
		if _, err := step(); err != nil {
			return err
		}
	}
	outputs, err := m.model.Run(ctx, m.inputs)
	if err != nil {
		return err
	}
	return near.Array(outputs[0], want, 1)
}

func (m *loaded) time(ctx context.Context, duration time.Duration) (result measure.Result, err error) {
	step := func() (float64, error) { return 0, m.program.RunInto(ctx, m.inputs, m.outputs) }
	if m.isDecoder() {
		step = m.decoder(ctx)
	}
	if err = result.Warm(step); err == nil {
		err = result.Time(step, duration)
	}
	return result, err
}

// tokens is the number of steps after which a decoder starts again. It is more than a model keeps programs for.
const tokens = 64

// decoder returns a step that gives each run the cache of the one before.
func (m *loaded) decoder(ctx context.Context) measure.Step {
	var inputs array.Map
	steps := 0
	return func() (float64, error) {
		if steps%tokens == 0 {
			inputs = maps.Clone(m.inputs)
		}
		steps++
		outputs, err := m.model.Run(ctx, inputs)
		if err != nil {
			return 0, err
		}
		for i, out := range m.model.Outputs()[1:] {
			inputs[strings.Replace(out.Name, "present", "past_key_values", 1)] = outputs[1+i]
		}
		rows, seen := inputs["attention_mask"].Shape()[0], inputs["attention_mask"].Shape()[1]
		inputs["attention_mask"] = array.Must(array.FromSlice(slices.Repeat([]int64{1}, rows*(seen+1)), rows, seen+1))
		inputs["position_ids"] = array.Must(array.FromSlice(slices.Repeat([]int64{int64(seen)}, rows), rows, 1))
		return 0, nil
	}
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

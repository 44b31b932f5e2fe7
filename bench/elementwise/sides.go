package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
)

//go:embed peer.py
var peerScript string

func (o operand) draw(rng *rand.Rand, dtype array.DType, length int) *array.Array {
	a := array.Zeros(cmp.Or(o.dtype, dtype), length)
	for i := range length {
		if a.DType() == array.Bool {
			a.SetFloat(i, float64(rng.IntN(2)))
		} else {
			a.SetFloat(i, o.low+(o.high-o.low)*rng.Float64())
		}
	}
	return a
}

func (t trial) compile() (*reprise.Program, array.Map, error) {
	g, inputs, rng := graph.New(), array.Map{}, rand.New(rand.NewPCG(1, 2))
	input := func(o operand) *graph.Node {
		name := fmt.Sprint("x", len(inputs))
		inputs[name] = o.draw(rng, t.dtype, t.length)
		return g.Input(name, inputs[name].DType(), t.length)
	}
	var operands, targets []*graph.Node
	for _, o := range t.operands {
		x := input(o)
		if operands = append(operands, x); x.DType() != array.Bool {
			targets = append(targets, x)
		}
	}
	outputs := []*graph.Node{t.build(operands)}
	if t.gradient {
		outputs = append(outputs, autodiff.VJP(outputs, []*graph.Node{input(signed)}, targets)...)
	}
	program, err := reprise.Compile(outputs, reprise.Options{})
	return program, inputs, err
}

func timeReprise(ctx context.Context, t trial) (time.Duration, error) {
	program, inputs, err := t.compile()
	if err != nil {
		return 0, err
	}
	outputs, err := program.Run(ctx, inputs)
	best := time.Duration(math.MaxInt64)
	for end, more := time.Now().Add(t.duration), true; more && err == nil; more = time.Now().Before(end) {
		start := time.Now()
		err = program.RunInto(ctx, inputs, outputs)
		best = min(best, time.Since(start))
	}
	return best, err
}

// request returns the trial as peer.py reads it.
func (t trial) request() map[string]any {
	var operands [][]any
	for _, o := range t.operands {
		operands = append(operands, []any{cmp.Or(o.dtype, t.dtype).String(), o.low, o.high})
	}
	return map[string]any{"op": t.name, "operands": operands, "gradient": t.gradient, "length": t.length, "nanoseconds": t.duration}
}

// withPyTorch keeps one Python process for all trials, so that the sides can take short turns.
func withPyTorch(ctx context.Context, python string, use func(side) error) error {
	cmd := exec.CommandContext(ctx, python, "-c", peerScript)
	cmd.Stderr = os.Stderr
	requests, errIn := cmd.StdinPipe()
	answers, errOut := cmd.StdoutPipe()
	if err := cmp.Or(errIn, errOut, cmd.Start()); err != nil {
		return errors.Wrap(err, "-python")
	}
	encoder, decoder := json.NewEncoder(requests), json.NewDecoder(answers)
	err := use(func(_ context.Context, t trial) (best time.Duration, err error) {
		if err = encoder.Encode(t.request()); err == nil {
			err = decoder.Decode(&best)
		}
		return best, errors.Wrapf(err, "no answer from %s, which needs torch", python)
	})
	return cmp.Or(err, errors.WithStack(cmp.Or(requests.Close(), cmd.Wait())))
}

package train

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
)

// The names under which a stage adds its moment to its inputs.
const (
	keyInput   = "reprise.random_key"
	stepsInput = "reprise.steps"
)

// A stage is a graph that runs once per batch or per step. It compiles for each
// shape of batch, and makes no garbage while the shape stays the same.
type stage struct {
	name       string
	fn         *reprise.Func
	key, steps *array.Array

	program *reprise.Program
	results []*array.Array

	first     *reprise.Program // the one that is described to the user
	firstRuns int
}

func newStage(name string, mode graph.Mode, options reprise.Options, build func(graph.Inputs) []*graph.Node) *stage {
	s := &stage{name: name, key: array.Zeros(array.Int64, 2), steps: array.Zeros(array.Int64)}
	s.fn = reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
		in.Graph().SetRandomKey(in.Get(keyInput))
		return build(in)
	}, reprise.FuncOptions{Mode: mode, Compile: options})
	return s
}

// A moment chooses the random numbers of one run, and what [Value] gives in it.
type moment struct{ seed, counter, steps int64 }

// after returns the moment of the run n later in the same step.
func (m moment) after(n int) moment { return moment{m.seed, m.counter + int64(n), m.steps} }

// compile makes ready the program for these inputs.
func (s *stage) compile(inputs array.Map) error {
	inputs[keyInput], inputs[stepsInput] = s.key, s.steps
	program, err := s.fn.Program(inputs)
	if err != nil || program == s.program {
		return err
	}
	s.program, s.results = program, nil
	for _, t := range program.Outputs() {
		s.results = append(s.results, array.Zeros(t.DType, t.Shape...))
	}
	if s.first == nil {
		s.first = program
	}
	return nil
}

// run comes after compile, and returns arrays that the next run overwrites.
func (s *stage) run(ctx context.Context, inputs array.Map, now moment) ([]*array.Array, error) {
	words := array.Data[int64](s.key)
	words[0], words[1], array.Data[int64](s.steps)[0] = now.seed, now.counter, now.steps
	if s.program == s.first {
		s.firstRuns++
	}
	err := s.program.RunInto(ctx, inputs, s.results)
	if errors.Is(err, reprise.ErrNotFinite) {
		err = &tracedError{err}
	}
	return s.results, err
}

// runBatch compiles for a batch, and runs it. A fault in its values says which data that was.
func (s *stage) runBatch(ctx context.Context, b *data.Batch, now moment) ([]*array.Array, error) {
	if err := s.compile(b.Arrays); err != nil {
		return nil, err
	}
	results, err := s.run(ctx, b.Arrays, now)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w (%s)", err, describeBatch(b, err))
	}
	return results, err
}

func describeBatch(b *data.Batch, fault error) string {
	const mostShown = 64
	text := fmt.Sprint("the batch holds the source's sequences ", b.IDs[:min(len(b.IDs), mostShown)])
	if len(b.IDs) > mostShown {
		text += fmt.Sprintf(" and %d more", len(b.IDs)-mostShown)
	}
	if !errors.Is(fault, ErrNotFinite) {
		return text
	}
	notFinite := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
	for _, name := range slices.Sorted(maps.Keys(b.Arrays)) {
		if a := b.Arrays[name]; a.DType().IsFloat() && slices.ContainsFunc(a.Float64s(), notFinite) {
			text += fmt.Sprintf("; its input %q is not finite", name)
		}
	}
	return text
}

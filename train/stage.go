package train

import (
	"context"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// keyInput is the name under which a stage adds the random key to its inputs.
const keyInput = "reprise.random_key"

// A stage is a graph that runs once per batch or per step. It compiles for each
// shape of batch, and makes no garbage while the shape stays the same.
type stage struct {
	name string
	fn   *reprise.Func
	key  *array.Array

	program *reprise.Program
	results []*array.Array

	first     *reprise.Program // the one that is described to the user
	firstRuns int
}

func newStage(name string, mode graph.Mode, options reprise.Options, build func(graph.Inputs) []*graph.Node) *stage {
	s := &stage{name: name, key: array.Zeros(array.Int64, 2)}
	s.fn = reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
		in.Graph().SetRandomKey(in.Get(keyInput))
		return build(in)
	}, reprise.FuncOptions{Mode: mode, Options: options})
	return s
}

// A randomKey chooses the random numbers of one run.
type randomKey struct{ seed, counter int64 }

// after returns the key for the run n later.
func (k randomKey) after(n int) randomKey { return randomKey{k.seed, k.counter + int64(n)} }

// compile makes ready the program for these inputs.
func (s *stage) compile(inputs array.Map) error {
	inputs[keyInput] = s.key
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

// run returns arrays that the next run overwrites.
func (s *stage) run(ctx context.Context, inputs array.Map, key randomKey) ([]*array.Array, error) {
	if err := s.compile(inputs); err != nil {
		return nil, err
	}
	words := array.Data[int64](s.key)
	words[0], words[1] = key.seed, key.counter
	if s.program == s.first {
		s.firstRuns++
	}
	err := s.program.RunInto(ctx, inputs, s.results)
	if errors.Is(err, reprise.ErrNotFinite) {
		err = &tracedError{err}
	}
	return s.results, err
}

// An undo takes back what programs have assigned, such as running means and
// carried state, since it was last marked.
type undo struct {
	variables []*graph.Variable
	values    []*array.Array
	watched   map[*graph.Variable]bool
}

// watch adds the variables that g assigns. Call it before g's program runs.
func (u *undo) watch(g *graph.Graph) {
	if u.watched == nil {
		u.watched = map[*graph.Variable]bool{}
	}
	for _, a := range g.Assignments() {
		if !u.watched[a.Variable] {
			u.watched[a.Variable] = true
			u.variables, u.values = append(u.variables, a.Variable), append(u.values, a.Variable.Value())
		}
	}
}

func (u *undo) mark() {
	if len(u.variables) > 0 {
		u.values = graph.Snapshot(u.variables...)
	}
}

func (u *undo) revert() {
	_ = graph.Restore(u.variables, u.values) // the values are the variables' own
}

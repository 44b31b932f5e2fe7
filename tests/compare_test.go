package tests

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
)

// model is a graph under construction, with random values for its inputs and variables.
type model struct {
	*graph.Graph
	rng       *rand.Rand
	dtype     array.DType
	inputs    array.Map
	variables []*graph.Variable
}

func newModel(seed uint64, dtype array.DType) *model {
	return &model{Graph: graph.NewWithMode(graph.Training), rng: rand.New(rand.NewPCG(seed, 1)), dtype: dtype, inputs: array.Map{}}
}

func (m *model) random(scale float64, shape ...int) *array.Array {
	a := array.Zeros(m.dtype, shape...)
	for i := range a.Size() {
		a.SetFloat(i, scale*(2*m.rng.Float64()-1))
	}
	return a
}

func (m *model) feed(a *array.Array) *graph.Node {
	name := string(rune('a' + len(m.inputs)))
	m.inputs[name] = a
	return m.Input(name, a.DType(), a.Shape()...)
}

func (m *model) input(shape ...int) *graph.Node { return m.feed(m.random(1, shape...)) }

func (m *model) ids(limit int, shape ...int) *graph.Node {
	a := array.Zeros(array.Int64, shape...)
	for i := range a.Size() {
		a.SetFloat(i, float64(m.rng.IntN(limit)))
	}
	return m.feed(a)
}

func (m *model) weight(shape ...int) *graph.Node {
	v := graph.NewVariable(m.random(1/math.Sqrt(float64(max(shape[len(shape)-1], 1))), shape...))
	m.variables = append(m.variables, v)
	return m.Read(v)
}

func (m *model) weights() []*graph.Node {
	reads := make([]*graph.Node, len(m.variables))
	for i, v := range m.variables {
		reads[i] = m.Read(v)
	}
	return reads
}

// results returns the outputs of run and then the variables, which it puts back afterwards.
func (m *model) results(t *testing.T, run func() ([]*array.Array, error)) []*array.Array {
	t.Helper()
	before := graph.Snapshot(m.variables...)
	outputs, err := run()
	if err != nil {
		t.Fatal(err)
	}
	outputs = append(outputs, graph.Snapshot(m.variables...)...)
	if err := graph.Restore(m.variables, before); err != nil {
		t.Fatal(err)
	}
	return outputs
}

func (m *model) evaluated(t *testing.T, outputs []*graph.Node) []*array.Array {
	t.Helper()
	return m.results(t, func() ([]*array.Array, error) { return eval.Run(outputs, m.inputs) })
}

// ran runs a program twice, since the second run finds the arena dirty.
func (m *model) ran(t *testing.T, program *reprise.Program) []*array.Array {
	t.Helper()
	run := func() ([]*array.Array, error) { return program.Run(t.Context(), m.inputs) }
	first := m.results(t, run)
	requireClose(t, program, m.results(t, run), first, 0)
	return first
}

func compiled(t *testing.T, outputs []*graph.Node, options reprise.Options) *reprise.Program {
	t.Helper()
	options.Verify = true
	program, err := reprise.Compile(outputs, options)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// check compares the pipeline with plain evaluation: to the bit without
// batching, and up to rounding with it. It returns the default program.
func (m *model) check(t *testing.T, outputs ...*graph.Node) *reprise.Program {
	t.Helper()
	if err := m.Err(); err != nil {
		t.Fatal(err)
	}
	want := m.evaluated(t, outputs)
	for _, exact := range []reprise.Options{{NoOutlining: true, NoBatching: true, NoFusion: true}, {NoBatching: true, NoFusion: true}, {NoBatching: true}} {
		program := compiled(t, outputs, exact)
		requireClose(t, program, m.ran(t, program), want, 0)
	}
	program := compiled(t, outputs, reprise.Options{})
	requireClose(t, program, m.ran(t, program), want, m.rounding())
	return program
}

func (m *model) rounding() float64 {
	if m.dtype == array.Float32 {
		return 1e-4
	}
	return 1e-11
}

// requireClose allows errors of tolerance times the largest element, and with 0 demands the same bits.
func requireClose(t *testing.T, program *reprise.Program, got, want []*array.Array, tolerance float64) {
	t.Helper()
	for i := range want {
		if got[i].Equal(want[i]) {
			continue
		}
		largest, worst := 1e-3, 0.0
		for j, w := range want[i].Float64s() {
			largest, worst = max(largest, math.Abs(w)), max(worst, math.Abs(got[i].Float(j)-w))
		}
		if tolerance == 0 || !(worst <= tolerance*largest) {
			t.Fatalf("result %d is off by %g:\n got %v\nwant %v\n%s", i, worst, got[i], want[i], report(t, program))
		}
	}
}

func report(t *testing.T, program *reprise.Program) string {
	t.Helper()
	var text strings.Builder
	if err := program.WriteReport(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

package tests

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// Each step moves every element of two variables by one, in opposite
// directions, so a torn snapshot or a lost update shows in their values.
func TestServingWhileTraining(t *testing.T) {
	const servers, trainers, steps, size = 16, 2, 100, 1 << 12
	up, down := graph.NewVariable(array.Zeros(array.Float32, size)), graph.NewVariable(array.Zeros(array.Float32, size))
	serve := reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
		a, b := in.Graph().Read(up), in.Graph().Read(down)
		return []*graph.Node{nodes.Add(in.Get("x"), nodes.Add(nodes.Max(nodes.Abs(nodes.Add(a, b))), nodes.Sub(nodes.Max(a), nodes.Min(a))))}
	}, reprise.FuncOptions{})

	var training, serving sync.WaitGroup
	var trained atomic.Bool
	for i := range trainers {
		g := graph.New()
		order := [][]*graph.Variable{{up, down}, {down, up}}[i] // opposite orders invite a deadlock
		for _, v := range order {
			g.Assign(v, nodes.Shift(g.Read(v), map[*graph.Variable]float64{up: 1, down: -1}[v]))
		}
		step := compiled(t, []*graph.Node{nodes.Sum(g.Read(up))}, reprise.Options{})
		training.Go(func() {
			for range steps {
				if _, err := step.Run(t.Context(), nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for i := range servers {
		serving.Go(func() {
			inputs := array.Map{"x": array.Zeros(array.Float32, 1+i%3)}
			for done := false; !done; runtime.Gosched() {
				done = trained.Load()
				if out, err := serve.Run(t.Context(), inputs); err != nil || out[0].Float(0) != 0 {
					t.Errorf("a torn snapshot: %v, %v", out, err)
					return
				}
			}
		})
	}
	training.Wait()
	trained.Store(true)
	serving.Wait()
	if got := up.Value().Float(size - 1); got != trainers*steps {
		t.Errorf("%v of %d updates arrived", got, trainers*steps)
	}
}

// wideStep is large enough for every kind of kernel in it to be cut among threads.
func wideStep(t *testing.T) (*model, *reprise.Program) {
	t.Helper()
	const rows, columns, steps = 48, 200, 8
	m := newModel(3, array.Float32)
	x := nodes.Embedding(m.weight(50, columns), m.ids(50, rows, steps))
	fromInput, fromState, h := m.linear(columns, columns), m.linear(columns, columns), m.zeros(rows, columns)
	var outputs []*graph.Node
	for step := range steps {
		h = nodes.Tanh(nodes.LayerNorm(nodes.Add(fromInput(nodes.Index(x, 1, step)), fromState(h)), nil, nil, nodes.NormOptions{}))
		outputs = append(outputs, h)
	}
	loss := nodes.Mean(nodes.CrossEntropy(nodes.Stack(1, outputs...), m.ids(columns, rows, steps), nodes.CrossEntropyOptions{}))
	return m, compiled(t, []*graph.Node{clippedAdam(t)(m, loss)}, reprise.Options{})
}

func TestSameBitsAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	m, program := wideStep(t)
	want := m.ran(t, program)
	for _, threads := range []int{2, 8} {
		runtime.GOMAXPROCS(threads)
		requireClose(t, program, m.ran(t, program), want, 0)
	}
}

func TestWarmStepAllocatesNothing(t *testing.T) {
	m, program := wideStep(t)
	outputs, ctx := []*array.Array{array.Scalar[float32](0)}, t.Context()
	allocations := testing.AllocsPerRun(5, func() {
		if err := program.RunInto(ctx, m.inputs, outputs); err != nil {
			t.Fatal(err)
		}
	})
	if allocations != 0 {
		t.Errorf("a warm step allocates %v times", allocations)
	}
}

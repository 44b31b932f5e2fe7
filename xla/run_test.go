package xla_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/internal/testkit/xlatest"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

func on(device reprise.Device, outputs ...*graph.Node) *reprise.Program {
	return must(reprise.Compile(outputs, reprise.Options{Device: device}))
}

func wantValues(t *testing.T, got *array.Array, want ...float32) {
	t.Helper()
	if !got.Equal(array.Vector(want...)) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// counter adds 1 to every element of whole, and to one of part. It fails unless its input "ok" is true.
func counter(device reprise.Device, whole, part *graph.Variable) *reprise.Program {
	g := graph.New()
	at := g.Input("at", array.Int64, 1)
	g.Assign(whole, nodes.Shift(g.Read(whole), 1))
	g.Assign(part, nodes.ScatterAdd(g.Read(part), 0, at, g.Const(array.Vector[float32](1))))
	nodes.Assert(g.Input("ok", array.Bool), "not ok")
	return on(device, g.Read(whole))
}

func count(at int64, ok bool) array.Map {
	return array.Map{"at": array.Vector(at), "ok": array.Scalar(ok)}
}

func TestAFailedRunChangesNothing(t *testing.T) {
	whole, part := graph.ZeroVariable(array.Float32, 2), graph.ZeroVariable(array.Float32, 3)
	program := counter(xlatest.Open(t), whole, part)
	must(program.Run(t.Context(), count(1, true)))

	_, want := counter(reprise.Device{}, graph.ZeroVariable(array.Float32, 2), graph.ZeroVariable(array.Float32, 3)).Run(t.Context(), count(3, true))
	if _, err := program.Run(t.Context(), count(3, true)); err == nil || err.Error() != want.Error() {
		t.Errorf("a bad index gave %v, want %v", err, want)
	}
	if _, err := program.Run(t.Context(), count(0, false)); !errors.As(err, new(*nodes.AssertionError)) {
		t.Errorf("an assertion gave %v", err)
	}
	if _, err := program.Run(t.Context(), array.Map{"at": array.Vector[int64](0)}); err == nil {
		t.Error("an input was missing")
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := program.Run(cancelled, count(0, true)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run gave %v", err)
	}
	wantValues(t, must(program.Run(t.Context(), count(2, true)))[0], 1, 1)
	wantValues(t, whole.Value(), 2, 2)
	wantValues(t, part.Value(), 0, 1, 1)
}

func TestVariablesFollowTheRunsOfBothSides(t *testing.T) {
	whole, part := graph.ZeroVariable(array.Float32, 1), graph.ZeroVariable(array.Float32, 2)
	programs := []*reprise.Program{counter(xlatest.Open(t), whole, part), counter(reprise.Device{}, whole, part)}
	var runs sync.WaitGroup
	for i := range 4 {
		runs.Go(func() {
			for range 25 {
				must(programs[i%2].Run(t.Context(), count(int64(i/2), true)))
				if both := graph.Snapshot(whole, part); both[0].Float(0) != both[1].Float(0)+both[1].Float(1) {
					t.Errorf("a snapshot shows half of a run: %v", both)
				}
			}
		})
	}
	runs.Wait()
	wantValues(t, part.Value(), 50, 50)
	must(programs[0].Run(t.Context(), count(0, true)))
	if err := whole.Set(array.Vector[float32](-7)); err != nil {
		t.Fatal(err)
	}
	wantValues(t, must(programs[0].Run(t.Context(), count(0, true)))[0], -7)
}

func TestVariablesMaySwapAndShareAValue(t *testing.T) {
	a, b, c := graph.NewVariable(array.Vector[float32](1)), graph.NewVariable(array.Vector[float32](2)), graph.ZeroVariable(array.Float32, 1)
	g := graph.New()
	g.Assign(a, g.Read(b))
	g.Assign(b, g.Read(a))
	g.Assign(c, g.Read(a))
	program := on(xlatest.Open(t), g.Read(a))
	for _, want := range []float32{1, 2, 1} {
		wantValues(t, must(program.Run(t.Context(), nil))[0], want)
	}
	wantValues(t, a.Value(), 2)
	wantValues(t, b.Value(), 1)
	wantValues(t, c.Value(), 1)
}

func TestAnAnnouncedInputIsUploadedOnceAndUsedOnce(t *testing.T) {
	g := graph.New()
	program, next := on(xlatest.Open(t), nodes.Neg(g.Input("x", array.Float32, 1))), array.Map{"x": array.Vector[float32](2)}
	must(program.Run(compile.WithUpcoming(t.Context(), next), array.Map{"x": array.Vector[float32](1)}))
	next["x"].SetFloat(0, 3) // against the rule, to see which copy is read
	wantValues(t, must(program.Run(t.Context(), next))[0], -2)
	wantValues(t, must(program.Run(t.Context(), next))[0], -3)
}

func doubling(name string) graph.Op {
	return graph.Op{
		Name:  name,
		Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in, nil },
		Forward: func(c *graph.Call) error {
			for i, x := range graph.Data[float32](c.In[0]) {
				if graph.Data[float32](c.Out[0])[i] = 2 * x; x < 0 {
					return errors.New("it is negative")
				}
			}
			return nil
		},
	}
}

var hostOp, decomposedOp = graph.Register(doubling("test.host")), func() *graph.Op {
	op := doubling("test.decomposed")
	op.Decompose = func(in []*graph.Node, _ graph.Attrs) []*graph.Node { return []*graph.Node{nodes.Scale(in[0], 2)} }
	return graph.Register(op)
}()

func captureLog(t *testing.T) *bytes.Buffer {
	var log bytes.Buffer
	before := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	t.Cleanup(func() { slog.SetDefault(before) })
	return &log
}

func TestOnlyAnOpInTheMiddleOfAStepIsWarnedOf(t *testing.T) {
	device, log, x := xlatest.Open(t), captureLog(t), array.Map{"x": array.Vector[float32](3)}
	for _, c := range []struct {
		name   string
		build  func(x *graph.Node) *graph.Node
		warned bool
	}{
		{"decomposed", func(x *graph.Node) *graph.Node { return nodes.Neg(graph.Apply(decomposedOp, nil, nodes.Square(x))) }, false},
		{"first", func(x *graph.Node) *graph.Node { return nodes.Scale(graph.Apply(hostOp, nil, x), -3) }, false},
		{"printed", func(x *graph.Node) *graph.Node { return nodes.PrintTo(&bytes.Buffer{}, "", nodes.Scale(x, -6)) }, false},
		{"between", func(x *graph.Node) *graph.Node { return nodes.Neg(graph.Apply(hostOp, nil, nodes.Square(x))) }, true},
	} {
		wantValues(t, must(on(device, c.build(graph.New().Input("x", array.Float32, 1))).Run(t.Context(), x))[0], -18)
		if got := log.String(); (got != "") != c.warned || c.warned && !strings.Contains(got, "test.host") {
			t.Errorf("%s: the log is %q", c.name, got)
		}
	}
}

func TestAFaultOnTheHostChangesNothing(t *testing.T) {
	v, g := graph.NewVariable(array.Vector[float32](2)), graph.New()
	g.Assign(v, graph.Apply(hostOp, nil, nodes.Shift(g.Read(v), -2)))
	program := on(xlatest.Open(t), g.Read(v))
	must(program.Run(t.Context(), nil))
	if _, err := program.Run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "negative") {
		t.Errorf("got %v", err)
	}
	wantValues(t, v.Value(), 0)
}

func TestRandomNumbersAreTheCPUs(t *testing.T) {
	draw := func(device reprise.Device) (runs []*array.Array) {
		g := graph.NewWithMode(graph.Training)
		nodes.DrawFrom(g, nodes.NewRandomKey(7))
		program := on(device, nodes.Uniform(g, array.Float32, 3, 5001), nodes.Uniform(g, array.Float64, 777),
			nodes.Dropout(nodes.Range(g, array.Float32, 0, 9000, 1), 0.5), nodes.Normal(g, array.Float32, 9001), nodes.Normal(g, array.Float64, 501))
		return append(must(program.Run(t.Context(), nil)), must(program.Run(t.Context(), nil))...)
	}
	got, want := draw(xlatest.Open(t)), draw(reprise.Device{})
	for i := range want {
		// A normal number goes through a logarithm, whose last bit is the processor's.
		if isNormal := i%5 >= 3; !isNormal && !got[i].Equal(want[i]) || near.Array(got[i], want[i], 0.002) != nil {
			t.Errorf("output %d differs: %v", i, near.Array(got[i], want[i], 0))
		}
	}
}

func TestALongLoopStaysAsShortAsText(t *testing.T) {
	device := xlatest.Open(t)
	lines := func(steps int) int {
		g := graph.New()
		w, xs := g.Input("w", array.Float32, 8, 8), g.Input("xs", array.Float32, steps, 4, 8)
		h := nodes.Index(xs, 0, 0)
		for step := range steps {
			h = nodes.Tanh(nodes.Add(nodes.MatMul(h, w), nodes.Index(xs, 0, step)))
		}
		var dump strings.Builder
		must(reprise.Compile(autodiff.Grad(nodes.Sum(h), w), reprise.Options{Device: device, Dump: &dump}))
		return strings.Count(dump.String(), `"stablehlo.`)
	}
	if short, long := lines(50), lines(5000); short == 0 || long != short {
		t.Errorf("50 steps have %d ops, and 5,000 have %d", short, long)
	}
}

func TestNormsOutliveTheirSquares(t *testing.T) {
	x := graph.New().Input("x", array.Float32, 1, 2)
	program := on(xlatest.Open(t), nodes.LayerNorm(x, nil, nil, nodes.NormOptions{}), nodes.Scale(nodes.Norm(x, 1), 1e-30))
	got := must(program.Run(t.Context(), array.Map{"x": array.Must(array.FromSlice([]float32{3e30, 4e30}, 1, 2))}))
	if err := near.All(got, []*array.Array{array.Must(array.FromSlice([]float32{-1, 1}, 1, 2)), array.Vector[float32](5)}, 1); err != nil {
		t.Error(err)
	}
}

func TestABudgetSavesMemoryAndKeepsTheNumbers(t *testing.T) {
	g, r := graph.New(), optest.NewRandom(1)
	inputs := array.Map{"x": r.Normal(512, 32), "w": r.Normal(32, 32)}
	h, w := g.Input("x", array.Float64, 512, 32), g.Input("w", array.Float64, 32, 32)
	for range 100 {
		h = nodes.Tanh(nodes.Scale(nodes.MatMul(h, w), 0.15))
	}
	grads, device := autodiff.Grad(nodes.Sum(h), w), xlatest.Open(t)
	free := on(device, grads...)
	budget := free.Stats().ArenaBytes / 2
	bounded := must(reprise.Compile(grads, reprise.Options{Device: device, MemoryBudget: budget}))
	if got := bounded.Stats().ArenaBytes; got == 0 || got > budget {
		t.Errorf("it takes %d bytes, with a budget of %d", got, budget)
	}
	if err := near.All(must(bounded.Run(t.Context(), inputs)), must(free.Run(t.Context(), inputs)), 1); err != nil {
		t.Error(err)
	}
}

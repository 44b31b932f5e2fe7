package reprise_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// hook is the attribute of hookOp: a pointer is comparable, and a function is not.
type hook struct{ run func(x float64) error }

// hookOp is an effect that shows its operand to a test.
var hookOp = graph.Register(graph.Op{
	Name:    "test.hook",
	Shape:   func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in, nil },
	Forward: func(c *graph.Call) error { return c.Attrs.(*hook).run(graph.Data[float64](c.Out[0])[0]) },
	InPlace: true,
	Effect:  true,
})

var viewHookOp = func() *graph.Op {
	op := *hookOp
	op.Name, op.View = "test.view_hook", func(_ *graph.Node, in graph.Layout) (graph.Layout, bool) { return in, true }
	return graph.Register(op)
}()

func compile(t *testing.T, options reprise.Options, outputs ...*graph.Node) *reprise.Program {
	t.Helper()
	options.Verify = true
	program, err := reprise.Compile(outputs, options)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func run(t *testing.T, program *reprise.Program, inputs array.Map) []*array.Array {
	t.Helper()
	outputs, err := program.Run(t.Context(), inputs)
	if err != nil {
		t.Fatal(err)
	}
	return outputs
}

func wantValues(t *testing.T, got *array.Array, want ...float64) {
	t.Helper()
	if !slices.Equal(got.Float64s(), want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}

// nextLine returns "file:line" for the line after the caller's.
func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, line+1)
}

func TestFailedRunChangesNothing(t *testing.T) {
	broken := errors.New("broken")
	cancelled, cancel := context.WithCancel(t.Context())
	defer cancel()
	for name, c := range map[string]struct {
		fail func(float64) error
		ctx  context.Context
		want error
	}{
		"error":  {func(float64) error { return broken }, t.Context(), broken},
		"panic":  {func(float64) error { panic(broken) }, t.Context(), broken},
		"cancel": {func(float64) error { cancel(); return nil }, cancelled, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			v, g := graph.NewVariable(array.Scalar(1.0)), graph.New()
			g.Assign(v, nodes.Shift(g.Read(v), 1))
			h := &hook{c.fail}
			program := compile(t, reprise.Options{}, graph.Apply(hookOp, h, g.Read(v)))
			if _, err := program.Run(c.ctx, nil); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			wantValues(t, v.Value(), 1)
			h.run = func(float64) error { return nil }
			run(t, program, nil)
			wantValues(t, v.Value(), 2)
		})
	}
}

func TestEffectsRunOnceAndInOrder(t *testing.T) {
	var seen, want []float64
	h := &hook{func(x float64) error { seen = append(seen, x); return nil }}
	x := graph.New().Input("x", array.Float64)
	for i := range 40 {
		graph.Apply(hookOp, h, nodes.Shift(x, float64(i%3)))
		want = append(want, float64(10+i%3))
	}
	run(t, compile(t, reprise.Options{}, x), array.Map{"x": array.Scalar(10.0)})
	if !slices.Equal(seen, want) {
		t.Errorf("the effects saw %v, want %v", seen, want)
	}
}

func TestAssignmentsReadTheValuesFromBeforeTheRun(t *testing.T) {
	a, b, c := graph.NewVariable(array.Vector(1.0, 2)), graph.NewVariable(array.Vector(3.0, 4)), graph.NewVariable(array.Vector(5.0, 6))
	m := graph.NewVariable(array.Must(array.FromSlice([]float64{1, 2, 3, 4}, 2, 2)))
	g := graph.New()
	g.Assign(a, g.Read(b))
	g.Assign(b, nodes.Add(g.Read(a), g.Read(c)))
	g.Assign(c, nodes.Mul(g.Read(b), g.Read(c)))
	g.Assign(m, nodes.Add(g.Read(m), nodes.Transpose(g.Read(m))))
	wantValues(t, run(t, compile(t, reprise.Options{}, g.Read(a)), nil)[0], 1, 2)
	wantValues(t, a.Value(), 3, 4)
	wantValues(t, b.Value(), 6, 8)
	wantValues(t, c.Value(), 15, 24)
	wantValues(t, m.Value(), 2, 5, 5, 8)
}

func TestOneKernelMayAssignWhatItReadsLater(t *testing.T) {
	a, b := graph.NewVariable(array.Vector(1.0, 2)), graph.NewVariable(array.Vector(3.0, 4))
	g := graph.New()
	doubled := nodes.Scale(g.Read(a), 2)
	g.Assign(a, doubled)
	g.Assign(b, nodes.Mul(nodes.Add(doubled, g.Read(b)), g.Read(a)))
	run(t, compile(t, reprise.Options{}, g.Read(a)), nil)
	wantValues(t, a.Value(), 2, 4)
	wantValues(t, b.Value(), 5, 16)
}

func TestRunIntoAnInput(t *testing.T) {
	x := graph.New().Input("x", array.Float64, 3)
	program := compile(t, reprise.Options{}, nodes.Flip(x, 0), nodes.Neg(x))
	state, other := array.Vector(1.0, 2, 3), array.Zeros(array.Float64, 3)
	for range 3 {
		if err := program.RunInto(t.Context(), array.Map{"x": state}, []*array.Array{state, other}); err != nil {
			t.Fatal(err)
		}
	}
	wantValues(t, state, 3, 2, 1)
	wantValues(t, other, -1, -2, -3)
}

func TestBadArgumentsOfARun(t *testing.T) {
	x := graph.New().Input("x", array.Float64, 2)
	program, good := compile(t, reprise.Options{}, x, x), array.Vector(1.0, 2)
	for want, inputs := range map[string]array.Map{
		`"x" (float64[2]) is missing; the run was given ["y"]`: {"y": good},
		`"x" is float32[2]`: {"x": array.Vector[float32](1, 2)},
		`"x" is float64[3]`: {"x": array.Vector(1.0, 2, 3)},
	} {
		_, err := program.Run(t.Context(), inputs)
		wantError(t, err, want)
	}
	for want, outputs := range map[string][]*array.Array{
		"has 2 outputs":           {good.Clone()},
		"output 1 needs an array": {good.Clone(), nil},
		"0 and 1 share memory":    {good, good},
	} {
		wantError(t, program.RunInto(t.Context(), array.Map{"x": good}, outputs), want)
	}
}

func TestCompileReportsTheFirstFault(t *testing.T) {
	g := graph.New()
	x := g.Input("x", array.Float32, 2, 3)
	leave := g.Scope("encoder")
	line := nextLine()
	bad := nodes.MatMul(x, x)
	leave()
	_, err := reprise.Compile(autodiff.Grad(nodes.Sum(nodes.Tanh(bad)), x), reprise.Options{})
	wantError(t, err, line, "matmul(float32[2 3], float32[2 3]) in encoder")
	if fault := new(graph.Error); !errors.As(err, &fault) {
		t.Errorf("%v is not a *graph.Error", err)
	}

	scalar := func() *graph.Node { return graph.New().Input("x", array.Float32) }
	for want, outputs := range map[string][]*graph.Node{"needs an output": nil, "nil node": {nil}, "different graphs": {scalar(), scalar()}} {
		_, err := reprise.Compile(outputs, reprise.Options{})
		wantError(t, err, want)
	}
}

func TestFailureInsideALoopNamesTheTurn(t *testing.T) {
	g := graph.New()
	table, ids := g.Input("table", array.Float64, 3), g.Input("ids", array.Int64, 20)
	h := nodes.Sum(table)
	var line string
	for turn := range 20 {
		line = nextLine()
		h = nodes.Tanh(nodes.Add(h, nodes.Gather(table, 0, nodes.Index(ids, 0, turn))))
	}
	inputs := array.Map{"table": array.Vector(1.0, 2, 3), "ids": array.Zeros(array.Int64, 20)}
	inputs["ids"].SetFloat(6, 9)
	_, err := compile(t, reprise.Options{}, h).Run(t.Context(), inputs)
	wantError(t, err, line, "turn 7 of a loop of 20")
}

func TestCheckFiniteNamesTheForwardOrigin(t *testing.T) {
	x := graph.New().Input("x", array.Float64, 2)
	line := nextLine()
	root := nodes.Sqrt(x)
	outputs, inputs := autodiff.Grad(nodes.Sum(root), x), array.Map{"x": array.Vector(4.0, 0)}
	wantValues(t, run(t, compile(t, reprise.Options{}, outputs...), inputs)[0], 0.25, math.Inf(1))
	_, err := compile(t, reprise.Options{CheckFinite: true}, outputs...).Run(t.Context(), inputs)
	wantError(t, err, line, "in the gradient of sqrt", "+Inf from finite operands")
	if !errors.Is(err, reprise.ErrNotFinite) {
		t.Errorf("%v is not ErrNotFinite", err)
	}
}

func TestStringsSurviveTheCollector(t *testing.T) {
	collect := &hook{func(float64) error { runtime.GC(); return nil }}
	g := graph.New()
	words := g.Input("words", array.String, 2)
	for range 35 {
		words = nodes.Flip(words, 0)
	}
	words = nodes.After(words, graph.Apply(hookOp, collect, nodes.Zeros(g, array.Float64)))
	got := run(t, compile(t, reprise.Options{}, nodes.Concat(0, words, words)), array.Map{"words": array.Vector("a", "b")})
	if !got[0].Equal(array.Vector("b", "a", "b", "a")) {
		t.Errorf("got %v", got[0])
	}
}

func TestLongChainsCompile(t *testing.T) {
	const length = 20_000
	x := graph.New().Input("x", array.Float64)
	y := x
	for i := range length {
		y = nodes.Shift(y, float64(i)) // no two are alike, so nothing rolls
	}
	got := run(t, compile(t, reprise.Options{}, y), array.Map{"x": array.Scalar(0.0)})
	wantValues(t, got[0], length*(length-1)/2)
}

func TestFusionKeepsEffectsInOrder(t *testing.T) {
	g := graph.New()
	x, p := g.Input("x", array.Float64, 1, 1), g.Input("p", array.Bool, 1, 1)
	positive := nodes.Greater(nodes.MatMul(x, x), nodes.Like(x, 0))
	nodes.Assert(positive, "first")
	both := nodes.And(positive, nodes.Assert(p, "second"))
	_, err := compile(t, reprise.Options{}, both).Run(t.Context(), array.Map{"x": array.Zeros(array.Float64, 1, 1), "p": array.Zeros(array.Bool, 1, 1)})
	wantError(t, err, "first")
}

func TestAViewWithAnEffectRuns(t *testing.T) {
	calls := 0
	x := graph.New().Input("x", array.Float64)
	y := graph.Apply(viewHookOp, &hook{func(float64) error { calls++; return nil }}, x)
	wantValues(t, run(t, compile(t, reprise.Options{}, nodes.Neg(y)), array.Map{"x": array.Scalar(2.0)})[0], -2)
	if calls != 1 {
		t.Errorf("the effect ran %d times", calls)
	}
}

func TestOneKernelMayReadAVariableThroughTwoViews(t *testing.T) {
	a, b := graph.NewVariable(array.Vector(1.0, 2)), graph.NewVariable(array.Vector(3.0, 4))
	g := graph.New()
	doubled := nodes.Add(g.Read(a), nodes.Reshape(nodes.Reshape(g.Read(a), 2, 1), 2))
	g.Assign(a, doubled)
	g.Assign(b, nodes.Sub(g.Read(b), nodes.Mul(doubled, g.Read(a))))
	run(t, compile(t, reprise.Options{}, g.Read(a)), nil)
	wantValues(t, a.Value(), 2, 4)
	wantValues(t, b.Value(), 1, -4)
}

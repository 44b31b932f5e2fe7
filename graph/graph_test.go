package graph_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

func list(n ...*graph.Node) []*graph.Node { return n }

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want %q", err, part)
	}
}

// echo has its operands' types as outputs, unless its attribute is an error or a type to give.
var echo = graph.Register(graph.Op{
	Name: "test.echo",
	Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
		switch attrs := attrs.(type) {
		case error:
			return nil, attrs
		case *graph.Type:
			return []graph.Type{*attrs}, nil
		default:
			return in, nil
		}
	},
})

func TestTheFirstFaultSticksAndSaysWhere(t *testing.T) {
	cause := errors.New("no good")
	g := graph.New()
	x := g.Input("x", array.Float32, 2, 3)
	defer g.Scope("encoder")()
	g.Scope("left")()
	defer g.Scope("mlp")()
	_, file, line, _ := runtime.Caller(0)
	bad := graph.Apply(echo, cause, x, x)

	later := list(nodes.Reshape(x, 7), nodes.Exp(x), nodes.Exp(bad), g.Input("y", array.Bool), g.Const(array.Scalar(1.0)))
	if slices.ContainsFunc(later, (*graph.Node).Valid) || bad.Dim(5) != 1 || len(graph.ApplyN(echo, 3, nil, x)) != 3 {
		t.Error("building goes on after a fault")
	}
	want := fmt.Sprintf("%s:%d: test.echo(float32[2 3], float32[2 3]) in encoder.mlp: no good", file, line+1)
	if fault, ok := errors.AsType[*graph.Error](g.Err()); !ok || fault.Error() != want || !errors.Is(fault, cause) {
		t.Errorf("got  %v\nwant %s", g.Err(), want)
	}
}

func TestMisuseIsAFault(t *testing.T) {
	v := graph.NewVariable(array.Scalar(1.0))
	for want, misuse := range map[string]func(g *graph.Graph, x *graph.Node){
		"a nil node":                func(_ *graph.Graph, x *graph.Node) { nodes.Add(nil, x) },
		"is a nil node":             func(_ *graph.Graph, x *graph.Node) { nodes.Add(x, &graph.Node{}) },
		"different graphs":          func(_ *graph.Graph, x *graph.Node) { nodes.Add(x, graph.New().Read(v)) },
		"has no axis 7":             func(_ *graph.Graph, x *graph.Node) { nodes.Add(x, nodes.Flip(graph.New().Read(v), 7)) },
		"has no axis -1":            func(_ *graph.Graph, x *graph.Node) { x.Dim(-1) },
		"not a result of Register":  func(_ *graph.Graph, x *graph.Node) { graph.Apply(&graph.Op{Name: "loose"}, nil, x) },
		"is not a result":           func(_ *graph.Graph, x *graph.Node) { graph.Apply(nil, nil, x) },
		"not comparable":            func(_ *graph.Graph, x *graph.Node) { graph.Apply(echo, []int{1}, x) },
		"are not comparable":        func(_ *graph.Graph, x *graph.Node) { graph.Apply(echo, struct{ A graph.Attrs }{[]int{1}}, x) },
		"has 2 outputs":             func(_ *graph.Graph, x *graph.Node) { graph.Apply(echo, nil, x, x) },
		"shape rule panicked":       func(_ *graph.Graph, x *graph.Node) { graph.Apply(echo, (*graph.Type)(nil), x) },
		"invalid is not an element": func(_ *graph.Graph, x *graph.Node) { graph.Apply(echo, &graph.Type{}, x) },
		`an input named "x"`:        func(g *graph.Graph, _ *graph.Node) { g.Input("x", array.Float64) },
		"negative axis":             func(g *graph.Graph, _ *graph.Node) { g.Input("y", array.Float64, -1) },
		"the array is nil":          func(g *graph.Graph, _ *graph.Node) { g.Const(nil) },
		"variable is nil":           func(g *graph.Graph, _ *graph.Node) { g.Read(graph.NewVariable(nil)) },
		"not made by NewVariable":   func(g *graph.Graph, x *graph.Node) { g.Assign(&graph.Variable{}, x) },
		"holds float64[]":           func(g *graph.Graph, x *graph.Node) { g.Assign(v, nodes.Reshape(x, 1)) },
		"already assigned":          func(g *graph.Graph, x *graph.Node) { g.Assign(v, x); g.Assign(v, x) },
		"original's types":          func(g *graph.Graph, x *graph.Node) { sealed.Open(g).Copy(nodes.Exp(x), nodes.Reshape(x, 1)) },
		`no input named "b", only ["a"]`: func(g *graph.Graph, x *graph.Node) {
			g.Inputs(map[string]graph.Type{"a": x.Type()}).Get("b")
		},
	} {
		g := graph.New()
		misuse(g, g.Input("x", array.Float64))
		wantError(t, g.Err(), want)
		wantError(t, g.Err(), "graph_test.go:")
	}
}

func TestNilNodeAnswersEverything(t *testing.T) {
	var n *graph.Node
	_, isInput := n.InputName()
	file, _ := n.Source()
	if n.Valid() || n.Op() != nil || n.Attrs() != nil || n.Inputs() != nil || len(n.Outputs()) != 1 || n.Index() != 0 || n.ID() != 0 ||
		n.Rank() != 0 || n.Dim(3) != 1 || isInput || n.Variable() != nil || n.Constant() != nil || n.HasEffect() || n.Origin() != nil ||
		n.Scope() != "" || file != "" || n.String() != "invalid node" || len(graph.Ancestors(n)) != 0 {
		t.Error("a nil node has properties")
	}
	wantError(t, n.Graph().Err(), "nil node")
	wantError(t, n.Wrap(errors.New("cause")), "cause")
}

func TestWhichLeavesAreShared(t *testing.T) {
	g := graph.New()
	v, twin := graph.NewVariable(array.Scalar(0.0)), graph.NewVariable(array.Scalar(0.0))
	offered := g.Inputs(map[string]graph.Type{"x": {DType: array.Bool}})
	leaves := func() []*graph.Node {
		return list(g.Read(v), g.Read(twin), offered.Get("x"), g.Const(array.Scalar(0.0)), g.Const(array.Scalar(math.Copysign(0, -1))),
			g.Const(array.Scalar[int64](0)), g.Const(array.Scalar(math.NaN())))
	}
	if first := leaves(); !slices.Equal(first, leaves()) || len(graph.Ancestors(first...)) != len(first) {
		t.Errorf("the leaves are %v", first)
	}
	a := array.Vector(1.0)
	c := g.Const(a)
	if a.SetFloat(0, 2); c.Constant().Float(0) != 1 {
		t.Error("a constant shares the caller's array")
	}
}

func TestAncestorsComeInBuildOrderWithSiblings(t *testing.T) {
	for _, unrelated := range []int{0, 500} { // dense and sparse IDs are sorted in different ways
		g := graph.New()
		a, b := g.Input("a", array.Float32), g.Input("b", array.Int64)
		for range unrelated {
			nodes.Neg(a)
		}
		pair := graph.ApplyN(echo, 2, nil, b, a)
		y := nodes.Add(pair[1], a)
		if got := graph.Ancestors(y, b, y); !slices.Equal(got, list(a, b, pair[0], pair[1], y)) || pair[1].Index() != 1 || !slices.Equal(pair[0].Outputs(), pair) {
			t.Error(got)
		}
	}
}

func TestDerivedNodesKeepTheUsersLine(t *testing.T) {
	g := graph.New()
	x := g.Input("x", array.Float32)
	leave := g.Scope("layer")
	y := nodes.Exp(x)
	leave()
	var backward, second *graph.Node
	sealed.Open(g).BuildBackward(y, func() { backward = nodes.Neg(x) })
	sealed.Open(g).BuildBackward(backward, func() { second = nodes.Neg(x) })
	_, want := y.Source()
	for _, n := range list(backward, second, sealed.Open(g).Copy(backward, y)) {
		if _, line := n.Source(); line != want || n.Scope() != "layer" || n.Origin() != y.Op() {
			t.Errorf("%v is from line %d in %q, of %v", n, line, n.Scope(), n.Origin())
		}
	}
	wantError(t, backward.Wrap(errors.New("cause")), "neg(float32[]) in the gradient of exp in layer: cause")
	if after := nodes.Neg(x); after.Origin() != nil || after.Scope() != "" {
		t.Error("a later node inherits")
	}
}

func TestRegistry(t *testing.T) {
	if graph.Lookup("test.echo") != echo || graph.Lookup("missing") != nil || !slices.Contains(graph.Ops(), "test.echo") || !slices.IsSorted(graph.Ops()) {
		t.Error(graph.Ops())
	}
	for _, op := range []graph.Op{{Shape: echo.Shape}, {Name: "test.no_shape"}, {Name: "mish", Shape: echo.Shape}, {Name: "test.echo", Shape: echo.Shape}} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("op %q was registered", op.Name)
				}
			}()
			graph.Register(op)
		}()
	}
}

func TestInts(t *testing.T) {
	values := []int{0, -1, 300, math.MaxInt, math.MinInt}
	if l := graph.IntsOf(values...); !slices.Equal(l.Values(), values) || l != graph.IntsOf(l.Values()...) || graph.IntsOf(1, 2) == graph.IntsOf(2, 1) {
		t.Error(l)
	}
}

func TestRowsBindOnlyToTheirTypes(t *testing.T) {
	g := graph.New()
	x := g.Input("x", array.Float32)
	row := sealed.Open(graph.Unary(func(_, _ []float32) {}))
	if row.Bind(nodes.Neg(x)) == nil || row.Bind(nodes.IsNaN(x)) != nil || row.Bind(nodes.Add(x, x)) != nil || row.Bind(nodes.Stack(0, x, x, x, x)) != nil {
		t.Error("a loop is bound to the wrong node")
	}
}

package autodiff_test

import (
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/testkit/near"
)

func list(n ...*graph.Node) []*graph.Node { return n }

// variable returns a node that holds a and can be a target.
func variable(g *graph.Graph, a *array.Array) *graph.Node { return g.Read(graph.NewVariable(a)) }

func vector(g *graph.Graph, values ...float64) *graph.Node {
	return variable(g, array.Vector(values...))
}

func scalar(g *graph.Graph, v float64) *graph.Node { return variable(g, array.Scalar(v)) }

func evaluate(t *testing.T, outputs ...*graph.Node) []*array.Array {
	t.Helper()
	values, err := eval.Run(outputs, nil)
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// expect compares the elements of n, in row-major order.
func expect(t *testing.T, n *graph.Node, want ...float64) {
	t.Helper()
	if err := near.Array(array.Vector(evaluate(t, n)[0].Float64s()...), array.Vector(want...), 1); err != nil {
		t.Error(err)
	}
}

func expectSame(t *testing.T, what string, got, want *graph.Node) {
	t.Helper()
	values := evaluate(t, got, want)
	if err := near.Array(values[0], values[1], 1); err != nil {
		t.Errorf("%s: %v", what, err)
	}
}

func expectFault(t *testing.T, g *graph.Graph, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if g.Err() == nil || !strings.Contains(g.Err().Error(), part) {
			t.Errorf("the fault is %v, want one with %q", g.Err(), part)
		}
	}
}

// copying registers an op that copies its first operand, with the given rules.
func copying(name string, rules graph.Op) func(in ...*graph.Node) *graph.Node {
	rules.Name, rules.InPlace = name, true
	rules.Shape = func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in[:1], nil }
	rules.Forward = func(*graph.Call) error { return nil }
	op := graph.Register(rules)
	return func(in ...*graph.Node) *graph.Node { return graph.Apply(op, nil, in...) }
}

package nodes_test

import (
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/near"
)

func shaped[T array.Element](values []T, shape ...int) *array.Array {
	return array.Must(array.FromSlice(values, shape...))
}

func compileAndRun(t *testing.T, outputs []*graph.Node) ([]*array.Array, error) {
	program, err := reprise.Compile(outputs, reprise.Options{Verify: true})
	if err != nil {
		return nil, err
	}
	return program.Run(t.Context(), nil)
}

// valuesOf compiles and runs nodes that need no inputs.
func valuesOf(t *testing.T, outputs ...*graph.Node) []*array.Array {
	t.Helper()
	values, err := compileAndRun(t, outputs)
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func expectValue(t *testing.T, n *graph.Node, want *array.Array) {
	t.Helper()
	if err := near.Array(valuesOf(t, n)[0], want, 1); err != nil {
		t.Error(err)
	}
}

// failures maps a part of a message to a builder that must cause it, when it builds or when it runs.
type failures map[string]func(g *graph.Graph) *graph.Node

func (f failures) check(t *testing.T) {
	t.Helper()
	for want, build := range f {
		if _, err := compileAndRun(t, list(build(graph.New()))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

// target returns a node that holds a and can be differentiated by.
func target(g *graph.Graph, a *array.Array) *graph.Node { return g.Read(graph.NewVariable(a)) }

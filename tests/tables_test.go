package tests

import (
	"slices"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func TestProductsMoveOntoSmallTables(t *testing.T) {
	const steps, embedding, gates = 30, 16, 7
	recurrence := func(m *model, project func(*graph.Node) *graph.Node, step func(t int) *graph.Node) *graph.Node {
		h, outputs := m.zeros(batch, gates), make([]*graph.Node, steps)
		for t := range steps {
			h = nodes.Tanh(nodes.Add(project(step(t)), h))
			outputs[t] = h
		}
		return nodes.Stack(1, outputs...)
	}
	for name, build := range map[string]func(m *model, table, ids *graph.Node) *graph.Node{
		"at once": func(m *model, table, ids *graph.Node) *graph.Node {
			return m.linear(embedding, gates)(nodes.Embedding(table, ids))
		},
		"weights as in by out": func(m *model, table, ids *graph.Node) *graph.Node {
			return nodes.MatMul(nodes.Gather(table, 0, nodes.Shift(ids, -symbols)), m.weight(embedding, gates))
		},
		"sliced in a loop": func(m *model, table, ids *graph.Node) *graph.Node {
			x := nodes.Embedding(table, ids)
			return recurrence(m, m.linear(embedding, gates), func(t int) *graph.Node { return nodes.Index(x, 1, t) })
		},
		"from the end": func(m *model, table, ids *graph.Node) *graph.Node {
			x := nodes.Embedding(table, ids)
			return recurrence(m, m.linear(embedding, gates), func(t int) *graph.Node { return nodes.Index(x, 1, steps-1-t) })
		},
		"looked up in a loop": func(m *model, table, ids *graph.Node) *graph.Node {
			return recurrence(m, m.linear(embedding, gates), func(t int) *graph.Node { return nodes.Embedding(table, nodes.Index(ids, 1, t)) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(1, array.Float64)
			program := m.check(t, descend(m, squaredError(m, build(m, m.weight(symbols, embedding), m.ids(symbols, batch, steps)))))
			main := program.Bodies()[0].Steps
			tall := slices.ContainsFunc(main, func(s reprise.Step) bool { return s.Op == "matmul" && s.Type.Shape[0] > embedding })
			summedByRow := slices.DeleteFunc(main, func(s reprise.Step) bool {
				return s.Op != "scatter_add" || !s.Type.Shape.Equal(array.Shape{symbols, gates})
			})
			if tall || len(summedByRow) != 1 {
				t.Errorf("want no product per token, and one sum by row:\n%s", report(t, program))
			}
		})
	}
}

package tests

import (
	"math"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/cpu"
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
			loss := descend(m, squaredError(m, build(m, m.weight(symbols, embedding), m.ids(symbols, batch, steps))))
			program := m.check(t, loss)
			compiled, err := compile.Compile(m.Graph, []*graph.Node{loss}, cpu.New(), compile.Options{Outline: true, Batch: true, Fuse: true})
			if err != nil {
				t.Fatal(err)
			}
			// The tokens may be the rows of a product, or the terms of its sums.
			perToken := slices.ContainsFunc(compiled.Listing().Bodies[0], func(step compile.Step) bool {
				return step.Name == "matmul" && slices.Max(step.Node.Inputs()[0].Shape()) > embedding
			})
			summedByRow := slices.DeleteFunc(program.Bodies()[0].Steps, func(s reprise.Step) bool {
				return s.Op != "scatter_add" || !s.Type.Shape.Equal(array.Shape{symbols, gates})
			})
			if perToken || len(summedByRow) != 1 {
				t.Errorf("want no product per token, and one sum by row:\n%s", report(t, program))
			}
		})
	}
}

func TestRowsThatAreNeverPickedMayHoldAnything(t *testing.T) {
	const picked, embedding, tokens = 2, 16, 40
	m := newModel(1, array.Float64)
	values := m.random(1, picked+2, embedding)
	values.SetFloat(picked*embedding, math.Inf(1))
	values.SetFloat(values.Size()-1, math.NaN())
	table := m.feed(values)
	x := nodes.Embedding(table, m.ids(picked, tokens))
	loss := nodes.Add(squaredError(m, m.linear(embedding, 5)(x)), squaredError(m, nodes.MatMul(x, m.weight(embedding, 5))))
	m.check(t, append(autodiff.Grad(loss, append(m.weights(), table)...), loss)...)
}

func TestRowsThatAreNeverPickedGetNoGradient(t *testing.T) {
	const picked, embedding, tokens = 2, 16, 40
	m := newModel(1, array.Float64)
	weights := m.random(1, embedding, 5)
	weights.SetFloat(0, math.Inf(1))
	table := m.input(picked+2, embedding)
	loss := nodes.Sum(nodes.MatMul(nodes.Embedding(table, m.ids(picked, tokens)), m.feed(weights)))
	m.check(t, nodes.Slice(autodiff.Grad(loss, table)[0], 0, picked, picked+2))
}

func TestManyPicksOfARowLoseNoAccuracy(t *testing.T) {
	const rows, embedding, tokens = 3, 16, 200_000
	m := newModel(1, array.Float32)
	table, w := m.weight(rows, embedding), m.weight(embedding, 2)
	ids := m.ids(rows, tokens)
	program := compiled(t, autodiff.Grad(nodes.Mean(nodes.MatMul(nodes.Embedding(table, ids), w)), table, w), reprise.Options{})
	wide := nodes.MatMul(nodes.Embedding(nodes.Cast(table, array.Float64), ids), nodes.Cast(w, array.Float64))
	requireClose(t, program, m.ran(t, program), m.evaluated(t, autodiff.Grad(nodes.Mean(wide), table, w)), 1e-5)
}

func TestSmallTablesGiveTheSameInfinitiesAndNaNs(t *testing.T) {
	const rows, embedding, tokens, gates = 3, 16, 14, 3
	special := []float64{math.Inf(1), math.Inf(-1), math.Inf(1), math.NaN(), 0}
	for seed := range uint64(60) {
		m := newModel(seed, array.Float32)
		values := []*array.Array{m.random(1, rows, embedding), m.random(1, embedding, gates), m.random(1, tokens, gates)}
		for i := range tokens { // Terms of one sign keep an infinity.
			values[2].SetFloat(i*gates, 1)
		}
		for range 3 {
			a := values[m.rng.IntN(len(values))]
			a.SetFloat(m.rng.IntN(a.Size()), special[m.rng.IntN(len(special))])
		}
		table, w := m.feed(values[0]), m.feed(values[1])
		x := nodes.Gather(table, 0, nodes.Shift(m.ids(2*rows, tokens), -rows))
		y, cotangent := nodes.MatMul(x, w), m.feed(values[2])
		outputs := append(autodiff.VJP([]*graph.Node{y}, []*graph.Node{cotangent}, []*graph.Node{table, w}), y, nodes.MatMul(nodes.Transpose(cotangent), x))
		got := m.ran(t, compiled(t, outputs, reprise.Options{}))
		for i, want := range m.evaluated(t, outputs) {
			if !slices.EqualFunc(got[i].Float64s(), want.Float64s(), func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) < 1e-5 }) {
				t.Errorf("seed %d, result %d:\n got %v\nwant %v", seed, i, got[i].Float64s(), want.Float64s())
			}
		}
	}
}

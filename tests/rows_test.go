package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
)

const tableRows, tableWidth = 200, 3

// lookups are ways to read a table with ids of shape [4, 5], some of which repeat.
var lookups = map[string]func(m *model, table, ids *graph.Node) *graph.Node{
	"at once": func(_ *model, table, ids *graph.Node) *graph.Node { return nodes.Embedding(table, ids) },
	"from the end, and with other ids": func(_ *model, table, ids *graph.Node) *graph.Node {
		first := nodes.Cast(nodes.Index(ids, 0, 0), array.Int32)
		return nodes.Mul(nodes.Gather(table, 0, nodes.Shift(ids, -tableRows)), nodes.Embedding(table, first))
	},
	"in a Go loop": func(m *model, table, ids *graph.Node) *graph.Node {
		h := m.zeros(5, tableWidth)
		for t := range 16 {
			h = nodes.Tanh(nodes.Add(h, nodes.Embedding(table, nodes.Index(ids, 0, t%4))))
		}
		return nodes.Sum(h, 0)
	},
	"in a Scan": func(m *model, table, ids *graph.Node) *graph.Node {
		final, _ := nodes.Scan([]*graph.Node{m.zeros(5, tableWidth)}, []*graph.Node{ids}, func(h, row []*graph.Node) (next, outputs []*graph.Node) {
			return []*graph.Node{nodes.Tanh(nodes.Add(h[0], nodes.Embedding(table, row[0])))}, nil
		}, nodes.ScanOptions{})
		return final[0]
	},
	"in bags": func(_ *model, table, ids *graph.Node) *graph.Node {
		return nodes.EmbeddingBag(table, ids, nodes.BagOptions{})
	},
}

// dense hides from the updater what an optimizer allows.
type dense struct{ optim.Optimizer }

func (d dense) Spec() (optim.Spec, error) {
	spec, err := d.Optimizer.Spec()
	spec.Sparse, spec.Lazy = false, false
	return spec, err
}

// trainTable takes a step on ids below 8, and one on ids from 4 to 11, with clipping.
func trainTable(t *testing.T, optimizer optim.Optimizer, read func(m *model, table, ids *graph.Node) *graph.Node) (values []*array.Array, program *reprise.Program) {
	t.Helper()
	m := newModel(1, array.Float64)
	table := m.weight(tableRows, tableWidth)
	updater := must(optim.New(&struct{ Table *graph.Variable }{table.Variable()}, optimizer, optim.Options{ClipNorm: 0.5}))
	m.variables = append(m.variables, updater.State().All()...)
	program = m.check(t, updater.Minimize(nn.Average(nodes.Sin(read(m, table, m.ids(1, 4, 5))), nil)))
	for _, first := range []int{0, 4} {
		for i := range m.inputs["a"].Size() {
			m.inputs["a"].SetFloat(i, float64(first+i%8))
		}
		values = append(values, table.Variable().Value())
		must(program.Run(t.Context(), m.inputs))
	}
	return append(values, table.Variable().Value()), program
}

func requireNoWholeTable(t *testing.T, program *reprise.Program) {
	t.Helper()
	for _, body := range program.Bodies() {
		for _, step := range body.Steps {
			if step.Type.Shape.Equal(array.Shape{tableRows, tableWidth}) && !strings.HasSuffix(step.Op, " scatter_set") {
				t.Errorf("%v takes the whole table:\n%s", step, report(t, program))
			}
		}
	}
}

func TestSparseStepsEqualDenseOnes(t *testing.T) {
	for name, read := range lookups {
		for _, optimizer := range []optim.Optimizer{optim.SGD{LR: 0.1}, optim.Adagrad{LR: 0.1}} {
			t.Run(fmt.Sprintf("%s/%T", name, optimizer), func(t *testing.T) {
				want, _ := trainTable(t, dense{optimizer}, read)
				got, program := trainTable(t, optimizer, read)
				requireClose(t, program, got, want, 1e-12)
				requireNoWholeTable(t, program)
			})
		}
	}
}

func TestLazyAdamMovesOnlyTheRowsOfEachStep(t *testing.T) {
	rows := func(a *array.Array, from, to int) *array.Array { return must(a.Rows(from, to)) }
	for name, read := range lookups {
		t.Run(name, func(t *testing.T) {
			eager, _ := trainTable(t, optim.Adam{LR: 0.1}, read)
			lazy, program := trainTable(t, optim.Adam{LR: 0.1, Lazy: true}, read)
			// Only rows 0 to 3 have momentum and no gradient in the second step.
			requireClose(t, program,
				[]*array.Array{lazy[1], rows(lazy[2], 0, 4), rows(lazy[2], 4, tableRows)},
				[]*array.Array{eager[1], rows(eager[1], 0, 4), rows(eager[2], 4, tableRows)}, 1e-12)
			if rows(eager[2], 0, 4).Equal(rows(eager[1], 0, 4)) {
				t.Error("plain Adam has left those rows alone too")
			}
			requireNoWholeTable(t, program)
		})
	}
}

func TestATiedTableIsUpdatedWhole(t *testing.T) {
	tied := func(_ *model, table, ids *graph.Node) *graph.Node {
		return nodes.MatMul(nodes.Embedding(table, ids), nodes.Transpose(table))
	}
	want, _ := trainTable(t, optim.Adam{}, tied)
	got, program := trainTable(t, optim.Adam{Lazy: true}, tied)
	requireClose(t, program, got, want, 0)
}

func TestChangesOfPartsAreAssignedInPlace(t *testing.T) {
	for name, c := range map[string]struct {
		build func(m *model, table, other, at *graph.Node) (output *graph.Node)
		whole bool
	}{
		"several, in order": {build: func(m *model, table, _, at *graph.Node) *graph.Node {
			for range 20 {
				table = nodes.UpdateAt(table, 0, at, m.input(2, tableWidth))
				table = nodes.ScatterAdd(table, 0, nodes.Reshape(at, 1), nodes.Transpose(m.input(tableWidth, 1)))
			}
			m.Assign(m.variables[0], table)
			return at
		}},
		"each from the other's old rows": {build: func(m *model, table, other, at *graph.Node) *graph.Node {
			m.Assign(m.variables[0], nodes.UpdateAt(table, 0, at, nodes.Slice(other, 0, 0, 5)))
			m.Assign(m.variables[1], nodes.UpdateAt(other, 0, at, nodes.Slice(table, 0, 0, 5)))
			return at
		}},
		"from its own rows": {build: func(m *model, table, _, at *graph.Node) *graph.Node {
			m.Assign(m.variables[0], nodes.UpdateAt(table, 0, nodes.Shift(at, 1), nodes.Slice(table, 0, 0, 5)))
			return nodes.Index(table, 0, 2)
		}},
		"while another update reads it": {whole: true, build: func(m *model, table, other, at *graph.Node) *graph.Node {
			m.Assign(m.variables[0], nodes.UpdateAt(table, 1, at, m.input(tableRows, 1)))
			m.Assign(m.variables[1], nodes.Add(other, table))
			return at
		}},
		"and read afterwards": {whole: true, build: func(m *model, table, other, at *graph.Node) *graph.Node {
			first := nodes.UpdateAt(table, 0, at, m.input(1, tableWidth))
			second := nodes.UpdateAt(first, 0, nodes.Shift(at, 3), nodes.Slice(first, 0, 0, 2))
			m.Assign(m.variables[0], second)
			m.Assign(m.variables[1], nodes.Add(other, second))
			return nodes.Sum(first)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(1, array.Float32)
			table, other, at := m.weight(tableRows, tableWidth), m.weight(tableRows, tableWidth), m.ids(2)
			program := m.check(t, c.build(m, table, other, at))
			if bytes := program.Stats().ArenaBytes; !c.whole && bytes >= table.Type().Bytes() {
				t.Errorf("the arena has %d bytes:\n%s", bytes, report(t, program))
			}
			before := graph.Snapshot(m.variables...)
			m.inputs["a"].SetFloat(0, tableRows)
			if _, err := program.Run(t.Context(), m.inputs); err == nil || !strings.Contains(err.Error(), "rows_test.go") {
				t.Errorf("a part outside the variable gave %v", err)
			}
			requireClose(t, program, graph.Snapshot(m.variables...), before, 0)
		})
	}
}

package tests

import (
	"math"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

var storageTypes = []array.DType{array.BFloat16, array.Float16, array.Int8}

func TestCastsBetweenStorageTypesAndAllOthers(t *testing.T) {
	values := array.Vector(0, 1, 2, 100, 1.3, 77.77)
	for _, stored := range storageTypes {
		for _, other := range append([]array.DType{array.Float32, array.Float64, array.Int32, array.Int64, array.Uint8, array.Bool}, storageTypes...) {
			m := newModel(1, array.Float32)
			from, to := values.As(other), values.As(stored)
			program := m.check(t, nodes.Cast(m.feed(from), stored), nodes.Cast(m.feed(to), other))
			requireClose(t, program, m.ran(t, program), []*array.Array{from.As(stored), to.As(other)}, 0)
		}
	}
}

func TestCastToInt8ClipsFloatsAndWrapsIntegers(t *testing.T) {
	m := newModel(1, array.Float32)
	floats, integers := array.Vector(300, -1e30, math.NaN(), -1.9), array.Vector[int64](130, -129)
	program := m.check(t, nodes.Cast(m.feed(floats), array.Int8), nodes.Cast(m.feed(integers), array.Int8))
	requireClose(t, program, m.ran(t, program), []*array.Array{array.Vector[int32](127, -128, 0, -1).As(array.Int8), array.Vector[int32](-126, 127).As(array.Int8)}, 0)
}

// An op either gives what it would on the widened values, or says that it cannot.
func TestOpsMoveStorageTypesOrRefuseThem(t *testing.T) {
	type op = func(m *model, x *graph.Node) *graph.Node
	first := func(outputs []*graph.Node, _ []*graph.Node) *graph.Node { return outputs[0] }
	moves := map[string]op{
		"transpose": func(_ *model, x *graph.Node) *graph.Node { return nodes.Reshape(nodes.Transpose(x), 3, 8) },
		"slice":     func(_ *model, x *graph.Node) *graph.Node { return nodes.Slice(x, 1, 1, 4) },
		"concat":    func(_ *model, x *graph.Node) *graph.Node { return nodes.Concat(1, x, x) },
		"broadcast": func(_ *model, x *graph.Node) *graph.Node { return nodes.BroadcastTo(x, 2, 4, 6) },
		"gather":    func(m *model, x *graph.Node) *graph.Node { return nodes.Gather(x, 1, m.ids(6, 5)) },
		"embedding": func(m *model, x *graph.Node) *graph.Node { return nodes.Embedding(x, m.ids(4, 2, 3)) },
		"scatter": func(m *model, x *graph.Node) *graph.Node {
			return nodes.Scatter(x, 0, m.ids(4, 1), nodes.Slice(x, 0, 3, 4))
		},
		"update": func(m *model, x *graph.Node) *graph.Node {
			return nodes.UpdateAt(x, 1, m.ids(3), nodes.Slice(x, 1, 4, 6))
		},
		"scan": func(_ *model, x *graph.Node) *graph.Node {
			return first(nodes.Scan([]*graph.Node{nodes.Index(x, 0, 0)}, []*graph.Node{x},
				func(state, row []*graph.Node) (_, _ []*graph.Node) { return row, state }, nodes.ScanOptions{}))
		},
	}
	refusals := map[string]op{
		"add":     func(_ *model, x *graph.Node) *graph.Node { return nodes.Add(x, x) },
		"scale":   func(_ *model, x *graph.Node) *graph.Node { return nodes.Scale(x, 2) },
		"mean":    func(_ *model, x *graph.Node) *graph.Node { return nodes.Mean(x) },
		"softmax": func(_ *model, x *graph.Node) *graph.Node { return nodes.Softmax(x, -1) },
		"norm":    func(_ *model, x *graph.Node) *graph.Node { return nodes.LayerNorm(x, nil, nil, nodes.NormOptions{}) },
		"dropout": func(m *model, x *graph.Node) *graph.Node { m.SetRandomKey(m.ids(9, 2)); return nodes.Dropout(x, 0.5) },
		"bag": func(m *model, x *graph.Node) *graph.Node {
			return nodes.EmbeddingBag(x, m.ids(4, 2, 3), nodes.BagOptions{})
		},
	}
	for _, dtype := range storageTypes {
		for name, f := range moves {
			t.Run(name+" of "+dtype.String(), func(t *testing.T) {
				stored, wide := newModel(1, array.Float32), newModel(1, array.Float32)
				program := stored.check(t, f(stored, stored.feed(stored.random(100, 4, 6).As(dtype))))
				want := wide.evaluated(t, []*graph.Node{f(wide, wide.feed(wide.random(100, 4, 6).As(dtype).As(array.Float32)))})
				requireClose(t, program, stored.ran(t, program), []*array.Array{want[0].As(dtype)}, 0)
			})
		}
		for name, f := range refusals {
			m := newModel(1, array.Float32)
			_, err := reprise.Compile([]*graph.Node{f(m, m.feed(array.Zeros(dtype, 4, 6)))}, reprise.Options{})
			if err == nil || !strings.Contains(err.Error(), dtype.String()) || !strings.Contains(err.Error(), "Cast") {
				t.Errorf("%s of %v gave %v, want an error that names the type and Cast", name, dtype, err)
			}
		}
	}
}

func TestProductsReadNarrowOperandsAndPassGradients(t *testing.T) {
	for _, dtype := range []array.DType{array.BFloat16, array.Float16} {
		results := func(operand func(*graph.Node) *graph.Node) (*reprise.Program, []*array.Array) {
			m := newModel(1, array.Float32)
			x, w := m.input(2, 5, 7), m.weight(3, 7)
			narrow := operand(nodes.Cast(w, dtype))
			loss := squaredError(m, nodes.MatMul(x, nodes.Transpose(narrow)))
			outputs := append(autodiff.Grad(loss, x, w), loss)
			program := compiled(t, outputs, reprise.Options{})
			requireClose(t, program, m.ran(t, program), m.evaluated(t, outputs), m.rounding())
			return program, m.ran(t, program)
		}
		program, got := results(func(w *graph.Node) *graph.Node { return w })
		_, want := results(func(w *graph.Node) *graph.Node { return nodes.Cast(w, array.Float32) })
		requireClose(t, program, got, want, 1e-4)
	}
}

// A weight that is rounded for two uses gets the sum of their gradients.
func TestGradientsOfANarrowValueAddUp(t *testing.T) {
	m := newModel(1, array.Float32)
	w := m.input(4, 3)
	narrow := nodes.Cast(w, array.BFloat16)
	ids := m.feed(array.Vector[int64](1, 1, 2))
	sum := func(x *graph.Node) *graph.Node { return nodes.Sum(nodes.Cast(x, array.Float32)) }
	loss := nodes.Add(nodes.Add(sum(narrow), sum(nodes.Embedding(narrow, ids))), sum(nodes.Slice(narrow, 1, 0, 1)))
	loss = nodes.Add(loss, sum(nodes.BroadcastTo(nodes.Concat(0, narrow, narrow), 5, 8, 3)))
	program := m.check(t, autodiff.Grad(loss, w)...)
	requireClose(t, program, m.ran(t, program), []*array.Array{array.Must(array.FromSlice([]float32{12, 11, 11, 14, 13, 13, 13, 12, 12, 12, 11, 11}, 4, 3))}, 0)
}

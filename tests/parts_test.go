package tests

import (
	"slices"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// A turn takes a state [1 side], a buffer with a row for each turn, and its own number.
type turn func(h, buffer, at *graph.Node) (nextH, nextBuffer *graph.Node)

// A repeater runs a turn once for each row of the buffer.
type repeater func(m *model, h, buffer *graph.Node, f turn) (lastH, lastBuffer *graph.Node)

func inGo(m *model, h, buffer *graph.Node, f turn) (_, _ *graph.Node) {
	for t := range buffer.Dim(0) {
		h, buffer = f(h, buffer, m.Const(array.Scalar(int64(t))))
	}
	return h, buffer
}

func inScan(m *model, h, buffer *graph.Node, f turn) (_, _ *graph.Node) {
	numbers := nodes.Range(m.Graph, array.Int64, 0, float64(buffer.Dim(0)), 1)
	final, _ := nodes.Scan([]*graph.Node{h, buffer}, []*graph.Node{numbers}, func(states, rows []*graph.Node) (next, _ []*graph.Node) {
		h, buffer := f(states[0], states[1], rows[0])
		return []*graph.Node{h, buffer}, nil
	}, nodes.ScanOptions{})
	return final[0], final[1]
}

func sometimes(h *graph.Node, then, otherwise func() *graph.Node) *graph.Node {
	return nodes.Cond(nodes.Greater(nodes.Sum(h), nodes.Like(h, 0)),
		func() []*graph.Node { return []*graph.Node{then()} },
		func() []*graph.Node { return []*graph.Node{otherwise()} })[0]
}

// partialTurns are the ways to read or write one row per turn. They are given x, of the buffer's shape.
var partialTurns = map[string]func(x *graph.Node) turn{
	"transposed": reading(func(x, _, at *graph.Node) *graph.Node {
		return nodes.Transpose(nodes.SliceAt(nodes.Transpose(x), 1, at, 1))
	}),
	"reshaped and scaled": reading(func(x, _, at *graph.Node) *graph.Node {
		return nodes.Reshape(nodes.SliceAt(nodes.Scale(nodes.Reshape(x, -1, 2, side/2), 0.5), 0, at, 1), 1, side)
	}),
	"gathered from a function": reading(func(x, _, at *graph.Node) *graph.Node {
		return nodes.Gather(nodes.Mul(nodes.Sin(x), nodes.OnesLike(x)), 0, nodes.Unsqueeze(at, 0))
	}),
	"sliced in a branch": reading(func(x, h, at *graph.Node) *graph.Node {
		return sometimes(h, func() *graph.Node { return nodes.SliceAt(x, 0, at, 1) }, func() *graph.Node { return nodes.Neg(h) })
	}),
	"read in both branches": reading(func(x, h, at *graph.Node) *graph.Node {
		return sometimes(h,
			func() *graph.Node { return nodes.Mul(nodes.SliceAt(x, 0, at, 1), nodes.Gather(x, 0, nodes.Neg(at))) },
			func() *graph.Node { return nodes.Sin(nodes.SliceAt(x, 0, at, 1)) })
	}),
	"transposed in a branch": reading(func(x, h, at *graph.Node) *graph.Node {
		return sometimes(h, func() *graph.Node { return nodes.Neg(h) }, func() *graph.Node {
			return nodes.Transpose(nodes.SliceAt(nodes.Transpose(x), 1, at, 1))
		})
	}),
	"updated": writing(func(h, buffer, at *graph.Node) *graph.Node { return nodes.UpdateAt(buffer, 0, at, h) }),
	"scattered": writing(func(h, buffer, at *graph.Node) *graph.Node {
		return nodes.Scatter(buffer, 0, nodes.Stack(0, at, nodes.Neg(at)), nodes.Concat(0, h, nodes.Sin(h)))
	}),
	"added to": writing(func(h, buffer, at *graph.Node) *graph.Node {
		return nodes.ScatterAdd(buffer, 0, nodes.Unsqueeze(at, 0), h)
	}),
	"read and updated": func(x *graph.Node) turn {
		return func(h, buffer, at *graph.Node) (_, _ *graph.Node) {
			h = nodes.Tanh(nodes.Add(nodes.Mul(h, nodes.SliceAt(buffer, 0, at, 1)), nodes.SliceAt(x, 0, at, 1)))
			return h, nodes.UpdateAt(buffer, 0, at, h)
		}
	},
	"gathered and scattered": func(x *graph.Node) turn {
		return func(h, buffer, at *graph.Node) (_, _ *graph.Node) {
			buffer = nodes.Scatter(buffer, 0, nodes.Unsqueeze(at, 0), h)
			return nodes.Tanh(nodes.Add(nodes.Mul(h, nodes.Gather(buffer, 0, nodes.Neg(at))), nodes.SliceAt(x, 0, at, 1))), buffer
		}
	},
}

func reading(row func(x, h, at *graph.Node) *graph.Node) func(x *graph.Node) turn {
	return func(x *graph.Node) turn {
		return func(h, buffer, at *graph.Node) (_, _ *graph.Node) {
			return nodes.Tanh(nodes.Add(h, row(x, h, at))), buffer
		}
	}
}

func writing(write func(h, buffer, at *graph.Node) *graph.Node) func(x *graph.Node) turn {
	return func(x *graph.Node) turn {
		return func(h, buffer, at *graph.Node) (_, _ *graph.Node) {
			h = nodes.Tanh(nodes.Add(h, nodes.SliceAt(x, 0, at, 1)))
			return h, write(h, buffer, at)
		}
	}
}

func partialLoss(m *model, turns int, repeat repeater, turnOn func(x *graph.Node) turn) *graph.Node {
	h, buffer := repeat(m, m.weight(1, side), m.weight(turns, side), turnOn(m.weight(turns, side)))
	return nodes.Add(nodes.Sum(h), nodes.Mean(nodes.Sin(buffer)))
}

// elementsMade counts the elements of the results of a run's steps, but for those that change an array in place.
func elementsMade(program *reprise.Program) (count int) {
	for _, body := range program.Bodies() {
		for _, step := range body.Steps {
			if !slices.Contains([]string{"slice_set", "slice_add", "scatter_set", "scatter_add"}, step.Op) {
				count += body.Calls * step.Type.Shape.Size()
			}
		}
	}
	return count
}

func TestGradientsOfRowsAreLinear(t *testing.T) {
	for name, turnOn := range partialTurns {
		for style, repeat := range map[string]repeater{"Go": inGo, "Scan": inScan} {
			t.Run(name+" in "+style, func(t *testing.T) {
				costs := func(turns int) (elements, bytes int) {
					m := newModel(1, array.Float64)
					program := compiled(t, autodiff.GradOrNil(partialLoss(m, turns, repeat, turnOn), m.weights()...), reprise.Options{})
					return elementsMade(program), program.Stats().ArenaBytes
				}
				elements, bytes := costs(100)
				if moreElements, moreBytes := costs(400); moreElements > 5*elements || moreBytes > 5*bytes {
					t.Errorf("four times the turns make %d elements, not %d, in %d bytes, not %d", moreElements, elements, moreBytes, bytes)
				}
			})
		}
	}
}

func TestGradientsOfRowsAreRight(t *testing.T) {
	for name, turnOn := range partialTurns {
		for style, repeat := range map[string]repeater{"Go": inGo, "Scan": inScan} {
			t.Run(name+" in "+style, func(t *testing.T) {
				m := newModel(1, array.Float64)
				loss := partialLoss(m, 24, repeat, turnOn)
				slope := requireSlope(t, m, loss)
				requireSlope(t, m, slope)
				m.check(t, append(autodiff.Grad(slope, m.weights()[0], m.weights()[2]), slope)...)
			})
		}
	}
}

// Equal arrays share the sum of their gradients, unless that would be seen.
func TestEqualArraysKeepTheirOwnGradients(t *testing.T) {
	m := newModel(1, array.Float64)
	x := m.input(16)
	first, second := nodes.Sin(x), nodes.Sin(x)
	y := nodes.Add(nodes.Index(nodes.Neg(first), 0, 1), nodes.Index(nodes.Neg(second), 0, 2))
	for i, grad := range m.evaluated(t, autodiff.Grad(y, first, second)) {
		want := array.Zeros(array.Float64, 16)
		if want.SetFloat(1+i, -1); !slices.Equal(grad.Float64s(), want.Float64s()) {
			t.Errorf("gradient %d is %v", i, grad)
		}
	}
}

// A branch that is not taken has no part in a run, whatever places it would read.
func TestBranchThatIsNotTakenReadsNowhere(t *testing.T) {
	m := newModel(1, array.Float64)
	x, far := m.weight(32, side), m.feed(array.Scalar[int64](99))
	y := nodes.Cond(m.feed(array.Scalar(false)), func() []*graph.Node {
		backward := nodes.SliceStep(x, 0, 9, 7, -1)
		return []*graph.Node{nodes.Sum(nodes.Mul(nodes.Mul(nodes.SliceAt(x, 0, far, 1), nodes.Gather(x, 0, far)), backward))}
	}, func() []*graph.Node { return []*graph.Node{nodes.Like(x, 1)} })[0]
	grad := m.ran(t, m.check(t, autodiff.Grad(y, x)...))[0]
	if slices.ContainsFunc(grad.Float64s(), func(v float64) bool { return v != 0 }) {
		t.Errorf("the gradient is %v", grad)
	}
}

func TestALoopLaysOutWhatItLooksUpOnce(t *testing.T) {
	m := newModel(1, array.Float32)
	table, ids, h := nodes.Transpose(m.input(side, 500)), m.ids(500, 40, side), m.input(side, side)
	for turn := range 40 {
		h = nodes.Tanh(nodes.Add(h, nodes.Embedding(table, nodes.Index(ids, 0, turn))))
	}
	program := m.check(t, h)
	for _, body := range program.Bodies()[1:] {
		if slices.ContainsFunc(body.Steps, func(s reprise.Step) bool { return s.Op == "copy" }) {
			t.Errorf("%s copies:\n%s", body.Name, report(t, program))
		}
	}
}

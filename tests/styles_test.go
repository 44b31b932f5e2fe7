package tests

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/cpu"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/nodes"
)

func sameType(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in[:1], nil }

// blendOp is an elementwise op of a user's, with a number for its attribute.
var blendOp = graph.Register(graph.Op{
	Name:  "tests.blend",
	Shape: sameType,
	Elementwise: func(n *graph.Node) graph.Row {
		share := n.Attrs().(float64)
		return graph.Binary(func(dst, a, b []float64) {
			for i := range dst {
				dst[i] = a[i] + share*b[i]
			}
		})
	},
	Backward: func(b *graph.Backward) []*graph.Node {
		return []*graph.Node{b.Grad[0], nodes.Scale(b.Grad[0], b.Attrs.(float64))}
	},
})

// rotateOp moves the elements along by its attribute.
var rotateOp *graph.Op

func init() {
	rotateOp = graph.Register(graph.Op{
		Name:  "tests.rotate",
		Shape: sameType,
		Forward: func(c *graph.Call) error {
			out := graph.Data[float64](c.Out[0])
			for i, v := range graph.Data[float64](c.In[0]) {
				out[(i+c.Attrs.(int)%len(out)+len(out))%len(out)] = v
			}
			return nil
		},
		Backward: func(b *graph.Backward) []*graph.Node {
			return []*graph.Node{graph.Apply(rotateOp, -b.Attrs.(int), b.Grad[0])}
		},
	})
}

// entry is the attribute of journalOp, which writes down its label each time that it runs.
type entry struct {
	journal *[]int
	label   int
}

var journalOp = graph.Register(graph.Op{
	Name:   "tests.journal",
	Effect: true,
	Shape: func([]graph.Type, graph.Attrs) ([]graph.Type, error) {
		return []graph.Type{{DType: array.Bool, Shape: array.Shape{0}}}, nil
	},
	Forward: func(c *graph.Call) error {
		e := c.Attrs.(entry)
		*e.journal = append(*e.journal, e.label)
		return nil
	},
})

// writer builds a loop. Its rng makes the choices that differ from turn to turn.
type writer struct {
	*model
	turns   int
	journal []int
	labels  int // how many entries have been built
}

func (w *writer) note(x *graph.Node) {
	graph.Apply(journalOp, entry{&w.journal, w.labels}, x)
	w.labels++
}

// A style is one way to write a part of a turn. It returns that part, and what ends the loop, if anything does.
type style func(w *writer) (turn func(t int, h *graph.Node) *graph.Node, end func() *graph.Node)

type turnFunc = func(t int, h *graph.Node) *graph.Node

func swapped(rng *rand.Rand, f func(a, b *graph.Node) *graph.Node, a, b *graph.Node) *graph.Node {
	if rng.IntN(2) == 0 {
		return f(b, a)
	}
	return f(a, b)
}

var styles = []struct {
	name  string
	write style
}{
	{"scalars", func(*writer) (turnFunc, func() *graph.Node) {
		return func(t int, h *graph.Node) *graph.Node {
			return nodes.LeakyReLU(nodes.Shift(nodes.Scale(h, 1+1/float64(t+2)), 0.01*float64(t%7)), 0.5+1/float64(t+3))
		}, nil
	}},
	{"attributes of a user's ops", func(w *writer) (turnFunc, func() *graph.Node) {
		x := w.weight(w.turns, side, side)
		return func(t int, h *graph.Node) *graph.Node {
			row := nodes.Index(x, 0, t)
			row = nodes.MatMul(graph.Apply(blendOp, 1/float64(t+1), row, nodes.Sin(row)), nodes.Index(x, 0, 0))
			return graph.Apply(rotateOp, t, graph.Apply(blendOp, 0.1+0.01*float64(t), h, row))
		}, nil
	}},
	{"effects", func(w *writer) (turnFunc, func() *graph.Node) {
		x := w.input(w.turns, side)
		return func(t int, h *graph.Node) *graph.Node {
			w.note(h)
			nodes.Assert(nodes.IsFinite(h), fmt.Sprint("turn ", t))
			w.note(nodes.Index(x, 0, t))
			return h
		}, nil
	}},
	{"gates in any order", func(w *writer) (turnFunc, func() *graph.Node) {
		x, u, v := w.weight(w.turns, side, side), w.matrices(4), w.matrices(4)
		return func(t int, h *graph.Node) *graph.Node {
			var gates [4]*graph.Node
			for _, k := range w.rng.Perm(len(gates)) {
				gates[k] = nodes.Sigmoid(swapped(w.rng, nodes.Add, nodes.MatMul(nodes.Index(x, 0, t), u[k]), nodes.MatMul(h, v[k])))
			}
			return nodes.Sub(swapped(w.rng, nodes.Mul, gates[0], gates[1]), swapped(w.rng, nodes.Mul, gates[2], nodes.Tanh(gates[3])))
		}, nil
	}},
	{"a growing result", func(w *writer) (turnFunc, func() *graph.Node) {
		all := w.weight(side, 2)
		return func(_ int, h *graph.Node) *graph.Node {
			all = nodes.Concat(1, all, h)
			return h
		}, func() *graph.Node { return nodes.Sin(nodes.CumSum(all, 1)) }
	}},
	{"a branch", func(w *writer) (turnFunc, func() *graph.Node) {
		x, signal := w.weight(w.turns, side), w.input(w.turns)
		return func(t int, h *graph.Node) *graph.Node {
			return nodes.Cond(nodes.Greater(nodes.Index(signal, 0, t), nodes.Like(h, 0)),
				func() []*graph.Node {
					return []*graph.Node{nodes.Shift(nodes.Add(h, nodes.Index(x, 0, t)), 1/float64(t+1))}
				},
				func() []*graph.Node { return []*graph.Node{nodes.Mul(h, nodes.Like(h, 1+1/float64(t+2)))} })[0]
		}, nil
	}},
	{"an inner scan", func(*writer) (turnFunc, func() *graph.Node) {
		return func(t int, h *graph.Node) *graph.Node {
			final, _ := nodes.Scan([]*graph.Node{h}, nil, func(s, _ []*graph.Node) (_, _ []*graph.Node) {
				return []*graph.Node{nodes.Sin(nodes.Scale(s[0], 1+1/float64(t+2)))}, nil
			}, nodes.ScanOptions{Turns: 2})
			return final[0]
		}, nil
	}},
	{"if", func(w *writer) (turnFunc, func() *graph.Node) {
		u := w.weight(side, side)
		return func(t int, h *graph.Node) *graph.Node {
			if w.rng.IntN(3) == 0 {
				return nodes.Scale(nodes.Sin(nodes.MatMul(h, u)), 1+1/float64(t+2))
			}
			return h
		}, nil
	}},
	{"if and else", func(w *writer) (turnFunc, func() *graph.Node) {
		total, u := w.input(side, side), w.weight(side)
		return func(_ int, h *graph.Node) *graph.Node {
			if w.rng.IntN(2) == 0 {
				w.note(h)
				return nodes.Erf(h)
			}
			total = nodes.Sub(total, h)
			return nodes.Cos(nodes.Mul(h, u))
		}, func() *graph.Node { return total }
	}},
}

func (w *writer) matrices(count int) []*graph.Node {
	return lists.Map(make([]int, count), func(int) *graph.Node { return w.weight(side, side) })
}

// loop returns the loss of a recurrence whose turns have all these parts.
func (w *writer) loop(parts ...style) *graph.Node {
	var turns []turnFunc
	var ends []func() *graph.Node
	for _, part := range parts {
		turn, end := part(w)
		if turns = append(turns, turn); end != nil {
			ends = append(ends, end)
		}
	}
	x, u, h := w.input(w.turns, side, side), w.weight(side, side), w.input(side, side)
	for t := range w.turns {
		for _, turn := range turns {
			h = turn(t, h)
		}
		h = nodes.Tanh(nodes.Add(nodes.MatMul(h, u), nodes.Index(x, 0, t)))
	}
	loss := nodes.Mean(h)
	for _, end := range ends {
		loss = nodes.Add(loss, nodes.Mean(end()))
	}
	return loss
}

// randomBody is a style of random ops, which with odds over 1 only some turns have.
func randomBody(odds int) style {
	return func(w *writer) (turnFunc, func() *graph.Node) {
		seed, ops, u, other := w.rng.Uint64(), 1+w.rng.IntN(6), w.weight(side, side), w.input(side, side)
		return func(_ int, h *graph.Node) *graph.Node {
			if w.rng.IntN(odds) > 0 {
				return h
			}
			x := newMixer(seed, u, other, h).grow(ops)
			other = x.pick()
			return nodes.Add(h, nodes.Tanh(x.pool[len(x.pool)-1]))
		}, func() *graph.Node { return nodes.Sin(other) }
	}
}

// tree returns the loss of a recursion over a random tree, with a term for each node.
func (w *writer) tree(leaves int, inner func(a, b *graph.Node) *graph.Node) *graph.Node {
	table, ids, x, u := w.weight(10, side), w.ids(10, leaves, side), w.weight(leaves, side, side), w.matrices(3)
	loss := nodes.Like(x, 0)
	var encode func(from, to int) *graph.Node
	encode = func(from, to int) *graph.Node {
		if to-from == 1 {
			return nodes.Tanh(nodes.MatMul(nodes.Add(nodes.Embedding(table, nodes.Index(ids, 0, from)), nodes.Index(x, 0, from)), u[0]))
		}
		middle := from + 1 + w.rng.IntN(to-from-1)
		a, b := encode(from, middle), encode(middle, to)
		h := nodes.Tanh(inner(nodes.MatMul(a, u[1]), nodes.MatMul(b, nodes.Transpose(u[2]))))
		loss = nodes.Add(loss, nodes.Mean(nodes.Square(h)))
		return h
	}
	root := encode(0, leaves)
	return nodes.Add(nodes.Mean(root), loss)
}

func withGradients(m *model, loss *graph.Node) []*graph.Node {
	return append(slices.DeleteFunc(autodiff.GradOrNil(loss, m.weights()...), func(n *graph.Node) bool { return n == nil }), loss)
}

// checkWithEffects is check, and that every run has had all effects in their order.
func (w *writer) checkWithEffects(t *testing.T, outputs []*graph.Node) *reprise.Program {
	t.Helper()
	program := w.check(t, outputs...)
	w.journal = nil
	w.ran(t, program)
	w.checkJournal(t, 2)
	return program
}

func (w *writer) checkJournal(t *testing.T, runs int) {
	t.Helper()
	if want := slices.Repeat(mathx.Below(w.labels), runs); !slices.Equal(w.journal, want) {
		t.Fatalf("the effects ran as %v", w.journal)
	}
}

var passName = regexp.MustCompile(`== after (.*) ==`)

// checkWithout leaves out one pass, the next one for each seed.
func (w *writer) checkWithout(t *testing.T, seed int, outputs []*graph.Node) {
	t.Helper()
	var dump strings.Builder
	compiled(t, []*graph.Node{nodes.Neg(newModel(0, array.Float64).input(1))}, reprise.Options{Dump: &dump})
	passes := passName.FindAllStringSubmatch(dump.String(), -1)
	passes = passes[1 : len(passes)-1]
	options := compile.Options{Outline: true, Batch: true, Fuse: true, Verify: true, Without: passes[seed%len(passes)][1]}
	code, err := compile.Compile(w.Graph, outputs, cpu.New(), options)
	if err != nil {
		t.Fatal(err)
	}
	want := w.evaluated(t, outputs)
	w.journal = nil
	got := w.results(t, func() ([]*array.Array, error) {
		values := lists.Map(outputs, func(n *graph.Node) *array.Array { return array.Zeros(n.DType(), n.Shape()...) })
		return values, code.Run(t.Context(), w.inputs, values)
	})
	if err := near.All(got, want, 1); err != nil {
		t.Errorf("without %q: %v", options.Without, err)
	}
	w.checkJournal(t, 1)
}

func TestRandomWaysOfWritingMatchPlainEvaluation(t *testing.T) {
	const programs = 40
	for seed := range programs {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &writer{model: newModel(uint64(seed), array.Float64)}
			w.turns = 10 + w.rng.IntN(50)
			parts := []style{randomBody(1 + w.rng.IntN(3))}
			for range w.rng.IntN(3) {
				parts = slices.Insert(parts, w.rng.IntN(len(parts)+1), styles[w.rng.IntN(len(styles))].write)
			}
			loss := w.loop(parts...)
			if body := w.rng.Uint64(); seed%4 == 0 {
				loss = nodes.Add(loss, w.tree(30, func(a, b *graph.Node) *graph.Node {
					if w.rng.IntN(20) == 0 {
						w.note(a)
					}
					return nodes.Add(nodes.Add(a, b), newMixer(body, a, b).grow(2).pick())
				}))
			}
			outputs := withGradients(w.model, loss)
			w.checkWithEffects(t, outputs)
			w.checkWithout(t, seed, outputs)
		})
	}
}

func TestEveryWayOfWritingRolls(t *testing.T) {
	for _, s := range styles {
		t.Run(s.name, func(t *testing.T) {
			w := &writer{model: newModel(1, array.Float64), turns: 200}
			program := w.checkWithEffects(t, withGradients(w.model, w.loop(s.write)))
			if size := program.Stats().Instructions; size > w.turns*3/4 {
				t.Errorf("%d turns give %d instructions:\n%.2000s", w.turns, size, report(t, program))
			}
		})
	}
}

func TestTheNodesOfATreeAreBatchedByDepth(t *testing.T) {
	const leaves = 500
	w := &writer{model: newModel(1, array.Float64)}
	program, run := w.check(t, withGradients(w.model, w.tree(leaves, nodes.Add))...), 0
	for _, body := range program.Bodies() {
		run += body.Calls * len(body.Steps)
	}
	if run > leaves {
		t.Errorf("a tree of %d leaves runs %d instructions", leaves, run)
	}
}

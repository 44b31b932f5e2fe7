package tests

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
)

type mappable = func(...*graph.Node) list

// looped is what Vmap must equal: a Go loop over the rows.
func looped(f mappable) mappable {
	return func(batches ...*graph.Node) list {
		var rows []list
		for i := range batches[0].Dim(0) {
			rows = append(rows, f(lists.Map(batches, func(b *graph.Node) *graph.Node { return nodes.Index(b, 0, i) })...))
		}
		outputs := make(list, len(rows[0]))
		for k := range outputs {
			outputs[k] = nodes.Stack(0, lists.Map(rows, func(row list) *graph.Node { return row[k] })...)
		}
		return outputs
	}
}

// reverseOp is a user's op with no Batch rule, which would go wrong if it were given more axes.
var reverseOp = graph.Register(graph.Op{
	Name:  "tests.reverse",
	Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in, nil },
	Forward: func(c *graph.Call) error {
		out := graph.Data[float64](c.Out[0])
		copy(out, graph.Data[float64](c.In[0]))
		slices.Reverse(out)
		return nil
	},
	Backward: func(b *graph.Backward) list { return list{graph.Apply(b.Out[0].Op(), nil, b.Grad[0])} },
})

// A nesting makes one function from a vector of 3 to a vector of 3 of another. w is an outer 3×3 matrix.
type nesting = func(f layer, w *graph.Node, over func(mappable) mappable) layer

var nestings = []nesting{
	func(f layer, _ *graph.Node, over func(mappable) mappable) layer { // Vmap
		return func(x *graph.Node) *graph.Node {
			mapped := over(func(row ...*graph.Node) list { return list{nodes.Mul(f(row[0]), x)} })
			return nodes.Mean(mapped(nodes.Stack(0, x, nodes.Cos(x)))[0], 0)
		}
	},
	func(f layer, _ *graph.Node, _ func(mappable) mappable) layer { // Grad
		return func(x *graph.Node) *graph.Node { return autodiff.Grad(nodes.Sum(nodes.Sin(f(x))), x)[0] }
	},
	func(f layer, w *graph.Node, _ func(mappable) mappable) layer { // JVP
		return func(x *graph.Node) *graph.Node {
			return nodes.Add(x, autodiff.JVP(list{f(x)}, list{x}, list{nodes.Index(w, 0, 0)})[0])
		}
	},
	func(f layer, w *graph.Node, _ func(mappable) mappable) layer { // Scan, with a state that starts shared and one that stays so
		return func(x *graph.Node) *graph.Node {
			first := nodes.Index(w, 0, 1)
			final, all := nodes.Scan(list{first, first}, list{nodes.Stack(0, x, first)}, func(s, row list) (next, outputs list) {
				return list{f(nodes.Add(s[0], row[0])), nodes.Cos(s[1])}, list{nodes.Mul(s[0], s[1])}
			}, nodes.ScanOptions{Reverse: true})
			return nodes.Add(final[0], nodes.Sum(all[0], 0))
		}
	},
	func(f layer, w *graph.Node, _ func(mappable) mappable) layer { // Cond, first on a shared value
		return func(x *graph.Node) *graph.Node {
			for _, tested := range []*graph.Node{w, x} {
				x = nodes.Cond(nodes.Greater(nodes.Sum(tested), nodes.Like(x, 0)), func() list { return list{f(x)} }, func() list { return list{nodes.Sin(x)} })[0]
			}
			return x
		}
	},
	func(f layer, _ *graph.Node, _ func(mappable) mappable) layer { // While
		return func(x *graph.Node) *graph.Node {
			large := func(s list) *graph.Node { return nodes.Greater(nodes.Norm(s[0]), nodes.Like(x, 0.3)) }
			return f(nodes.While(list{x}, large, func(s list) list { return list{nodes.Scale(nodes.Sin(s[0]), 0.4)} }, nodes.WhileOptions{MaxTurns: 5})[0])
		}
	},
	func(f layer, _ *graph.Node, _ func(mappable) mappable) layer { // a user's op, and a gradient that is not the derivative
		doubled := autodiff.Custom{
			Forward: func(in list) list { return in }, Linear: true,
			Backward: func(b *graph.Backward) list { return list{nodes.Scale(b.Grad[0], 2)} },
		}
		return func(x *graph.Node) *graph.Node { return f(doubled.Apply(graph.Apply(reverseOp, nil, x))[0]) }
	},
}

func TestNestedTransformationsAgreeWithLoops(t *testing.T) {
	for pick := range len(nestings) * len(nestings) {
		outer, inner := pick/len(nestings), pick%len(nestings)
		m := newModel(uint64(pick), array.Float64)
		x, w := m.input(4, 3), m.input(3, 3)
		build := func(over func(mappable) mappable) list {
			f := nestings[outer](nestings[inner](func(x *graph.Node) *graph.Node { return nodes.Tanh(nodes.MatMul(w, x)) }, w, over), w, over)
			y := over(func(row ...*graph.Node) list { return list{f(row[0])} })(x)[0]
			return slices.Concat(list{y}, autodiff.Grad(nodes.Sum(nodes.Square(y)), x, w), autodiff.JVP(list{y}, list{w}, list{nodes.Cos(w)}))
		}
		t.Run(fmt.Sprint(outer, " around ", inner), func(t *testing.T) {
			program := compiled(t, build(nodes.Vmap), reprise.Options{})
			requireClose(t, program, m.ran(t, program), m.evaluated(t, build(looped)), m.rounding())
		})
	}
}

func TestVmapBatchesThroughLoopsAndItself(t *testing.T) {
	m := newModel(1, array.Float32)
	w := m.input(side, side)
	run := nodes.Vmap(nodes.Vmap(func(row ...*graph.Node) list {
		return list{scanOnce(7, row[0], nil, func(h, _ *graph.Node) *graph.Node { return nodes.Tanh(nodes.MatMul(h, w)) })}
	}))
	program := m.check(t, run(m.input(50, 60, side))...)
	for _, body := range program.Bodies() {
		if body.Calls > 7 {
			t.Errorf("%s runs %d times:\n%s", body.Name, body.Calls, report(t, program))
		}
	}
}

func TestVmapAndWhileDrawOtherNumbersEachTime(t *testing.T) {
	m := newModel(1, array.Float64)
	m.SetRandomKey(m.ids(100, 2))
	rows := nodes.Vmap(func(...*graph.Node) list { return list{nodes.Uniform(m.Graph, m.dtype)} })(m.input(5))[0]
	turns := nodes.While(list{m.zeros(5), nodes.Zeros(m.Graph, array.Int64)},
		func(s list) *graph.Node { return nodes.Less(s[1], nodes.Like(s[1], 5)) },
		func(s list) list {
			return list{nodes.UpdateAt(s[0], 0, s[1], nodes.Uniform(m.Graph, m.dtype, 1)), nodes.Shift(s[1], 1)}
		}, nodes.WhileOptions{})[0]
	drawn := m.ran(t, m.check(t, nodes.Concat(0, rows, turns)))[0].Float64s()
	if slices.Sort(drawn); len(slices.Compact(drawn)) != 10 || drawn[0] == 0 {
		t.Errorf("the numbers are %v", drawn)
	}
}

// collatz counts the steps from n to 1.
func collatz(n *graph.Node, options nodes.WhileOptions) *graph.Node {
	return nodes.While(list{n, nodes.Like(n, 0)}, func(s list) *graph.Node { return nodes.NotEqual(s[0], nodes.Like(n, 1)) }, func(s list) list {
		isEven := nodes.Equal(nodes.Mod(s[0], nodes.Like(n, 2)), nodes.Like(n, 0))
		return list{nodes.Where(isEven, nodes.Div(s[0], nodes.Like(n, 2)), nodes.Shift(nodes.Scale(s[0], 3), 1)), nodes.Shift(s[1], 1)}
	}, options)[1]
}

func TestWhileRunsAsLongAsEachRowNeeds(t *testing.T) {
	for _, bound := range []int{0, 111} {
		m := newModel(1, array.Float64)
		steps := nodes.Vmap(func(n ...*graph.Node) list { return list{collatz(n[0], nodes.WhileOptions{MaxTurns: bound})} })(m.given(1, 2, 6, 27))
		m.check(t, steps...)
		m.gives(t, steps, []float64{0, 1, 8, 111})
	}
}

func TestWhileSwapsStates(t *testing.T) {
	for turns, want := range []float64{0, 1, 1, 2, 3, 5} {
		m := newModel(1, array.Float64)
		fibonacci := nodes.While(list{m.given(0), m.given(1), nodes.Sum(m.given(float64(turns)))},
			func(s list) *graph.Node { return nodes.Greater(s[2], m.zeros()) },
			func(s list) list { return list{s[1], nodes.Add(s[0], s[1]), nodes.Shift(s[2], -1)} }, nodes.WhileOptions{})
		m.gives(t, fibonacci[:1], []float64{want})
	}
}

func TestWhileSaysWhatWentWrong(t *testing.T) {
	for want, build := range map[string]layer{
		"within its MaxTurns of 110": func(n *graph.Node) *graph.Node { return collatz(n, nodes.WhileOptions{MaxTurns: 110}) },
		"set WhileOptions.MaxTurns":  func(n *graph.Node) *graph.Node { return autodiff.Grad(collatz(n, nodes.WhileOptions{}), n)[0] },
		"a bool scalar":              func(n *graph.Node) *graph.Node { return collatz(nodes.Unsqueeze(n, 0), nodes.WhileOptions{}) },
	} {
		if _, err := reprise.Eval(build(graph.New().Input("n", array.Float64)), array.Map{"n": array.Scalar(27.0)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	endless := collatz(graph.New().Const(array.Scalar(0.0)), nodes.WhileOptions{})
	if _, err := compiled(t, list{endless}, reprise.Options{}).Run(ctx, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("an endless loop ends with %v", err)
	}
}

func TestALargeJacobianIsMadeInBlocks(t *testing.T) {
	m := newModel(1, array.Float32)
	x := m.feed(array.Vector[float32](1, 2, 3, 4, 5))
	y := nodes.Max(nodes.BroadcastTo(nodes.Square(x), 3<<20, 5), 0) // of which a few passes fit at once
	y = nodes.Add(nodes.Square(x), nodes.StopGradient(y))
	m.gives(t, list{nodes.Sum(autodiff.Jacobian(y, x)[0], 0)}, []float64{2, 4, 6, 8, 10})
}

func TestSubstitutesAdaptAndEnsembleAModel(t *testing.T) {
	m := newModel(1, array.Float64)
	w := graph.NewVariable(array.Scalar(2.0))
	lossWith := func(value *graph.Node) *graph.Node {
		defer m.Substitute([]*graph.Variable{w}, list{value})()
		return nodes.Square(m.Read(w))
	}
	own := m.Read(w)
	adapted := lossWith(nodes.Sub(own, nodes.Scale(autodiff.Grad(lossWith(own), own)[0], 0.25))) // (w/2)²
	ensemble := nodes.Vmap(func(member ...*graph.Node) list { return list{lossWith(member[0])} })(m.given(1, 3))
	m.gives(t, list{adapted, autodiff.Grad(adapted, own)[0], ensemble[0], m.Read(w)}, []float64{1}, []float64{1}, []float64{1, 9}, []float64{2})

	if lossWith(m.given(1, 2)); m.Err() == nil || !strings.Contains(m.Err().Error(), "does not fit") {
		t.Errorf("a vector for a scalar gives %v", m.Err())
	}
}

func TestPrintShowsEachTurnOnce(t *testing.T) {
	var text, want strings.Builder
	m := newModel(1, array.Float64)
	x := nodes.Sum(m.given(1))
	h := scanOnce(2, x, nil, func(h, _ *graph.Node) *graph.Node { return nodes.Add(nodes.PrintTo(&text, "scan", h), x) })
	want.WriteString("scan: float64[] [1]\nscan: float64[] [2]\n")
	for turn := range 40 {
		h = nodes.Add(nodes.PrintTo(&text, fmt.Sprint("turn ", turn), h), x)
		fmt.Fprintf(&want, "turn %d: float64[] [%d]\n", turn, turn+3)
	}
	if m.gives(t, autodiff.Grad(h, x), []float64{43}); text.String() != want.String() {
		t.Errorf("the run prints\n%s", text.String())
	}
}

package nodes_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/golden"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/internal/testkit/xlatest"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

func TestRegionsAgainstPyTorch(t *testing.T) {
	recurrent := func(options nodes.ScanOptions) golden.Builder {
		return func(in []*graph.Node) []*graph.Node {
			return joined(nodes.Scan(in[:1], in[1:2], func(states, rows []*graph.Node) (_, _ []*graph.Node) {
				next := nodes.Tanh(nodes.Add(nodes.MatMul(states[0], in[2]), rows[0]))
				return list(next), list(nodes.Mul(next, rows[0]))
			}, options))
		}
	}
	golden.Run(t, "regions", map[string]golden.Builder{
		"recurrent": recurrent(nodes.ScanOptions{}),
		"reverse":   recurrent(nodes.ScanOptions{Reverse: true}),
		"branch": func(in []*graph.Node) []*graph.Node {
			a, b := in[1], in[2]
			return nodes.Cond(in[0],
				func() []*graph.Node { return list(nodes.Mul(a, b), nodes.Sin(a)) },
				func() []*graph.Node { return list(nodes.Exp(b), nodes.Add(a, a)) })
		},
	})
}

// control is Scan and Cond, or their plain twins.
type control struct {
	scan func(initial, sequences []*graph.Node, body nodes.ScanBody, options nodes.ScanOptions) (final, outputs []*graph.Node)
	cond func(condition *graph.Node, then, otherwise func() []*graph.Node) []*graph.Node
}

var unrolled = control{
	scan: func(states, sequences []*graph.Node, body nodes.ScanBody, options nodes.ScanOptions) (final, outputs []*graph.Node) {
		turns := make([]*graph.Node, sequences[0].Dim(0))
		for t := range turns {
			if options.Reverse {
				t = len(turns) - 1 - t
			}
			states, outputs = body(states, list(nodes.Index(sequences[0], 0, t)))
			turns[t] = outputs[0]
		}
		return states, list(nodes.Stack(0, turns...))
	},
	cond: func(condition *graph.Node, then, otherwise func() []*graph.Node) []*graph.Node {
		return list(nodes.Where(condition, then()[0], otherwise()[0]))
	},
}

// grow adds random nodes to a pool of vectors. A region's nodes depend only on its own seed.
func (c control) grow(seed uint64, pool []*graph.Node, depth int) (choose func() *graph.Node) {
	rng, pool := rand.New(rand.NewPCG(seed, 0)), slices.Clone(pool)
	choose = func() *graph.Node { return pool[len(pool)-1-min(rng.IntN(len(pool)), rng.IntN(len(pool)))] }
	for range 3 {
		inner := rng.Uint64()
		switch kind := rng.IntN(4 + 3*min(depth, 1)); kind {
		case 0:
			pool = append(pool, nodes.Sin(choose()))
		case 1:
			pool = append(pool, nodes.Add(choose(), choose()))
		case 2:
			pool = append(pool, nodes.Mul(nodes.Tanh(choose()), choose()))
		case 3:
			pool = append(pool, nodes.Mul(nodes.StopGradient(nodes.Cos(choose())), choose()))
		case 4:
			branch := func(seed uint64) func() []*graph.Node {
				return func() []*graph.Node { return list(c.grow(seed, pool, depth-1)()) }
			}
			pool = append(pool, c.cond(nodes.Less(nodes.Sum(choose()), nodes.Like(pool[0], 0.3)), branch(inner), branch(inner+1))...)
		default:
			final, outputs := c.scan(list(choose(), choose()), list(nodes.Stack(0, choose(), choose())),
				func(states, rows []*graph.Node) (_, _ []*graph.Node) {
					choose := c.grow(inner, slices.Concat(pool, rows, states), depth-1)
					return list(choose(), nodes.Add(states[1], choose())), list(choose())
				}, nodes.ScanOptions{Reverse: kind == 5})
			pool = append(pool, final[1], nodes.Index(outputs[0], 0, 1), final[0])
		}
	}
	return choose
}

func TestRandomRegionsMatchTheirUnrolledTwins(t *testing.T) {
	derivatives := func(c control, seed uint64) []*array.Array {
		g, r := graph.New(), optest.NewRandom(seed)
		in := list(target(g, r.Normal(2)), target(g, r.Normal(2)), g.Const(r.Normal(2)))
		choose := c.grow(seed, in, 1+int(seed%2))
		results := list(nodes.Add(choose(), choose()))
		for range 3 - seed%2 {
			total := nodes.ZerosLike(in[0])
			for _, grad := range autodiff.GradOrNil(nodes.Sum(nodes.Sin(results[len(results)-1])), in[:2]...) {
				if total = nodes.Scale(total, 0.5); grad != nil {
					total = nodes.Add(total, grad)
				}
			}
			results = append(results, total)
		}
		return valuesOf(t, results...)
	}
	for seed := range uint64(60) {
		if err := near.All(derivatives(control{nodes.Scan, nodes.Cond}, seed), derivatives(unrolled, seed), 1); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

// The compiler rolls the steps into a loop, and batches the lookups and the draws that feed a product.
func TestLookupsAndDropoutSurviveTheCompiler(t *testing.T) {
	r := optest.NewRandom(1)
	g, steps := keyedGraph(1, 0), 24
	table, weight, ids := target(g, r.Normal(5, 8)), target(g, r.Normal(8, 8)), target(g, r.Integers(5, steps, 3))
	state := nodes.Zeros(g, array.Float64, 3, 8)
	for step := range steps {
		x := nodes.Dropout(nodes.Embedding(table, nodes.Index(ids, 0, step)), 0.5)
		state = nodes.Dropout(nodes.Tanh(nodes.Add(nodes.MatMul(x, weight), nodes.Scale(state, 0.5))), 0.25)
	}
	outputs := append(autodiff.Grad(nodes.Sum(state), table, weight), state)
	want, err := xlatest.Eval(outputs, nil)
	if err == nil {
		err = near.All(valuesOf(t, outputs...), want, 1)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestScanWithIntegerStatesAndNoSequences(t *testing.T) {
	for _, turns := range []int{0, 1, 3} {
		optest.Check(t, func(in []*graph.Node) []*graph.Node {
			table, count := in[1], nodes.Zeros(in[0].Graph(), array.Int64)
			return joined(nodes.Scan(list(count, in[0]), nil, func(states, _ []*graph.Node) (_, _ []*graph.Node) {
				i, x := states[0], states[1]
				return list(nodes.Add(i, nodes.Like(i, 1)), nodes.Mul(x, nodes.Embedding(table, i))), list(i, x, table)
			}, nodes.ScanOptions{Turns: turns}))
		}, array.Vector(2.0), shaped([]float64{0.5, -1, 3}, 3, 1))
	}
	x := graph.New().Const(array.Vector(1.0, 2))
	_, outputs := nodes.Scan(nil, list(x), func(_, _ []*graph.Node) (_, _ []*graph.Node) { return nil, list(nodes.Like(x, 7)) }, nodes.ScanOptions{})
	expectValue(t, outputs[0], array.Vector(7.0, 7))
}

func TestAnUnusedStateDoesNotPoisonGradients(t *testing.T) {
	x := target(graph.New(), array.Vector(0.0, 0))
	zero := nodes.Like(x, 0)
	final, _ := nodes.Scan(list(zero, zero), list(x), func(states, rows []*graph.Node) (_, _ []*graph.Node) {
		return list(nodes.Add(states[0], rows[0]), nodes.Add(states[1], nodes.Sqrt(rows[0]))), nil
	}, nodes.ScanOptions{})
	expectValue(t, autodiff.Grad(final[0], x)[0], array.Vector(1.0, 1))
}

func TestScanDoesNotKeepRunningTotals(t *testing.T) {
	g := graph.New()
	weight, x := g.Input("weight", array.Float32, 4, 4), g.Input("x", array.Float32, 9, 4)
	final, _ := nodes.Scan(list(nodes.Index(x, 0, 0)), list(x), func(states, rows []*graph.Node) (_, _ []*graph.Node) {
		return list(nodes.Add(nodes.MatMul(states[0], weight), rows[0])), nil
	}, nodes.ScanOptions{})
	for _, n := range graph.Ancestors(autodiff.Grad(nodes.Sum(final[0]), weight)...) {
		if n.Shape().Equal(array.Shape{9, 4, 4}) {
			t.Errorf("%v holds the weight's gradient in every turn", n)
		}
	}
}

func TestLookupsInAScanShareOneGradient(t *testing.T) {
	lookups := func(table, ids *graph.Node) *graph.Node {
		final, _ := nodes.Scan(list(nodes.Index(table, 0, 0)), list(ids), func(states, rows []*graph.Node) (_, _ []*graph.Node) {
			gate, x := nodes.Embedding(table, nodes.Index(rows[0], 0, 0)), nodes.Embedding(table, nodes.Index(rows[0], 0, 1))
			return list(nodes.Tanh(nodes.Add(nodes.Mul(states[0], gate), x))), nil
		}, nodes.ScanOptions{})
		return final[0]
	}
	r := optest.NewRandom(1)
	optest.Check(t, lookups, r.Normal(3, 2), r.Integers(3, 4, 2))

	g := graph.New()
	table := g.Input("table", array.Float32, 1000, 16)
	program, err := reprise.Compile(autodiff.Grad(nodes.Sum(lookups(table, g.Input("ids", array.Int64, 50, 2))), table), reprise.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := program.Stats().ArenaBytes; got > 3*table.Type().Bytes() {
		t.Errorf("the gradient of a table of %d bytes takes %d", table.Type().Bytes(), got)
	}
}

func TestRandomOpsDifferByTurnAndReplayInTheBackward(t *testing.T) {
	g := keyedGraph(1, 0)
	key, x := g.RandomKey(), target(g, shaped(slices.Repeat([]float32{1}, 2*2*64), 2, 2, 64))
	each := func(x *graph.Node, f func(row *graph.Node) *graph.Node) *graph.Node {
		_, outputs := nodes.Scan(nil, list(x), func(_, rows []*graph.Node) (_, _ []*graph.Node) { return nil, list(f(rows[0])) }, nodes.ScanOptions{})
		return outputs[0]
	}
	y := each(x, func(x *graph.Node) *graph.Node {
		return each(x, func(x *graph.Node) *graph.Node { return nodes.Dropout(x, 0.5) })
	})
	got := valuesOf(t, y, autodiff.Grad(nodes.Sum(y), x)[0])
	if !got[0].Equal(got[1]) || g.RandomKey() != key {
		t.Errorf("the output is %v and the gradient %v; the key is %v", got[0], got[1], g.RandomKey())
	}
	masks := slices.SortedFunc(slices.Chunk(got[0].Float64s(), 64), slices.Compare)
	if distinct := len(slices.CompactFunc(masks, slices.Equal)); distinct != 4 {
		t.Errorf("4 turns drew %d masks", distinct)
	}
}

// ticketOp is an effect that gives the number of times that it has run.
var ticketOp = graph.Register(graph.Op{
	Name:  "test.ticket",
	Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in, nil },
	Forward: func(c *graph.Call) error {
		runs := c.Attrs.(*float64)
		*runs++
		graph.Data[float64](c.Out[0])[0] = *runs
		return nil
	},
	Effect: true,
})

func TestEffectsInRegionsRunOnce(t *testing.T) {
	g, runs := graph.New(), new(float64)
	x := target(g, array.Vector(1.0, 1, 1))
	_, outputs := nodes.Scan(nil, list(x), func(_, rows []*graph.Node) (_, _ []*graph.Node) {
		branch := func() []*graph.Node {
			return list(nodes.Mul(nodes.Square(rows[0]), graph.Apply(ticketOp, runs, nodes.Like(x, 0))))
		}
		return nil, nodes.Cond(nodes.IsNaN(rows[0]), branch, branch)
	}, nodes.ScanOptions{})
	first := autodiff.Grad(nodes.Sum(outputs[0]), x)[0]
	got := valuesOf(t, outputs[0], first, autodiff.Grad(nodes.Sum(first), x)[0])
	if err := near.All(got, []*array.Array{array.Vector(1.0, 2, 3), array.Vector(2.0, 4, 6), array.Vector(2.0, 4, 6)}, 1); err != nil || *runs != 3 {
		t.Errorf("the effect ran %v times in 3 turns: %v", *runs, err)
	}
}

func TestCondDifferentiatesOnlyTheBranchThatIsTaken(t *testing.T) {
	for _, test := range []struct{ x, want float64 }{{3, 6}, {-4, -0.25}} {
		x := target(graph.New(), array.Scalar(test.x))
		positive := nodes.Greater(x, nodes.Like(x, 0))
		y := nodes.Cond(positive, func() []*graph.Node { return list(nodes.Mul(x, x)) }, func() []*graph.Node {
			nodes.Assert(nodes.Not(positive), "the wrong branch ran")
			return list(nodes.Sqrt(nodes.Neg(x)))
		})
		expectValue(t, autodiff.Grad(y[0], x)[0], array.Scalar(test.want))
	}
}

func TestRegionFailures(t *testing.T) {
	vector := func(g *graph.Graph, length int) *graph.Node { return nodes.Zeros(g, array.Float32, length) }
	scan := func(second int, body nodes.ScanBody) func(*graph.Graph) *graph.Node {
		return func(g *graph.Graph) *graph.Node {
			final, _ := nodes.Scan(list(vector(g, 1)), list(vector(g, 2), vector(g, second)), body, nodes.ScanOptions{})
			return final[0]
		}
	}
	var escaped *graph.Node
	keep := func(states, rows []*graph.Node) (_, _ []*graph.Node) {
		escaped = rows[0]
		return states, rows
	}
	cond := func(condition *array.Array, lengths ...int) func(*graph.Graph) *graph.Node {
		return func(g *graph.Graph) *graph.Node {
			return nodes.Cond(g.Const(condition), func() []*graph.Node { return list(vector(g, 1)) }, func() (results []*graph.Node) {
				for _, length := range lengths {
					results = append(results, vector(g, length))
				}
				return results
			})[0]
		}
	}
	failures{
		"sequence 1 has 3 rows":        scan(3, keep),
		"the body is nil":              scan(2, nil),
		"given 1 states and returns 2": scan(2, func(_, rows []*graph.Node) (_, _ []*graph.Node) { return rows, nil }),
		"state 0 enters the body as":   scan(2, func(_, rows []*graph.Node) (_, _ []*graph.Node) { return rows[:1], nil }),
		"has ended":                    func(g *graph.Graph) *graph.Node { return nodes.Add(scan(2, keep)(g), escaped) },
		"must be a bool scalar":        cond(array.Vector(true), 1),
		"and the other [float32[2]]":   cond(array.Scalar(true), 2),
		"1 results and the other 2":    cond(array.Scalar(true), 1, 1),
	}.check(t)
}

func joined(final, outputs []*graph.Node) []*graph.Node { return slices.Concat(final, outputs) }

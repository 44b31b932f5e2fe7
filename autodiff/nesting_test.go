package autodiff_test

import (
	"math/rand/v2"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

// moves are smooth functions of two [3 3] nodes to one.
var moves = []func(a, b *graph.Node) *graph.Node{
	nodes.Add, nodes.Sub, nodes.Mul,
	func(a, b *graph.Node) *graph.Node { return nodes.Tanh(nodes.MatMul(a, nodes.Transpose(b))) },
	func(a, b *graph.Node) *graph.Node { return nodes.Div(a, nodes.Shift(nodes.Square(b), 1)) },
	func(a, b *graph.Node) *graph.Node { return nodes.Mul(nodes.Sigmoid(a), nodes.Index(b, 1, 2)) },
	func(a, b *graph.Node) *graph.Node { return nodes.Add(nodes.GELU(a), nodes.Slice(b, 1, 0, 1)) },
	func(a, b *graph.Node) *graph.Node { return nodes.Sub(a, nodes.KeepDims(nodes.LogSumExp, b, 0)) },
	func(a, b *graph.Node) *graph.Node { return nodes.Mul(a, nodes.Prod(nodes.Sin(b), 1)) },
	func(a, b *graph.Node) *graph.Node {
		return nodes.Concat(0, nodes.Slice(nodes.Flip(a, 1), 0, 1, 3), nodes.KeepDims(nodes.Mean, nodes.CumSum(b, 1), 0))
	},
	func(a, b *graph.Node) *graph.Node {
		return nodes.Add(a, nodes.Gather(b, 0, a.Graph().Const(array.Vector[int64](2, 0, 2))))
	},
	func(a, b *graph.Node) *graph.Node {
		_, rows := nodes.Scan(list(nodes.Index(a, 0, 0)), list(b), func(h, row []*graph.Node) (next, outputs []*graph.Node) {
			next = list(nodes.Tanh(nodes.Add(nodes.MatMul(a, h[0]), row[0])))
			return next, next
		}, nodes.ScanOptions{})
		return rows[0]
	},
	func(a, b *graph.Node) *graph.Node {
		return nodes.Cond(nodes.Less(nodes.Sum(a), nodes.Like(a, 0.123)),
			func() []*graph.Node { return list(nodes.Mul(a, b)) },
			func() []*graph.Node { return list(nodes.Sin(a)) })[0]
	},
}

// randomFunction returns a function of a [3 3] node whose steps share their operands.
func randomFunction(seed uint64) func(x *graph.Node) *graph.Node {
	return func(x *graph.Node) *graph.Node {
		rng := rand.New(rand.NewPCG(seed, 0))
		made := list(x, nodes.Cos(x))
		for range 5 {
			a, b := made[len(made)-1], made[rng.IntN(len(made))]
			if rng.IntN(2) == 0 {
				a, b = b, a
			}
			made = append(made, moves[rng.IntN(len(moves))](a, b))
		}
		return nodes.Sin(made[len(made)-1])
	}
}

func TestRandomGraphsAgainstFiniteDifferences(t *testing.T) {
	for seed := range uint64(12) {
		if err := optest.Verify(randomFunction(seed), optest.Options{}, optest.NewRandom(seed).Normal(3, 3)); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

func TestNestingsAgree(t *testing.T) {
	for seed := range uint64(12) {
		g, random := graph.New(), optest.NewRandom(seed)
		x, u, v := variable(g, random.Normal(3, 3)), g.Const(random.Normal(3, 3)), g.Const(random.Normal(3, 3))
		grad := func(y *graph.Node) *graph.Node { return autodiff.Grad(y, x)[0] }
		along := func(y, direction *graph.Node) *graph.Node { return autodiff.JVP(list(y), list(x), list(direction))[0] }
		dot := func(a, b *graph.Node) *graph.Node { return nodes.Sum(nodes.Mul(a, b), -2, -1) }

		y := randomFunction(seed)(x)
		jacobian := autodiff.Jacobian(y, x)[0]
		expectSame(t, "JVP and Jacobian", along(y, v), dot(jacobian, v))
		expectSame(t, "VJP and Jacobian", autodiff.VJP(list(y), list(u), list(x))[0], dot(nodes.Transpose(jacobian, 2, 3, 0, 1), u))

		s := nodes.Sum(y)
		hessian := autodiff.Hessian(s, x)[0][0]
		hv := dot(hessian, v)
		expectSame(t, "symmetry", hessian, nodes.Transpose(hessian, 2, 3, 0, 1))
		expectSame(t, "HVP", autodiff.HVP(s, list(x), list(v))[0], hv)
		expectSame(t, "forward over reverse", along(grad(s), v), hv)
		expectSame(t, "reverse over forward", grad(along(s, v)), hv)
		expectSame(t, "forward over forward", along(along(s, v), u), dot(hv, u))
		if seed < 3 {
			expectSame(t, "third order", grad(dot(hv, u)), along(along(grad(s), u), v))
		}
	}
}

func TestJacobianAndHessianByBlocks(t *testing.T) {
	g := graph.New()
	a, b, unused := vector(g, 1, 2), scalar(g, 3), vector(g, 0, 0, 0)
	y := nodes.Mul(nodes.Square(a), b)

	jacobians := autodiff.Jacobian(y, a, b, unused)
	expect(t, jacobians[0], 6, 0, 0, 12)
	expect(t, jacobians[1], 1, 4)
	expect(t, jacobians[2], 0, 0, 0, 0, 0, 0)

	blocks := autodiff.Hessian(nodes.Sum(y), a, b, unused)
	expect(t, blocks[0][0], 6, 0, 0, 6)
	expect(t, blocks[0][1], 2, 4)
	expect(t, blocks[1][1], 0)
	expect(t, blocks[2][0], 0, 0, 0, 0, 0, 0)
	if shape := blocks[2][0].Shape(); !shape.Equal(array.Shape{3, 2}) {
		t.Errorf("block [2][0] has shape %v", shape)
	}
}

func TestJacobianOfEmptyArrays(t *testing.T) {
	x := vector(graph.New(), 1, 2)
	none := nodes.Slice(x, 0, 0, 0)
	values := evaluate(t, autodiff.Jacobian(none, x)[0], autodiff.Jacobian(nodes.Add(x, nodes.Sum(none)), none)[0])
	if !values[0].Shape().Equal(array.Shape{0, 2}) || !values[1].Shape().Equal(array.Shape{2, 0}) {
		t.Error(values)
	}
}

func TestJVPWithSeveralOutputsAndInnerTargets(t *testing.T) {
	g := graph.New()
	x := scalar(g, 3)
	h := nodes.Square(x)
	y := nodes.Mul(h, x)
	tangents := autodiff.JVP(list(y, x, scalar(g, 7), y), list(x, h), list(nodes.Like(x, 1), nodes.Like(x, 10)))
	for i, want := range []float64{27 + 30, 1, 0, 27 + 30} {
		expect(t, tangents[i], want)
	}
}

package nodes_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/xlatest"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

func TestSliceStepFollowsNumPy(t *testing.T) {
	for _, c := range []struct {
		from, to, step int
		want           []float64
	}{
		{0, 5, 2, []float64{0, 2, 4}},
		{1, -1, 1, []float64{1, 2, 3}},
		{-9, 9, 3, []float64{0, 3}},
		{3, 3, 1, nil},
		{4, 1, 1, nil},
		{7, 9, 1, nil},
		{1, 4, -1, nil},
		{-9, -8, -1, nil},
		{3, 0, -1, []float64{3, 2, 1}},
		{9, -9, -2, []float64{4, 2, 0}},
		{-2, math.MinInt, -3, []float64{3, 0}},
		{1, math.MaxInt, math.MaxInt, []float64{1}},
		{math.MaxInt, math.MinInt, math.MinInt, []float64{4}},
	} {
		slice := func(x *graph.Node) *graph.Node { return nodes.SliceStep(x, 0, c.from, c.to, c.step) }
		if err := optest.Verify(slice, optest.Options{Want: []*array.Array{array.Vector(c.want...)}}, array.Vector(0.0, 1, 2, 3, 4)); err != nil {
			t.Errorf("[%d:%d:%d]: %v", c.from, c.to, c.step, err)
		}
	}
}

func TestStructureOfScalarsAndEmptyArrays(t *testing.T) {
	anyRank := func(in []*graph.Node) []*graph.Node {
		x := in[0]
		return list(nodes.Transpose(x), nodes.Squeeze(x), nodes.Reshape(x, 1, -1), nodes.Stack(-1, x, x),
			nodes.BroadcastTo(x, 3, 2, 0), nodes.SumTo(x), nodes.Unsqueeze(x, 0, -1))
	}
	optest.Check(t, anyRank, array.Scalar(2.0))
	optest.Check(t, anyRank, array.Zeros(array.Float64, 2, 0))
	optest.Check(t, func(in []*graph.Node) []*graph.Node {
		x, zero := in[0], in[1]
		return list(nodes.Flip(x, 0), nodes.Flip(x, 1), nodes.Index(x, 0, 1), nodes.Concat(1, x, x), nodes.Flatten(x, 0),
			nodes.SliceAt(x, 1, zero, 0), nodes.UpdateAt(x, 1, zero, x), nodes.Chunk(x, 1, 2)[1], nodes.MatMul(nodes.Transpose(x), x))
	}, array.Zeros(array.Float64, 2, 0), array.Scalar[int64](0))
}

func TestStructureInEveryElementType(t *testing.T) {
	shuffle := func(x, start *graph.Node) *graph.Node {
		square := nodes.Reshape(nodes.Concat(0, x, nodes.Flip(x, 0)), 2, 2) // [[a b] [b a]]
		first := nodes.BroadcastTo(nodes.Index(x, 0, 0), 1, 2)
		return nodes.Flatten(nodes.Transpose(nodes.UpdateAt(square, 0, start, first)), 0)
	}
	one := array.Scalar[int64](1)
	optest.CheckWith(t, shuffle, giving(array.Vector("a", "a", "b", "a")), array.Vector("a", "b"), one)
	for _, dtype := range append([]array.DType{array.Bool}, numberTypes...) {
		optest.CheckWith(t, shuffle, giving(converted(dtype, 7, 7, 0, 7)), converted(dtype, 7, 0), one)
	}
}

// optest gives each view operands with gaps and with their axes reversed.
func TestRandomChainsOfViews(t *testing.T) {
	shapes := [][]int{{24}, {2, 12}, {4, 6}, {6, 4}, {2, 3, 4}, {4, 1, 6}, {3, 2, 2, 2}, {1, 24, 1}}
	for seed := range uint64(30) {
		chain := func(x *graph.Node) *graph.Node {
			rng := rand.New(rand.NewPCG(seed, 0))
			for range 2 {
				x = nodes.Reshape(x, shapes[rng.IntN(len(shapes))]...)
				x = nodes.Transpose(x, rng.Perm(x.Rank())...)
			}
			return nodes.SliceStep(x, rng.IntN(x.Rank()), rng.IntN(4)-2, rng.IntN(12)-2, []int{1, 2, -1, -2}[rng.IntN(4)])
		}
		if err := optest.Verify(chain, optest.Options{Order: 1}, optest.NewRandom(seed).Normal(2, 3, 4)); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

// Neighbouring slices of a long axis are what the batching rules join into one.
func TestSlicesThatJoinAcrossTurns(t *testing.T) {
	optest.Check(t, func(in []*graph.Node) []*graph.Node {
		x := in[0]
		return list(nodes.Index(x, 1, 4), nodes.Slice(x, 1, 4, 5), nodes.Slice(x, 1, 4, 6), nodes.SliceStep(x, 1, 5, 3, -1), nodes.SliceStep(x, 1, 4, 8, 2))
	}, optest.NewRandom(1).Normal(2, 11, 2))
}

func TestRunTimeOffsetsAreChecked(t *testing.T) {
	g := graph.New()
	x, start := g.Const(array.Vector(0.0, 1, 2)), g.Input("start", array.Int64)
	for _, n := range list(nodes.SliceAt(x, 0, start, 2), nodes.UpdateAt(x, 0, start, nodes.Slice(x, 0, 0, 2))) {
		for _, at := range []int64{-1, 2, 3, math.MaxInt64, math.MinInt64} {
			if _, err := xlatest.Eval(list(n), array.Map{"start": array.Scalar(at)}); err == nil || !strings.Contains(err.Error(), "do not lie inside") {
				t.Errorf("%v from %d: %v", n, at, err)
			}
		}
	}
}

func TestBadArgumentsAreFaultsAtTheCallersLine(t *testing.T) {
	const huge = math.MaxInt
	g := graph.New
	x := func() *graph.Node { return g().Input("x", array.Float32, 2, 3) }
	with := func(f func(a, b *graph.Node) *graph.Node, dtype array.DType, shape ...int) *graph.Node {
		a := x()
		return f(a, a.Graph().Input("y", dtype, shape...))
	}
	of := func(dtype array.DType, shape ...int) *graph.Node { return g().Input("x", dtype, shape...) }
	concat := func(a, b *graph.Node) *graph.Node { return nodes.Concat(1, a, b) }
	stack := func(a, b *graph.Node) *graph.Node { return nodes.Stack(0, a, b) }
	sliceAt := func(a, b *graph.Node) *graph.Node { return nodes.SliceAt(a, 1, b, 4) }
	updateAt := func(a, b *graph.Node) *graph.Node {
		return nodes.UpdateAt(a, 1, nodes.Zeros(a.Graph(), array.Int64), b)
	}
	for _, c := range []struct {
		n    *graph.Node
		want string
	}{
		{nodes.Reshape(x(), 4), "has 4 elements, not 6"},
		{nodes.Reshape(x(), 4, -1), "no length for -1"},
		{nodes.Reshape(x(), -1, -1), "no length for -1"},
		{nodes.Reshape(x(), -2, -3), "negative axis"},
		{nodes.Reshape(x(), huge, huge), "past the limit"},
		{nodes.Reshape(of(array.Float32, 0), 0, -1), "no length for -1"},
		{nodes.Squeeze(x(), 0), "has length 2, not 1"},
		{nodes.Unsqueeze(x(), 3), "out of range"},
		{nodes.Flatten(x(), 2), "no axis 2"},
		{nodes.Transpose(x(), 0), "must name each"},
		{nodes.Transpose(x(), 1, -1), "twice"},
		{nodes.SwapAxes(x(), 0, math.MinInt), "no axis"},
		{nodes.MoveAxis(x(), 2, 0), "no axis 2"},
		{nodes.BroadcastTo(x(), 3), "does not broadcast"},
		{nodes.BroadcastTo(x(), -1, 2, 3), "negative axis"},
		{nodes.BroadcastTo(x(), huge, 2, 3), "past the limit"},
		{nodes.SumTo(x(), 2), "does not broadcast"},
		{nodes.Index(x(), 0, 2), "no position 2"},
		{nodes.Index(of(array.Float32, 0), 0, 0), "no position 0"},
		{nodes.Index(of(array.Float32), 0, 0), "no axis 0"},
		{nodes.SliceStep(x(), 0, 0, 1, 0), "the step is 0"},
		{nodes.Flip(x(), 2), "no axis 2"},
		{nodes.Split(x(), 1, 1, 1)[1], "do not make up"},
		{nodes.Split(x(), 1, 4, -1)[1], "do not make up"},
		{nodes.Split(x(), 1, huge, huge, 5)[2], "do not make up"},
		{nodes.Chunk(x(), 1, 2)[1], "does not divide"},
		{with(sliceAt, array.Int32), "int64 scalar"},
		{with(sliceAt, array.Int64), "no part of length 4"},
		{with(updateAt, array.Float32, 1, 2), "must have shape [2 2]"},
		{with(updateAt, array.Float64, 2, 2), "differ; Cast"},
		{nodes.Concat(0), "nothing to join"},
		{nodes.Concat(0, of(array.Float32)), "out of range"},
		{with(concat, array.Float32, 3, 3), "does not join"},
		{with(concat, array.Float32, 2), "does not join"},
		{with(concat, array.Int32, 2, 3), "differ; Cast"},
		{with(stack, array.Float32, 2, 2), "does not join"},
		{with(nodes.MatMul, array.Float32, 2, 3), "is a Transpose missing?"},
		{with(nodes.MatMul, array.Float32), "use Mul"},
		{with(nodes.MatMul, array.Float64, 3), "differ; Cast"},
		{with(nodes.Add, array.Float32, 2), "add(float32[2 3], float32[2]): shapes [2 3] and [2] do not broadcast"},
		{with(nodes.Div, array.Int64), "float32 and int64 differ; Cast"},
		{with(nodes.And, array.Float32), "must be one of [bool]"},
		{with(func(a, b *graph.Node) *graph.Node { return nodes.Where(a, b, b) }, array.Float32), "must be bool"},
		{nodes.Exp(of(array.Int32)), "must be one of [float32 float64]"},
		{nodes.Scale(of(array.String), 2), "must be one of"},
		{nodes.Scale(of(array.Int32), 0.5), "int32 cannot hold 0.5"},
		{nodes.Cast(x(), array.String), "no cast from float32 to string"},
		{nodes.Cast(x(), array.Invalid), "no cast"},
		{nodes.Assert(x(), ""), "must be bool"},
		{nodes.Like(of(array.Uint8), 256), "uint8 cannot hold 256"},
		{nodes.Like(of(array.Int64), 1<<63), "int64 cannot hold"},
		{nodes.Like(of(array.Int32), math.NaN()), "int32 cannot hold NaN"},
		{nodes.Zeros(g(), array.String), "string cannot hold"},
		{nodes.Sum(x(), 2), "out of range"},
		{nodes.Sum(of(array.Bool)), "has no arithmetic"},
		{nodes.Mean(x(), 0, -2), "twice"},
		{nodes.Mean(of(array.Int64)), "must be floats"},
		{nodes.Max(of(array.Float32, 0)), "empty axis"},
		{nodes.ArgMin(of(array.Float32, 0), 0), "empty axis"},
		{nodes.All(x()), "must be bools"},
		{nodes.Any(of(array.Bool), 1), "out of range"},
		{nodes.CumSum(of(array.String, 1), 0), "has no arithmetic"},
		{nodes.KeepDims(nil, x()), "is nil"},
	} {
		err := c.n.Graph().Err()
		if c.n.Valid() || err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "structure_test.go:") {
			t.Errorf("got %v and the fault %v, want %q", c.n, err, c.want)
		}
	}
}

package nodes_test

import (
	"math"
	"runtime"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/internal/testkit/xlatest"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

func TestReductionsOfScalarsAndEmptyArrays(t *testing.T) {
	ofNothing := map[string]float64{"sum": 0, "mean": math.NaN(), "variance": math.NaN(), "prod": 1, "logsumexp": math.Inf(-1), "norm": 0}
	for name, f := range reductions {
		t.Run(name, func(t *testing.T) {
			rows := func(x *graph.Node) *graph.Node { return f(x, 1) }
			optest.Check(t, func(x *graph.Node) *graph.Node { return f(x) }, array.Scalar(0.7))
			optest.CheckWith(t, rows, optest.Options{Want: []*array.Array{array.Vector[float64]()}}, array.Zeros(array.Float64, 0, 3))
			if v, ok := ofNothing[name]; ok {
				optest.CheckWith(t, rows, giving(array.Vector(v, v)), array.Zeros(array.Float64, 2, 0))
			}
		})
	}
	optest.Check(t, func(x *graph.Node) *graph.Node { return nodes.Prod(x, 1) }, array.Zeros(array.Float64, 2, 0))
	others := func(in []*graph.Node) []*graph.Node {
		return list(nodes.All(in[0], 1), nodes.Any(in[0], 1), nodes.ArgMax(in[1], 0), nodes.CumSum(in[1], 0), nodes.CumSum(in[1], 1))
	}
	empty := array.Zeros(array.Float64, 2, 0)
	optest.CheckWith(t, others, giving(array.Vector(true), array.Vector(false), array.Vector[int64](), empty, empty), array.Zeros(array.Bool, 1, 0), empty)
}

func TestReductionsInEveryNumberType(t *testing.T) {
	all := func(in []*graph.Node) []*graph.Node {
		x := nodes.Unsqueeze(in[0], 0)
		return list(nodes.Sum(x, 1), nodes.Prod(x, 1), nodes.Max(x, 1), nodes.Min(x, 1), nodes.CumSum(in[0], 0), nodes.ArgMax(x, 1), nodes.ArgMin(x, 1))
	}
	for _, d := range numberTypes {
		want := giving(converted(d, 10), converted(d, 30), converted(d, 5), converted(d, 2), converted(d, 3, 8, 10), array.Vector[int64](1), array.Vector[int64](2))
		optest.CheckWith(t, all, want, converted(d, 3, 5, 2))
	}
}

// Long reductions are cut into blocks and parts, which short ones never meet.
func TestLongReductionsAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, shape := range []array.Shape{{2, 40_001, 1}, {2, 17_001, 2}, {700, 33, 3}} {
		x := optest.NewRandom(1).Normal(shape...)
		n := graph.New().Const(x)
		outputs := list(nodes.Sum(n, 1), nodes.Max(n, 1), nodes.ArgMax(n, 1), nodes.Index(nodes.CumSum(n, 1), 1, -1))
		var first []*array.Array
		for _, threads := range []int{1, 3} {
			runtime.GOMAXPROCS(threads)
			got, err := xlatest.Eval(outputs, nil)
			if err == nil {
				err = near.All(got, plainReductions(x), 1)
			}
			if first == nil {
				first = got
			}
			if err != nil || !got[0].Equal(first[0]) {
				t.Errorf("shape %v on %d threads is wrong, or has other bits than on one: %v", shape, threads, err)
			}
		}
	}
}

// plainReductions returns the sum, the maximum, its position and the sum again, along axis 1 of 3.
func plainReductions(x *array.Array) []*array.Array {
	outer, length, inner := x.Shape()[0], x.Shape()[1], x.Shape()[2]
	sum, greatest, at := array.Zeros(array.Float64, outer, inner), array.Zeros(array.Float64, outer, inner), array.Zeros(array.Int64, outer, inner)
	for i, v := range array.Data[float64](x) {
		out, position := i/inner/length*inner+i%inner, i/inner%length
		sum.SetFloat(out, sum.Float(out)+v)
		if position == 0 || v > greatest.Float(out) {
			greatest.SetFloat(out, v)
			at.SetFloat(out, float64(position))
		}
	}
	return []*array.Array{sum, greatest, at, sum}
}

// One running float32 total would be off by a part in a thousand.
func TestFloat32SumsDoNotDrift(t *testing.T) {
	const count = 1 << 17
	tenths := nodes.Full(graph.New(), 0.1, array.Float32, count, 2)
	got, err := xlatest.Eval(list(nodes.Mean(tenths), nodes.Mean(tenths, 0), nodes.Scale(nodes.Index(nodes.CumSum(tenths, 0), 0, -1), 1.0/count)), nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, mean := range got {
		if math.Abs(mean.Float(0)-0.1) > 1e-6 {
			t.Errorf("mean %d is %v", i, mean)
		}
	}
}

func TestVarianceIsNotLostToALargeMean(t *testing.T) {
	exactly(t, nodes.Variance(graph.New().Const(array.Vector[float32](1e6+1, 1e6+3))), array.Scalar[float32](1))
}

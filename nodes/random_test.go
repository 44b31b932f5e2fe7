package nodes_test

import (
	"math"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

func keyedGraph(seed, step int64) *graph.Graph {
	g := graph.NewWithMode(graph.Training)
	g.SetRandomKey(g.Const(array.Vector(seed, step)))
	return g
}

// The numbers are those of NumPy's Philox generator, with the same key and counters.
func TestUniformIsPhilox(t *testing.T) {
	got := valuesOf(t, nodes.Uniform(keyedGraph(7, 3), array.Float64, 8192+5))[0].Float64s()
	want := []float64{
		0.8709234643195523, 0.43827114904745346, 0.14242097800035347, 0.5545486708435893, 0.8905560502271676,
		0.7524640058271737, 0.22277479150669777, 0.30759467290294007, 0.3669364379462354, 0.20377619254546164,
	}
	if got := slices.Concat(got[:5], got[8192:]); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRandomOpsKeepTheirPromises(t *testing.T) {
	optest.CheckWith(t, func(in []*graph.Node) []*graph.Node {
		x, g := in[0], in[0].Graph()
		g.SetRandomKey(in[1])
		return list(nodes.Dropout(x, 0.5), nodes.Categorical(x), nodes.Normal(g, array.Float64, 5), nodes.Uniform(g, array.Float64), nodes.Normal(g, array.Float64, 0))
	}, optest.Options{Mode: graph.Training}, optest.NewRandom(1).Normal(3, 3), array.Vector[int64](1, 2))
}

// distance is the Kolmogorov-Smirnov statistic, scaled so that 1.95 is passed once in a thousand times.
func distance(samples []float64, cdf func(float64) float64) float64 {
	slices.Sort(samples)
	worst, n := 0.0, float64(len(samples))
	for i, v := range samples {
		worst = max(worst, math.Abs(cdf(v)-(float64(i)+0.5)/n))
	}
	return worst * math.Sqrt(n)
}

func TestDistributions(t *testing.T) {
	const count = 20003
	for _, dtype := range []array.DType{array.Float32, array.Float64} {
		g := keyedGraph(1, 0)
		logits := nodes.Cast(g.Const(array.Vector(math.Inf(-1), 500, math.Inf(-1), 500+math.Log(3))), dtype)
		got := valuesOf(t, nodes.Uniform(g, dtype, count), nodes.Normal(g, dtype, count),
			nodes.Mean(nodes.OneHot(nodes.Categorical(nodes.BroadcastTo(logits, count, 4)), 4, dtype), 0),
			nodes.Mean(nodes.Cast(nodes.Bernoulli(nodes.BroadcastTo(nodes.Cast(g.Const(array.Vector(0, 0.3, 1)), dtype), count, 3)), dtype), 0))
		if d := distance(got[0].Float64s(), func(v float64) float64 { return v }); d > 1.95 {
			t.Errorf("%v: Uniform is %v from its distribution", dtype, d)
		}
		if d := distance(got[1].Float64s(), func(v float64) float64 { return math.Erfc(-v/math.Sqrt2) / 2 }); d > 1.95 {
			t.Errorf("%v: Normal is %v from its distribution", dtype, d)
		}
		shares := slices.Concat(got[2].Float64s(), got[3].Float64s())
		for i, p := range []float64{0, 0.25, 0, 0.75, 0, 0.3, 1} {
			if math.Abs(shares[i]-p) > 4*math.Sqrt(p*(1-p)/count) {
				t.Errorf("%v: share %d is %v, want %v", dtype, i, shares[i], p)
			}
		}
	}
}

func TestKeysStepAndReplay(t *testing.T) {
	g := graph.New()
	key := nodes.NewRandomKey(5)
	nodes.DrawFrom(g, key)
	a, b := nodes.Uniform(g, array.Float32, 4), nodes.Uniform(g, array.Float32, 4)
	first, second := valuesOf(t, a, b), valuesOf(t, a, b)
	if first[0].Equal(first[1]) || first[0].Equal(second[0]) || first[1].Equal(second[0]) {
		t.Errorf("two ops in two runs drew %v and %v", first, second)
	}
	if got := key.Value(); !got.Equal(array.Vector[int64](5, 2)) {
		t.Errorf("after two runs the key is %v", got)
	}
	expectValue(t, nodes.Uniform(keyedGraph(5, 1), array.Float32, 4), second[0])
}

func TestDropout(t *testing.T) {
	g := keyedGraph(1, 0)
	x := target(g, array.Vector(slices.Repeat([]float32{1}, 10000)...))
	y := nodes.Dropout(x, 0.75)
	got := valuesOf(t, y, autodiff.Grad(nodes.Sum(y), x)[0], nodes.Mean(y), nodes.Max(y))
	if !got[0].Equal(got[1]) || math.Abs(got[2].Float(0)-1) > 0.07 || got[3].Float(0) != 4 {
		t.Errorf("the output, the gradient, the mean and the maximum are %v", got)
	}
	expectValue(t, nodes.Dropout(g.Const(array.Vector(math.Inf(1), 2)), 1), array.Vector(0.0, 0))
	expectValue(t, nodes.Dropout(graph.NewWithMode(graph.Evaluation).Const(array.Vector(1.0, 2)), 0.9), array.Vector(1.0, 2))
}

func TestRandomFailures(t *testing.T) {
	one := func(g *graph.Graph) *graph.Node { return nodes.Full(g, 1, array.Float32) }
	failures{
		"call nodes.DrawFrom":             func(g *graph.Graph) *graph.Node { return nodes.Normal(g, array.Float32, 2) },
		"neither training nor evaluation": func(g *graph.Graph) *graph.Node { return nodes.Dropout(one(g), 0.5) },
		"probability NaN":                 func(g *graph.Graph) *graph.Node { return nodes.Dropout(one(g), math.NaN()) },
		"not int32":                       func(*graph.Graph) *graph.Node { return nodes.Uniform(keyedGraph(0, 0), array.Int32) },
		"a seed and a step": func(g *graph.Graph) *graph.Node {
			g.SetRandomKey(one(g))
			return nodes.Uniform(g, array.Float32)
		},
		"row [1] is -Inf": func(*graph.Graph) *graph.Node {
			return nodes.Categorical(keyedGraph(0, 0).Const(shaped([]float64{0, math.Inf(-1)}, 2, 1)))
		},
	}.check(t)
}

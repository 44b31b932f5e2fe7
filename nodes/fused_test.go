package nodes_test

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/golden"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/internal/testkit/xlatest"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

// withGradients returns the first output of build, and the gradient of the
// sum of its sines for each float input. Floats are first cast to dtype.
func withGradients(t *testing.T, dtype array.DType, build golden.Builder, inputs ...*array.Array) []*array.Array {
	t.Helper()
	g, feed := graph.New(), array.Map{}
	var in, floats []*graph.Node
	for i, a := range inputs {
		name := strconv.Itoa(i)
		in, feed[name] = append(in, g.Input(name, a.DType(), a.Shape()...)), a
		if a.DType().IsFloat() {
			in[i] = nodes.Cast(in[i], dtype)
			floats = append(floats, in[i])
		}
	}
	y := build(in)[0]
	outputs := append(list(y), autodiff.Grad(nodes.Sum(nodes.Sin(y)), floats...)...)
	for i, out := range outputs {
		outputs[i] = nodes.Cast(out, array.Float64)
	}
	results, err := xlatest.Eval(outputs, feed)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func float64sShaped(values []float64, shape ...int) *array.Array {
	return array.Must(array.FromSlice(values, shape...))
}

func requireAllNear(t *testing.T, slack float64, got []*array.Array, want ...*array.Array) {
	t.Helper()
	if err := near.All(got, want, slack); err != nil {
		t.Error(err)
	}
}

// float32Slack lets float64 copies of float32 results differ by 1e-5.
const float32Slack = 1e4

func TestSoftmaxShiftsEachRowByItself(t *testing.T) {
	softmax := golden.Unary(func(x *graph.Node) *graph.Node { return nodes.Softmax(x, 1) })
	got := withGradients(t, array.Float32, softmax, float64sShaped([]float64{200, 0, 1, 2}, 2, 2))
	requireAllNear(t, float32Slack, got[:1], float64sShaped([]float64{1, 0, 0.2689414, 0.7310586}, 2, 2))
}

func TestSoftmaxOfAHiddenRow(t *testing.T) {
	inf := math.Inf(1)
	both := func(in []*graph.Node) []*graph.Node { return list(nodes.Softmax(in[0], 0), nodes.LogSoftmax(in[0], 0)) }
	want := []*array.Array{array.Vector(0.0, 0), array.Vector(-inf, -inf)}
	optest.CheckWith(t, both, optest.Options{Want: want, Order: optest.NoGradient}, array.Vector(-inf, -inf))
}

func TestAttentionOfAFullyMaskedQuery(t *testing.T) {
	r := optest.NewRandom(1)
	inputs := []*array.Array{r.Normal(2, 3), r.Normal(2, 3), r.Normal(2, 3), array.Must(array.FromSlice([]bool{false, true}, 2, 1))}
	keep := func(weights *graph.Node) *graph.Node { return weights }
	for _, options := range []nodes.AttentionOptions{{}, {Causal: true}, {Dropout: keep}} {
		optest.Check(t, attentionWith(options), inputs...)
		got := withGradients(t, array.Float32, attentionWith(options), inputs...)
		for i := range 3 {
			if y, dq := got[0].Float(i), got[1].Float(i); y != 0 || dq != 0 || math.IsNaN(got[2].Float(i)+got[3].Float(i)) {
				t.Errorf("%+v: want a zero row and finite gradients, got %v", options, got)
			}
		}
	}
}

func TestAttentionDropsWeights(t *testing.T) {
	r := optest.NewRandom(2)
	inputs := []*array.Array{r.Normal(4, 3, 2), r.Normal(2, 5, 2), r.Normal(2, 5, 3)}
	double := func(x *graph.Node) *graph.Node { return nodes.Scale(x, 2) }
	doubled := golden.One(func(in []*graph.Node) *graph.Node { return double(attentionWith(nodes.AttentionOptions{})(in)[0]) })
	got := withGradients(t, array.Float64, attentionWith(nodes.AttentionOptions{Dropout: double}), inputs...)
	requireAllNear(t, 1, got, withGradients(t, array.Float64, doubled, inputs...)...)
}

// Lengths that cross the blocks, with masks that hide whole blocks of keys.
func TestBlockedAttentionMatchesTheWholeMatrix(t *testing.T) {
	r := optest.NewRandom(3)
	whole := func(weights *graph.Node) *graph.Node { return weights }
	for _, size := range [][2]int{{1, 40}, {70, 70}, {135, 33}, {100, 270}} {
		queries, keys := size[0], size[1]
		band := array.Zeros(array.Bool, queries, keys)
		for i := range array.Data[bool](band) {
			array.Data[bool](band)[i] = i%keys < i/keys*7%50
		}
		for i, options := range []nodes.AttentionOptions{{Causal: true}, {}, {Causal: true}} {
			inputs := []*array.Array{r.Normal(1, 2, queries, 5), r.Normal(1, 1, keys, 5), r.Normal(1, 1, keys, 9)}
			inputs = append(inputs, [][]*array.Array{nil, {band}, {r.Normal(keys)}}[i]...)
			got := withGradients(t, array.Float32, attentionWith(options), inputs...)
			options.Dropout = whole
			requireAllNear(t, 10*float32Slack, got, withGradients(t, array.Float64, attentionWith(options), inputs...)...)
		}
	}
}

func TestCrossEntropyWithEveryLabelIgnored(t *testing.T) {
	logits := float64sShaped([]float64{1, 2, math.NaN(), 4}, 2, 2)
	got := withGradients(t, array.Float32, lossesAndMean(0.1), logits, array.Vector[int32](-100, -100))
	requireAllNear(t, 0, got, array.Zeros(array.Float64, 2), array.Zeros(array.Float64, 2, 2))
}

func TestCrossEntropyLearnsClassWeights(t *testing.T) {
	r := optest.NewRandom(4)
	optest.Check(t, lossesAndMean(0.2), r.Normal(3, 4), array.Vector[int64](1, -100, 3), r.Uniform(0.5, 2, 4))
}

func TestCrossEntropyNamesABadLabel(t *testing.T) {
	for _, label := range []int64{-1, 3} {
		g := graph.New()
		labels := g.Const(array.Must(array.FromSlice([]int64{0, 1, label, 2}, 2, 2)))
		_, err := xlatest.Eval(list(nodes.CrossEntropy(nodes.Zeros(g, array.Float32, 2, 2, 3), labels, nodes.CrossEntropyOptions{})), nil)
		if want := "label " + strconv.Itoa(int(label)) + ", at [1 0]"; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestCrossEntropyOfManyRowsAndClasses(t *testing.T) {
	r := optest.NewRandom(5)
	plain := golden.Binary(func(x, labels *graph.Node) *graph.Node {
		picked := nodes.GatherElements(x, 1, nodes.Unsqueeze(labels, 1))
		return nodes.Sub(nodes.LogSumExp(x, 1), nodes.Squeeze(picked, 1))
	})
	for _, size := range [][2]int{{1000, 10}, {3, 50000}} {
		logits, labels := r.Normal(size[0], size[1]), r.Integers(size[1], size[0])
		got := withGradients(t, array.Float32, lossesAndMean(0), logits, labels)
		requireAllNear(t, float32Slack, got, withGradients(t, array.Float64, plain, logits, labels)...)
	}
}

// plainNorm normalizes one axis of a regrouped input, and scales and shifts axis 1 of the input.
func plainNorm(regrouped []int, axis int) golden.Builder {
	return golden.One(func(in []*graph.Node) *graph.Node {
		x := nodes.Reshape(in[0], regrouped...)
		scale := nodes.Rsqrt(nodes.Shift(nodes.KeepDims(nodes.Variance, x, axis), 1e-5))
		z := nodes.Reshape(nodes.Mul(nodes.Sub(x, nodes.KeepDims(nodes.Mean, x, axis)), scale), in[0].Shape()...)
		return nodes.MoveAxis(nodes.Add(nodes.Mul(nodes.MoveAxis(z, 1, -1), in[1]), in[2]), -1, 1)
	})
}

// Float32 numbers near 10⁵ are 1/128 apart, so a mean that was merely rounded would be off by that much.
func TestNormsKeepTheirAccuracyWithALargeMean(t *testing.T) {
	r := optest.NewRandom(6)
	var usual nodes.NormOptions
	for name, c := range map[string]struct {
		shape, regrouped []int
		axis             int
		norm             func(x, weight, bias *graph.Node) *graph.Node
	}{
		"layer": {ints(300, 67), ints(300, 67), 1, func(x, w, b *graph.Node) *graph.Node { return nodes.LayerNorm(x, w, b, usual) }},
		"wide":  {ints(1, 33000), ints(1, -1), 1, func(x, w, b *graph.Node) *graph.Node { return nodes.LayerNorm(x, w, b, usual) }},
		"group": {ints(2, 6, 5501), ints(4, -1), 1, func(x, w, b *graph.Node) *graph.Node { return nodes.GroupNorm(x, 2, w, b, usual) }},
		"batch": {ints(70, 600), ints(70, 600), 0, func(x, w, b *graph.Node) *graph.Node { return list(nodes.BatchNorm(x, w, b, usual))[0] }},
	} {
		t.Run(name, func(t *testing.T) {
			x, weight, bias := r.Normal(c.shape...), r.Normal(c.shape[1]), r.Normal(c.shape[1])
			far := x.Clone()
			for i := range x.Size() {
				x.SetFloat(i, math.Round(x.Float(i)*128)/128)
				far.SetFloat(i, x.Float(i)+1e5)
			}
			fused := golden.One(func(in []*graph.Node) *graph.Node { return c.norm(in[0], in[1], in[2]) })
			want := withGradients(t, array.Float64, plainNorm(c.regrouped, c.axis), x, weight, bias)
			requireAllNear(t, 10*float32Slack, withGradients(t, array.Float32, fused, far, weight, bias), want...)
		})
	}
}

func TestMaxPoolOfNaNAndOfIntegers(t *testing.T) {
	pool := func(in []*graph.Node) []*graph.Node {
		return list(nodes.MaxPoolWithIndices(in[0], nodes.PoolOptions{Size: ints(2), Padding: ints(1)}))
	}
	nan, indices := math.NaN(), array.Must(array.FromSlice([]int64{0, 2, 3}, 1, 1, 3))
	want := []*array.Array{float64sShaped([]float64{math.Inf(-1), nan, -2}, 1, 1, 3), indices}
	optest.CheckWith(t, pool, optest.Options{Want: want, Order: optest.NoGradient}, float64sShaped([]float64{math.Inf(-1), 5, nan, -2}, 1, 1, 4))
	want = []*array.Array{array.Must(array.FromSlice([]uint8{0, 200, 7}, 1, 1, 3)), indices}
	optest.CheckWith(t, pool, optest.Options{Want: want}, array.Must(array.FromSlice([]uint8{0, 5, 200, 7}, 1, 1, 4)))
}

func TestFusedOpsOnAnEmptyBatch(t *testing.T) {
	r := optest.NewRandom(8)
	everything := func(in []*graph.Node) []*graph.Node {
		x, weight, bias, window := in[0], in[1], in[2], nodes.PoolOptions{Size: ints(2)}
		return list(
			nodes.Softmax(x, 0), nodes.LogSoftmax(x, 1), nodes.CrossEntropy(x, in[3], nodes.CrossEntropyOptions{}),
			nodes.LayerNorm(x, bias, bias, nodes.NormOptions{}), nodes.GroupNorm(x, 1, bias, bias, nodes.NormOptions{}),
			list(nodes.BatchNorm(x, bias, bias, nodes.NormOptions{}))[0],
			nodes.Attention(nodes.SwapAxes(x, 0, 1), weight, weight, nodes.AttentionOptions{Causal: true}),
			nodes.Conv(x, weight, bias, nodes.ConvOptions{}), nodes.MaxPool(x, window), nodes.AvgPool(x, window),
		)
	}
	optest.CheckWith(t, everything, optest.Options{Order: 1}, r.Normal(0, 2, 2), r.Normal(2, 2, 2), r.Normal(2), r.Integers(2, 0, 2))
}

func TestFusedOpsExplainBadArguments(t *testing.T) {
	type (
		node  = *graph.Node
		maker = func(shape ...int) node
	)
	var (
		norm    nodes.NormOptions
		entropy nodes.CrossEntropyOptions
		attend  nodes.AttentionOptions
		conv    nodes.ConvOptions
	)
	whole := func(x node) node { return nodes.Cast(x, array.Int64) }
	for want, build := range map[string]func(f maker) node{
		"float32 or float64":    func(f maker) node { return nodes.Softmax(whole(f(2)), 0) },
		"must be integers":      func(f maker) node { return nodes.CrossEntropy(f(2, 3), f(2), entropy) },
		"for a quantity":        func(f maker) node { return nodes.CrossEntropy(f(2, 1), f(2, 1), entropy) },
		"must have shape [2 3]": func(f maker) node { return nodes.CrossEntropy(f(2, 3, 4), whole(f(2, 4)), entropy) },
		"unless Ignore is set": func(f maker) node {
			return nodes.CrossEntropy(f(2, 3), whole(f(2)), nodes.CrossEntropyOptions{IgnoreLabel: -1})
		},
		"weight must be float32[3]":  func(f maker) node { return nodes.LayerNorm(f(2, 3), f(2), nil, norm) },
		"Eps must be":                func(f maker) node { return nodes.RMSNorm(f(2, 3), nil, nodes.NormOptions{Eps: -1}) },
		"into 2 groups":              func(f maker) node { return nodes.GroupNorm(f(2, 3), 2, nil, nil, norm) },
		"[batch, channels, ...]":     func(f maker) node { return list(nodes.BatchNorm(f(3), nil, nil, norm))[0] },
		"mean must be float32[3]":    func(f maker) node { return nodes.BatchNormInference(f(2, 3), f(2), f(3), nil, nil, norm) },
		"do not match keys":          func(f maker) node { return nodes.Attention(f(2, 3), f(2, 4), f(2, 4), attend) },
		"heads come before the time": func(f maker) node { return nodes.Attention(f(3, 2, 4), f(2, 2, 4), f(2, 2, 4), attend) },
		"the mask must fit": func(f maker) node {
			return nodes.Attention(f(2, 4), f(3, 4), f(3, 4), nodes.AttentionOptions{Mask: f(3, 2)})
		},
		"has 3 channels":            func(f maker) node { return nodes.Conv(f(1, 3, 5), f(4, 2, 3), nil, conv) },
		"as many axes as the input": func(f maker) node { return nodes.Conv(f(3, 5, 5), f(4, 3, 3, 3), nil, conv) },
		"window spans 7 positions":  func(f maker) node { return nodes.Conv(f(1, 3, 5), f(4, 3, 7), nil, conv) },
		"bias must be float32[4]":   func(f maker) node { return nodes.Conv(f(1, 3, 5), f(4, 3, 3), f(3), conv) },
		"stride [0] must be from 1": func(f maker) node { return nodes.Conv(f(1, 3, 5), f(4, 3, 3), nil, nodes.ConvOptions{Stride: ints(0)}) },
		"leaves nothing": func(f maker) node {
			return nodes.ConvTranspose(f(1, 3, 2), f(3, 3, 1), nil, nodes.ConvOptions{Padding: ints(1)})
		},
		"have no Size":          func(f maker) node { return nodes.MaxPool(f(1, 1, 4), nodes.PoolOptions{}) },
		"one for each of the 1": func(f maker) node { return nodes.MaxPool(f(1, 1, 4), nodes.PoolOptions{Size: ints(2, 2)}) },
		"holds only padding": func(f maker) node {
			return nodes.AvgPool(f(1, 1, 4), nodes.PoolOptions{Size: ints(2), Padding: ints(2)})
		},
		"want one length": func(f maker) node { return nodes.AdaptiveAvgPool(f(1, 1, 4)) },
	} {
		g := graph.New()
		y := build(func(shape ...int) node { return nodes.Zeros(g, array.Float32, shape...) })
		if err := g.Err(); y.Valid() || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

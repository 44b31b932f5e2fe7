package nn_test

import (
	"math"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

func steps(t *testing.T, x *array.Array, from, to int) *array.Array {
	return apply(t, graph.Evaluation, x, func(x *graph.Node) *graph.Node { return nodes.Slice(x, 1, from, to) })
}

func TestCarryContinuesASequence(t *testing.T) {
	lstm := nn.NewLSTM(nn.NewRand(0), 2, 3, nn.RecurrentOptions{Layers: 2})
	carry := lstm.NewCarry(3) // a row more than the batches have
	carried := func(x *graph.Node) *graph.Node {
		y, _ := lstm.Run(x, nn.RunOptions{Carry: carry})
		return y
	}
	x := random(2, 8, 2)
	whole := apply(t, graph.Training, x, lstm.Forward)
	first, second := steps(t, x, 0, 5), steps(t, x, 5, 8)
	wantNear(t, apply(t, graph.Training, first, carried), steps(t, whole, 0, 5))
	// Evaluation starts from its own zero state, and leaves that of training alone.
	wantNear(t, apply(t, graph.Evaluation, first, carried), steps(t, whole, 0, 5))
	wantNear(t, apply(t, graph.Training, second, carried), steps(t, whole, 5, 8))
	variablesOf(t, carry).ResetCarried()
	wantNear(t, apply(t, graph.Training, first, carried), steps(t, whole, 0, 5))
}

func TestPaddingReachesNeitherOutputsNorGradients(t *testing.T) {
	gru := nn.NewGRU(nn.NewRand(0), 1, 2, nn.RecurrentOptions{Bidirectional: true})
	with := func(padding float64, lengths ...int64) ([]*array.Array, error) {
		inputs := array.Map{"x": floats(array.Float32, []float64{1, 2, padding, padding, padding, padding}, 2, 3, 1), "n": array.Vector(lengths...)}
		return try(graph.Training, inputs, func(in graph.Inputs) []*graph.Node {
			y, _ := gru.Run(in.Get("x"), nn.RunOptions{Lengths: in.Get("n")})
			return append(autodiff.Grad(nodes.Sum(y), in.Graph().Read(gru.Cells[1].WeightIH)), y)
		})
	}
	clean, err := with(0, 2, 0)
	must(t, err)
	dirty, err := with(math.NaN(), 2, 0)
	must(t, err)
	if !slices.EqualFunc(dirty, clean, (*array.Array).Equal) {
		t.Errorf("got %v, want %v", dirty, clean)
	}
	for _, length := range []int64{-1, 4} {
		_, err = with(0, 2, length)
		wantError(t, err, "a length is negative, or more")
	}
}

func TestCacheGivesWhatTheWholeSequenceDoes(t *testing.T) {
	block := nn.NewTransformerBlock(nn.NewRand(0), 8, 2, nn.TransformerOptions{Causal: true, Rotary: &nn.Rotary{}, Dropout: 0.5})
	x := random(2, 6, 8)
	whole, cache := apply(t, graph.Evaluation, x, block.Forward), block.SelfAttn.NewCache(2, 6)
	decode := reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
		return []*graph.Node{block.Attend(in.Get("x"), nn.AttendOptions{Cache: cache, Offset: in.Get("offset")})}
	}, reprise.FuncOptions{Mode: graph.Evaluation})
	// A prompt, single steps, and then a new start over the old contents.
	for _, span := range [][2]int{{0, 3}, {3, 4}, {4, 5}, {5, 6}, {0, 1}, {1, 4}} {
		out, err := decode.Run(t.Context(), array.Map{"x": steps(t, x, span[0], span[1]), "offset": array.Scalar(int64(span[0]))})
		must(t, err)
		wantNear(t, out[0], steps(t, whole, span[0], span[1]))
	}
	if _, err := decode.Run(t.Context(), array.Map{"x": steps(t, x, 0, 1), "offset": array.Scalar(int64(6))}); err == nil {
		t.Error("a step past the end of the cache ran")
	}
}

func TestModes(t *testing.T) {
	rng, x := nn.NewRand(0), random(4, 4, 4)
	for name, layer := range map[string]nn.Layer{
		"dropout":    nn.Dropout{P: 0.5},
		"batch norm": nn.NewBatchNorm(4),
		"gru":        nn.NewGRU(rng, 4, 4, nn.RecurrentOptions{Layers: 2, Dropout: 0.5}),
		"attention":  nn.NewMultiHeadAttention(rng, 4, 2, nn.AttentionOptions{Dropout: 0.5}),
		"block":      nn.NewTransformerBlock(rng, 4, 2, nn.TransformerOptions{Dropout: 0.5}),
	} {
		seeded := func(x *graph.Node) *graph.Node {
			nodes.DrawFrom(x.Graph(), nodes.NewRandomKey(1))
			return layer.Forward(x)
		}
		evaluated := apply(t, graph.Evaluation, x, layer.Forward)
		if apply(t, graph.Training, x, seeded).Equal(evaluated) {
			t.Errorf("%s is the same in training and in evaluation", name)
		}
		g := graph.New()
		seeded(g.Const(x))
		wantError(t, g.Err(), "the graph is for neither")
	}
}

func TestBatchNormSkipsAnEmptyBatch(t *testing.T) {
	norm := nn.NewBatchNorm(2)
	apply(t, graph.Training, random(0, 2), norm.Forward)
	wantNear(t, norm.RunningVar.Value(), array.Vector[float32](1, 1))
}

func TestLossOfNothingIsZero(t *testing.T) {
	inputs := array.Map{"x": random(2, 3), "y": array.Vector[int32](-5, 99), "mask": array.Vector(false, false)}
	out := run(t, graph.Training, inputs, func(in graph.Inputs) []*graph.Node {
		x, y, mask := in.Get("x"), in.Get("y"), in.Get("mask")
		mean := nn.CrossEntropy(x, y, nn.CrossEntropyOptions{Mask: mask}).Mean()
		return []*graph.Node{mean, nn.Accuracy(x, y, mask).Mean(), autodiff.Grad(mean, x)[0]}
	})
	for _, a := range out {
		wantNear(t, a, array.Zeros(array.Float32, a.Shape()...))
	}
}

func TestAverages(t *testing.T) {
	g := graph.New()
	logits := g.Const(floats(array.Float64, []float64{1, 2, 4, 3, 0, 5}, 3, 2))
	labels := g.Const(array.Vector[uint8](1, 1, 1))
	values := g.Const(floats(array.Float64, []float64{1, 3, math.NaN(), 0, 5, 7}, 3, 2))
	weighted := nn.Average(values, g.Const(floats(array.Int64, []float64{3, 0, 1}, 3, 1)))
	program, err := reprise.Compile([]*graph.Node{nodes.Stack(0,
		nn.Accuracy(logits, labels, nil).Mean(),
		nn.Accuracy(logits, labels, g.Const(array.Vector(true, true, false))).Mean(),
		weighted.Mean(), weighted.Weight, weighted.Plus(nodes.Like(values, 0.5)).Mean(),
		nn.BinaryCrossEntropy(nodes.Zeros(g, array.Float64, 3), labels).Mean(),
	)}, reprise.Options{})
	must(t, err)
	out, err := program.Run(t.Context(), nil)
	must(t, err)
	wantNear(t, out[0], array.Vector(2.0/3, 0.5, 3, 8, 3.5, math.Ln2))
}

func TestInitializers(t *testing.T) {
	for name, c := range map[string]struct {
		variable        *graph.Variable
		mean, deviation float64
	}{
		"uniform":   {nn.NewParameter(nn.NewRand(1), nn.Uniform(1, 3), 100, 100), 2, 2 / math.Sqrt(12)},
		"normal":    {nn.NewParameter(nn.NewRand(1), nn.Normal(-1, 2), 100, 100), -1, 2},
		"xavier":    {nn.NewParameter(nn.NewRand(1), nn.XavierUniform(2), 30, 20, 4, 4), 0, 2 * math.Sqrt(2.0/(50*16))},
		"kaiming":   {nn.NewParameter(nn.NewRand(1), nn.KaimingNormal(2), 30, 20, 4, 4), 0, 2 / math.Sqrt(20*16)},
		"linear":    {nn.NewLinear(nn.NewRand(1), 200, 50).Weight, 0, 1 / math.Sqrt(3*200)},
		"conv":      {nn.NewConv(nn.NewRand(1), 40, 60, []int{3, 3}, nodes.ConvOptions{Groups: 2}).Weight, 0, 1 / math.Sqrt(3*20*9)},
		"lstm":      {nn.NewLSTM(nn.NewRand(1), 100, 25, nn.RecurrentOptions{}).Cells[0].WeightIH, 0, 1 / math.Sqrt(3*25)},
		"embedding": {nn.NewEmbedding(nn.NewRand(1), 100, 100).Weight, 0, 1},
	} {
		values := c.variable.Value().Float64s()
		var mean, variance float64
		for _, v := range values {
			mean += v / float64(len(values))
			variance += (v - c.mean) * (v - c.mean) / float64(len(values))
		}
		if math.Abs(mean-c.mean) > 0.04*c.deviation || math.Abs(math.Sqrt(variance)/c.deviation-1) > 0.03 {
			t.Errorf("%s: got %v ± %v, want %v ± %v", name, mean, math.Sqrt(variance), c.mean, c.deviation)
		}
	}
}

func TestSeedsRepeat(t *testing.T) {
	weight := func(seed uint64) *graph.Variable { return nn.NewParameter(nn.NewRand(seed), nn.Normal(0, 1), 4) }
	other := weight(2)
	if other.Value().Equal(weight(1).Value()) {
		t.Error("two seeds gave the same weights")
	}
	must(t, nn.Initialize(nn.NewRand(1), nn.Normal(0, 1), other))
	if !other.Value().Equal(weight(1).Value()) {
		t.Error("one seed gave different weights")
	}
}

// One of several workers may get a batch with no rows.
func TestEmptyBatchHasZeroGradients(t *testing.T) {
	rng := nn.NewRand(0)
	model := nn.Sequential{
		nn.NewLSTM(rng, 2, 4, nn.RecurrentOptions{}), nn.NewTransformerBlock(rng, 4, 2, nn.TransformerOptions{Rotary: &nn.Rotary{}}),
		nn.NewConv(rng, 6, 2, []int{3}, nodes.ConvOptions{}), nn.MaxPool{Size: 2}, nn.Flatten{},
	}
	out := run(t, graph.Training, array.Map{"x": random(0, 6, 2), "y": array.Vector[int64]()}, func(in graph.Inputs) []*graph.Node {
		var values []*graph.Node
		for _, v := range variablesOf(t, model).All() {
			values = append(values, in.Graph().Read(v))
		}
		return autodiff.Grad(nn.CrossEntropy(model.Forward(in.Get("x")), in.Get("y"), nn.CrossEntropyOptions{}).Mean(), values...)
	})
	for _, grad := range out {
		wantNear(t, grad, array.Zeros(array.Float32, grad.Shape()...))
	}
}

func TestBatchNormAppliedTwiceTracksBothBatches(t *testing.T) {
	norm, g := nn.NewBatchNorm(1), graph.NewWithMode(graph.Training)
	norm.Momentum = 0.5
	var outputs []*graph.Node
	for _, batch := range [][]float32{{3, 5}, {8, 12}} { // means 4 and 10, variances 2 and 8
		outputs = append(outputs, norm.Forward(nodes.Unsqueeze(g.Const(array.Vector(batch...)), 1)))
	}
	program, err := reprise.Compile(outputs, reprise.Options{})
	must(t, err)
	_, err = program.Run(t.Context(), nil)
	must(t, err)
	got := [3]float64{norm.RunningMean.Value().Float(0), norm.RunningVar.Value().Float(0), norm.NumBatchesTracked.Value().Float(0)}
	if want := [3]float64{6, 4.75, 2}; got != want {
		t.Errorf("the mean, variance and count are %v, want %v", got, want)
	}
}

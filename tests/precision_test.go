package tests

import (
	"errors"
	"io"
	"math"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

var mixed = reprise.Options{Precision: reprise.MixedBFloat16}

func rounded(x *graph.Node) *graph.Node {
	return nodes.Cast(nodes.Cast(x, array.BFloat16), array.Float32)
}

func TestMixedProductsRoundTheirOperandsAndNothingElse(t *testing.T) {
	product := func(a, b *graph.Node) *graph.Node { return nodes.MatMul(rounded(a), rounded(b)) }
	for _, size := range [][3]int{{1, 70, 33}, {5, 3, 1}, {37, 129, 50}} {
		m := newModel(1, array.Float32)
		x, w, g := m.input(size[0], size[1]), m.weight(size[1], size[2]), m.input(size[0], size[2])
		y := nodes.MatMul(x, w)
		program := compiled(t, append(autodiff.VJP([]*graph.Node{y}, []*graph.Node{g}, []*graph.Node{x, w}), nodes.Tanh(y)), mixed)
		want := []*graph.Node{product(g, nodes.Transpose(w)), product(nodes.Transpose(x), g), nodes.Tanh(product(x, w))}
		requireClose(t, program, m.ran(t, program), m.evaluated(t, want), 1e-5)
	}
}

func TestMixedPrecisionLeavesFloat64AndExemptPartsAlone(t *testing.T) {
	for name, build := range map[string]func() (*model, *graph.Node){
		"float64": func() (*model, *graph.Node) {
			m := newModel(1, array.Float64)
			return m, lstmLoss(m, 6)
		},
		"a loop": func() (*model, *graph.Node) {
			m := newModel(1, array.Float32)
			defer m.KeepFullPrecision()()
			return m, lstmLoss(m, 24)
		},
		"a scan": func() (*model, *graph.Node) {
			m := newModel(1, array.Float32)
			defer m.KeepFullPrecision()()
			return m, scanLoss(m, 24)
		},
		"a transformer": func() (*model, *graph.Node) {
			m := newModel(1, array.Float32)
			defer m.KeepFullPrecision()()
			return m, transformerLoss(m, 4)
		},
		"a layer": func() (*model, *graph.Node) {
			m, block := newModel(1, array.Float32), nn.NewTransformerBlock(nn.NewRand(1), 32, 2, nn.TransformerOptions{})
			block.KeepFullPrecision()
			return m, squaredError(m, block.Forward(m.adapted(4, 8, 32)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, loss := build()
			outputs := append(autodiff.Grad(loss, m.weights()...), loss)
			program := compiled(t, outputs, mixed)
			requireClose(t, program, m.ran(t, program), m.ran(t, compiled(t, outputs, reprise.Options{})), 0)
		})
	}
}

// Like layers roll into one loop, in which an exempt one must not take the rounding of the others.
func TestOneOfLikeLayersOptsOut(t *testing.T) {
	m := newModel(1, array.Float32)
	got := m.input(8, 32)
	want := got
	for i := range 9 {
		w := m.weight(32, 32)
		if i == 4 {
			leave := m.KeepFullPrecision()
			got, want = nodes.MatMul(got, w), nodes.MatMul(want, w)
			leave()
		} else {
			got, want = nodes.MatMul(got, w), nodes.MatMul(rounded(want), rounded(w))
		}
	}
	program := compiled(t, []*graph.Node{got}, mixed)
	requireClose(t, program, m.ran(t, program), m.evaluated(t, []*graph.Node{want}), 1e-4)
}

// onLayers trains layers on a random input.
func onLayers(m *model, layers nn.Layer, shape ...int) *graph.Node {
	m.variables = append(m.variables, must(nn.Variables(layers)).Trainable()...)
	return squaredError(m, layers.Forward(m.input(shape...)))
}

func blocks(count int, block func() nn.Layer) (layers nn.Sequential) {
	for range count {
		layers = append(layers, block())
	}
	return layers
}

// largeLosses have activations that are large beside their weights, and the share of the arena that may remain.
var largeLosses = map[string]struct {
	loss  func(m *model) *graph.Node
	share float64
}{
	"perceptron": {func(m *model) *graph.Node {
		return onLayers(m, blocks(16, func() nn.Layer {
			return nn.Sequential{&nn.Linear{Weight: nn.NewParameter(m.rng, nn.XavierUniform(1), 32, 32)}, nn.Func(nodes.Tanh)}
		}), 512, 32)
	}, 0.6},
	"transformer": {func(m *model) *graph.Node {
		return onLayers(m, blocks(6, func() nn.Layer {
			return nn.NewTransformerBlock(m.rng, 32, 2, nn.TransformerOptions{NormFirst: true, Activation: nodes.GELU})
		}), 16, 16, 32)
	}, 0.65},
	// The input projections of all steps are sums, which stay float32.
	"lstm": {func(m *model) *graph.Node {
		return onLayers(m, nn.NewLSTM(m.rng, 16, 16, nn.RecurrentOptions{}), 32, 32, 16)
	}, 0.75},
}

func TestMixedPrecisionShrinksTheArena(t *testing.T) {
	for name, c := range largeLosses {
		m := newModel(1, array.Float32)
		outputs := []*graph.Node{descend(m, c.loss(m))}
		full, program := compiled(t, outputs, reprise.Options{}), compiled(t, outputs, mixed)
		if got, limit := program.Stats().ArenaBytes, c.share*float64(full.Stats().ArenaBytes); float64(got) > limit {
			t.Errorf("%s has an arena of %d bytes, and %d in float32:\n%s", name, got, full.Stats().ArenaBytes, report(t, program))
		}
	}
}

func TestMixedGradientsAreNearUnderEveryOption(t *testing.T) {
	losses := map[string]func(m *model) *graph.Node{
		"small lstm":  func(m *model) *graph.Node { return lstmLoss(m, 40) },
		"gru":         func(m *model) *graph.Node { return gruLoss(m, 12) },
		"interleaved": func(m *model) *graph.Node { return interleavedLoss(m, 12) },
		"scan": func(m *model) *graph.Node {
			return squaredError(m, scanned(m.input(32, 16), m.linear(16, 16)))
		},
		"branch": func(m *model) *graph.Node {
			h, layer := nodes.Tanh(m.linear(16, 16)(m.input(32, 16))), m.linear(16, 16)
			return squaredError(m, nodes.Cond(m.feed(array.Scalar(true)),
				func() []*graph.Node { return []*graph.Node{layer(nodes.Tanh(layer(h)))} },
				func() []*graph.Node { return []*graph.Node{h} })[0])
		},
		"batch norm": func(m *model) *graph.Node {
			return onLayers(m, nn.Sequential{nn.NewLinear(m.rng, 16, 21), nn.Func(nodes.Tanh), nn.NewBatchNorm(21), nn.NewLinear(m.rng, 21, 4)}, 333, 16)
		},
		"convolutions": func(m *model) *graph.Node {
			conv := func(in int) nn.Layer {
				return nn.NewConv(m.rng, in, 8, []int{3, 3}, nodes.ConvOptions{Padding: []int{1}})
			}
			return onLayers(m, nn.Sequential{conv(3), nn.Func(nodes.Tanh), conv(8), nn.Flatten{}, nn.NewLinear(m.rng, 8*64, 4)}, 4, 3, 8, 8)
		},
	}
	for name, c := range largeLosses {
		losses[name] = c.loss
	}
	for name, build := range losses {
		t.Run(name, func(t *testing.T) {
			m := newModel(1, array.Float32)
			loss := build(m)
			outputs := append(autodiff.Grad(loss, m.weights()...), loss)
			want := m.ran(t, compiled(t, outputs, reprise.Options{}))
			for _, options := range []reprise.Options{{}, {NoFusion: true}, {NoBatching: true}, {NoOutlining: true}, {CheckFinite: true}} {
				options.Precision = reprise.MixedBFloat16
				program := compiled(t, outputs, options)
				got := m.ran(t, program)
				requireClose(t, program, got, want, 0.03)
				if got[0].Equal(want[0]) {
					t.Errorf("with %+v nothing was rounded", options)
				}
			}
		})
	}
}

func TestMixedPrecisionMeetsABudget(t *testing.T) {
	for name, c := range largeLosses {
		t.Run(name, func(t *testing.T) {
			m := newModel(1, array.Float32)
			loss := c.loss(m)
			outputs := append(autodiff.Grad(loss, m.weights()...), loss)
			free, options := compiled(t, outputs, mixed), mixed
			options.MemoryBudget = free.Stats().ArenaBytes * 4 / 5
			tight := compiled(t, outputs, options)
			if got := tight.Stats().ArenaBytes; got > options.MemoryBudget {
				t.Errorf("the arena has %d bytes under a budget of %d", got, options.MemoryBudget)
			}
			requireClose(t, tight, m.ran(t, tight), m.ran(t, free), 0.03)
		})
	}
}

func TestFitTakesThePrecision(t *testing.T) {
	m := newModel(1, array.Float32)
	x := m.random(1, 64, 16)
	reader := must(data.NewReader(data.FromArrays(array.Map{"x": x}), data.Config{BatchSize: 32}))
	fit := func(options reprise.Options) float64 {
		rng := nn.NewRand(1)
		model := nn.Sequential{nn.NewLinear(rng, 16, 32), nn.Func(nodes.Tanh), nn.NewLinear(rng, 32, 16)}
		loss := func(in graph.Inputs) nn.Loss { return nn.MSE(model.Forward(in.Get("x")), in.Get("x")) }
		config := train.Config{Optimizer: optim.Adam{LR: 0.01}, Epochs: 40, Compile: options, Output: io.Discard}
		return must(train.Fit(t.Context(), model, loss, reader, config)).Train["loss"]
	}
	if got, want := fit(mixed), fit(reprise.Options{}); got == want || !(math.Abs(got-want) < 0.05*want) || want > 0.01 {
		t.Errorf("the loss is %v in mixed precision and %v in float32, want them small and near but not equal", got, want)
	}
}

func TestCheckFiniteSeesACastOverflow(t *testing.T) {
	x := graph.New().Input("x", array.Float32, 2)
	program := compiled(t, []*graph.Node{nodes.Cast(x, array.Float16)}, reprise.Options{CheckFinite: true})
	_, err := program.Run(t.Context(), array.Map{"x": array.Must(array.FromSlice([]float32{1, 70000}, 2))})
	if !errors.Is(err, reprise.ErrNotFinite) {
		t.Errorf("got %v", err)
	}
}

package tests

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// storages are the ways to keep a model's matrices in less memory.
var storages = map[string]func(model any) error{
	"bfloat16": func(model any) error { return nn.Convert(model, array.BFloat16) },
	"float16":  func(model any) error { return nn.Convert(model, array.Float16) },
	"int8":     func(model any) error { return nn.Quantize(model, nn.QuantizeOptions{ExactActivations: true}) },
	"4 bits":   func(model any) error { return nn.Quantize(model, nn.QuantizeOptions{Bits: 4, ExactActivations: true}) },
}

// A frozenCase has its layers, and a function that applies them to inputs that it asks for.
type frozenCase struct {
	layers  any
	forward func(m *model) *graph.Node
	widens  bool // whether some op has to widen a whole weight
}

// outputs returns the gradients of what is trained beside the layers, and their result.
func (c frozenCase) outputs(m *model) []*graph.Node {
	y := c.forward(m)
	return append(autodiff.Grad(nodes.Sum(nodes.Square(nodes.Sub(y, m.input(y.Shape()...)))), m.weights()...), y)
}

// wide makes a matrix far larger than the activations of these cases.
const wide = 256

func onRows(layer nn.Layer, shape ...int) frozenCase {
	return frozenCase{layers: layer, forward: func(m *model) *graph.Node { return layer.Forward(m.adapted(shape...)) }}
}

// adapted returns an input plus a trainable offset, whose gradient has to pass through the frozen layers.
func (m *model) adapted(shape ...int) *graph.Node {
	return nodes.Add(m.input(shape...), m.weight(shape[len(shape)-1]))
}

// onWeight applies a function to the weight of a linear layer.
func onWeight(f func(m *model, w, x *graph.Node) *graph.Node) func(*rand.Rand) frozenCase {
	return func(rng *rand.Rand) frozenCase {
		layer := nn.NewLinear(rng, wide, wide)
		return frozenCase{layers: layer, forward: func(m *model) *graph.Node { return f(m, m.Read(layer.Weight), m.adapted(2, wide)) }}
	}
}

func scanned(x *graph.Node, turn nn.Func) *graph.Node {
	final, _ := nodes.Scan([]*graph.Node{x}, nil, func(h, _ []*graph.Node) (next, _ []*graph.Node) {
		return []*graph.Node{nodes.Tanh(turn(h[0]))}, nil
	}, nodes.ScanOptions{Turns: 4})
	return final[0]
}

var frozenCases = map[string]func(rng *rand.Rand) frozenCase{
	"one row": func(rng *rand.Rand) frozenCase { return onRows(nn.NewLinear(rng, wide, wide), wide) },
	"rank 3":  func(rng *rand.Rand) frozenCase { return onRows(nn.NewLinear(rng, wide, wide), 2, 5, wide) },
	"no rows": func(rng *rand.Rand) frozenCase { return onRows(nn.NewLinear(rng, wide, wide), 0, wide) },
	"odd widths": func(rng *rand.Rand) frozenCase {
		return onRows(nn.Sequential{nn.NewLinear(rng, 333, 288), nn.NewLinear(rng, 288, 257)}, 3, 333)
	},
	"like layers": func(rng *rand.Rand) frozenCase {
		var layers nn.Sequential
		for range 5 {
			layers = append(layers, nn.NewLinear(rng, wide, wide), nn.Func(nodes.Tanh))
		}
		return onRows(layers, 2, wide)
	},
	"lstm": func(rng *rand.Rand) frozenCase {
		return onRows(nn.NewLSTM(rng, 128, 128, nn.RecurrentOptions{Bidirectional: true}), 1, 6, 128)
	},
	"transformer": func(rng *rand.Rand) frozenCase {
		return onRows(nn.NewTransformerBlock(rng, wide, 4, nn.TransformerOptions{Hidden: wide}), 1, 3, wide)
	},
	"cross attention": func(rng *rand.Rand) frozenCase {
		attention := nn.NewMultiHeadAttention(rng, wide, 4, nn.AttentionOptions{})
		return frozenCase{layers: attention, forward: func(m *model) *graph.Node {
			return attention.Attend(m.adapted(1, 2, wide), nn.AttendOptions{Source: m.adapted(1, 3, wide)})
		}}
	},
	"convolution": func(rng *rand.Rand) frozenCase {
		c := onRows(nn.Sequential{nn.NewConv(rng, 3, 8, []int{3, 3}, nodes.ConvOptions{}), nn.NewBatchNorm(8), nn.Flatten{}, nn.NewLinear(rng, 128, 5)}, 2, 3, 6, 6)
		c.widens = true
		return c
	},
	"tied embedding": func(rng *rand.Rand) frozenCase {
		embedding, head := nn.NewEmbedding(rng, 1000, 64), nn.NewLinear(rng, 64, 1000)
		head.Weight = embedding.Weight
		return frozenCase{layers: nn.Sequential{embedding, head}, forward: func(m *model) *graph.Node {
			return head.Forward(nodes.Add(embedding.Forward(m.ids(1000, 2, 3)), m.weight(64)))
		}}
	},
	"lookups in a loop": onWeight(func(m *model, w, h *graph.Node) *graph.Node {
		ids := m.ids(wide, 6, 2)
		for t := range 6 {
			h = nodes.Tanh(nodes.Add(nodes.MatMul(nodes.Embedding(w, nodes.Index(ids, 0, t)), w), nodes.MatMul(h, w)))
		}
		return h
	}),
	"bags": onWeight(func(m *model, w, x *graph.Node) *graph.Node {
		ids := m.feed(array.Must(array.FromSlice([]int64{5, 200, -1, 7, 7, 9}, 2, 3)))
		options := nodes.BagOptions{Mode: nodes.BagMean, Lengths: m.feed(array.Vector[int32](2, 3))}
		return nodes.Mul(x, nodes.EmbeddingBag(w, ids, options))
	}),
	"one of its rows": onWeight(func(_ *model, w, x *graph.Node) *graph.Node { return nodes.Mul(x, nodes.Index(w, 0, 3)) }),
	"on the left":     onWeight(func(_ *model, w, x *graph.Node) *graph.Node { return nodes.MatMul(w, nodes.Transpose(x)) }),
	"einsum":          onWeight(func(_ *model, w, x *graph.Node) *graph.Node { return nodes.Einsum("bi,oi->bo", x, w) }),
	"no gradient":     onWeight(func(_ *model, w, x *graph.Node) *graph.Node { return nodes.MatMul(x, nodes.StopGradient(w)) }),
	"captured by a scan": onWeight(func(_ *model, w, x *graph.Node) *graph.Node {
		w = nodes.Transpose(w)
		return scanned(x, func(h *graph.Node) *graph.Node { return nodes.MatMul(h, w) })
	}),
	"read in a scan and after it": func(rng *rand.Rand) frozenCase {
		layer := nn.NewLinear(rng, wide, wide)
		return frozenCase{layers: layer, forward: func(m *model) *graph.Node { return layer.Forward(scanned(m.adapted(2, wide), layer.Forward)) }}
	},
	"in a branch": onWeight(func(m *model, w, x *graph.Node) *graph.Node {
		return nodes.Cond(m.feed(array.Scalar(true)),
			func() []*graph.Node { return []*graph.Node{nodes.Tanh(nodes.MatMul(x, w))} },
			func() []*graph.Node { return []*graph.Node{x} })[0]
	}),
}

// Each model must give what a float32 one with the same weights gives, and the
// same gradients to what is trained beside it, without ever widening a weight.
func TestStoredModelsActAsTheirWidenedCopies(t *testing.T) {
	for name, build := range frozenCases {
		for storage, store := range storages {
			t.Run(name+" in "+storage, func(t *testing.T) {
				c := build(nn.NewRand(1))
				run := func(options reprise.Options) (*reprise.Program, []*array.Array) {
					m := newModel(1, array.Float32)
					program := compiled(t, c.outputs(m), options)
					return program, m.ran(t, program)
				}
				if err := store(c.layers); err != nil {
					t.Fatal(err)
				}
				program, got := run(reprise.Options{})
				if arena := program.Stats().ArenaBytes; !c.widens && arena >= 3*wide*wide {
					t.Errorf("an arena of %d bytes has room for a widened weight:\n%s", arena, report(t, program))
				}
				mixed, gotMixed := run(reprise.Options{Precision: reprise.MixedBFloat16})
				if err := nn.Convert(c.layers, array.Float32); err != nil {
					t.Fatal(err)
				}
				_, want := run(reprise.Options{})
				requireClose(t, program, got, want, 1e-4)
				requireClose(t, mixed, gotMixed, want, 0.05)
			})
		}
	}
}

func TestRoundedActivationsStayNear(t *testing.T) {
	for _, name := range []string{"rank 3", "odd widths", "lstm", "tied embedding", "captured by a scan"} {
		for _, bits := range []int{8, 4} {
			results := func(options nn.QuantizeOptions) (*reprise.Program, []*array.Array) {
				c, m := frozenCases[name](nn.NewRand(1)), newModel(1, array.Float32)
				if err := nn.Quantize(c.layers, options); err != nil {
					t.Fatal(err)
				}
				program := compiled(t, c.outputs(m), reprise.Options{})
				return program, m.ran(t, program)
			}
			program, got := results(nn.QuantizeOptions{Bits: bits})
			_, want := results(nn.QuantizeOptions{Bits: bits, ExactActivations: true})
			requireClose(t, program, got, want, 0.03)
		}
	}
}

// Every term is the greatest that two 8-bit numbers give, and there are more than an int32 could sum.
func TestQuantizedSumsDoNotSaturate(t *testing.T) {
	const rows, terms = 24, 140_000
	signs := array.Zeros(array.Float32, rows, terms)
	for i := range signs.Size() {
		signs.SetFloat(i, float64(1-i/terms%2*2))
	}
	m, layer := newModel(1, array.Float32), &nn.Linear{Weight: graph.NewVariable(signs)}
	if err := nn.Quantize(layer, nn.QuantizeOptions{}); err != nil {
		t.Fatal(err)
	}
	got := m.ran(t, compiled(t, []*graph.Node{layer.Forward(m.feed(signs))}, reprise.Options{}))[0]
	for i, sum := range got.Float64s() {
		if want := float64(terms * (1 - (i/rows+i)%2*2)); !(math.Abs(sum/want-1) < 1e-4) {
			t.Fatalf("sum %d is %v, want %v", i, sum, want)
		}
	}
}

func TestStoredModelsMeetABudget(t *testing.T) {
	for storage, store := range storages {
		t.Run(storage, func(t *testing.T) {
			m, lstm := newModel(1, array.Float32), nn.NewLSTM(nn.NewRand(1), 32, 32, nn.RecurrentOptions{})
			if err := store(lstm); err != nil {
				t.Fatal(err)
			}
			loss := squaredError(m, lstm.Forward(m.adapted(2, 48, 32)))
			outputs := slices.Concat(autodiff.Grad(loss, m.weights()...), []*graph.Node{loss})
			free, least := compiled(t, outputs, reprise.Options{}), leastBudget(t, outputs)
			if 10*least > 7*free.Stats().ArenaBytes {
				t.Errorf("the least budget is %d bytes, of %d without one", least, free.Stats().ArenaBytes)
			}
			tight := compiled(t, outputs, reprise.Options{MemoryBudget: least})
			requireClose(t, tight, m.ran(t, tight), m.ran(t, free), m.rounding())
		})
	}
}

package tests

import (
	"context"
	"runtime"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// A layerCase is one fused op at one size. Its float operands are the model's weights.
type layerCase struct {
	name  string
	small bool // quick enough for a test
	build func(m *model) *graph.Node
}

// images returns a [batch, channels, side, side] weight that has the channels last, as a convolution's result does.
func (m *model) images(batch, channels, side int) *graph.Node {
	return nodes.MoveAxis(m.weight(batch, side, side, channels), -1, 1)
}

func convCase(batch, in, side, out, size, stride, groups int) func(*model) *graph.Node {
	options := nodes.ConvOptions{Stride: []int{stride}, Padding: []int{size / 2}, Groups: groups}
	return func(m *model) *graph.Node {
		return nodes.MoveAxis(nodes.Conv(m.images(batch, in, side), m.weight(out, in/groups, size, size), m.weight(out), options), 1, -1)
	}
}

func attentionCase(batch, heads, queries, keys, dim int) func(*model) *graph.Node {
	return func(m *model) *graph.Node {
		split := func(time int) *graph.Node { return nodes.SwapAxes(m.weight(batch, time, heads, dim), 1, 2) }
		return nodes.SwapAxes(nodes.Attention(split(queries), split(keys), split(keys), nodes.AttentionOptions{Causal: queries == keys}), 1, 2)
	}
}

func entropyCase(rows, classes int) func(*model) *graph.Node {
	return func(m *model) *graph.Node {
		return nodes.CrossEntropy(m.weight(rows, classes), m.ids(classes, rows), nodes.CrossEntropyOptions{})
	}
}

func layerNormCase(rows, cols int) func(*model) *graph.Node {
	return func(m *model) *graph.Node {
		return nodes.LayerNorm(m.weight(rows, cols), m.weight(cols), m.weight(cols), nodes.NormOptions{})
	}
}

func batchNormCase(batch, channels, side int) func(*model) *graph.Node {
	return func(m *model) *graph.Node {
		y, _, _ := nodes.BatchNorm(m.images(batch, channels, side), m.weight(channels), m.weight(channels), nodes.NormOptions{})
		return nodes.MoveAxis(y, 1, -1)
	}
}

func maxPoolCase(batch, channels, side, size int) func(*model) *graph.Node {
	return func(m *model) *graph.Node {
		return nodes.MoveAxis(nodes.MaxPool(m.images(batch, channels, side), nodes.PoolOptions{Size: []int{size}, Stride: []int{2}}), 1, -1)
	}
}

var layerCases = []layerCase{
	{"conv/first", true, convCase(8, 1, 28, 32, 3, 1, 1)},
	{"conv/rgb-7x7", false, convCase(1, 3, 224, 64, 7, 2, 1)},
	{"conv/3x3", false, convCase(64, 32, 14, 64, 3, 1, 1)},
	{"conv/3x3-odd", true, convCase(3, 27, 15, 45, 3, 1, 1)},
	{"conv/3x3-wide", false, convCase(1, 256, 14, 256, 3, 1, 1)},
	{"conv/3x3-strided", false, convCase(8, 64, 28, 128, 3, 2, 1)},
	{"conv/1x1", false, convCase(8, 256, 14, 64, 1, 1, 1)},
	{"conv/depthwise", true, convCase(4, 96, 14, 96, 3, 1, 96)},
	{"attention/short", false, attentionCase(8, 4, 128, 128, 32)},
	{"attention/odd", true, attentionCase(2, 3, 45, 45, 20)},
	{"attention/long", false, attentionCase(1, 4, 1024, 1024, 64)},
	{"attention/one-query", false, attentionCase(1, 8, 1, 512, 64)},
	{"cross-entropy/10", true, entropyCase(1024, 10)},
	{"cross-entropy/50000", false, entropyCase(32, 50000)},
	{"layer-norm/128", true, layerNormCase(512, 128)},
	{"layer-norm/768", false, layerNormCase(32, 768)},
	{"batch-norm", true, batchNormCase(8, 48, 14)},
	{"max-pool/2x2", true, maxPoolCase(8, 32, 28, 2)},
	{"max-pool/3x3", false, maxPoolCase(1, 64, 112, 3)},
}

// step returns a function that runs the layer, and perhaps its gradients, into the arrays that it also returns.
func (c layerCase) step(tb testing.TB, backward bool) (func(), []*array.Array) {
	m := newModel(1, array.Float32)
	y := c.build(m)
	outputs := []*graph.Node{y}
	if backward {
		outputs = append(outputs, autodiff.VJP(outputs, []*graph.Node{m.input(y.Shape()...)}, m.weights())...)
	}
	program, err := reprise.Compile(outputs, reprise.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	results, err := program.Run(context.Background(), m.inputs)
	if err != nil {
		tb.Fatal(err)
	}
	return func() {
		if err := program.RunInto(context.Background(), m.inputs, results); err != nil {
			tb.Fatal(err)
		}
	}, results
}

func TestFusedLayersRepeatAndAllocateNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, c := range layerCases {
		if !c.small {
			continue
		}
		runtime.GOMAXPROCS(1)
		run, want := c.step(t, true)
		if allocations := testing.AllocsPerRun(2, run); allocations != 0 {
			t.Errorf("%s allocates %v times", c.name, allocations)
		}
		for _, threads := range []int{2, 8} {
			runtime.GOMAXPROCS(threads)
			if _, got := c.step(t, true); !slices.EqualFunc(got, want, (*array.Array).Equal) {
				t.Errorf("%s gives other bits on %d threads", c.name, threads)
			}
		}
	}
}

func BenchmarkLayerForward(b *testing.B) { benchmarkLayers(b, false) }

func BenchmarkLayerWithGradients(b *testing.B) { benchmarkLayers(b, true) }

func benchmarkLayers(b *testing.B, backward bool) {
	for _, c := range layerCases {
		b.Run(c.name, func(b *testing.B) {
			run, _ := c.step(b, backward)
			for b.Loop() {
				run()
			}
		})
	}
}

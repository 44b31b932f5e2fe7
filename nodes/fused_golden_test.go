package nodes_test

import (
	"testing"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/golden"
	"github.com/reprise-ml/reprise/nodes"
)

// operandOrNil returns an input that a case may lack.
func operandOrNil(in []*graph.Node, i int) *graph.Node {
	if i < len(in) {
		return in[i]
	}
	return nil
}

func attentionWith(options nodes.AttentionOptions) golden.Builder {
	return golden.One(func(in []*graph.Node) *graph.Node {
		options.Mask = operandOrNil(in, 3)
		return nodes.Attention(in[0], in[1], in[2], options)
	})
}

func lossesAndMean(smoothing float64) golden.Builder {
	return func(in []*graph.Node) []*graph.Node {
		options := nodes.CrossEntropyOptions{ClassWeights: operandOrNil(in, 2), Smoothing: smoothing, Ignore: true, IgnoreLabel: -100}
		losses := nodes.CrossEntropy(in[0], in[1], options)
		return list(losses, nodes.Div(nodes.Sum(losses), nodes.Sum(nodes.LabelWeights(in[0], in[1], options))))
	}
}

func TestSoftmaxAgainstPyTorch(t *testing.T) {
	bothAxes := func(f func(*graph.Node, int) *graph.Node) golden.Builder {
		return func(in []*graph.Node) []*graph.Node { return list(f(in[0], -1), f(in[0], 0)) }
	}
	golden.Run(t, "softmax", map[string]golden.Builder{
		"softmax": bothAxes(nodes.Softmax), "log_softmax": bothAxes(nodes.LogSoftmax),
		"cross_entropy": lossesAndMean(0), "smoothed": lossesAndMean(0.2),
		"attention": attentionWith(nodes.AttentionOptions{}), "causal": attentionWith(nodes.AttentionOptions{Causal: true, Scale: 0.3}),
	})
}

func TestNormsAgainstPyTorch(t *testing.T) {
	var usual nodes.NormOptions
	statistics := func(in []*graph.Node) []*graph.Node { return list(nodes.BatchNorm(in[0], in[1], in[2], usual)) }
	golden.Run(t, "norms", map[string]golden.Builder{
		"layer": golden.One(func(in []*graph.Node) *graph.Node { return nodes.LayerNorm(in[0], in[1], in[2], usual) }),
		"plain": func(in []*graph.Node) []*graph.Node {
			return list(nodes.LayerNorm(in[0], nil, nil, nodes.NormOptions{Axes: 2, Eps: 0.1}), nodes.RMSNorm(in[0], nil, usual))
		},
		"rms":        golden.Binary(func(x, w *graph.Node) *graph.Node { return nodes.RMSNorm(x, w, nodes.NormOptions{Eps: 0.01}) }),
		"group":      golden.One(func(in []*graph.Node) *graph.Node { return nodes.GroupNorm(in[0], 2, in[1], in[2], usual) }),
		"instance":   golden.Unary(func(x *graph.Node) *graph.Node { return nodes.GroupNorm(x, x.Dim(1), nil, nil, usual) }),
		"batch":      func(in []*graph.Node) []*graph.Node { return statistics(in)[:1] },
		"statistics": statistics,
		"running": golden.One(func(in []*graph.Node) *graph.Node {
			return nodes.BatchNormInference(in[0], in[1], in[2], in[3], in[4], usual)
		}),
	})
}

func ints(values ...int) []int { return values }

func convWith(f func(x, weight, bias *graph.Node, o nodes.ConvOptions) *graph.Node, options nodes.ConvOptions) golden.Builder {
	return golden.One(func(in []*graph.Node) *graph.Node { return f(in[0], in[1], operandOrNil(in, 2), options) })
}

func maxPoolWith(options nodes.PoolOptions) golden.Builder {
	return golden.Unary(func(x *graph.Node) *graph.Node { return nodes.MaxPool(x, options) })
}

func TestWindowsAgainstPyTorch(t *testing.T) {
	golden.Run(t, "windows", map[string]golden.Builder{
		"conv":   convWith(nodes.Conv, nodes.ConvOptions{Padding: ints(1)}),
		"uneven": convWith(nodes.Conv, nodes.ConvOptions{Stride: ints(2, 1), Dilation: ints(1, 2), Padding: ints(1, 0), PaddingEnd: ints(0, 2)}),
		"groups": convWith(nodes.Conv, nodes.ConvOptions{Groups: 2}),
		"transposed": convWith(nodes.ConvTranspose,
			nodes.ConvOptions{Stride: ints(2), Padding: ints(1, 0), OutputPadding: ints(1, 0), Dilation: ints(2, 1)}),
		"transposed_groups": convWith(nodes.ConvTranspose, nodes.ConvOptions{Groups: 2}),

		"max": func(in []*graph.Node) []*graph.Node {
			return list(nodes.MaxPoolWithIndices(in[0], nodes.PoolOptions{Size: ints(2)}))
		},
		"max_overlapping": maxPoolWith(nodes.PoolOptions{Size: ints(3, 2), Stride: ints(2), Padding: ints(1), Dilation: ints(1, 2), Ceil: true}),
		"max_ceil":        maxPoolWith(nodes.PoolOptions{Size: ints(2), Padding: ints(1), Ceil: true}),
		"average": func(in []*graph.Node) []*graph.Node {
			padded := nodes.PoolOptions{Size: ints(3), Stride: ints(2), Padding: ints(1), Ceil: true}
			excluded := padded
			excluded.ExcludePadding = true
			return list(nodes.AvgPool(in[0], nodes.PoolOptions{Size: ints(2)}), nodes.AvgPool(in[0], padded), nodes.AvgPool(in[0], excluded))
		},
		"adaptive": func(in []*graph.Node) []*graph.Node {
			x := in[0]
			return list(nodes.AdaptiveAvgPool(x, 1), nodes.AdaptiveAvgPool(x, 2, 3), nodes.AdaptiveMaxPool(x, 1), nodes.AdaptiveMaxPool(x, 2, 3))
		},
	})
}

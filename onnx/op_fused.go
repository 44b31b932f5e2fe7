package onnx

import (
	"cmp"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// microsoft is the domain of the operators that ONNX Runtime's optimizer writes.
const microsoft = "com.microsoft"

func init() {
	register(microsoft, table{
		"BiasGelu":    binary(func(x, bias *graph.Node) *graph.Node { return nodes.GELU(nodes.Add(x, bias)) }),
		"CDist":       one("A B", "metric", distances),
		"FastGelu":    one("X bias?", "", func(n *Node) *graph.Node { return nodes.GELUTanh(plus(n.in...)) }),
		"FusedConv":   one("X W B? Z?", convAttributes+" activation activation_params", fusedConv),
		"FusedGemm":   one("A B C?", "alpha beta transA transB activation activation_alpha activation_beta activation_gamma", fusedGemm),
		"FusedMatMul": one("A B", "alpha transA transB transBatchA transBatchB", fusedMatMul),
		"Gelu":        unary(nodes.GELU),
		"QuickGelu":   one("X", "alpha", func(n *Node) *graph.Node { return swishOf(n.Input(0), n.Float("alpha", 1.702)) }),
		"EmbedLayerNormalization": define("input_ids segment_ids? word_embedding position_embedding segment_embedding? gamma beta mask? position_ids?",
			"epsilon mask_index_type", embedNorm),
		"SkipLayerNormalization":           skipNorm("input skip gamma beta? bias?", true),
		"SkipSimplifiedLayerNormalization": skipNorm("input skip gamma bias?", false),
	})
	// ONNX Runtime puts this one into the default domain.
	register("", table{"SimplifiedLayerNormalization": one("X scale", "axis epsilon stash_type", rmsNorm)})
}

// activate applies the function that the attribute activation names, with its first parameters.
func (n *Node) activate(x *graph.Node, parameters []float64) *graph.Node {
	name := n.Text("activation", "")
	switch a, known := activations[strings.ToLower(name)]; {
	case name == "":
		return x
	case name == "Clip" && len(parameters) == 2:
		return nodes.Clip(x, nodes.Like(x, parameters[0]), nodes.Like(x, parameters[1]))
	case !known:
		return n.lack("with the activation " + shown(name))
	default:
		return a.bind(func(i int, otherwise float64) float64 {
			if i < len(parameters) {
				return parameters[i]
			}
			return otherwise
		})(x)
	}
}

func fusedConv(n *Node) *graph.Node {
	if y := conv(n); !n.failed() {
		return n.activate(plus(y, n.Input(3)), n.Floats("activation_params"))
	}
	return nil
}

func fusedGemm(n *Node) *graph.Node {
	n.expect(n.Has("activation_alpha") || !n.Has("activation_beta"), "activation_beta needs activation_alpha")
	return n.activate(gemm(n), append(n.Floats("activation_alpha"), n.Floats("activation_beta")...))
}

func fusedMatMul(n *Node) *graph.Node {
	operand := func(x *graph.Node, name string) *graph.Node {
		if n.flag("transBatch" + name) {
			x = nodes.MoveAxis(x, 0, -2)
		}
		if n.flag("trans"+name) && x.Rank() > 1 {
			x = nodes.SwapAxes(x, -2, -1)
		}
		return x
	}
	return scaled(nodes.MatMul(operand(n.Input(0), "A"), operand(n.Input(1), "B")), n.Float("alpha", 1))
}

// fusedNorm is the norm over the last axis that ends a fused operator.
func (n *Node) fusedNorm(x *graph.Node, centered bool, weight, bias *graph.Node) (y, mean, inverseDeviation *graph.Node) {
	if !n.expect(x.Rank() > 0, "the input must have an axis") {
		return x, x, x
	}
	r := rowNorm{x: x, centered: centered, axes: 1, epsilon: n.Float("epsilon", 1e-12)}
	mean = nodes.KeepDims(nodes.Mean, x, -1)
	if !centered {
		mean = nodes.ZerosLike(mean)
	}
	return r.buildWith(weight, bias), mean, nodes.Rsqrt(nodes.Shift(nodes.KeepDims(nodes.Mean, nodes.Square(nodes.Sub(x, mean)), -1), r.epsilon))
}

func skipNorm(inputs string, centered bool) *operator {
	return define(inputs, "epsilon", func(n *Node) []*graph.Node {
		beta, bias := n.Input(3), n.Input(4)
		if !centered {
			beta, bias = nil, beta
		}
		sum := plus(n.Input(0), bias, n.Input(1))
		y, mean, inverseDeviation := n.fusedNorm(sum, centered, n.Input(2), beta)
		return []*graph.Node{y, mean, inverseDeviation, sum}
	})
}

// embedNorm also gives the length of each row, by counting the ones in its mask.
func embedNorm(n *Node) []*graph.Node {
	ids, g := n.Input(0), n.Graph()
	if !n.expect(ids.Rank() == 2 && (n.Input(1) == nil) == (n.Input(4) == nil), "the ids must be [batch, positions], and segment ids go with their embedding") {
		return nil
	}
	rows := func(table int, ids *graph.Node) *graph.Node {
		return n.picked(n.Input(table), func(x *graph.Node) *graph.Node { return nodes.Embedding(x, ids) })
	}
	sum := nodes.Add(rows(2, ids), rows(3, cmp.Or(n.Input(8), along(g, ids.Dim(1), 0))))
	if n.Input(1) != nil {
		sum = nodes.Add(sum, rows(4, n.Input(1)))
	}
	lengths := nodes.Zeros(g, array.Int32, ids.Dim(0))
	if mask := n.Input(7); mask != nil {
		lengths = nodes.Sum(cast(nodes.Equal(mask, nodes.Like(mask, 1)), array.Int32), 1)
	}
	y, _, _ := n.fusedNorm(sum, true, n.Input(5), n.Input(6))
	return []*graph.Node{y, lengths, sum}
}

func distances(n *Node) *graph.Node {
	squares := squaredDistances(n.Input(0), n.Input(1))
	if n.choice("metric", "sqeuclidean", "euclidean") == "euclidean" {
		squares = nodes.Sqrt(squares)
	}
	return cast(squares, n.Input(0).DType())
}

// squaredDistances compares each row of a with each of b, in float64, where the product cancels little.
func squaredDistances(a, b *graph.Node) *graph.Node {
	a, b = cast(a, array.Float64), cast(b, array.Float64)
	lengths := nodes.Add(nodes.KeepDims(sumOfSquares, a, 1), sumOfSquares(b, 1))
	return nodes.ReLU(nodes.Sub(lengths, nodes.Scale(nodes.MatMul(a, nodes.Transpose(b)), 2)))
}

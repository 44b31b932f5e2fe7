package onnx

import (
	"fmt"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// These are the operators that ONNX Runtime's quantizer writes beside those of the standard.
func init() {
	t := table{
		"DynamicQuantizeLSTM": define(recurrentInputs+" initial_c? P? W_scale W_zero_point R_scale R_zero_point",
			recurrentAttributes+" input_forget", dynamicQuantizeLSTM),
		"DynamicQuantizeMatMul": one("A B b_scale b_zero_point? bias?", "", func(n *Node) *graph.Node {
			return plus(n.floatProduct(n.quantizedToFit(n.Input(0)), n.rightFactor(1, 2, 3)), n.Input(4))
		}),
		"MatMulIntegerToFloat": one("A B a_scale b_scale a_zero_point? b_zero_point? bias?", "", func(n *Node) *graph.Node {
			return plus(n.floatProduct(n.leftFactor(0, 2, 4), n.rightFactor(1, 3, 5)), n.Input(6))
		}),
		"QAttention": define("input weight bias input_scale weight_scale mask_index? input_zero_point? weight_zero_point? past?",
			"do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional", func(n *Node) []*graph.Node {
				return projectedAttention(n, n.floatProduct(n.coded(0, 3, 6, n.whole), n.rightFactor(1, 4, 7)), n.Input(5), n.Input(8), nil)
			}),
		"QEmbedLayerNormalization": define("input_ids segment_ids? word_embedding position_embedding segment_embedding? gamma beta mask? "+
			"word_scale position_scale segment_scale? gamma_scale beta_scale word_zero position_zero segment_zero? gamma_zero beta_zero",
			"epsilon", quantizedEmbedNorm).giving(typeOf(8)),
		"QGemm":                    one("A a_scale a_zero_point B b_scale b_zero_point C? y_scale? y_zero_point?", "alpha transA transB", qGemm).giving(typeOf(8, 1)),
		"QLinearAdd":               onFloats(binary(nodes.Add), "", "A", "B"),
		"QLinearAveragePool":       onFloats(one("X", "", averagePool), poolAttributes+" count_include_pad channels_last", "X"),
		"QLinearConcat":            one("Y_scale Y_zero_point inputs*", "axis", qLinearConcat).giving(typeOf(1)),
		"QLinearGlobalAveragePool": onFloats(unary(globalAveragePool), "channels_last", "X"),
		"QLinearLeakyRelu":         onFloats(activationOperator("LeakyRelu"), "alpha", "X"),
		"QLinearMul":               onFloats(binary(nodes.Mul), "", "A", "B"),
		"QLinearSigmoid":           onFloats(unary(nodes.Sigmoid), "", "X"),
		"QLinearSoftmax":           one("X X_scale X_zero_point? Y_scale Y_zero_point", "axis opset", qLinearSoftmax).giving(typeOf(0)),
		"QLinearWhere":             one("condition X x_scale x_zero_point Y y_scale y_zero_point z_scale z_zero_point", "", qLinearWhere).giving(typeOf(8)),
	}
	for _, op := range t {
		op.withoutGradient()
	}
	register(microsoft, t)
}

// onFloats makes an operator that dequantizes its inputs, applies another one, and quantizes the result.
func onFloats(inner *operator, attributes string, names ...string) *operator {
	inputs := ""
	for _, name := range names {
		inputs += fmt.Sprintf("%s %[1]s_scale %[1]s_zero_point? ", name)
	}
	return one(inputs+"Y_scale Y_zero_point?", attributes, func(n *Node) *graph.Node {
		if n.flag("channels_last") {
			return n.lack("with channels_last")
		}
		if y := inner.Build(n.with(n.floatsOfTriples(0, len(names))...)); !n.failed() {
			return n.quantizedBy(y[0], 3*len(names), 0)
		}
		return nil
	}).giving(typeOf(0))
}

// floatsOfTriples dequantizes tensors that are each followed by their scale and their zero.
func (n *Node) floatsOfTriples(first, count int) []*graph.Node {
	floats := make([]*graph.Node, count)
	for i := range floats {
		at := first + 3*i
		floats[i] = n.coded(at, at+1, at+2, n.whole).floats()
	}
	return floats
}

// quantizedBy takes a scale, and after it a zero, from the inputs, and the type of another.
func (n *Node) quantizedBy(x *graph.Node, scale, like int) *graph.Node {
	g := n.grid(scale, scale+1, n.elem(like), n.whole)
	return n.encoded(nodes.Div(x, g.scale), g)
}

// qLinearSoftmax, like ONNX Runtime, takes a whole number of steps for a probability of 1.
func qLinearSoftmax(n *Node) *graph.Node {
	x, g := n.floatsOfTriples(0, 1)[0], n.grid(3, 4, n.elem(0), n.whole)
	axis := n.axis(n.Int("axis", -1), x.Rank())
	if n.Int("opset", 0) < 13 {
		x = nodes.Flatten(x, axis)
	}
	steps := nodes.Mul(nodes.Softmax(x, axis), nodes.Floor(nodes.Reciprocal(g.scale)))
	return nodes.Reshape(n.encoded(steps, g), n.Input(0).Shape()...)
}

func qLinearConcat(n *Node) *graph.Node {
	if !n.expect(len(n.in)%3 == 2, "each tensor must have a scale and a zero point") {
		return nil
	}
	return n.quantizedBy(concat(n.with(n.floatsOfTriples(2, len(n.in)/3)...)), 0, 1)
}

func qLinearWhere(n *Node) *graph.Node {
	sides := n.floatsOfTriples(1, 2)
	return n.quantizedBy(nodes.Where(n.Input(0), sides[0], sides[1]), 7, 8)
}

func qGemm(n *Node) *graph.Node {
	if !n.expect(n.Input(0).Rank() == 2 && n.Input(3).Rank() == 2, "A and B must be matrices") {
		return nil
	}
	x := n.coded(0, 1, 2, n.whole)
	if n.flag("transA") {
		x = x.viewed(transposed)
	}
	var w coded
	if n.flag("transB") {
		w = n.filters(3, 4, 5).viewed(transposed)
	} else {
		w = n.rightFactor(3, 4, 5)
	}
	sums, scale := plus(n.integerMultiplier(w, "")(x), n.Input(6)), scaled(productScale(x, w), n.Float("alpha", 1))
	if n.Input(8) == nil {
		return nodes.Mul(cast(sums, array.Float32), scale)
	}
	return n.requantized(sums, scale, n.grid(7, 8, n.elem(8), n.whole))
}

func quantizedEmbedNorm(n *Node) []*graph.Node {
	const firstTable, tables, firstScale = 2, 5, 8
	inputs := slices.Clone(n.in[:firstScale])
	for i := range tables {
		if inputs[firstTable+i] != nil {
			inputs[firstTable+i] = n.dequantized(n.coded(firstTable+i, firstScale+i, firstScale+tables+i, n.whole))
		}
	}
	return embedNorm(n.with(inputs...))
}

// dynamicQuantizeLSTM has the transposes of the W and R of an LSTM.
func dynamicQuantizeLSTM(n *Node) []*graph.Node {
	c, standard := lstmCell, *n
	c.quantized, standard.in = true, slices.Clone(n.in)
	for _, i := range []int{recurrentW, recurrentR} {
		standard.in[i] = nodes.SwapAxes(n.Input(i), -1, -2)
	}
	return c.layer(&standard)
}

// quantizedMultiplier quantizes each argument of its result anew.
func (d direction) quantizedMultiplier(i int) func(*graph.Node) *graph.Node {
	scale, own := recurrentP+1+2*(i-recurrentW), func(x *graph.Node) *graph.Node { return nodes.Index(x, 0, d.index) }
	codes := own(d.stored(i))
	w := d.coded(i, scale, scale+1, func(x *graph.Node) *graph.Node { return d.spreadOver(codes.Shape(), 1)(own(x)) })
	w.codes = codes
	multiply := d.integerMultiplier(w, fmt.Sprint(i, d.index))
	return func(floats *graph.Node) *graph.Node {
		x := d.quantizedToFit(floats)
		return nodes.Mul(cast(multiply(x), array.Float32), productScale(x, w))
	}
}

package onnx

import (
	"cmp"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

func init() {
	conversions := table{
		"DequantizeLinear": one("x x_scale x_zero_point?", "axis block_size output_dtype", dequantizeLinear).withoutGradient().giving(dequantizedType),
		"QuantizeLinear":   one("x y_scale y_zero_point?", "axis block_size output_dtype precision saturate", quantizeLinear).withoutGradient().giving(quantizedType),
	}
	register("", conversions)
	register(microsoft, conversions)
	register("", table{
		"ConvInteger":           one("x w x_zero_point? w_zero_point?", convAttributes, convInteger).withoutGradient().giving(sumType),
		"DynamicQuantizeLinear": define("x", "", dynamicQuantizeLinear).withoutGradient(),
		"MatMulInteger":         one("A B a_zero_point? b_zero_point?", "", matMulInteger).withoutGradient().giving(sumType),
		"QLinearConv":           one("x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point B?", convAttributes, qLinearConv).withoutGradient().giving(typeOf(7)),
		"QLinearMatMul":         one("a a_scale a_zero_point b b_scale b_zero_point y_scale y_zero_point", "", qLinearMatMul).withoutGradient().giving(typeOf(7)),
	})
}

func sumType(*Node, int) proto.DataType { return proto.TypeOf(array.Int32) }

func quantizedType(n *Node, _ int) proto.DataType {
	return cmp.Or(n.elem(2), proto.DataType(n.Int("output_dtype", 0)), proto.Uint8)
}

func dequantizedType(n *Node, _ int) proto.DataType {
	return cmp.Or(proto.DataType(n.Int("output_dtype", 0)), n.elem(1))
}

// granularity is the spread that the attributes ask for.
func (n *Node) granularity() spread {
	shape, axis := n.Input(0).Shape(), n.Int("axis", 1)
	if n.Int("block_size", 0) != 0 {
		return n.inBlocks(shape, axis, n.count("block_size", 0))
	}
	return n.spreadOver(shape, axis)
}

func quantizeLinear(n *Node) *graph.Node {
	g, x := n.grid(1, 2, quantizedType(n, 0), n.granularity()), cast(n.Input(0), array.Float32)
	narrowed := func(x *graph.Node) *graph.Node { return x }
	if precision := proto.DataType(n.Int("precision", 0)); precision == proto.Float16 || precision == proto.BFloat16 {
		narrowed = func(x *graph.Node) *graph.Node { return rounded(x, precision, nearest) }
	}
	return n.encoded(narrowed(nodes.Div(narrowed(x), narrowed(g.scale))), g)
}

func dequantizeLinear(n *Node) *graph.Node { return n.dequantized(n.coded(0, 1, 2, n.granularity())) }

func dynamicQuantizeLinear(n *Node) []*graph.Node {
	y := n.quantizedToFit(n.Input(0))
	return []*graph.Node{y.codes, y.scale, cast(y.zero, array.Uint8)}
}

// leftFactor reads a matrix whose rows may each have a grid, and rightFactor one whose columns may.
func (n *Node) leftFactor(codes, scale, zero int) coded {
	return n.coded(codes, scale, zero, n.spreadOver(n.Input(codes).Shape(), -2))
}

func (n *Node) rightFactor(codes, scale, zero int) coded {
	return n.coded(codes, scale, zero, n.spreadOver(n.Input(codes).Shape(), -1))
}

func (n *Node) filters(codes, scale, zero int) coded {
	return n.coded(codes, scale, zero, n.spreadOver(n.Input(codes).Shape(), 0))
}

func matMulInteger(n *Node) *graph.Node {
	return n.integerMultiplier(n.rightFactor(1, none, 3), "")(n.leftFactor(0, none, 2))
}

// requantized turns sums, whose steps are worth a scale, into the codes of a grid.
func (n *Node) requantized(sums, scale *graph.Node, to grid) *graph.Node {
	return n.encoded(nodes.Mul(cast(sums, array.Float32), nodes.Div(scale, to.scale)), to)
}

func qLinearMatMul(n *Node) *graph.Node {
	x, w := n.leftFactor(0, 1, 2), n.rightFactor(3, 4, 5)
	sums := n.integerMultiplier(w, "")(x)
	return n.requantized(sums, productScale(x, w), n.grid(6, 7, n.elem(7), n.spreadOver(sums.Shape(), -2)))
}

// convInteger takes float64, as Winograd's method would round in float32.
func convInteger(n *Node) *graph.Node {
	return cast(n.convolvedSteps(n.coded(0, none, 2, n.whole), n.filters(1, none, 3), array.Float64), array.Int32)
}

// qLinearConv can take float32, since its sums become that anyway.
func qLinearConv(n *Node) *graph.Node {
	x, w := n.coded(0, 1, 2, n.whole), n.filters(3, 4, 5)
	sums := n.convolvedSteps(x, w, array.Float32)
	sums = plus(sums, cast(perChannel(n.Input(8), sums), sums.DType()))
	return n.requantized(sums, perChannel(nodes.Mul(x.scale, w.scale), sums), n.grid(6, 7, n.elem(7), n.whole))
}

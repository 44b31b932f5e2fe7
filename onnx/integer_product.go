package onnx

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/quantized"
	"github.com/reprise-ml/reprise/nodes"
)

// The sums of products of steps are exact on every CPU: floats serve only where they do not round.

// exactFloats returns a type that can add up so many products of steps.
func exactFloats(terms int) array.DType {
	if terms <= 1<<24/(math.MaxUint8*math.MaxUint8) {
		return array.Float32
	}
	return array.Float64
}

// offset is what the codes must lose to be within int8.
func (g grid) offset() float64 {
	_, high := g.elem.Range()
	return max(high-math.MaxInt8, 0)
}

func (a coded) isByteMatrix() bool {
	return a.fixed && a.fitsBytes() && a.codes.Rank() == 2 && a.codes.Shape().Size() > 0 && a.isUniformAlong(0)
}

// integerMultiplier returns a function that gives the int32 product of the steps of its argument and of w.
// The name tells apart the matrices of one node.
func (n *Node) integerMultiplier(w coded, name string) func(coded) *graph.Node {
	multiply := func(x coded) *graph.Node {
		dtype := exactFloats(x.codes.Dim(-1))
		return cast(nodes.MatMul(cast(x.steps(), dtype), cast(w.steps(), dtype)), array.Int32)
	}
	if w.isByteMatrix() {
		multiply = n.byteMatrix(w, name).multiply
	}
	return func(x coded) *graph.Node {
		if !n.expect(x.fitsBytes() && w.fitsBytes(), "the factors must be integers of 8 bits") ||
			!n.expect(x.codes.Rank() > 0 && w.codes.Rank() > 0 && x.codes.Dim(-1) == w.codes.Dim(-min(w.codes.Rank(), 2)), "the inner lengths of the factors differ") ||
			!n.expect(x.isUniformAlong(-1) && w.isUniformAlong(-min(w.codes.Rank(), 2)), "a scale or a zero point varies within a sum") {
			return graph.Fail("onnx", n.Graph().Err(), x.codes)
		}
		return multiply(x)
	}
}

// A byteMatrix is a constant factor in the form of the int8 kernels.
type byteMatrix struct {
	parts []*graph.Node // int8 [columns, terms], each of so few terms that its sums are exact
	ones  *graph.Node   // the scales that the kernels want
	// Of each column, as int32: the sum of its steps, and its zero within int8, or nil if all are 0.
	totals, zeros *graph.Node
}

func (n *Node) byteMatrix(w coded, name string) byteMatrix {
	terms, columns := w.codes.Dim(0), w.codes.Dim(1)
	zeros := cast(nodes.Reshape(nodes.Shift(w.zero, -w.offset()), -1), array.Int32)
	totals, codes := nodes.Scale(zeros, -float64(terms)), w.codes
	if w.offset() != 0 {
		codes = nodes.Shift(cast(codes, array.Int32), -w.offset())
	}
	var parts []*graph.Node
	for start := 0; start < terms; start += kernel.WholeTerms {
		part := nodes.Slice(codes, 0, start, min(start+kernel.WholeTerms, terms))
		totals = nodes.Add(totals, cast(nodes.Sum(cast(part, array.Float32), 0), array.Int32))
		parts = append(parts, nodes.Transpose(cast(part, array.Int8)))
	}
	values := n.prepared("bytes of "+name, append([]*graph.Node{totals, zeros}, parts...)...)
	m := byteMatrix{totals: values[0], parts: values[2:], ones: n.builder.constant(array.Must(array.FromSlice(slices.Repeat([]float32{1}, columns), columns, 1)))}
	if a := values[1].Constant(); a != nil && !lists.Every(a.Float64s(), func(zero float64) bool { return zero == 0 }) {
		m.zeros = values[1]
	}
	return m
}

// multiply uses that Σ(x − p)(w − q) = Σxw − qΣx − pΣ(w − q).
func (m byteMatrix) multiply(x coded) *graph.Node {
	codes := nodes.Shift(cast(x.codes, array.Float32), -x.offset())
	outer := codes.Shape()[:codes.Rank()-1]
	rows := nodes.Reshape(codes, outer.Size(), codes.Dim(-1))
	if zero := x.zero; zero.Rank() > 0 {
		x.zero = nodes.Reshape(nodes.BroadcastTo(zero, append(slices.Clone(outer), 1)...), outer.Size(), 1)
	}
	sum := nodes.Mul(cast(nodes.Sub(nodes.Like(x.zero, x.offset()), x.zero), array.Int32), m.totals)
	for i, part := range m.parts {
		terms := nodes.Slice(rows, 1, i*kernel.WholeTerms, i*kernel.WholeTerms+part.Dim(1))
		sum = nodes.Add(cast(graph.Apply(quantized.ProductOp, quantized.Product{Transposed: true, Whole: true}, terms, part, m.ones), array.Int32), sum)
		if m.zeros != nil {
			sum = nodes.Sub(sum, nodes.Mul(cast(nodes.KeepDims(nodes.Sum, terms, 1), array.Int32), m.zeros))
		}
	}
	return nodes.Reshape(sum, append(slices.Clone(outer), m.totals.Dim(0))...)
}

// productScale returns what a step of the product of x and w is worth.
func productScale(x, w coded) *graph.Node {
	switch scale := nodes.Mul(x.scale, w.scale); {
	case scale.Rank() == 0:
		return scale
	case w.codes.Rank() == 1:
		return nodes.Squeeze(scale, -1)
	case x.codes.Rank() == 1:
		return nodes.Squeeze(scale, -2)
	default:
		return scale
	}
}

// floatProduct returns the product of the floats that x and w stand for.
func (n *Node) floatProduct(x, w coded) *graph.Node {
	return nodes.Mul(cast(n.integerMultiplier(w, "")(x), array.Float32), productScale(x, w))
}

// product returns a·b or a·bᵀ. If both are dequantized, it multiplies their integers.
func (n *Node) product(a, b *graph.Node, transposesB bool) *graph.Node {
	x, w := n.builder.dequantized[a], n.builder.dequantized[b]
	if w.fixed && transposesB {
		w = w.viewed(transposed)
	}
	if x.fitsBytes() && x.isUniform() && w.isByteMatrix() {
		return n.floatProduct(x, w)
	}
	if b = n.weights(b); transposesB {
		b = nodes.Transpose(b)
	}
	return nodes.MatMul(a, b)
}

// pointwise returns the int32 convolution of the steps of x and w if that is one product by constants, and else nil.
func (n *Node) pointwise(x, w coded, options nodes.ConvOptions) *graph.Node {
	if !w.fixed || !x.fitsBytes() || !x.isUniform() || w.codes.Shape()[2:].Size() != 1 || options.Groups != 1 ||
		slices.Max(options.Stride) > 1 || slices.Max(options.Padding) > 0 || slices.Max(options.PaddingEnd) > 0 {
		return nil
	}
	if w = w.viewed(func(part *graph.Node) *graph.Node { return nodes.Transpose(nodes.Flatten(part, 1)) }); !w.isByteMatrix() {
		return nil
	}
	x.codes = nodes.MoveAxis(x.codes, 1, -1)
	return nodes.MoveAxis(n.integerMultiplier(w, "")(x), -1, 1)
}

// convolvedSteps convolves the steps of x and w: as int32 where the int8 kernels serve, and else in a type of floats.
func (n *Node) convolvedSteps(x, w coded, floats array.DType) *graph.Node {
	window, options, ok := n.with(x.codes, w.codes).convWindow()
	if !ok {
		return graph.Fail("onnx", n.Graph().Err(), x.codes)
	}
	window.padSame()
	if y := n.pointwise(x, w, options); y != nil {
		return y
	}
	return nodes.Conv(cast(x.steps(), floats), n.once(cast(w.steps(), floats), w.fixed), nil, options)
}

// perChannel gives the numbers of the filters the axes of a convolution's result y.
func perChannel(numbers, y *graph.Node) *graph.Node {
	if numbers == nil {
		return nil
	}
	return nodes.Reshape(numbers, append([]int{-1}, ones(max(y.Rank()-2, 0))...)...)
}

// dequantizedConv returns the result of a Conv if the int8 kernels can compute it, and else nil.
func (n *Node) dequantizedConv(options nodes.ConvOptions) *graph.Node {
	x, w := n.builder.dequantized[n.Input(0)], n.builder.dequantized[n.Input(1)]
	y := n.pointwise(x, w, options)
	if y == nil {
		return nil
	}
	return plus(nodes.Mul(cast(y, array.Float32), perChannel(nodes.Mul(x.scale, w.scale), y)), perChannel(n.Input(2), y))
}

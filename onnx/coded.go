package onnx

import (
	"cmp"
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// A grid is the numbers (code − zero)·scale, for the codes of a type. Scale and zero are float32,
// and are scalars or have as many axes as the codes.
type grid struct {
	scale, zero *graph.Node
	elem        proto.DataType
}

// A coded is a quantized tensor.
type coded struct {
	grid
	codes *graph.Node // as they are stored
	fixed bool        // it is made of constants
}

// none stands for an input that an operator does not have.
const none = -1

// A spread gives a scale or a zero the axes of its codes.
type spread func(x *graph.Node) *graph.Node

// whole is the spread of one number for all codes.
func (n *Node) whole(x *graph.Node) *graph.Node {
	if x.Shape().Size() != 1 {
		return n.failf("a scale or a zero point is %v, and must be one number", x.Type())
	}
	return nodes.Reshape(x)
}

// spreadOver also takes a number for each position of an axis, or else numbers that broadcast to the shape.
func (n *Node) spreadOver(shape array.Shape, axis int) spread {
	return func(x *graph.Node) *graph.Node {
		switch {
		case x.Shape().Size() == 1:
			return n.whole(x)
		case x.Rank() == 1:
			x = nodes.Reshape(x, append([]int{x.Dim(0)}, ones(max(len(shape)-1-n.axis(axis, len(shape)), 0))...)...)
		}
		if both, err := array.Broadcast(shape, x.Shape()); err != nil || !both.Equal(shape) {
			return n.failf("a scale or a zero point of shape %v does not fit %v", x.Shape(), shape)
		}
		return nodes.Reshape(x, slices.Concat(ones(len(shape)-x.Rank()), x.Shape())...)
	}
}

// inBlocks takes a number for each run of so many positions along an axis.
func (n *Node) inBlocks(shape array.Shape, axis, size int) spread {
	return func(x *graph.Node) *graph.Node {
		if axis = n.axis(axis, len(shape)); !n.expect(x.Rank() == len(shape), "a scale or a zero point for blocks must have the axes of its tensor") {
			return x
		}
		places := along(n.Graph(), shape[axis], 0)
		if x = nodes.Gather(x, axis, nodes.Div(places, nodes.Like(places, float64(size)))); !x.Shape().Equal(shape) {
			return n.failf("the scales and the zero points must have the shape %v, but for the axis of the blocks", shape)
		}
		return x
	}
}

// grid reads two inputs, of which either may be missing.
func (n *Node) grid(scale, zero int, elem proto.DataType, fit spread) grid {
	read := func(i int, otherwise float32) *graph.Node {
		if n.Input(i) == nil {
			return n.Graph().Const(array.Scalar(otherwise))
		}
		return n.builder.folded(fit(n.builder.folded(cast(n.Input(i), array.Float32))))
	}
	return grid{read(scale, 1), read(zero, 0), elem}
}

// coded reads a quantized tensor from three inputs.
func (n *Node) coded(codes, scale, zero int, fit spread) coded {
	n.expect(n.Input(zero) == nil || n.elem(zero) == n.elem(codes), "a tensor of %v has a zero point of %v", n.elem(codes), n.elem(zero))
	return coded{n.grid(scale, zero, n.elem(codes), fit), n.stored(codes), n.areConstants(codes, scale, zero)}
}

// stored returns input i without widening it.
func (n *Node) stored(i int) *graph.Node { return n.builder.stored(n.step.in[i]).tensor() }

// areConstants reports whether those of some inputs that are given are constants.
func (n *Node) areConstants(inputs ...int) bool {
	return lists.Every(inputs, func(i int) bool { return n.Input(i) == nil || n.stored(i).Constant() != nil })
}

// steps returns code − zero.
func (a coded) steps() *graph.Node { return nodes.Sub(cast(a.codes, array.Float32), a.zero) }

func (a coded) floats() *graph.Node { return nodes.Mul(a.steps(), a.scale) }

// viewed moves the axes of a.
func (a coded) viewed(view func(*graph.Node) *graph.Node) coded {
	for _, part := range []**graph.Node{&a.codes, &a.scale, &a.zero} {
		if (*part).Rank() > 0 {
			*part = view(*part)
		}
	}
	return a
}

func transposed(x *graph.Node) *graph.Node { return nodes.Transpose(x) }

func (g grid) isUniform() bool { return g.scale.Rank() == 0 && g.zero.Rank() == 0 }

// isUniformAlong reports whether the codes along an axis share their scale and their zero.
func (g grid) isUniformAlong(axis int) bool {
	return (g.scale.Rank() == 0 || g.scale.Dim(axis) == 1) && (g.zero.Rank() == 0 || g.zero.Dim(axis) == 1)
}

func (g grid) fitsBytes() bool { return g.elem.DType().IsInteger() && g.elem.Bits() <= 8 }

// encoded returns the nearest codes to some numbers of steps.
func (n *Node) encoded(steps *graph.Node, g grid) *graph.Node {
	switch {
	case g.elem.Magnitudes() != nil:
		return rounded(nodes.Add(steps, g.zero), g.elem, n.rounding())
	case !g.elem.DType().IsInteger() || g.elem.Bits() > 16:
		return n.lack("to " + g.elem.String())
	}
	return cast(saturated(nodes.Add(nodes.Round(steps), g.zero), g.elem), g.elem.DType())
}

// quantizedToFit spreads the range of x, with 0 in it, over uint8.
func (n *Node) quantizedToFit(x *graph.Node) coded {
	zero, all := nodes.Like(x, 0), nodes.Flatten(nodes.Unsqueeze(x, 0), 0)
	below, above := nodes.Maximum(greatest(nodes.Neg(all), 0), zero), nodes.Maximum(greatest(all, 0), zero)
	g := grid{scale: nonzero(nodes.Div(nodes.Add(above, below), nodes.Like(x, math.MaxUint8))), elem: proto.Uint8}
	g.zero = nodes.Round(saturated(nodes.Div(below, g.scale), g.elem))
	return coded{grid: g, codes: n.encoded(nodes.Div(x, g.scale), g)}
}

// dequantized returns the floats of a, and lets their readers get at the codes.
func (n *Node) dequantized(a coded) *graph.Node {
	x := a.floats()
	n.builder.dequantized[x] = a
	return x
}

// weights returns x, which is computed only once if it is a dequantized constant.
func (n *Node) weights(x *graph.Node) *graph.Node {
	return n.once(x, n.builder.dequantized[x].fixed)
}

// picked applies a function that picks elements of x. If x is dequantized, only those are.
func (n *Node) picked(x *graph.Node, pick func(*graph.Node) *graph.Node) *graph.Node {
	if a, found := n.builder.dequantized[x]; found && a.isUniform() {
		return a.viewed(pick).floats()
	}
	return pick(n.weights(x))
}

// with returns the node as if it had other inputs.
func (n *Node) with(inputs ...*graph.Node) *Node {
	return &Node{step: n.step, builder: n.builder, in: inputs}
}

// typeOf gives the outputs the element type of the first of some inputs that is given.
func typeOf(inputs ...int) func(*Node, int) proto.DataType {
	return func(n *Node, _ int) proto.DataType { return cmp.Or(lists.Map(inputs, n.elem)...) }
}

package onnx

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// perAxis returns a list that may not be longer than a value has axes at most.
func (n *Node) perAxis(list []int) []int {
	if len(list) > proto.MaxRank {
		n.Fail(proto.TooLargef("a list has %d axes, and the limit is %d", len(list), proto.MaxRank))
		return []int{}
	}
	return list
}

// shape returns the valid shape that input i holds.
func (n *Node) shape(i int) array.Shape {
	shape := array.Shape(n.perAxis(n.constantInts(i)))
	if err := shape.Check(); err != nil {
		n.Fail(err)
		return nil
	}
	return shape
}

func identity(n *Node) *graph.Node { return n.Input(0) }

func reshape(n *Node) *graph.Node {
	x, shape := n.Input(0), n.perAxis(n.constantInts(1))
	for axis, length := range shape {
		if length == 0 && !n.flag("allowzero") {
			shape[axis] = x.Dim(axis)
		}
	}
	return nodes.Reshape(x, shape...)
}

func flatten(n *Node) *graph.Node {
	x := n.Input(0)
	axis := n.Int("axis", 1)
	if axis != x.Rank() {
		axis = n.axis(axis, x.Rank())
	}
	return nodes.Reshape(x, x.Shape()[:axis].Size(), x.Shape()[axis:].Size())
}

func squeeze(n *Node) *graph.Node {
	return nodes.Squeeze(n.Input(0), n.perAxis(n.setting("axes", 1))...)
}

func unsqueeze(n *Node) *graph.Node {
	axes := n.perAxis(n.setting("axes", 1))
	if axes == nil {
		return n.failf("the axes are missing")
	}
	return nodes.Unsqueeze(n.Input(0), axes...)
}

func transpose(n *Node) *graph.Node {
	return nodes.Transpose(n.Input(0), n.perAxis(n.Ints("perm"))...)
}

func expand(n *Node) *graph.Node {
	shape, err := array.Broadcast(n.Input(0).Shape(), n.shape(1))
	if err != nil {
		return n.Fail(err)
	}
	return nodes.BroadcastTo(n.Input(0), shape...)
}

func tile(n *Node) *graph.Node {
	repeats := n.constantInts(1)
	if len(repeats) != n.Input(0).Rank() {
		return n.failf("there are %d repeats, and must be one for each axis", len(repeats))
	}
	return nodes.Tile(n.Input(0), repeats...)
}

func concat(n *Node) *graph.Node {
	n.require("axis")
	return nodes.Concat(n.Int("axis", 0), n.in...)
}

func split(n *Node) []*graph.Node {
	x, count := n.Input(0), n.NumOutputs()
	axis, lengths := n.Int("axis", 0), n.setting("split", 1)
	if len(lengths) > 0 {
		return nodes.Split(x, axis, lengths...)
	}
	// Equal parts, of which the last are shorter if need be.
	if count = n.Int("num_outputs", count); count < n.NumOutputs() {
		return []*graph.Node{n.failf("num_outputs is %d, and the node has %d", count, n.NumOutputs())}
	}
	length := (x.Dim(axis)-1)/count + 1
	parts := make([]*graph.Node, n.NumOutputs())
	for i := range parts {
		parts[i] = nodes.Slice(x, axis, i*length, (i+1)*length)
	}
	return parts
}

func slice(n *Node) *graph.Node {
	x := n.Input(0)
	starts, ends, steps := n.perAxis(n.setting("starts", 1)), n.setting("ends", 2), n.constantInts(4)
	axes := n.axes(n.setting("axes", 3), x.Rank(), len(starts))
	if steps == nil {
		steps = ones(len(starts))
	}
	if starts == nil || len(ends) != len(starts) || len(axes) != len(starts) || len(steps) != len(starts) {
		return n.failf("starts and ends must be given, with as many elements as axes and steps")
	}
	for i, axis := range axes {
		length := x.Dim(axis)
		// Longer steps take one element too, and could overflow.
		step := min(max(steps[i], -length-1), length+1)
		from, to := clamp(starts[i], length, 0, length), clamp(ends[i], length, 0, length)
		if step < 0 {
			// Counted from the end, so that a slice can stop before position 0.
			from, to = clamp(starts[i], length, 0, length-1), clamp(ends[i], length, -1, length-1)-length
		}
		x = nodes.SliceStep(x, axis, from, to, step)
	}
	return x
}

var padModes = map[string]nodes.PadMode{
	"constant": nodes.PadConstant, "reflect": nodes.PadReflect, "edge": nodes.PadEdge, "wrap": nodes.PadWrap,
}

func pad(n *Node) *graph.Node {
	x := n.Input(0)
	pads, axes := n.setting("pads", 1), n.axes(n.constantInts(3), x.Rank(), x.Rank())
	if len(pads) != 2*len(axes) {
		return n.failf("there are %d pads, and must be two for each of %d axes", len(pads), len(axes))
	}
	padding := nodes.PadOptions{
		Before: make([]int, x.Rank()), After: make([]int, x.Rank()),
		Mode: padModes[n.choice("mode", "constant", "reflect", "edge", "wrap")],
	}
	for i, axis := range axes {
		padding.Before[axis], padding.After[axis] = pads[i], pads[len(axes)+i]
	}
	if padding.Mode == nodes.PadConstant {
		if padding.Value = n.scalar(2); n.Has("value") {
			padding.Value = nodes.Like(x, n.Float("value", 0))
		}
	}
	return nodes.Pad(x, padding)
}

func trilu(n *Node) *graph.Node {
	x := n.Input(0)
	if x.Rank() < 2 {
		return n.failf("the input must have two axes or more")
	}
	longest := slices.Max(x.Shape())
	offset := min(max(n.constantInt(1, 0), -longest), longest)
	if n.Int("upper", 1) != 0 {
		return nodes.UpperTriangle(x, offset)
	}
	return nodes.LowerTriangle(x, offset)
}

func centerCropPad(n *Node) *graph.Node {
	x, lengths := n.Input(0), n.shape(1)
	axes := n.axes(n.Ints("axes"), x.Rank(), x.Rank())
	if !n.expect(len(lengths) == len(axes), "the shape must have a length for each of %d axes", len(axes)) {
		return nil
	}
	padding := nodes.PadOptions{Before: make([]int, x.Rank()), After: make([]int, x.Rank())}
	for i, axis := range axes {
		missing := lengths[i] - x.Dim(axis)
		padding.Before[axis], padding.After[axis] = missing/2, missing-missing/2
	}
	return nodes.Pad(x, padding)
}

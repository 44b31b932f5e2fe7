package onnx

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/nodes/vision"
)

func init() {
	register("", table{
		"AffineGrid":   one("theta size!", "align_corners", affineGrid),
		"DeformConv":   one("X W offset B? mask?", "dilations group kernel_shape offset_group pads strides", deformConv),
		"DepthToSpace": one("input", "blocksize mode", depthToSpace),
		"GridSample":   one("X grid", "align_corners mode padding_mode", gridSample),
		"SpaceToDepth": one("input", "blocksize mode", spaceToDepth),
	})
}

// swapChannels sees the channels as a matrix with so many rows, and transposes that if the mode is DCR.
func (n *Node) swapChannels(x *graph.Node, rows int) *graph.Node {
	if n.choice("mode", "DCR", "CRD") == "CRD" || !n.expect(x.Rank() == 4, "the input must have four axes") || x.Shape().Size() == 0 {
		return x
	}
	return nodes.Reshape(nodes.SwapAxes(nodes.Reshape(x, x.Dim(0), rows, -1, x.Dim(2), x.Dim(3)), 1, 2), x.Shape()...)
}

func depthToSpace(n *Node) *graph.Node {
	block := n.count("blocksize", 0)
	return vision.PixelShuffle(n.swapChannels(n.Input(0), block*block), block)
}

func spaceToDepth(n *Node) *graph.Node {
	return n.swapChannels(vision.PixelUnshuffle(n.Input(0), n.count("blocksize", 0)), n.Input(0).Dim(1))
}

var (
	gridModes = map[string]vision.Mode{
		"linear": vision.Linear, "bilinear": vision.Linear, "nearest": vision.Nearest, "cubic": vision.Cubic, "bicubic": vision.Cubic,
	}
	gridPaddings = map[string]vision.Padding{"zeros": vision.PadZeros, "border": vision.PadBorder, "reflection": vision.PadReflect}
)

func gridSample(n *Node) *graph.Node {
	mode := gridModes[n.choice("mode", "linear", "bilinear", "nearest", "cubic", "bicubic")]
	options := vision.GridOptions{Padding: gridPaddings[n.choice("padding_mode", "zeros", "border", "reflection")], AlignCorners: n.flag("align_corners")}
	if n.Input(0).Rank() > maxSampledRank {
		return n.lack("of more than three spatial axes")
	}
	return inFloats(func(x *graph.Node) *graph.Node {
		return vision.GridSample(x, cast(n.Input(1), x.DType()), mode, options)
	})(n.Input(0))
}

// maxSampledRank bounds the pixels around a point, which double with each axis.
const maxSampledRank = 5

func affineGrid(n *Node) *graph.Node {
	theta, size := n.Input(0), n.shape(1)
	count := len(size) - 2
	if !n.expect(count > 0 && theta.Shape().Equal(array.Shape{size[0], count, count + 1}), "theta must be [batch, spatial axes, spatial axes + 1], for the size %v", size) {
		return nil
	}
	theta = nodes.Reshape(theta, slices.Concat(size[:1], ones(count), []int{count, count + 1})...)
	grid := nodes.Index(theta, -1, count)
	for i, length := range size[2:] {
		step, first := 2/float64(length), 1/float64(length)-1
		if n.flag("align_corners") {
			step, first = 2/float64(max(length-1, 1)), -1
		}
		coordinate := cast(affine(cast(along(n.Graph(), length, count-i), array.Float64), step, first), theta.DType())
		grid = nodes.Add(grid, nodes.Mul(coordinate, nodes.Index(theta, -1, count-1-i)))
	}
	return grid
}

// deformConv samples the input for each element of the window, and mixes the samples as channels.
func deformConv(n *Node) *graph.Node {
	x, weight, g := n.Input(0), n.Input(1), n.Graph()
	w, options, ok := n.convWindow()
	if !ok || !n.expect(x.Rank() <= maxSampledRank && n.Input(2).Rank() == x.Rank(), "the input and the offset must have the same axes, and at most %d", maxSampledRank) {
		return nil
	}
	groups, places := n.count("offset_group", 1), n.Input(2).Shape()[2:]
	images, size := []int{x.Dim(0) * groups}, array.Shape(w.size).Size()
	offsets := nodes.Reshape(n.Input(2), slices.Concat(images, w.size, []int{len(w.size)}, places)...)
	var coordinates []*graph.Node
	for i, length := range slices.Backward(w.input) {
		pixel := nodes.Add(nodes.Index(offsets, 1+len(w.size), i), cast(w.taps(g, i), x.DType()))
		coordinates = append(coordinates, affine(pixel, 2/float64(length), float64(1-2*w.before[i])/float64(length)-1))
	}
	samples := vision.GridSample(nodes.Reshape(x, slices.Concat(images, []int{x.Dim(1) / groups}, w.input)...), nodes.Stack(-1, coordinates...), vision.Linear, vision.GridOptions{})
	if mask := n.Input(4); mask != nil {
		samples = nodes.Mul(samples, nodes.Reshape(mask, slices.Concat(images, ones(1), w.size, places)...))
	}
	samples = nodes.Reshape(samples, slices.Concat([]int{x.Dim(0), x.Dim(1) * size}, places)...)
	weight = nodes.Reshape(weight, slices.Concat([]int{weight.Dim(0), weight.Dim(1) * size}, ones(len(places)))...)
	return nodes.Conv(samples, weight, n.Input(3), nodes.ConvOptions{Groups: options.Groups})
}

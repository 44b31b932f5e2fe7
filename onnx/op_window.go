package onnx

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
)

// A window slides over the spatial axes. Each list has a value for each of them.
type window struct {
	input, size, strides, dilations, before, after []int
	autoPad                                        string
}

// maxWindowSetting keeps the arithmetic on positions from overflowing.
const maxWindowSetting = 1 << 20

// window reads the attributes that convolutions and poolings share, and reports whether they are valid.
func (n *Node) window(size []int) (window, bool) {
	shape := n.Input(0).Shape()
	return n.windowOver(shape[min(2, len(shape)):], size)
}

func (n *Node) windowOver(input, size []int) (window, bool) {
	if len(input) == 0 || len(size) != len(input) {
		n.failf("the input must be [batch, channels, spatial axes...], and the window %v must have as many spatial axes", size)
		return window{}, false
	}
	count := len(size)
	pads := n.windowSetting("pads", 2*count, 0)
	w := window{
		input: input, size: size, before: pads[:count], after: pads[count:],
		strides: n.windowSetting("strides", count, 1), dilations: n.windowSetting("dilations", count, 1),
		autoPad: n.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""),
	}
	if n.Has("kernel_shape") && !slices.Equal(n.windowSetting("kernel_shape", count, 1), size) {
		n.failf("kernel_shape is not that of the weight, %v", size)
	}
	if w.autoPad == "VALID" {
		clear(pads)
	}
	return w, !n.failed()
}

// windowSetting returns a list of count values, whose default is the least that they may be.
func (n *Node) windowSetting(attribute string, count, least int) []int {
	values := n.Ints(attribute)
	if len(values) == count && slices.Min(values) >= least && slices.Max(values) <= maxWindowSetting {
		return values
	}
	if len(values) > 0 {
		n.failf("%s must have %d values from %d to %d", attribute, count, least, maxWindowSetting)
	}
	return slices.Repeat([]int{least}, count)
}

func (w window) isSame() bool { return w.autoPad == "SAME_UPPER" || w.autoPad == "SAME_LOWER" }

func (w window) reach(i int) int { return (w.size[i]-1)*w.dilations[i] + 1 }

// padded returns the length of a spatial axis with its padding.
func (w window) padded(i int) int { return w.before[i] + w.input[i] + w.after[i] }

// taps returns where each element of the window is, along a padded axis, in each of its
// places. The shape broadcasts to [window..., places...].
func (w window) taps(g *graph.Graph, i int) *graph.Node {
	later, places := len(w.size)-1-i, max(w.padded(i)-w.reach(i)+w.strides[i], 0)/w.strides[i]
	return nodes.Add(nodes.Scale(along(g, w.size[i], later+len(w.size)), float64(w.dilations[i])), nodes.Scale(along(g, places, later), float64(w.strides[i])))
}

// share splits the padding of an axis. An odd position goes to the end for SAME_UPPER, and else to the start.
func (w window) share(i, total int) {
	w.before[i], w.after[i] = total-total/2, total/2
	if w.autoPad == "SAME_UPPER" {
		w.before[i], w.after[i] = w.after[i], w.before[i]
	}
}

// padSame applies auto_pad, which asks for one output per stride.
func (w window) padSame() {
	if !w.isSame() {
		return
	}
	for i, in := range w.input {
		out := mathx.CeilDiv(in, w.strides[i])
		w.share(i, max((out-1)*w.strides[i]+w.reach(i)-in, 0))
	}
}

// convWindow reads the attributes of a convolution.
func (n *Node) convWindow() (window, nodes.ConvOptions, bool) {
	filters := n.Input(1).Shape()
	groups := n.Int("group", 1)
	if groups < 1 {
		n.failf("group is %d", groups)
	}
	w, ok := n.window(filters[min(2, len(filters)):])
	return w, nodes.ConvOptions{Stride: w.strides, Dilation: w.dilations, Padding: w.before, PaddingEnd: w.after, Groups: groups}, ok
}

func conv(n *Node) *graph.Node {
	w, options, ok := n.convWindow()
	if !ok {
		return nil
	}
	w.padSame()
	if y := n.dequantizedConv(options); y != nil {
		return y
	}
	return nodes.Conv(n.Input(0), n.weights(n.Input(1)), n.Input(2), options)
}

func convTranspose(n *Node) *graph.Node {
	w, options, ok := n.convWindow()
	if !ok {
		return nil
	}
	options.OutputPadding = n.windowSetting("output_padding", len(w.size), 0)
	for i, length := range n.transposedLengths(w) {
		total := (w.input[i]-1)*w.strides[i] + w.reach(i) + options.OutputPadding[i] - length
		w.share(i, max(total, 0))
		options.OutputPadding[i] += max(-total, 0)
	}
	return nodes.ConvTranspose(n.Input(0), n.weights(n.Input(1)), n.Input(2), options)
}

// transposedLengths returns the spatial shape that is asked of a ConvTranspose, or nil if its pads decide.
func (n *Node) transposedLengths(w window) []int {
	lengths := n.Ints("output_shape")
	switch len(lengths) {
	case len(w.size), len(w.size) + 2: // some exporters include the batch and the channels
		return lengths[len(lengths)-len(w.size):]
	case 0:
	default:
		n.failf("output_shape must have %d values", len(w.size))
		return nil
	}
	if w.isSame() {
		for i, in := range w.input {
			lengths = append(lengths, in*w.strides[i])
		}
	}
	return lengths
}

func (n *Node) poolOptions() (nodes.PoolOptions, bool) {
	n.require("kernel_shape")
	w, ok := n.window(n.perAxis(n.Ints("kernel_shape")))
	if ok {
		w.padSame()
	}
	return nodes.PoolOptions{
		Size: w.size, Stride: w.strides, Dilation: w.dilations, Padding: w.before, PaddingEnd: w.after,
		Ceil: n.flag("ceil_mode") && !w.isSame(),
	}, ok
}

func averagePool(n *Node) *graph.Node {
	options, ok := n.poolOptions()
	if !ok {
		return nil
	}
	options.ExcludePadding = !n.flag("count_include_pad")
	return nodes.AvgPool(n.Input(0), options)
}

func maxPool(n *Node) []*graph.Node {
	x, g := n.Input(0), n.Graph()
	options, ok := n.poolOptions()
	if !ok {
		return nil
	}
	if n.NumOutputs() == 1 {
		return []*graph.Node{nodes.MaxPool(x, options)}
	}
	values, inPlane := nodes.MaxPoolWithIndices(x, options)
	plane := slices.Clone(x.Shape()[2:])
	if n.flag("storage_order") {
		slices.Reverse(plane)
		columnMajor := nodes.Reshape(nodes.Transpose(positions(g, plane...)), plane.Size())
		inPlane = nodes.Gather(columnMajor, 0, inPlane)
	}
	// ONNX counts through the whole input.
	planes := positions(g, slices.Concat(x.Shape()[:2], ones(len(plane)))...)
	return []*graph.Node{values, nodes.Add(inPlane, nodes.Scale(planes, float64(plane.Size())))}
}

func globalAveragePool(x *graph.Node) *graph.Node { return nodes.AdaptiveAvgPool(x, 1) }

func globalMaxPool(x *graph.Node) *graph.Node { return nodes.AdaptiveMaxPool(x, 1) }

func globalLpPool(n *Node) *graph.Node {
	x := n.Input(0)
	if !n.expect(x.Rank() > 2, "the input must be [batch, channels, spatial axes...]") {
		return nil
	}
	return nodes.KeepDims(n.lpNorm(), x, mathx.Below(x.Rank())[2:]...)
}

func lpPool(n *Node) *graph.Node {
	x := n.Input(0)
	options, ok := n.poolOptions()
	if !ok {
		return nil
	}
	// With all of its padding spelled out, every mean has the same divisor.
	pooled := nodes.AvgPool(x, options)
	for i, size := range options.Size {
		end := (pooled.Dim(2+i)-1)*options.Stride[i] + (size-1)*options.Dilation[i] + 1
		options.PaddingEnd[i] = max(end-options.Padding[i]-x.Dim(2+i), 0)
	}
	options.Ceil = false
	return rootOfPowers(x, n.count("p", 2), func(powers *graph.Node) *graph.Node {
		return nodes.Scale(nodes.AvgPool(powers, options), float64(array.Shape(options.Size).Size()))
	})
}

func maxUnpool(n *Node) *graph.Node {
	x, indices := n.Input(0), n.Input(1)
	n.require("kernel_shape")
	w, ok := n.window(n.perAxis(n.Ints("kernel_shape")))
	if !ok || !n.expect(indices.Shape().Equal(x.Shape()), "the indices must have the shape of the input") {
		return nil
	}
	shape := slices.Clone(x.Shape())
	for i, length := range w.input {
		shape[2+i] = (length-1)*w.strides[i] + w.size[i] - w.before[i] - w.after[i]
	}
	if n.Input(2) != nil && !shape.Equal(n.shape(2)) {
		return n.lack("to an output_shape that its window does not give, where runtimes disagree on what the indices count")
	}
	zeros := nodes.Flatten(nodes.Zeros(n.Graph(), x.DType(), shape...), 0)
	return nodes.Reshape(nodes.Scatter(zeros, 0, indices, x), shape...)
}

func col2Im(n *Node) *graph.Node {
	x, g, block := n.Input(0), n.Graph(), n.shape(2)
	w, ok := n.windowOver(n.shape(1), block)
	if !ok || !n.expect(x.Rank() == 3 && block.Size() > 0 && x.Dim(1)%block.Size() == 0, "the input must be [batch, channels · block, places]") {
		return nil
	}
	shape, pixels := []int{x.Dim(0), x.Dim(1) / block.Size()}, positions(g)
	var crop nodes.PadOptions
	for i := range block {
		shape, pixels = append(shape, w.padded(i)), nodes.Add(nodes.Scale(pixels, float64(w.padded(i))), w.taps(g, i))
		crop.Before, crop.After = append(crop.Before, -w.before[i]), append(crop.After, -w.after[i])
	}
	if !n.hasRoom(pixels.Shape()...) || !n.hasRoom(shape[2:]...) || !n.expect(pixels.Shape().Size() == block.Size()*x.Dim(2), "the block has not %d places in the image", x.Dim(2)) {
		return nil
	}
	image := nodes.Flatten(nodes.Zeros(g, x.DType(), shape...), 2)
	image = nodes.ScatterAdd(image, 2, pixels, nodes.Reshape(x, slices.Concat(shape[:2], pixels.Shape())...))
	return nodes.Pad(nodes.Reshape(image, shape...), crop)
}

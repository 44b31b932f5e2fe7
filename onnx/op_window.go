package onnx

import (
	"slices"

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
	x := n.Input(0)
	if x.Rank() < 3 || len(size) != x.Rank()-2 {
		n.failf("the input must be [batch, channels, spatial axes...], and the window %v must have as many spatial axes", size)
		return window{}, false
	}
	count := len(size)
	pads := n.windowSetting("pads", 2*count, 0)
	w := window{
		input: x.Shape()[2:], size: size, before: pads[:count], after: pads[count:],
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
	return nodes.Conv(n.Input(0), n.Input(1), n.Input(2), options)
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
	return nodes.ConvTranspose(n.Input(0), n.Input(1), n.Input(2), options)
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

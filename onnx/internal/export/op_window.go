package export

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel/window"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

func init() {
	translateBy(map[string]func(c call) *value{
		"conv":             conv,
		"conv_transpose":   func(c call) *value { return c.convolve("ConvTranspose") },
		"max_pool":         func(c call) *value { return c.channelsLast(c.maxPool(1).out[0]) },
		"max_pool_indices": maxPoolIndices,
		"sum_pool":         sumPool,
	})
}

func (c call) window() []window.Axis {
	axes, _ := c.n.Attrs().(attr.Windowed).Window()
	return axes
}

// channelsFirst turns operand 0, [..., spatial..., channels], into the images that ONNX takes.
func (c call) channelsFirst(dtype array.DType) *value {
	x, shape, rank := c.as(0, dtype), c.operand(0).Shape(), len(c.window())+2
	if len(shape) != rank {
		leading := len(shape) - rank + 1
		x = c.reshape(x, slices.Concat([]int{shape[:leading].Size()}, shape[leading:])...)
	}
	return c.moveAxis(x, rank, rank-1, 1)
}

func (c call) channelsLast(y *value) *value {
	rank := len(c.window()) + 2
	if y = c.moveAxis(y, rank, 1, rank-1); c.n.Rank() != rank {
		return c.reshape(y, c.n.Shape()...)
	}
	return y
}

// overhang returns how far the last window reaches past the input. It is negative if it stops short.
func overhang(a window.Axis) int {
	return (a.Out-1)*a.Stride + (a.Size-1)*a.Dilation + 1 - a.Pad - a.In
}

// slide applies an operator that takes the attributes of a window.
func (c call) slide(operator string, axes []window.Axis, outputs int, in ...*value) *node {
	n := c.add(proto.Operator{Type: operator}, outputs, in)
	each := func(field func(a window.Axis) int) []int { return lists.Map(axes, field) }
	n.out[0].with(
		proto.IntsAttribute("kernel_shape", each(func(a window.Axis) int { return a.Size })),
		proto.IntsAttribute("strides", each(func(a window.Axis) int { return a.Stride })),
		proto.IntsAttribute("dilations", each(func(a window.Axis) int { return a.Dilation })),
		proto.IntsAttribute("pads", slices.Concat(
			each(func(a window.Axis) int { return a.Pad }), each(func(a window.Axis) int { return max(overhang(a), 0) }))))
	for _, a := range axes {
		if a.Stride > 1 && operator != "ConvTranspose" { // The overhang then depends on the length.
			n.relies = append(n.relies, a.In)
		}
	}
	return n
}

// conv multiplies patches in float64, for which ONNX Runtime has no Conv. Convolutions of integers come to that.
func conv(c call) *value {
	if c.n.DType() != array.Float64 {
		return c.convolve("Conv")
	}
	axes, groups := c.n.Attrs().(attr.Windowed).Window()
	each := func(field func(a window.Axis) int) []int { return lists.Map(axes, field) }
	spatial := mathx.Below(c.n.Rank() - 1)[c.n.Rank()-1-len(axes):]
	pads := slices.Concat(each(func(a window.Axis) int { return a.Pad }), each(func(a window.Axis) int { return max(overhang(a), 0) }))
	x, weight := c.op("Pad", c.in[0], c.ints(pads...), nil, c.ints(spatial...)), c.operand(1).Shape()
	taps := make([]*value, weight[2:].Size())
	for tap := range taps {
		starts, ends, rest := make([]int, len(axes)), make([]int, len(axes)), tap
		for i, a := range slices.Backward(axes) {
			starts[i], rest = rest%a.Size*a.Dilation, rest/a.Size
			ends[i] = starts[i] + (a.Out-1)*a.Stride + 1
		}
		taps[tap] = c.op("Slice", x, c.ints(starts...), c.ints(ends...), c.ints(spatial...), c.ints(each(func(a window.Axis) int { return a.Stride })...))
	}
	patches := c.reshape(c.concat(-1, taps...), c.n.Shape()[:c.n.Rank()-1].Size(), len(taps), groups, weight[1])
	y := c.reshape(c.einsum("ptgi,goit->pgo", patches, c.reshape(c.in[1], groups, weight[0]/groups, weight[1], len(taps))), c.n.Shape()...)
	if len(c.in) > 2 {
		return c.op("Add", y, c.in[2])
	}
	return y
}

func (c call) convolve(operator string) *value {
	dtype := c.n.DType()
	axes, groups := c.n.Attrs().(attr.Windowed).Window()
	in := []*value{c.channelsFirst(dtype), c.as(1, dtype)}
	y := c.slide(operator, axes, 1, append(in, c.in[2:]...)...).out[0].with(proto.IntAttribute("group", groups))
	if operator == "ConvTranspose" {
		y.with(proto.IntsAttribute("output_padding", lists.Map(axes, func(a window.Axis) int { return max(-overhang(a), 0) })))
	}
	return c.channelsLast(y)
}

func (c call) maxPool(outputs int) *node {
	dtype := c.operand(0).DType()
	if dtype == array.Int32 || dtype == array.Int64 {
		c.refuse("op %s of %v", c.n.Op().Name, dtype)
	}
	return c.slide("MaxPool", c.window(), outputs, c.channelsFirst(dtype))
}

// maxPoolIndices counts within a channel, where the operator counts through the batch.
func maxPoolIndices(c call) *value {
	positions := array.Shape(lists.Map(c.window(), func(a window.Axis) int { return a.In })).Size()
	return c.channelsLast(c.op("Mod", c.maxPool(2).out[1], c.int(positions)))
}

// sumPool convolves with ones if there is padding, which ONNX Runtime miscounts where it differs between ends.
func sumPool(c call) *value {
	x, axes, channels := c.channelsFirst(c.n.DType()), c.window(), c.n.Dim(-1)
	size := array.Shape(lists.Map(axes, func(a window.Axis) int { return a.Size }))
	if lists.Every(axes, func(a window.Axis) bool { return a.Pad == 0 && overhang(a) <= 0 }) {
		return c.channelsLast(c.op("Mul", c.slide("AveragePool", axes, 1, x).out[0], c.number(float64(size.Size()))))
	}
	ones := c.expand(c.number(1), slices.Concat([]int{channels, 1}, size)...)
	return c.channelsLast(c.slide("Conv", axes, 1, x, ones).out[0].with(proto.IntAttribute("group", channels)))
}

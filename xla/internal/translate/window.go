package translate

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel/window"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

// Images are [..., spatial..., channels], and weights [out, in/groups, window...].
func windowRules() map[string]rule {
	return map[string]rule{
		"conv":             one(conv),
		"conv_transpose":   one(convTranspose),
		"conv_weight_grad": convWeightGrad,
		"max_pool":         pool(hlo.Greatest, forward),
		"sum_pool":         pool(hlo.Sum, forward),
		"sum_pool_grad":    pool(hlo.Sum, backward),
		"max_pool_indices": one(func(a application) hlo.Value { return maxPoolIndices(a).Convert(hlo.I64) }),
		"max_pool_grad":    one(maxPoolGrad),
	}
}

func geometry(a application) (axes []window.Axis, groups int) {
	return a.n.Attrs().(attr.Windowed).Window()
}

// forward slides over the input. Even padding is taken where it gives the same windows, since cuDNN wants it.
func forward(a window.Axis) hlo.Window {
	after := (a.Out-1)*a.Stride + (a.Size-1)*a.Dilation + 1 - a.In - a.Pad
	for _, padding := range []int{a.Pad, 0} {
		if after <= padding && padding < after+a.Stride {
			return hlo.Window{Size: a.Size, Stride: a.Stride, Dilation: a.Dilation, Spread: 1, Before: a.Pad, After: padding}
		}
	}
	return hlo.Window{Size: a.Size, Stride: a.Stride, Dilation: a.Dilation, Spread: 1, Before: a.Pad, After: after}
}

// backward slides over the output, and gives the positions of the input.
func backward(a window.Axis) hlo.Window {
	return hlo.Window{
		Size: a.Size, Stride: 1, Dilation: a.Dilation, Spread: a.Stride,
		Before: (a.Size-1)*a.Dilation - a.Pad, After: a.In - (a.Out-1)*a.Stride - 1 + a.Pad,
	}
}

// alongTaps slides the output over the input, and gives the positions of the window.
func alongTaps(a window.Axis) hlo.Window {
	after := (a.Out-1)*a.Stride + (a.Size-1)*a.Dilation + 1 - a.In - a.Pad
	return hlo.Window{Size: a.Out, Stride: a.Dilation, Dilation: a.Stride, Spread: 1, Before: a.Pad, After: after}
}

// oneBatch returns the shape of images with their leading axes joined.
func oneBatch(images array.Shape, spatial int) array.Shape {
	leading := len(images) - spatial - 1
	return slices.Concat([]int{images[:leading].Size()}, images[leading:])
}

func conv(a application) hlo.Value {
	x, weight, precision := a.factors()
	return a.convolve(x, weight, "oi*", forward, precision)
}

func convTranspose(a application) hlo.Value {
	x, weight, precision := a.factors()
	_, groups := geometry(a)
	out, in, taps := weight.Dim(0)/groups, weight.Dim(1), weight.Shape[2:]
	weight = weight.Reshape(groups, out, in*taps.Size()).Transpose(1, 0, 2).Reshape(slices.Concat([]int{out, groups * in}, taps)...)
	return a.convolve(x, weight.Reverse(mathx.Below(weight.Rank())[2:]...), "io*", backward, precision)
}

func (a application) convolve(x, weight hlo.Value, layout string, slide func(window.Axis) hlo.Window, precision hlo.Precision) hlo.Value {
	axes, groups := geometry(a)
	t := hlo.Type{Elem: typeOf(a.n).Elem, Shape: oneBatch(a.n.Shape(), len(axes))}
	y := x.Reshape(oneBatch(x.Shape, len(axes))...).Convolve(weight, t, hlo.Convolution{
		Input: "b*f", Kernel: layout, Output: "b*f", Windows: lists.Map(axes, slide), FeatureGroups: groups, BatchGroups: 1, Precision: precision,
	})
	if len(a.in) > 2 {
		y = y.Add(a.in[2])
	}
	return y.Reshape(a.n.Shape()...)
}

func convWeightGrad(a application) []hlo.Value {
	x, g, precision := a.factors()
	axes, groups := geometry(a)
	weight := x.Reshape(oneBatch(x.Shape, len(axes))...).Convolve(g.Reshape(oneBatch(g.Shape, len(axes))...), typeOf(a.n), hlo.Convolution{
		Input: "f*b", Kernel: "i*o", Output: "fb*", Windows: lists.Map(axes, alongTaps), FeatureGroups: 1, BatchGroups: groups, Precision: precision,
	})
	return []hlo.Value{weight, a.in[1].Convert(weight.Elem).Reduce(hlo.Sum, mathx.Below(g.Rank()-1)...)}
}

// poolWindows returns a window for each axis of operand 0.
func poolWindows(a application, slide func(window.Axis) hlo.Window) []hlo.Window {
	axes, _ := geometry(a)
	return slices.Concat(slices.Repeat([]hlo.Window{hlo.Whole}, a.in[0].Rank()-len(axes)-1), lists.Map(axes, slide), []hlo.Window{hlo.Whole})
}

func pool(f hlo.Fold, slide func(window.Axis) hlo.Window) rule {
	return one(func(a application) hlo.Value { return a.in[0].ReduceWindows(f, poolWindows(a, slide)) })
}

func maxPoolIndices(a application) hlo.Value {
	axes, _ := geometry(a)
	x := a.in[0]
	spatial := x.Shape[x.Rank()-len(axes)-1 : x.Rank()-1]
	positions := a.Iota(hlo.Type{Elem: hlo.IndexFor(spatial.Size()), Shape: array.Shape{spatial.Size()}}, 0)
	return x.GreatestInWindows(positions.Reshape(spatial...).Unsqueeze(-1).Broadcast(x.Shape), poolWindows(a, forward))
}

func maxPoolGrad(a application) hlo.Value {
	axes, _ := geometry(a)
	// Each channel of each image is a list.
	byChannel := func(v hlo.Value) hlo.Value {
		shape := oneBatch(v.Shape, len(axes))
		return v.Reshape(shape[0], shape[1:len(shape)-1].Size(), v.Dim(-1)).T()
	}
	zeros := byChannel(a.Full(a.in[0].Type, 0))
	return zeros.Scatter(hlo.Picking{Batch: 2, Axis: 2}, byChannel(maxPoolIndices(a)), byChannel(a.in[2]), hlo.Value.Add).T().Reshape(a.in[0].Shape...)
}

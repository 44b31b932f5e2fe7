package nodes

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel/window"
	"github.com/reprise-ml/reprise/internal/lists"
)

// sliding is the attribute of convolutions and poolings: the fields of each
// window.Axis in turn, and a convolution's groups.
type sliding struct {
	geometry graph.Ints
	groups   int
	narrow   bool // whether a convolution rounds its operands to bfloat16
}

func slidingOf(axes []window.Axis, groups int) sliding {
	var fields []int
	for _, a := range axes {
		fields = append(fields, a.In, a.Out, a.Size, a.Stride, a.Dilation, a.Pad)
	}
	return sliding{graph.IntsOf(fields...), groups, false}
}

func (s sliding) axes() (axes []window.Axis) {
	for f := range slices.Chunk(s.geometry.Values(), 6) {
		axes = append(axes, window.Axis{In: f[0], Out: f[1], Size: f[2], Stride: f[3], Dilation: f[4], Pad: f[5]})
	}
	return axes
}

// lengths returns the spatial shapes of the input, the output and the window.
func (s sliding) lengths() (in, out, size array.Shape) {
	for _, a := range s.axes() {
		in, out, size = append(in, a.In), append(out, a.Out), append(size, a.Size)
	}
	return in, out, size
}

// resized returns the type of images, [..., spatial..., channels], with other lengths.
func resized(images graph.Type, spatial array.Shape, channels int) graph.Type {
	return graph.Type{DType: computedIn(images.DType), Shape: slices.Concat(leadingAxes(images.Shape, len(spatial)), spatial, []int{channels})}
}

func leadingAxes(images array.Shape, spatial int) array.Shape { return images[:len(images)-spatial-1] }

// windowSettings are the lists of a builder's options. Each is nil, has one
// value for all spatial axes, or has one for each.
type windowSettings struct{ size, stride, dilation, padding, paddingEnd, outputPadding []int }

// maxSetting keeps the arithmetic on positions from overflowing.
const maxSetting = 1 << 20

// resolve gives each list a value for each of count axes.
func (s windowSettings) resolve(count int) (windowSettings, error) {
	if len(s.paddingEnd) == 0 {
		s.paddingEnd = s.padding
	}
	for _, setting := range []struct {
		name  string
		list  *[]int
		least int // and the default
	}{
		{"window's size", &s.size, 1}, {"stride", &s.stride, 1}, {"dilation", &s.dilation, 1},
		{"padding", &s.padding, 0}, {"padding", &s.paddingEnd, 0}, {"output padding", &s.outputPadding, 0},
	} {
		switch list := *setting.list; {
		case len(list) == 0:
			*setting.list = slices.Repeat([]int{setting.least}, count)
		case len(list) != 1 && len(list) != count:
			return s, errors.Errorf("the %s %v must have one value, or one for each of the %d spatial axes", setting.name, list, count)
		case slices.Min(list) < setting.least || slices.Max(list) > maxSetting:
			return s, errors.Errorf("the %s %v must be from %d to %d", setting.name, list, setting.least, maxSetting)
		default:
			*setting.list = slices.Repeat(list, count/len(list))
		}
	}
	return s, nil
}

// reach returns how many positions the window spans along an axis.
func (s windowSettings) reach(i int) int { return (s.size[i]-1)*s.dilation[i] + 1 }

func (s windowSettings) axis(i, in, out int) window.Axis {
	return window.Axis{In: in, Out: out, Size: s.size[i], Stride: s.stride[i], Dilation: s.dilation[i], Pad: s.padding[i]}
}

// slide returns the axes of a window that slides over an input. With ceil, a
// last window may reach past the padding, if it starts before the input's end.
func (s windowSettings) slide(input array.Shape, ceil bool) ([]window.Axis, error) {
	axes := make([]window.Axis, len(input))
	for i, in := range input {
		padded := in + s.padding[i] + s.paddingEnd[i]
		room := padded - s.reach(i)
		if ceil {
			room += s.stride[i] - 1
		}
		if room < 0 || in == 0 {
			return nil, errors.Errorf("the window spans %d positions, and axis %d has %d, or %d with its padding", s.reach(i), i+2, in, padded)
		}
		out := room/s.stride[i] + 1
		if ceil && (out-1)*s.stride[i] >= in+s.padding[i] {
			out--
		}
		axes[i] = s.axis(i, in, out)
	}
	return axes, nil
}

func checkImages(x *graph.Node) error {
	if x.Rank() < 3 {
		return errors.New("the input must be [batch, channels, spatial axes...]; Unsqueeze an axis that is missing")
	}
	return nil
}

// windowForward computes an op whose operand 0 has the given number of images, one at least.
type windowForward func(c *graph.Call, w *window.Window, images int)

func prepareWindow(f32, f64 windowForward) func(*graph.Call) forward {
	return perNumberWindow(perNumber[windowForward]{f32: f32, f64: f64})
}

func perNumberWindow(forwards perNumber[windowForward]) func(*graph.Call) forward {
	return func(c *graph.Call) forward {
		axes := c.Attrs.(sliding).axes()
		if c.In[0].Shape.Size() == 0 { // Only a weight's gradient has elements then.
			return clearOutputs
		}
		f, w, images := forwards.of(computedIn(c.In[0].DType)), window.New(axes), leadingAxes(c.In[0].Shape, len(axes)).Size()
		return func(c *graph.Call) error {
			f(c, w, images)
			return nil
		}
	}
}

// String gives the lengths of the window, and the settings that are not the default.
func (s sliding) String() string {
	_, _, size := s.lengths()
	text := "size=" + size.String()
	for _, setting := range []struct {
		name  string
		usual int
		of    func(window.Axis) int
	}{
		{"stride", 1, func(a window.Axis) int { return a.Stride }},
		{"dilation", 1, func(a window.Axis) int { return a.Dilation }},
		{"pad", 0, func(a window.Axis) int { return a.Pad }},
	} {
		if values := lists.Map(s.axes(), setting.of); slices.Min(values) != setting.usual || slices.Max(values) != setting.usual {
			text += fmt.Sprintf(" %s=%v", setting.name, values)
		}
	}
	if s.groups > 1 {
		text += fmt.Sprint(" groups=", s.groups)
	}
	if s.narrow {
		text += " narrow"
	}
	return text
}

// Narrowed implements attr.Narrowable.
func (s sliding) Narrowed(n *graph.Node) graph.Attrs {
	other := n // It has the channels that operand 0 has not.
	if n.Op() == convWeightGradOp {
		other = n.Inputs()[1]
	}
	s.narrow = !window.Conv[float32]{In: n.Inputs()[0].Dim(-1), Out: other.Dim(-1), Groups: s.groups}.Depthwise()
	return s
}

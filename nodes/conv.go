package nodes

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/kernel/window"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// ConvOptions are the settings of a convolution. Each list has a value for
// each spatial axis, or one for all, or is nil for the default.
type ConvOptions struct {
	_ sealed.Growable

	// Stride and Dilation are 1 by default.
	Stride, Dilation []int
	// Padding is the zeros before each axis, and PaddingEnd those after it, which by default are as many.
	Padding, PaddingEnd []int
	// OutputPadding lengthens each axis of ConvTranspose's result at its end.
	OutputPadding []int
	// Groups cuts the channels into that many separate convolutions. Zero means 1.
	Groups int
}

// Conv is PyTorch's conv1d, conv2d or conv3d, for any number of spatial axes:
//
//	x       [batch, in, spatial...]
//	weight  [out, in/groups, window...]
//	bias    [out], or nil
//
// The result is a view with the channels last in memory, which elementwise ops,
// pooling, norms and further convolutions take without a copy.
//
// A large 3×3 convolution with stride 1 and 16 channels or more on each side may
// use Winograd's algorithm. Its rounding errors are typically within twice those
// of the direct sum, and an infinite input can give NaN where that gives an infinity.
func Conv(x, weight, bias *graph.Node, options ConvOptions) *graph.Node {
	s, err := options.sliding(x, weight, false)
	if err != nil {
		return graph.Fail("conv", err, given([]*graph.Node{x, weight}, bias)...)
	}
	pixels, out := channelsLast(x), weight.Dim(0)
	if s.groups > 1 && s.groups == x.Dim(1) && out > s.groups {
		// With each channel repeated for its outputs, it is depthwise.
		shape := pixels.Shape()
		pixels = Flatten(BroadcastTo(Unsqueeze(pixels, -1), append(slices.Clone(shape), out/s.groups)...), -2)
		s.groups = out
	}
	return convolve(convOp, s, pixels, weight, bias, out)
}

// ConvTranspose is the transpose of Conv, as PyTorch's conv_transpose2d is.
// The weight is [in, out/groups, window...], and the padding shortens the result.
func ConvTranspose(x, weight, bias *graph.Node, options ConvOptions) *graph.Node {
	s, err := options.sliding(x, weight, true)
	if err != nil {
		return graph.Fail("conv_transpose", err, given([]*graph.Node{x, weight}, bias)...)
	}
	return convolve(convTransposeOp, s, channelsLast(x), weight, bias, weight.Dim(1)*s.groups)
}

func convolve(op *graph.Op, s sliding, pixels, weight, bias *graph.Node, out int) *graph.Node {
	if bias != nil {
		bias = orFull(op.Name, "bias", bias, pixels, 0, out)
	}
	return channelsFirst(graph.Apply(op, s, given([]*graph.Node{pixels, weight}, bias)...))
}

func (o ConvOptions) sliding(x, weight *graph.Node, transposed bool) (sliding, error) {
	groups := cmp.Or(o.Groups, 1)
	if err := cmp.Or(checkImages(x), o.checkChannels(x, weight, groups, transposed), floatOperands(x.Type(), weight.Type())); err != nil {
		return sliding{}, err
	}
	spatial := x.Shape()[2:]
	settings, err := windowSettings{weight.Shape()[2:], o.Stride, o.Dilation, o.Padding, o.PaddingEnd, o.OutputPadding}.resolve(len(spatial))
	if err != nil {
		return sliding{}, err
	}
	var axes []window.Axis
	if transposed {
		axes, err = settings.unslide(spatial)
	} else {
		axes, err = settings.slide(spatial, false)
	}
	return slidingOf(axes, groups), err
}

func (o ConvOptions) checkChannels(x, weight *graph.Node, groups int, transposed bool) error {
	images, filters := x.Shape(), weight.Shape()
	switch {
	case len(filters) != len(images) || len(filters) < 2:
		return errors.New("the weight must have as many axes as the input: two for the channels, then the window")
	case filters[0] == 0 || filters[1] == 0:
		return errors.New("the weight has no channels")
	case groups < 1 || filters[0]%groups != 0:
		return errors.Errorf("the %d channels of the weight's first axis do not divide into %d groups", filters[0], groups)
	case transposed && filters[0] != images[1]:
		return errors.Errorf("the input has %d channels, and the weight, which is [in, out/groups, ...], takes %d", images[1], filters[0])
	case !transposed && filters[1]*groups != images[1]:
		return errors.Errorf("the input has %d channels, and the weight, which is [out, in/groups, ...], takes %d", images[1], filters[1]*groups)
	case !transposed && len(o.OutputPadding) > 0:
		return errors.New("only ConvTranspose takes OutputPadding")
	}
	return nil
}

// unslide returns the axes of the window that has the given output.
func (s windowSettings) unslide(output array.Shape) ([]window.Axis, error) {
	axes := make([]window.Axis, len(output))
	for i, out := range output {
		in := (out-1)*s.stride[i] + s.reach(i) + s.outputPadding[i] - s.padding[i] - s.paddingEnd[i]
		if in < 1 || out == 0 {
			return nil, errors.Errorf("axis %d is empty, or its padding leaves nothing of the result", i+2)
		}
		axes[i] = s.axis(i, in, out)
	}
	return axes, nil
}

var convOp, convTransposeOp, convWeightGradOp *graph.Op

// The three ops are each other's gradients. Images are [..., spatial..., channels],
// weights [out, in/groups, window...], and a bias is an optional third operand.
func init() {
	convOp = graph.Register(graph.Op{
		Name: "conv",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			_, spatial, _ := attrs.(sliding).lengths()
			return []graph.Type{resized(in[0], spatial, in[1].Shape[0])}, nil
		},
		Storage: true,
		Prepare: prepareWindow(conv[float32], conv[float64]),
		Backward: func(b *graph.Backward) []*graph.Node {
			grads := make([]*graph.Node, 3)
			if slices.Contains(b.Needs[1:], true) {
				copy(grads[1:], graph.ApplyN(convWeightGradOp, 2, b.Attrs, b.In[0], b.Grad[0]))
			}
			if b.Needs[0] {
				grads[0] = graph.Apply(convTransposeOp, b.Attrs, b.Grad[0], b.In[1])
			}
			return grads[:len(b.In)]
		},
		Batch: batchLeading(1),
		Cost:  func(n *graph.Node) float64 { return convCost(n, n.Inputs()[1]) },
	})
	convTransposeOp = graph.Register(graph.Op{
		Name: "conv_transpose",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			s := attrs.(sliding)
			spatial, _, _ := s.lengths()
			return []graph.Type{resized(in[0], spatial, in[1].Shape[1]*s.groups)}, nil
		},
		Storage: true,
		Prepare: prepareWindow(convTranspose[float32], convTranspose[float64]),
		Backward: func(b *graph.Backward) []*graph.Node {
			grads := []*graph.Node{nil, nil, b.Grad[0]}
			if b.Needs[1] {
				grads[1] = graph.ApplyN(convWeightGradOp, 2, b.Attrs, b.Grad[0], b.In[0])[0]
			}
			if b.Needs[0] {
				grads[0] = graph.Apply(convOp, b.Attrs, b.Grad[0], b.In[1])
			}
			return grads[:len(b.In)]
		},
		Batch: batchLeading(1),
		Cost:  func(n *graph.Node) float64 { return convCost(n.Inputs()[0], n.Inputs()[1]) },
	})
	// From the input and the result's gradient, it outputs the gradients of the weight and the bias.
	convWeightGradOp = graph.Register(graph.Op{
		Name: "conv_weight_grad",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			s, dtype, out := attrs.(sliding), computedIn(in[0].DType), lastLength(in[1])
			_, _, size := s.lengths()
			return []graph.Type{{DType: dtype, Shape: slices.Insert(size, 0, out, lastLength(in[0])/s.groups)}, {DType: dtype, Shape: array.Shape{out}}}, nil
		},
		Storage:  true,
		Prepare:  prepareWindow(convWeightGrad[float32], convWeightGrad[float64]),
		Backward: convWeightGradBackward,
		Cost:     func(n *graph.Node) float64 { return convCost(n.Inputs()[1], n.Outputs()[0]) },
	})
}

func convCost(result, weight *graph.Node) float64 {
	return 2 * float64(result.Shape().Size()) * float64(weight.Shape().Size()/weight.Dim(0))
}

func convWeightGradBackward(b *graph.Backward) []*graph.Node {
	x, g, weight, bias := b.In[0], b.In[1], b.Grad[0], b.Grad[1]
	if weight == nil {
		return []*graph.Node{ZerosLike(x), BroadcastTo(bias, g.Shape()...)}
	}
	grads := make([]*graph.Node, 2)
	if b.Needs[1] {
		grads[1] = graph.Apply(convOp, b.Attrs, given([]*graph.Node{x, weight}, bias)...)
	}
	if b.Needs[0] {
		grads[0] = graph.Apply(convTransposeOp, b.Attrs, g, weight)
	}
	return grads
}

func convOf[T array.Float](c *graph.Call, w *window.Window, images, in, out int) window.Conv[T] {
	s := c.Attrs.(sliding)
	return window.Conv[T]{Window: w, Images: images, In: in, Out: out, Groups: s.groups, Arithmetic: attr.ArithmeticOf(s.narrow)}
}

func inputOf[T array.Float](v graph.View) window.Input[T] {
	if v.DType == array.BFloat16 {
		return window.Input[T]{BFloat16: unsafe.Slice((*uint16)(v.Base), v.Shape.Size())}
	}
	return window.Input[T]{Data: graph.Data[T](v)}
}

func weightOf(c *graph.Call) window.Weight {
	return window.Weight{Base: c.In[1].Base, DType: c.In[1].DType}
}

func biasOf[T array.Float](c *graph.Call) []T {
	if len(c.In) < 3 {
		return nil
	}
	return graph.Data[T](c.In[2])
}

func conv[T array.Float](c *graph.Call, w *window.Window, images int) {
	convThen(c, w, images, graph.Data[T](c.Out[0]), kernel.Sequel{})
}

func convThen[T array.Float](c *graph.Call, w *window.Window, images int, dst []T, then kernel.Sequel) {
	x := c.In[0]
	convOf[T](c, w, images, lastLength(x.Type), c.In[1].Shape[0]).Forward(c.Worker, dst, inputOf[T](x), weightOf(c), biasOf[T](c), then)
}

// Convolver implements attr.Convolution.
func (s sliding) Convolver(in []graph.Type) attr.Convolver {
	axes := s.axes()
	w, images, attrs := window.New(axes), leadingAxes(in[0].Shape, len(axes)).Size(), graph.Attrs(s)
	return func(worker *graph.Worker, dst graph.View, in []graph.View, then kernel.Sequel) {
		if c := (graph.Call{In: in, Attrs: attrs, Worker: worker}); dst.DType == array.Float64 {
			convThen(&c, w, images, graph.Data[float64](dst), then)
		} else {
			convThen(&c, w, images, graph.Data[float32](dst), then)
		}
	}
}

func convTranspose[T array.Float](c *graph.Call, w *window.Window, images int) {
	dx, g := c.Out[0], c.In[0]
	convOf[T](c, w, images, lastLength(dx.Type), lastLength(g.Type)).Transposed(c.Worker, graph.Data[T](dx), inputOf[T](g), weightOf(c), biasOf[T](c))
}

func convWeightGrad[T array.Float](c *graph.Call, w *window.Window, images int) {
	x, g := c.In[0], c.In[1]
	convOf[T](c, w, images, lastLength(x.Type), lastLength(g.Type)).WeightGrad(c.Worker, graph.Data[T](c.Out[0]), graph.Data[T](c.Out[1]), inputOf[T](x), inputOf[T](g))
}

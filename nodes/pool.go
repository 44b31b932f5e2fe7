package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel/window"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// PoolOptions are the settings of a pooling. Each list has a value for each
// spatial axis, or one for all, or is nil for the default.
type PoolOptions struct {
	_ sealed.Growable

	// Size is that of the window. It has no default.
	Size []int
	// Stride is Size by default, and Dilation 1.
	Stride, Dilation []int
	// Padding is the positions before each axis, and PaddingEnd those after it,
	// which by default are as many. Every window must hold a part of the input.
	Padding, PaddingEnd []int
	// Ceil adds a last window that reaches past the padding, if that covers more of the input.
	Ceil bool
	// ExcludePadding makes AvgPool divide by the positions of the input alone.
	ExcludePadding bool
}

// MaxPool returns the greatest element of each window of x, which is [batch,
// channels, spatial...], or NaN if the window holds one. Of equal elements the
// first gets the gradient, as in PyTorch. It also takes integers.
func MaxPool(x *graph.Node, options PoolOptions) *graph.Node {
	axes, _, err := options.slide(x)
	if err != nil {
		return graph.Fail("max_pool", err, x)
	}
	return channelsFirst(graph.Apply(maxPoolOp, slidingOf(axes, 0), channelsLast(x)))
}

// MaxPoolWithIndices is MaxPool that also returns where each value is from, as
// an int64 that counts the spatial positions of one channel in row-major order.
func MaxPoolWithIndices(x *graph.Node, options PoolOptions) (values, indices *graph.Node) {
	axes, _, err := options.slide(x)
	if err != nil {
		failed := graph.Fail("max_pool", err, x)
		return failed, failed
	}
	s, pixels := slidingOf(axes, 0), channelsLast(x)
	values = graph.Apply(maxPoolOp, s, pixels)
	return channelsFirst(values), channelsFirst(graph.Apply(maxPoolIndicesOp, s, pixels, values))
}

// AvgPool returns the mean of each window of x, which is [batch, channels,
// spatial...]. Padding counts as zeros, unless the options exclude it.
func AvgPool(x *graph.Node, options PoolOptions) *graph.Node {
	axes, settings, err := options.slide(x)
	if err != nil {
		return graph.Fail("sum_pool", err, x)
	}
	sums := graph.Apply(sumPoolOp, slidingOf(axes, 0), channelsLast(x))
	if !sums.Valid() {
		return sums
	}
	divisor := Like(x, 1)
	for i, a := range axes {
		low, high := -a.Pad, a.In+settings.paddingEnd[i]
		if options.ExcludePadding {
			low, high = 0, a.In
		}
		divisor = Mul(divisor, tapCounts(x, a, low, high, len(axes)-i))
	}
	return channelsFirst(Div(sums, divisor))
}

// tapCounts returns how many taps of each output along an axis lie in [low, high),
// in a shape that broadcasts over the given number of later axes.
func tapCounts(x *graph.Node, a window.Axis, low, high, later int) *graph.Node {
	// Only the windows at the two ends lack taps.
	from, to := 0, a.Out
	for from < to && a.TapsWithin(from, low, high) < a.Size {
		from++
	}
	for from < to && a.TapsWithin(to-1, low, high) < a.Size {
		to--
	}
	whole := Like(x, float64(a.Size))
	if to-from == a.Out {
		return whole
	}
	end := func(first, count int) *graph.Node {
		counts := array.Zeros(x.DType(), count)
		for i := range count {
			counts.SetFloat(i, float64(a.TapsWithin(first+i, low, high)))
		}
		return x.Graph().Const(counts)
	}
	counts := Concat(0, end(0, from), BroadcastTo(whole, to-from), end(to, a.Out-to))
	return Reshape(counts, append([]int{a.Out}, slices.Repeat([]int{1}, later)...)...)
}

func (o PoolOptions) slide(x *graph.Node) (axes []window.Axis, s windowSettings, err error) {
	if err := checkImages(x); err != nil {
		return nil, s, err
	}
	if len(o.Size) == 0 {
		return nil, s, errors.New("the options have no Size")
	}
	if len(o.Stride) == 0 {
		o.Stride = o.Size
	}
	if s, err = (windowSettings{o.Size, o.Stride, o.Dilation, o.Padding, o.PaddingEnd, nil}).resolve(x.Rank() - 2); err != nil {
		return nil, s, err
	}
	if axes, err = s.slide(x.Shape()[2:], o.Ceil); err != nil {
		return nil, s, err
	}
	if i := slices.IndexFunc(axes, hasEmptyWindow); i >= 0 {
		return nil, s, errors.Errorf("a window along axis %d holds only padding; use less of that", i+2)
	}
	return axes, s, nil
}

// hasEmptyWindow looks at the ends alone, since a window that starts inside the input holds a part of it.
func hasEmptyWindow(a window.Axis) bool {
	for out := 0; out < a.Out && out*a.Stride < a.Pad; out++ {
		if a.TapsWithin(out, 0, a.In) == 0 {
			return true
		}
	}
	return a.TapsWithin(a.Out-1, 0, a.In) == 0
}

var maxPoolOp, maxPoolIndicesOp, maxPoolGradOp, sumPoolOp, sumPoolGradOp *graph.Op

// Images are [..., spatial..., channels].
func init() {
	pooled := func(in []graph.Type, attrs graph.Attrs) graph.Type {
		_, spatial, _ := attrs.(sliding).lengths()
		return resized(in[0], spatial, lastLength(in[0]))
	}
	maxPoolOp = graph.Register(graph.Op{
		Name: "max_pool",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			return []graph.Type{pooled(in, attrs)}, sameNumbers(in)
		},
		Prepare: perNumberWindow(perNumber[windowForward]{maxPool[float32], maxPool[float64], maxPool[int32], maxPool[int64], maxPool[uint8]}),
		Backward: func(b *graph.Backward) []*graph.Node {
			return []*graph.Node{graph.Apply(maxPoolGradOp, b.Attrs, b.In[0], b.Out[0], b.Grad[0])}
		},
		Batch: batchLeading(1),
	})
	// The operands are the input of max_pool and its result.
	maxPoolIndicesOp = graph.Register(graph.Op{
		Name:  "max_pool_indices",
		Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return output(array.Int64, in[1].Shape) },
		Prepare: perNumberWindow(perNumber[windowForward]{
			maxPoolIndices[float32], maxPoolIndices[float64], maxPoolIndices[int32], maxPoolIndices[int64], maxPoolIndices[uint8],
		}),
		Batch: batchLeading(2),
	})
	// The operands are those, and the result's gradient.
	maxPoolGradOp = graph.Register(graph.Op{
		Name:     "max_pool_grad",
		Shape:    typeOfFirst,
		Prepare:  prepareWindow(maxPoolGrad[float32], maxPoolGrad[float64]),
		Backward: maxPoolGradBackward,
		Batch:    batchLeading(3),
	})
	sumPoolOp = graph.Register(graph.Op{
		Name: "sum_pool",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			return []graph.Type{pooled(in, attrs)}, floatOperands(in...)
		},
		Prepare:  prepareWindow(sumPool[float32], sumPool[float64]),
		Backward: func(b *graph.Backward) []*graph.Node { return graph.ApplyN(sumPoolGradOp, 1, b.Attrs, b.Grad[0]) },
		Batch:    batchLeading(1),
	})
	sumPoolGradOp = graph.Register(graph.Op{
		Name: "sum_pool_grad",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			spatial, _, _ := attrs.(sliding).lengths()
			return []graph.Type{resized(in[0], spatial, lastLength(in[0]))}, nil
		},
		Prepare:  prepareWindow(sumPoolGrad[float32], sumPoolGrad[float64]),
		Backward: func(b *graph.Backward) []*graph.Node { return graph.ApplyN(sumPoolOp, 1, b.Attrs, b.Grad[0]) },
		Batch:    batchLeading(1),
	})
}

func maxPoolGradBackward(b *graph.Backward) []*graph.Node {
	x, y := b.In[0], b.In[1]
	in, out, _ := b.Attrs.(sliding).lengths()
	images := leadingAxes(x.Shape(), len(in)).Size()
	indices := Reshape(graph.Apply(maxPoolIndicesOp, b.Attrs, x, y), images, out.Size(), x.Dim(-1))
	picked := GatherElements(Reshape(b.Grad[0], images, in.Size(), x.Dim(-1)), 1, indices)
	return []*graph.Node{ZerosLike(x), nil, Reshape(picked, y.Shape()...)}
}

func poolOf[T array.Number](c *graph.Call, w *window.Window, images int) window.Pool[T] {
	return window.Pool[T]{Window: w, Images: images, Channels: lastLength(c.In[0].Type)}
}

func maxPool[T array.Number](c *graph.Call, w *window.Window, images int) {
	window.Max(c.Worker, poolOf[T](c, w, images), graph.Data[T](c.Out[0]), graph.Data[T](c.In[0]))
}

func maxPoolIndices[T array.Number](c *graph.Call, w *window.Window, images int) {
	window.ArgMax(c.Worker, poolOf[T](c, w, images), graph.Data[int64](c.Out[0]), graph.Data[T](c.In[0]), graph.Data[T](c.In[1]))
}

func maxPoolGrad[T array.Float](c *graph.Call, w *window.Window, images int) {
	x, y, g := graph.Data[T](c.In[0]), graph.Data[T](c.In[1]), graph.Data[T](c.In[2])
	window.MaxGrad(c.Worker, poolOf[T](c, w, images), graph.Data[T](c.Out[0]), x, y, g)
}

func sumPool[T array.Float](c *graph.Call, w *window.Window, images int) {
	window.Sum(c.Worker, poolOf[T](c, w, images), graph.Data[T](c.Out[0]), graph.Data[T](c.In[0]))
}

func sumPoolGrad[T array.Float](c *graph.Call, w *window.Window, images int) {
	window.SumGrad(c.Worker, poolOf[T](c, w, images), graph.Data[T](c.Out[0]), graph.Data[T](c.In[0]))
}

package nodes

import (
	"cmp"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/kernel/norm"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// NormOptions are the settings of the norms.
type NormOptions struct {
	_ sealed.Growable

	// Eps is added to the variance. Zero means 1e-5.
	Eps float64
	// Axes is how many of the last axes LayerNorm and RMSNorm normalize together.
	// Zero means as many as the weight or the bias has, or else one.
	Axes int
}

func (o NormOptions) epsilon() float64 { return cmp.Or(o.Eps, 1e-5) }

func (o NormOptions) check(x *graph.Node) error {
	if !(o.Eps >= 0) || math.IsInf(o.Eps, 1) {
		return errors.Errorf("Eps must be positive and finite, not %v", o.Eps)
	}
	return floatOperands(x.Type())
}

// LayerNorm returns (x − mean) / √(variance + ε) · weight + bias, with the mean
// and the variance taken over the last axes. The weight and the bias have the
// shape of those axes, or are nil. A mean that is large beside the spread costs
// no accuracy.
func LayerNorm(x, weight, bias *graph.Node, options NormOptions) *graph.Node {
	return normalizeRows("LayerNorm", true, x, weight, bias, options)
}

// RMSNorm returns x / √(mean(x²) + ε) · weight, over the last axes. The weight
// has the shape of those axes, or is nil.
func RMSNorm(x, weight *graph.Node, options NormOptions) *graph.Node {
	return normalizeRows("RMSNorm", false, x, weight, nil, options)
}

func normalizeRows(name string, centred bool, x, weight, bias *graph.Node, options NormOptions) *graph.Node {
	axes := cmp.Or(options.Axes, weight.Rank(), bias.Rank(), 1)
	err := options.check(x)
	if axes < 0 || axes > x.Rank() {
		err = errors.Errorf("shape %v does not have %d axes to normalize", x.Shape(), axes)
	}
	if err != nil {
		return graph.Fail(name, err, given([]*graph.Node{x}, weight, bias)...)
	}
	rows, row := x.Shape()[:x.Rank()-axes], x.Shape()[x.Rank()-axes:]
	weight, bias = orFull(name, "weight", weight, x, 1, row...), orFull(name, "bias", bias, x, 0, row...)
	flat := array.Shape{row.Size()}
	y := graph.Apply(layerNormOp, standardizing{centred, options.epsilon()},
		withShape(x, array.Shape{rows.Size(), row.Size()}), withShape(weight, flat), withShape(bias, flat))
	return withShape(y, x.Shape())
}

// standardizing is the attribute of a layer norm, and part of that of a group norm.
type standardizing struct {
	centred bool
	epsilon float64
}

// standardized holds the steps of a norm's decomposition: z = (x − mean)·scale.
type standardized struct {
	centred                  bool
	axes                     []int
	mean, variance, scale, z *graph.Node
}

func (s standardizing) along(x *graph.Node, axes ...int) standardized {
	steps := standardized{centred: s.centred, axes: axes}
	if s.centred {
		steps.mean = steps.average(x)
		x = Sub(x, steps.mean)
		x = Sub(x, steps.average(x)) // what rounding lost of the mean
	}
	steps.variance = steps.average(Square(x))
	// Where the squares overflow, those of a shrunk x take their place. Both sums share one pass over x.
	shrink, overflows := Like(x, 0x1p-80), IsInf(steps.variance)
	if x.DType() == array.Float64 {
		shrink = Like(x, 0x1p-600)
	}
	spread := Where(overflows, steps.average(Square(Mul(x, shrink))), Shift(steps.variance, s.epsilon))
	steps.scale = Mul(Rsqrt(spread), Where(overflows, shrink, Like(x, 1)))
	steps.z = Mul(x, steps.scale)
	return steps
}

func (s standardized) average(x *graph.Node) *graph.Node { return KeepDims(Mean, x, s.axes...) }

// grad returns the gradient of x, given that of z.
func (s standardized) grad(dz *graph.Node) *graph.Node {
	dx := Sub(dz, Mul(s.z, s.average(Mul(dz, s.z))))
	if s.centred {
		dx = Sub(dx, s.average(dz))
	}
	return Mul(dx, s.scale)
}

// normGradShape is the shape rule of a norm's gradients. The operands are x,
// which is [..., rows, columns], its result's gradient and the weight. The
// gradients of the weight and the bias are summed over the rows alone.
func normGradShape(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
	x := graph.Type{DType: computedIn(in[0].DType), Shape: in[0].Shape}
	perSet := graph.Type{DType: x.DType, Shape: slices.Concat(x.Shape[:len(x.Shape)-2], in[2].Shape)}
	return []graph.Type{x, perSet, perSet}, nil
}

var layerNormOp, layerNormGradOp *graph.Op

func init() {
	layerNormOp = graph.Register(graph.Op{
		Name:    "layer_norm",
		Shape:   floatsLikeFirst,
		Prepare: forwardByFloat(layerNorm[float32], layerNorm[float64]),
		Decompose: func(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
			return []*graph.Node{Add(Mul(attrs.(standardizing).along(in[0], -1).z, in[1]), in[2])}
		},
		Backward: func(b *graph.Backward) []*graph.Node {
			return graph.ApplyN(layerNormGradOp, 3, b.Attrs, b.In[0], b.Grad[0], b.In[1])
		},
		Batch: batchLeading(1),
	})
	layerNormGradOp = graph.Register(graph.Op{
		Name:    "layer_norm_grad",
		Shape:   normGradShape,
		Prepare: forwardByFloat(layerNormGrad[float32], layerNormGrad[float64]),
		Decompose: func(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
			steps, g := attrs.(standardizing).along(in[0], -1), in[1]
			return []*graph.Node{steps.grad(Mul(g, in[2])), Sum(Mul(g, steps.z), -2), Sum(g, -2)}
		},
		Batch: batchLeading(2),
	})
}

func rowNormOf[T array.Float](c *graph.Call, weight graph.View) kernel.Norm[T] {
	s := c.Attrs.(standardizing)
	return kernel.Norm[T]{Weight: graph.Data[T](weight), Epsilon: T(s.epsilon), Centred: s.centred}
}

func normGradients[T array.Float](c *graph.Call) norm.Gradients[T] {
	return norm.Gradients[T]{X: graph.Data[T](c.Out[0]), Weight: graph.Data[T](c.Out[1]), Bias: graph.Data[T](c.Out[2])}
}

func layerNorm[T array.Float](c *graph.Call) error {
	if x := graph.Data[T](c.In[0]); len(x) > 0 {
		norm.Rows(c.Worker, rowNormOf[T](c, c.In[1]), graph.Data[T](c.Out[0]), x, graph.Data[T](c.In[2]))
	}
	return nil
}

func layerNormGrad[T array.Float](c *graph.Call) error {
	if x := graph.Data[T](c.In[0]); len(x) > 0 {
		norm.RowsGrad(c.Worker, rowNormOf[T](c, c.In[2]), normGradients[T](c), x, graph.Data[T](c.In[1]))
		return nil
	}
	return clearOutputs(c)
}

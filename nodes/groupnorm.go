package nodes

import (
	"math"
	"slices"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/kernel/norm"
)

// GroupNorm normalizes each sample of x, which is [batch, channels, ...], over
// equal groups of neighbouring channels and all further axes. The weight and
// the bias have an element per channel, or are nil. With a group per channel it
// is instance norm.
func GroupNorm(x *graph.Node, groups int, weight, bias *graph.Node, options NormOptions) *graph.Node {
	weight, bias, ok := channelFactors("GroupNorm", x, weight, bias, options)
	if !ok {
		return invalid(x, weight, bias)
	}
	if groups < 1 || x.Dim(1)%groups != 0 {
		return graph.Fail("GroupNorm", errors.Errorf("%d channels do not divide into %d groups", x.Dim(1), groups), x)
	}
	return normalizeGroups(x, weight, bias, grouping{groups, options.epsilon()}, x.Dim(0), x.Shape()[2:].Size())[0]
}

// BatchNorm is batch norm as in training: it normalizes each channel of x, which
// is [batch, channels, ...], over all other axes. The weight and the bias have
// an element per channel, or are nil. It also returns each channel's mean and
// variance, which are NaN for an empty batch. The variance divides by the count
// n; PyTorch's running variance takes n/(n−1) times that.
func BatchNorm(x, weight, bias *graph.Node, options NormOptions) (y, mean, variance *graph.Node) {
	weight, bias, ok := channelFactors("BatchNorm", x, weight, bias, options)
	if !ok {
		failed := invalid(x, weight, bias)
		return failed, failed, failed
	}
	out := normalizeGroups(x, weight, bias, grouping{x.Dim(1), options.epsilon()}, x.Dim(0)*x.Shape()[2:].Size())
	return out[0], out[1], out[2]
}

// BatchNormInference is batch norm as in evaluation, with a given mean and variance for each channel.
func BatchNormInference(x, mean, variance, weight, bias *graph.Node, options NormOptions) *graph.Node {
	const name = "BatchNormInference"
	weight, bias, ok := channelFactors(name, x, weight, bias, options)
	if !ok || !graph.Check(name, x, mean, variance) {
		return invalid(x, weight, bias)
	}
	mean, variance = orFull(name, "mean", mean, x, 0, x.Dim(1)), orFull(name, "variance", variance, x, 1, x.Dim(1))
	scale := Mul(weight, Rsqrt(Shift(variance, options.epsilon())))
	return channelsFirst(Add(Mul(Sub(channelsLast(x), mean), scale), bias))
}

// channelFactors checks the arguments of a norm over channels, and fills in a missing weight and bias.
func channelFactors(name string, x, weight, bias *graph.Node, options NormOptions) (_, _ *graph.Node, ok bool) {
	err := options.check(x)
	switch {
	case x.Rank() < 2 || x.Dim(1) == 0:
		err = errors.New("the input must be [batch, channels, ...], with one channel or more")
	case options.Axes != 0:
		err = errors.New("the option Axes is for LayerNorm and RMSNorm only")
	}
	if err != nil {
		failed := graph.Fail(name, err, given([]*graph.Node{x}, weight, bias)...)
		return failed, failed, false
	}
	weight, bias = orFull(name, "weight", weight, x, 1, x.Dim(1)), orFull(name, "bias", bias, x, 0, x.Dim(1))
	return weight, bias, graph.Check(name, x, weight, bias)
}

// normalizeGroups applies the op to x, regrouped as [rows..., channels].
func normalizeGroups(x, weight, bias *graph.Node, g grouping, rows ...int) []*graph.Node {
	pixels := channelsLast(x)
	out := graph.ApplyN(groupNormOp, 3, g, Reshape(pixels, append(rows, x.Dim(1))...), weight, bias)
	out[0] = channelsFirst(Reshape(out[0], pixels.Shape()...))
	return out
}

// grouping is the attribute of a group norm.
type grouping struct {
	groups  int
	epsilon float64
}

// split cuts the last axis of x into the groups.
func (g grouping) split(x *graph.Node) *graph.Node {
	return Reshape(x, slices.Concat(x.Shape()[:max(x.Rank()-1, 0)], []int{g.groups, x.Dim(-1) / g.groups})...)
}

func (g grouping) standardize(x *graph.Node) standardized {
	return standardizing{true, g.epsilon}.along(g.split(x), -3, -1)
}

var groupNormOp, groupNormGradOp *graph.Op

func init() {
	// It normalizes [..., rows, channels] over the rows and the channels of a
	// group, and also outputs the [..., groups] means and variances.
	groupNormOp = graph.Register(graph.Op{
		Name: "group_norm",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			x := in[0]
			perGroup := graph.Type{DType: x.DType, Shape: slices.Concat(x.Shape[:len(x.Shape)-2], []int{attrs.(grouping).groups})}
			return []graph.Type{x, perGroup, perGroup}, nil
		},
		Prepare: forwardByFloat(groupNorm[float32], groupNorm[float64]),
		Decompose: func(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
			steps := attrs.(grouping).standardize(in[0])
			y := Add(Mul(Reshape(steps.z, in[0].Shape()...), in[1]), in[2])
			return []*graph.Node{y, Squeeze(steps.mean, -3, -1), Squeeze(steps.variance, -3, -1)}
		},
		Backward: func(b *graph.Backward) []*graph.Node {
			if b.Grad[1] != nil || b.Grad[2] != nil {
				return b.VJP(groupNormOp.Decompose(b.In, b.Attrs), b.Grad, b.In)
			}
			return graph.ApplyN(groupNormGradOp, 3, b.Attrs, b.In[0], b.Grad[0], b.In[1])
		},
		Batch: batchLeading(1),
	})
	groupNormGradOp = graph.Register(graph.Op{
		Name:    "group_norm_grad",
		Storage: true, // Mixed precision keeps x in bfloat16.
		Shape:   normGradShape,
		Prepare: forwardByFloat(groupNormGrad[float32], groupNormGrad[float64]),
		Decompose: func(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
			groups, g := attrs.(grouping), in[1]
			steps := groups.standardize(Cast(in[0], g.DType()))
			dx, z := steps.grad(groups.split(Mul(g, in[2]))), Reshape(steps.z, g.Shape()...)
			return []*graph.Node{Reshape(dx, g.Shape()...), Sum(Mul(g, z), -2), Sum(g, -2)}
		},
		Batch: batchLeading(2),
	})
}

func groupsOf[T array.Float](c *graph.Call, x, weight graph.View) norm.Groups[T] {
	g := c.Attrs.(grouping)
	return norm.Groups[T]{X: graph.Data[T](x), Weight: graph.Data[T](weight), Rows: x.Shape[len(x.Shape)-2], Groups: g.groups, Epsilon: g.epsilon}
}

func groupNorm[T array.Float](c *graph.Call) error {
	means, variances := graph.Data[T](c.Out[1]), graph.Data[T](c.Out[2])
	if n := groupsOf[T](c, c.In[0], c.In[1]); len(n.X) > 0 {
		n.Forward(c.Worker, graph.Data[T](c.Out[0]), means, variances, graph.Data[T](c.In[2]))
	} else {
		kernel.Fill(means, T(math.NaN()))
		kernel.Fill(variances, T(math.NaN()))
	}
	return nil
}

func groupNormGrad[T array.Float](c *graph.Call) error {
	x, narrow := c.In[0], []uint16(nil)
	if x.DType == array.BFloat16 {
		x, narrow = c.Out[0], unsafe.Slice((*uint16)(x.Base), x.Shape.Size())
	}
	if n := groupsOf[T](c, x, c.In[2]); len(n.X) > 0 {
		n.Narrow = narrow
		n.Grad(c.Worker, normGradients[T](c), graph.Data[T](c.In[1]))
		return nil
	}
	return clearOutputs(c)
}

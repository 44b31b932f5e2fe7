package onnx

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

func (n *Node) epsilon() float64 { return n.Float("epsilon", float64(float32(1e-5))) }

// normOptions keeps an epsilon of 0 from standing for the default.
func normOptions(epsilon float64, axes int) nodes.NormOptions {
	if epsilon == 0 {
		epsilon = math.SmallestNonzeroFloat64
	}
	return nodes.NormOptions{Eps: epsilon, Axes: axes}
}

// factor returns input i in the element type of input 0.
func (n *Node) factor(i int) *graph.Node { return cast(n.Input(i), n.Input(0).DType()) }

func batchNorm(n *Node) []*graph.Node {
	x, options := n.Input(0), normOptions(n.epsilon(), 0)
	if n.Int("spatial", 1) == 0 {
		return []*graph.Node{n.Fail(&UnsupportedError{Lacks: []string{"BatchNormalization that is not spatial"}})}
	}
	shape := x.Shape()
	if x.Rank() == 1 {
		x = nodes.Unsqueeze(x, 1) // one channel
	}
	// Before opset 14 it is the outputs that tell training from evaluation.
	if training := n.flag("training_mode") || n.Opset() < 14 && n.NumOutputs() > 1; !training || n.builder.infers() {
		y := reshaped(nodes.BatchNormInference(x, n.factor(3), n.factor(4), n.factor(1), n.factor(2), options), shape)
		if training {
			return []*graph.Node{y, n.Input(3), n.Input(4), n.factor(3), n.factor(4)}
		}
		return []*graph.Node{y}
	}
	y, mean, variance := nodes.BatchNorm(x, n.factor(1), n.factor(2), options)
	momentum := n.Float("momentum", float64(float32(0.9)))
	running := func(old, current *graph.Node) *graph.Node {
		return nodes.Add(nodes.Scale(old, momentum), nodes.Scale(cast(current, old.DType()), 1-momentum))
	}
	for i, current := range []*graph.Node{mean, variance} {
		if v := n.Input(3 + i).Variable(); v != nil && n.Graph().Mode() == graph.Training && x.Shape().Size() > 0 {
			n.Graph().Update(v, func(old *graph.Node) *graph.Node { return running(old, current) })
		}
	}
	return []*graph.Node{reshaped(y, shape), running(n.Input(3), mean), running(n.Input(4), variance), mean, variance}
}

// reshaped is Reshape that returns x itself if it has the shape.
func reshaped(x *graph.Node, shape array.Shape) *graph.Node {
	if x.Shape().Equal(shape) {
		return x
	}
	return nodes.Reshape(x, shape...)
}

func instanceNorm(n *Node) *graph.Node {
	x := n.Input(0)
	return nodes.GroupNorm(x, x.Dim(1), n.Input(1), n.Input(2), normOptions(n.epsilon(), 0))
}

func groupNorm(n *Node) *graph.Node {
	n.require("num_groups")
	x, groups := n.Input(0), n.Int("num_groups", 1)
	// Before opset 21 there is a scale and a bias for each group.
	perChannel := func(factor *graph.Node) *graph.Node {
		if n.Opset() >= 21 || groups < 1 || !factor.Shape().Equal(array.Shape{groups}) {
			return factor
		}
		return nodes.Flatten(nodes.BroadcastTo(nodes.Unsqueeze(factor, 1), groups, x.Dim(1)/groups), 0)
	}
	return nodes.GroupNorm(x, groups, perChannel(n.Input(1)), perChannel(n.Input(2)), normOptions(n.epsilon(), 0))
}

// A rowNorm is a layer norm or an RMS norm over the last axes of x.
type rowNorm struct {
	x, weight, bias *graph.Node
	centered        bool
	axes            int
	epsilon         float64
}

func (n *Node) rowNorm(centered bool) rowNorm {
	x := n.Input(0)
	return rowNorm{x: x, centered: centered, axes: x.Rank() - n.axis(n.Int("axis", -1), x.Rank()), epsilon: n.epsilon()}
}

func (r rowNorm) row() array.Shape { return r.x.Shape()[r.x.Rank()-r.axes:] }

// fits reports whether a factor has one element for each position of a row, so that the fused op can take it.
func (r rowNorm) fits(factor *graph.Node) bool {
	if factor == nil {
		return true
	}
	extra := r.x.Rank() - factor.Rank()
	return extra >= 0 && factor.DType() == r.x.DType() &&
		slices.Equal(slices.Concat(ones(extra), factor.Shape()), slices.Concat(ones(r.x.Rank()-r.axes), r.row()))
}

func (r rowNorm) build() *graph.Node {
	asRow := func(factor *graph.Node) *graph.Node {
		if factor == nil {
			return nil
		}
		return reshaped(factor, r.row())
	}
	if r.centered {
		return nodes.LayerNorm(r.x, asRow(r.weight), asRow(r.bias), normOptions(r.epsilon, r.axes))
	}
	return nodes.RMSNorm(r.x, asRow(r.weight), normOptions(r.epsilon, r.axes))
}

// buildWith applies a weight, and a bias if it is not nil, of any shape that broadcasts.
func (r rowNorm) buildWith(weight, bias *graph.Node) *graph.Node {
	if r.fits(weight) && r.fits(bias) {
		r.weight, r.bias = weight, bias
		return r.build()
	}
	y := nodes.Mul(cast(r.build(), weight.DType()), weight)
	if bias != nil {
		return nodes.Add(y, bias)
	}
	return y
}

// layerNorm computes in the type of its input, which is never less precise than a stash_type of float32.
func layerNorm(n *Node) []*graph.Node {
	r := n.rowNorm(true)
	y := r.buildWith(n.Input(1), n.Input(2))
	if n.NumOutputs() == 1 {
		return []*graph.Node{y}
	}
	axes, stash := mathx.Below(r.x.Rank())[r.x.Rank()-r.axes:], proto.DataType(n.Int("stash_type", 1))
	if !stash.DType().IsFloat() {
		return []*graph.Node{n.Fail(&UnsupportedError{Lacks: []string{"type " + stash.String()}})}
	}
	inverseDeviation := nodes.Rsqrt(nodes.Shift(nodes.KeepDims(nodes.Variance, r.x, axes...), r.epsilon))
	return []*graph.Node{y, cast(nodes.KeepDims(nodes.Mean, r.x, axes...), stash.DType()), cast(inverseDeviation, stash.DType())}
}

func rmsNorm(n *Node) *graph.Node { return n.rowNorm(false).buildWith(n.Input(1), nil) }

func localResponseNorm(n *Node) *graph.Node {
	x, size := n.Input(0), n.count("size", 0)
	if !n.expect(x.Rank() >= 2, "the input must be [batch, channels, ...]") {
		return nil
	}
	squares := nodes.Reshape(nodes.Square(x), x.Dim(0), 1, x.Dim(1), x.Shape()[2:].Size())
	means := nodes.AvgPool(squares, nodes.PoolOptions{
		Size: []int{size, 1}, Stride: []int{1}, Padding: []int{(size - 1) / 2, 0}, PaddingEnd: []int{size / 2, 0},
	})
	base := affine(nodes.Reshape(means, x.Shape()...), n.Float("alpha", 1e-4), n.Float("bias", 1))
	return nodes.Mul(x, nodes.Pow(base, nodes.Like(x, -n.Float("beta", 0.75))))
}

// lpNorm returns the reduction for the attribute p.
func (n *Node) lpNorm() reduction {
	p := n.count("p", 2)
	if p == 2 {
		return nodes.Norm
	}
	return func(x *graph.Node, axes ...int) *graph.Node {
		return rootOfPowers(x, p, func(powers *graph.Node) *graph.Node { return nodes.Sum(powers, axes...) })
	}
}

// rootOfPowers returns the p-th root of sum(|x|ᵖ). Its gradient at 0 is 0.
func rootOfPowers(x *graph.Node, p int, sum func(*graph.Node) *graph.Node) *graph.Node {
	total := sum(pow(nodes.Abs(x), nodes.Like(x, float64(p))))
	return nodes.Where(nodes.Equal(total, nodes.Like(x, 0)), nodes.Like(x, 0), nodes.Pow(nonzero(total), nodes.Like(x, 1/float64(p))))
}

func lpNormalization(n *Node) *graph.Node {
	x := n.Input(0)
	return nodes.Div(x, nonzero(nodes.KeepDims(n.lpNorm(), x, n.Int("axis", -1))))
}

func meanVarianceNorm(n *Node) *graph.Node {
	x, axes := n.Input(0), []int{0, 2, 3}
	if n.Has("axes") {
		axes = n.perAxis(n.Ints("axes"))
	}
	deviation := nodes.Sqrt(nodes.KeepDims(nodes.Variance, x, axes...))
	return nodes.Div(nodes.Sub(x, nodes.KeepDims(nodes.Mean, x, axes...)), nodes.Shift(deviation, 1e-9))
}

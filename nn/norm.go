package nn

import (
	"cmp"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// LayerNorm gives the last axes a mean of 0 and a variance of 1, and then
// scales and shifts them.
type LayerNorm struct {
	Scope
	Weight, Bias *graph.Variable // Bias may be set to nil
	Eps          float64         // added to the variance; default 1e-5
}

// NewLayerNorm returns a norm over last axes of the given shape.
func NewLayerNorm(shape ...int) *LayerNorm {
	n := &LayerNorm{}
	n.require(len(shape) > 0, "NewLayerNorm needs the length of at least one axis")
	n.Weight, n.Bias = n.constant(1, shape...), n.constant(0, shape...)
	return n
}

// Forward normalizes x.
func (n *LayerNorm) Forward(x *graph.Node) *graph.Node {
	g := x.Graph()
	defer n.Enter(g)()
	return nodes.LayerNorm(x, g.Read(n.Weight), readOptional(g, n.Bias), nodes.NormOptions{Epsilon: n.Eps})
}

// RMSNorm divides the last axes by their root mean square, and then scales them.
type RMSNorm struct {
	Scope
	Weight *graph.Variable
	Eps    float64 // added to the mean square; default the element type's epsilon, as in PyTorch
}

// NewRMSNorm returns a norm over last axes of the given shape.
func NewRMSNorm(shape ...int) *RMSNorm {
	n := &RMSNorm{}
	n.require(len(shape) > 0, "NewRMSNorm needs the length of at least one axis")
	n.Weight = n.constant(1, shape...)
	return n
}

// Forward normalizes x.
func (n *RMSNorm) Forward(x *graph.Node) *graph.Node {
	g := x.Graph()
	defer n.Enter(g)()
	epsilon := 0x1p-23
	if x.DType() == array.Float64 {
		epsilon = 0x1p-52
	}
	return nodes.RMSNorm(x, g.Read(n.Weight), nodes.NormOptions{Epsilon: cmp.Or(n.Eps, epsilon)})
}

// GroupNorm normalizes each sample over groups of channels. With a group for
// each channel it is instance norm.
type GroupNorm struct {
	Scope
	Weight, Bias *graph.Variable // one element per channel; either may be set to nil
	Eps          float64         // added to the variance; default 1e-5

	groups int
}

// NewGroupNorm returns a norm that cuts the channels into equal groups.
func NewGroupNorm(groups, channels int) *GroupNorm {
	n := &GroupNorm{groups: groups}
	n.require(groups > 0 && channels%groups == 0, "NewGroupNorm cannot cut %d channels into %d equal groups", channels, groups)
	n.Weight, n.Bias = n.constant(1, channels), n.constant(0, channels)
	return n
}

// Forward normalizes x, which is [B, channels, ...].
func (n *GroupNorm) Forward(x *graph.Node) *graph.Node {
	g := x.Graph()
	defer n.Enter(g)()
	return nodes.GroupNorm(x, n.groups, readOptional(g, n.Weight), readOptional(g, n.Bias), nodes.NormOptions{Epsilon: n.Eps})
}

// BatchNorm normalizes each channel over the batch and all further axes. A
// training graph uses the batch's own statistics and updates the running ones,
// once each time that it applies the layer. An evaluation graph uses the running ones.
type BatchNorm struct {
	Scope
	Weight, Bias      *graph.Variable // one element per channel; either may be set to nil
	RunningMean       *graph.Variable `nn:",buffer"`
	RunningVar        *graph.Variable `nn:",buffer"`
	NumBatchesTracked *graph.Variable `nn:",buffer"`

	Momentum float64 // the share of each batch in the running statistics; default 0.1
	Eps      float64 // added to the variance; default 1e-5
}

// NewBatchNorm returns a norm for inputs of any rank with this many channels.
func NewBatchNorm(channels int) *BatchNorm {
	n := &BatchNorm{NumBatchesTracked: graph.NewVariable(array.Scalar(int64(0)))}
	n.Weight, n.Bias = n.constant(1, channels), n.constant(0, channels)
	n.RunningMean, n.RunningVar = n.buffer(0, channels), n.buffer(1, channels)
	return n
}

// Forward normalizes x, which is [B, channels, ...].
func (n *BatchNorm) Forward(x *graph.Node) *graph.Node {
	g := x.Graph()
	defer n.Enter(g)()
	weight, bias, options := readOptional(g, n.Weight), readOptional(g, n.Bias), nodes.NormOptions{Epsilon: n.Eps}
	count := x.Shape().Size() / max(x.Dim(1), 1)
	switch {
	case g.Mode() == graph.Unspecified:
		return graph.Fail("batch_norm", errNoMode, x)
	case !(n.Momentum >= 0 && n.Momentum <= 1):
		return graph.Fail("batch_norm", errors.Errorf("the momentum is %v: want 0 to 1", n.Momentum), x)
	case g.Mode() == graph.Evaluation || count == 0: // an empty batch has no statistics
		return nodes.BatchNormInference(x, g.Read(n.RunningMean), g.Read(n.RunningVar), weight, bias, options)
	case count == 1:
		return graph.Fail("batch_norm", errors.New("one value per channel has no variance: drop batches of one row"), x)
	}
	y, mean, variance := nodes.BatchNorm(x, weight, bias, options)
	n.track(n.RunningMean, mean)
	n.track(n.RunningVar, nodes.Scale(variance, float64(count)/float64(count-1)))
	g.Update(n.NumBatchesTracked, func(batches *graph.Node) *graph.Node { return nodes.Add(batches, nodes.Like(batches, 1)) })
	return y
}

func (n *BatchNorm) track(running *graph.Variable, statistic *graph.Node) {
	g, momentum := statistic.Graph(), cmp.Or(n.Momentum, 0.1)
	g.Update(running, func(current *graph.Node) *graph.Node {
		return nodes.Add(nodes.Scale(current, 1-momentum), nodes.Scale(statistic, momentum))
	})
}

package nn

import (
	"cmp"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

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
	weight, bias, options := readOptional(g, n.Weight), readOptional(g, n.Bias), nodes.NormOptions{Eps: n.Eps}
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

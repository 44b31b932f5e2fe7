package onnx

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func init() {
	register("", table{
		"NegativeLogLikelihoodLoss": one("input target weight?", "ignore_index reduction", func(n *Node) *graph.Node { return n.labelLoss(n.Input(0)) }),
		"SoftmaxCrossEntropyLoss":   define("scores labels weights?", "ignore_index reduction", softmaxCrossEntropy),
	})
}

func softmaxCrossEntropy(n *Node) []*graph.Node {
	logs := nodes.LogSoftmax(n.Input(0), 1)
	return []*graph.Node{n.labelLoss(logs), logs}
}

// labelLoss reduces the weighted negatives of what the labels pick from [batch, classes, ...].
func (n *Node) labelLoss(logs *graph.Node) *graph.Node {
	labels, shape := cast(n.Input(1), array.Int64), logs.Shape()
	if !n.expect(len(shape) >= 2 && labels.Shape().Equal(slices.Concat(shape[:1], shape[2:])), "the labels must have the shape of the input without axis 1") {
		return nil
	}
	ignored := nodes.Zeros(n.Graph(), array.Bool)
	if n.Has("ignore_index") {
		ignored = nodes.Equal(labels, n.Graph().Const(array.Scalar(int64(n.Int("ignore_index", 0)))))
	}
	counted := func(x *graph.Node) *graph.Node { return nodes.Where(ignored, nodes.Like(x, 0), x) }
	labels = inRange(counted(labels), shape[1])
	losses := nodes.Neg(nodes.Squeeze(nodes.GatherElements(logs, 1, nodes.Unsqueeze(labels, 1)), 1))
	weights := nodes.OnesLike(losses)
	if n.Input(2) != nil && n.expect(n.Input(2).Shape().Equal(shape[1:2]), "there must be a weight for each class") {
		weights = nodes.Gather(n.Input(2), 0, labels)
	}
	losses = nodes.Mul(counted(losses), weights)
	switch n.choice("reduction", "mean", "sum", "none") {
	case "mean":
		return nodes.Div(nodes.Sum(losses), nodes.Sum(counted(weights)))
	case "sum":
		return nodes.Sum(losses)
	}
	return losses
}

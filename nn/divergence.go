package nn

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// KL is the Kullback-Leibler divergence of softmax(logits) from the target probabilities,
// which have the same shape. The classes are the last axis, and it is averaged over the
// others, as by PyTorch's "batchmean". The mask is nil, or as the weights of [Average] for those axes.
func KL(logits, targets, mask *graph.Node) Loss {
	targets = alike("kl", logits, targets)
	if mask != nil {
		perClass := nodes.Unsqueeze(mask, -1)
		logits, targets = counted(logits, perClass), counted(targets, perClass)
	}
	zero, one := nodes.Like(targets, 0), nodes.Like(targets, 1)
	nodes.Assert(nodes.GreaterEqual(targets, zero), "a target of KL is negative or NaN: pass probabilities, not their logarithms")
	occurs := nodes.Greater(targets, zero)
	surprise := nodes.Sub(nodes.Log(nodes.Where(occurs, targets, one)), nodes.Where(occurs, nodes.LogSoftmax(logits, -1), zero))
	return Average(nodes.Sum(nodes.Mul(targets, surprise), -1), mask)
}

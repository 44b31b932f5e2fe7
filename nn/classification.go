package nn

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// CrossEntropyOptions adjust [CrossEntropy].
type CrossEntropyOptions struct {
	_ sealed.Growable

	// Mask, bool in the shape of the labels, is false where a label does not
	// count. Such a label may have any value.
	Mask *graph.Node

	// ClassWeights has the weight of each class in the average.
	ClassWeights []float64

	// Smoothing is the part of the target, from 0 to 1, that is spread over all classes.
	Smoothing float64
}

// CrossEntropy is −log softmax(logits)[label], averaged over the labels. The
// classes are the last axis of the logits, and the labels are integers in the
// shape of the other axes. A label that is no class fails the run. Its mean
// is PyTorch's.
func CrossEntropy(logits, labels *graph.Node, options CrossEntropyOptions) Loss {
	settings := nodes.CrossEntropyOptions{Smoothing: options.Smoothing}
	if options.ClassWeights != nil {
		settings.ClassWeights = nodes.Cast(logits.Graph().Const(array.Vector(options.ClassWeights...)), logits.DType())
	}
	if options.Mask != nil {
		if labels.DType().IsInteger() {
			labels = nodes.Cast(labels, array.Int64)
		}
		settings.Ignore, settings.IgnoreLabel = true, math.MinInt32
		labels = nodes.Where(maskFor("cross_entropy", labels, options.Mask), labels, nodes.Like(labels, math.MinInt32))
	}
	loss := Average(nodes.CrossEntropy(logits, labels, settings), nil)
	if settings.Ignore || settings.ClassWeights != nil {
		loss.Weight = nodes.Sum(nodes.LabelWeights(logits, labels, settings))
	}
	return loss
}

// maskFor returns mask if it has a flag for each label.
func maskFor(op string, labels, mask *graph.Node) *graph.Node {
	if mask.DType() != array.Bool || !mask.Shape().Equal(labels.Shape()) {
		return graph.Fail(op, errors.New("the mask must be bool, in the shape of the labels"), labels, mask)
	}
	return mask
}

// BinaryCrossEntropy is the loss of sigmoid(logits) against targets of the same
// shape, averaged over all elements. The targets are probabilities, or labels
// of 0 and 1 as bools or integers.
func BinaryCrossEntropy(logits, targets *graph.Node) Loss {
	return MaskedBinaryCrossEntropy(logits, targets, nil)
}

// MaskedBinaryCrossEntropy is [BinaryCrossEntropy] with a mask as in [MaskedMSE].
func MaskedBinaryCrossEntropy(logits, targets, mask *graph.Node) Loss {
	targets = alike("binary_cross_entropy", logits, targets)
	if !targets.DType().IsFloat() {
		targets = nodes.Cast(targets, logits.DType())
	}
	logits, targets = counted(logits, mask), counted(targets, mask)
	zero, one := nodes.Like(targets, 0), nodes.Like(targets, 1)
	nodes.Assert(nodes.And(nodes.GreaterEqual(targets, zero), nodes.LessEqual(targets, one)), "a target of binary cross-entropy is outside [0, 1]")
	// Two terms of one sign: softplus(x) - x·target would cancel for a large x.
	return Average(nodes.Add(
		nodes.Mul(targets, nodes.Softplus(nodes.Neg(logits))),
		nodes.Mul(nodes.Sub(one, targets), nodes.Softplus(logits)),
	), mask)
}

// Accuracy is the share of labels whose logit is the largest. The mask, bool in
// the shape of the labels, may be nil.
func Accuracy(logits, labels, mask *graph.Node) Metric {
	if !labels.DType().IsInteger() {
		labels = graph.Fail("accuracy", errors.New("the labels must be integers"), logits, labels)
	}
	if mask != nil {
		mask = maskFor("accuracy", labels, mask)
	}
	predicted := nodes.ArgMax(logits, -1)
	correct := nodes.Equal(predicted, nodes.Cast(alike("accuracy", predicted, labels), predicted.DType()))
	return Average(nodes.Cast(correct, logits.DType()), mask).Metric()
}

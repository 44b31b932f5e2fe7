package nn

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// MSE is the squared error, averaged over all elements.
func MSE(prediction, target *graph.Node) Loss { return MaskedMSE(prediction, target, nil) }

// MaskedMSE is [MSE] with each element counted by its mask, which is as the weights of
// [Average]. Where that is false or 0, the target may be anything, even NaN: it
// reaches neither the loss nor the gradient.
func MaskedMSE(prediction, target, mask *graph.Node) Loss {
	return Average(nodes.Square(residual("mse", prediction, target, mask)), mask)
}

// L1 is the absolute error, averaged over all elements.
func L1(prediction, target *graph.Node) Loss { return MaskedL1(prediction, target, nil) }

// MaskedL1 is [L1] with a mask as in [MaskedMSE].
func MaskedL1(prediction, target, mask *graph.Node) Loss {
	return Average(nodes.Abs(residual("l1", prediction, target, mask)), mask)
}

// Huber is half the squared error up to an error of delta, and linear beyond
// it, averaged over all elements.
func Huber(prediction, target *graph.Node, delta float64) Loss {
	return MaskedHuber(prediction, target, nil, delta)
}

// MaskedHuber is [Huber] with a mask as in [MaskedMSE].
func MaskedHuber(prediction, target, mask *graph.Node, delta float64) Loss {
	if !(delta > 0) || math.IsInf(delta, 0) {
		prediction = graph.Fail("huber", errors.Errorf("delta is %v: want a positive number", delta), prediction, target)
	}
	size := nodes.Abs(residual("huber", prediction, target, mask))
	inner := nodes.Minimum(size, nodes.Like(size, delta))
	return Average(nodes.Mul(inner, nodes.Sub(size, nodes.Scale(inner, 0.5))), mask)
}

func residual(loss string, prediction, target, mask *graph.Node) *graph.Node {
	if target.DType() != prediction.DType() {
		return graph.Fail(loss, errors.New("the prediction and the target must have one element type: nodes.Cast the target"), prediction, target)
	}
	return nodes.Sub(counted(prediction, mask), counted(alike(loss, prediction, target), mask))
}

// alike returns target if it has the prediction's shape. Broadcasting [B, 1]
// against [B] would compare every row with every other, and train without complaint.
func alike(loss string, prediction, target *graph.Node) *graph.Node {
	if !prediction.Shape().Equal(target.Shape()) {
		return graph.Fail(loss, errors.New("the prediction and the target must have one shape: squeeze or reshape one of them"), prediction, target)
	}
	return target
}

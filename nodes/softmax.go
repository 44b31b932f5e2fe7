package nodes

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel/softmax"
)

// Softmax returns exp(x) divided by its sum along an axis. Large values do not
// overflow. An element of −Inf gets 0, and so do all of a row that holds
// nothing else, where PyTorch gives NaN.
func Softmax(x *graph.Node, axis int) *graph.Node { return applyAlong(softmaxOp, x, axis) }

// LogSoftmax returns the logarithm of Softmax, also where that underflows.
func LogSoftmax(x *graph.Node, axis int) *graph.Node { return applyAlong(logSoftmaxOp, x, axis) }

// applyAlong applies an op that works along the last axis to another.
func applyAlong(op *graph.Op, x *graph.Node, axis int) *graph.Node {
	axis, ok := axisOf(op.Name, x, axis)
	switch {
	case !ok:
		return invalid(x)
	case axis == x.Rank()-1:
		return graph.Apply(op, nil, x)
	}
	return MoveAxis(graph.Apply(op, nil, MoveAxis(x, axis, -1)), -1, axis)
}

var softmaxOp, softmaxGradOp, logSoftmaxOp, logSoftmaxGradOp *graph.Op

func init() {
	softmaxOp = graph.Register(graph.Op{
		Name:    "softmax",
		Shape:   floatsLikeFirst,
		Prepare: forwardByFloat(overRows(softmax.Forward[float32]), overRows(softmax.Forward[float64])),
		Decompose: func(in []*graph.Node, _ graph.Attrs) []*graph.Node {
			shifted, sum := belowPeak(in[0])
			return []*graph.Node{Div(Exp(shifted), sum)}
		},
		Backward: func(b *graph.Backward) []*graph.Node {
			return []*graph.Node{graph.Apply(softmaxGradOp, nil, b.Out[0], b.Grad[0])}
		},
		Batch: batchLeading(1),
	})
	softmaxGradOp = graph.Register(graph.Op{
		Name:    "softmax_grad",
		Shape:   floatsLikeFirst,
		Prepare: forwardByFloat(overRowPairs(softmax.Grad[float32]), overRowPairs(softmax.Grad[float64])),
		Decompose: func(in []*graph.Node, _ graph.Attrs) []*graph.Node {
			y, g := in[0], in[1]
			return []*graph.Node{Mul(y, Sub(g, KeepDims(Sum, Mul(g, y), -1)))}
		},
		Batch: batchLeading(2),
	})
	logSoftmaxOp = graph.Register(graph.Op{
		Name:    "log_softmax",
		Shape:   floatsLikeFirst,
		Prepare: forwardByFloat(overRows(softmax.LogForward[float32]), overRows(softmax.LogForward[float64])),
		Decompose: func(in []*graph.Node, _ graph.Attrs) []*graph.Node {
			shifted, sum := belowPeak(in[0])
			return []*graph.Node{Sub(shifted, Log(sum))}
		},
		Backward: func(b *graph.Backward) []*graph.Node {
			return []*graph.Node{graph.Apply(logSoftmaxGradOp, nil, b.Out[0], b.Grad[0])}
		},
		Batch: batchLeading(1),
	})
	logSoftmaxGradOp = graph.Register(graph.Op{
		Name:    "log_softmax_grad",
		Shape:   floatsLikeFirst,
		Prepare: forwardByFloat(overRowPairs(softmax.LogGrad[float32]), overRowPairs(softmax.LogGrad[float64])),
		Decompose: func(in []*graph.Node, _ graph.Attrs) []*graph.Node {
			y, g := in[0], in[1]
			return []*graph.Node{Sub(g, Mul(Exp(y), KeepDims(Sum, g, -1)))}
		},
		Batch: batchLeading(2),
	})
}

// belowPeak returns x minus the greatest element of each row, and the sums of
// the exponentials of that. A row of −Inf stays so, and its sum is 1.
func belowPeak(x *graph.Node) (shifted, sum *graph.Node) {
	if x.Shape().Size() == 0 {
		return x, OnesLike(x)
	}
	peak := StopGradient(KeepDims(Max, x, -1))
	hidden := Equal(peak, Like(x, math.Inf(-1)))
	shifted = Sub(x, Where(hidden, Like(x, 0), peak))
	return shifted, Where(hidden, Like(x, 1), KeepDims(Sum, Exp(shifted), -1))
}

func overRows[T array.Float](f func(w *graph.Worker, dst, x []T, cols int)) forward {
	return func(c *graph.Call) error {
		if x := graph.Data[T](c.In[0]); len(x) > 0 {
			f(c.Worker, graph.Data[T](c.Out[0]), x, lastLength(c.In[0].Type))
		}
		return nil
	}
}

func overRowPairs[T array.Float](f func(w *graph.Worker, dst, y, g []T, cols int)) forward {
	return func(c *graph.Call) error {
		if y := graph.Data[T](c.In[0]); len(y) > 0 {
			f(c.Worker, graph.Data[T](c.Out[0]), y, graph.Data[T](c.In[1]), lastLength(c.In[0].Type))
		}
		return nil
	}
}

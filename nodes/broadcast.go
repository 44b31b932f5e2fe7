package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
)

// BroadcastTo repeats x to fill a shape. It takes no memory.
func BroadcastTo(x *graph.Node, shape ...int) *graph.Node {
	return graph.Apply(broadcastOp, attr.Broadcast{Shape: graph.IntsOf(shape...)}, x)
}

// SumTo undoes broadcasting: it sums x down to a shape that broadcasts to that
// of x. If x has that shape, it is returned itself.
func SumTo(x *graph.Node, shape ...int) *graph.Node {
	if !graph.Check("SumTo", x) {
		return invalid(x)
	}
	if x.Shape().Equal(shape) {
		return x
	}
	if err := checkBroadcast(shape, x.Shape()); err != nil {
		return graph.Fail("SumTo", err, x)
	}
	var axes []int
	extra := x.Rank() - len(shape)
	for axis, length := range x.Shape() {
		if axis < extra || shape[axis-extra] != length {
			axes = append(axes, axis)
		}
	}
	return withShape(Sum(x, axes...), shape)
}

func checkBroadcast(from, to array.Shape) error {
	if both, err := array.Broadcast(from, to); err != nil || !both.Equal(to) {
		return errors.Errorf("shape %v does not broadcast to %v", from, to)
	}
	return nil
}

var broadcastOp *graph.Op

func init() {
	broadcastOp = graph.Register(graph.Op{
		Name:    "broadcast",
		Storage: true,
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			shape := attrs.(attr.Broadcast).Shape.Values()
			if err := checkBroadcast(in[0].Shape, shape); err != nil {
				return nil, err
			}
			return output(in[0].DType, shape)
		},
		View: func(n *graph.Node, in graph.Layout) (graph.Layout, bool) {
			return graph.Layout{Offset: in.Offset, Strides: strided.Broadcast(n.Inputs()[0].Shape(), in.Strides, n.Rank())}, true
		},
		Backward: func(b *graph.Backward) []*graph.Node { return b.Grad },
		Batch: func(b *graph.Batch) []*graph.Node {
			shape := b.Node.Inputs()[0].Shape()
			aligned := slices.Concat(slices.Repeat([]int{1}, b.Node.Rank()-len(shape)), shape)
			return []*graph.Node{BroadcastTo(withShape(b.In[0], withTurns(b, aligned)), withTurns(b, b.Node.Shape())...)}
		},
	})
}

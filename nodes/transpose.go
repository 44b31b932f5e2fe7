package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// Transpose reorders axes: axis i of the result is axis order[i] of x. With no
// order it reverses them.
func Transpose(x *graph.Node, order ...int) *graph.Node {
	if len(order) == 0 {
		order = mathx.Below(x.Rank())
		slices.Reverse(order)
	}
	resolved, err := distinctAxes(x.Rank(), order)
	if err != nil {
		return graph.Fail("transpose", err, x)
	}
	return graph.Apply(transposeOp, attr.Transpose{Order: graph.IntsOf(resolved...)}, x)
}

// SwapAxes exchanges two axes.
func SwapAxes(x *graph.Node, a, b int) *graph.Node {
	a, okA := axisOf("SwapAxes", x, a)
	b, okB := axisOf("SwapAxes", x, b)
	if !okA || !okB {
		return invalid(x)
	}
	order := mathx.Below(x.Rank())
	order[a], order[b] = b, a
	return Transpose(x, order...)
}

// MoveAxis moves one axis, and keeps the order of the others.
func MoveAxis(x *graph.Node, from, to int) *graph.Node {
	from, okFrom := axisOf("MoveAxis", x, from)
	to, okTo := axisOf("MoveAxis", x, to)
	if !okFrom || !okTo {
		return invalid(x)
	}
	return Transpose(x, slices.Insert(slices.Delete(mathx.Below(x.Rank()), from, from+1), to, from)...)
}

// permuted returns values in the order of a transpose's attributes.
func permuted(values []int, attrs graph.Attrs) []int {
	order := attrs.(attr.Transpose).Order.Values()
	for i, axis := range order {
		order[i] = values[axis]
	}
	return order
}

var transposeOp *graph.Op

func init() {
	transposeOp = graph.Register(graph.Op{
		Name:    "transpose",
		Storage: true,
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			if order := attrs.(attr.Transpose).Order.Values(); len(order) != len(in[0].Shape) {
				return nil, errors.Errorf("the order %v must name each of the %d axes", order, len(in[0].Shape))
			}
			return output(in[0].DType, permuted(in[0].Shape, attrs))
		},
		View: func(n *graph.Node, in graph.Layout) (graph.Layout, bool) {
			return graph.Layout{Offset: in.Offset, Strides: permuted(in.Strides, n.Attrs())}, true
		},
		Backward: func(b *graph.Backward) []*graph.Node {
			inverse := make([]int, b.In[0].Rank())
			for i, axis := range b.Attrs.(attr.Transpose).Order.Values() {
				inverse[axis] = i
			}
			return []*graph.Node{Transpose(b.Grad[0], inverse...)}
		},
		Batch: func(b *graph.Batch) []*graph.Node {
			order := permuted(mathx.Below(b.In[0].Rank())[1:], b.Node.Attrs())
			return []*graph.Node{Transpose(b.In[0], slices.Insert(order, 0, 0)...)}
		},
	})
}

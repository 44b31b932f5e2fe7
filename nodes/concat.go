package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
)

// Concat joins arrays along an axis. Their other axes must be equal.
func Concat(axis int, parts ...*graph.Node) *graph.Node { return join(axis, false, parts) }

// Stack joins arrays of one shape along a new axis, numbered as in the result.
func Stack(axis int, parts ...*graph.Node) *graph.Node { return join(axis, true, parts) }

func join(axis int, newAxis bool, parts []*graph.Node) *graph.Node {
	if len(parts) == 0 {
		return graph.New().Fail("concat", errors.New("there is nothing to join"))
	}
	rank := parts[0].Rank()
	if newAxis {
		rank++
	}
	resolved, err := distinctAxes(rank, []int{axis})
	if err != nil {
		return graph.Fail("concat", err, parts...)
	}
	return graph.Apply(concatOp, attr.Concat{Axis: resolved[0], NewAxis: newAxis}, parts...)
}

var concatOp *graph.Op

func init() {
	concatOp = graph.Register(graph.Op{
		Name:    "concat",
		Storage: true,
		Shape:   joinedShape,
		Prepare: prepareConcat,
		Strided: true,
		Backward: func(b *graph.Backward) []*graph.Node {
			grads := make([]*graph.Node, len(b.In))
			start := 0
			for i, in := range b.In {
				part := placeOf(in.Type(), b.Attrs.(attr.Concat))
				if b.Needs[i] {
					grads[i] = sliceFrom(b.Grad[0], part, start)
				}
				start += part.Length
			}
			return grads
		},
		Batch: func(b *graph.Batch) []*graph.Node {
			joined := b.Node.Attrs().(attr.Concat)
			parts := make([]*graph.Node, len(b.In))
			for i := range parts {
				parts[i] = stacked(b, i)
			}
			return []*graph.Node{join(joined.Axis+1, joined.NewAxis, parts)}
		},
	})
}

// placeOf describes the slice of the output that an operand fills.
func placeOf(part graph.Type, joined attr.Concat) attr.Slice {
	if joined.NewAxis {
		return attr.Slice{Axis: joined.Axis, Length: 1, Step: 1, Drop: true}
	}
	return attr.Slice{Axis: joined.Axis, Length: part.Shape[joined.Axis], Step: 1}
}

func joinedShape(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
	joined, first := attrs.(attr.Concat), in[0].Shape
	before, after := joined.Axis, joined.Axis+1
	if joined.NewAxis {
		after = before
	}
	total := 0
	for i, t := range in {
		if len(t.Shape) != len(first) || !t.Shape[:before].Equal(first[:before]) || !t.Shape[after:].Equal(first[after:]) {
			return nil, errors.Errorf("operand %d has shape %v, which does not join with %v along axis %d", i, t.Shape, first, joined.Axis)
		}
		total += placeOf(t, joined).Length
	}
	return []graph.Type{{DType: in[0].DType, Shape: slices.Concat(first[:before], []int{total}, first[after:])}}, sameDType(in)
}

func prepareConcat(c *graph.Call) forward {
	joined, out := c.Attrs.(attr.Concat), c.Out[0]
	plans, offsets := make([]*strided.Plan, len(c.In)), make([]int, len(c.In)+1)
	for i, in := range c.In {
		part := placeOf(in.Type, joined)
		offsets[i+1] = offsets[i] + part.Length*out.Strides[joined.Axis]
		if i > 0 && in.Shape.Equal(c.In[i-1].Shape) && slices.Equal(in.Strides, c.In[i-1].Strides) {
			plans[i] = plans[i-1]
		} else {
			plans[i] = strided.Copy(in.DType, in.Shape, partStrides(out.Strides, part), in.Strides)
		}
	}
	return func(c *graph.Call) error {
		for i, plan := range plans {
			plan.Run(c.Worker, c.Out[0].Base, offsets[i], c.In[i].Base, 0)
		}
		return nil
	}
}

package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
)

// UpdateAt returns x with part written over an axis from start, an int64 scalar
// that is known at run time. A part that is not inside the axis fails the run.
func UpdateAt(x *graph.Node, axis int, start, part *graph.Node) *graph.Node {
	axis, ok := axisOf("UpdateAt", x, axis)
	if !ok {
		return invalid(x)
	}
	return graph.Apply(sliceSetOp, attr.Slice{Axis: axis, Length: part.Dim(axis), Step: 1}, x, part, start)
}

// Both ops take the whole, the part and the start.
var sliceSetOp, sliceAddOp *graph.Op

func init() {
	sliceSetOp = graph.Register(graph.Op{
		Name:     "slice_set",
		Storage:  true,
		Shape:    updatedShape,
		Prepare:  prepareUpdate(strided.Copy),
		Validate: validateUpdate,
		Strided:  true,
		InPlace:  true,
		// The part is read before it is cleared, so that the clearing can be done in place.
		Backward: func(b *graph.Backward) []*graph.Node {
			part, zeros := graph.Apply(sliceOp, b.Attrs, b.Grad[0], b.In[2]), ZerosLike(b.In[1])
			if b.Needs[0] && b.Needs[1] {
				part = After(part) // a copy, since a view would hold on to the whole
				zeros = After(zeros, part)
			}
			return []*graph.Node{graph.Apply(sliceSetOp, b.Attrs, b.Grad[0], zeros, b.In[2]), part, nil}
		},
		Batch: batchUpdate,
	})
	sliceAddOp = graph.Register(graph.Op{
		Name:        "slice_add",
		Shape:       updatedShape,
		Prepare:     prepareUpdate(strided.Add),
		Validate:    validateUpdate,
		Strided:     true,
		InPlace:     true,
		Accumulates: true,
		Backward: func(b *graph.Backward) []*graph.Node {
			return []*graph.Node{b.Grad[0], graph.Apply(sliceOp, b.Attrs, b.Grad[0], b.In[2]), nil}
		},
		Batch:    batchUpdate,
		BatchSum: batchSumSliceAdd,
	})
}

func updatedShape(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
	shape, err := partShape(in[0].Shape, attrs.(attr.Slice), in[2])
	if err != nil {
		return nil, err
	}
	if !shape.Equal(in[1].Shape) {
		return nil, errors.Errorf("the part must have shape %v", shape)
	}
	return in[:1], sameDType(in[:2])
}

func validateUpdate(c *graph.Call) error {
	return c.Attrs.(attr.Slice).Check(c.In[0].Shape, graph.Data[int64](c.In[2])[0])
}

func prepareUpdate(plan func(array.DType, array.Shape, []int, []int) *strided.Plan) func(*graph.Call) forward {
	return func(c *graph.Call) forward {
		part := c.Attrs.(attr.Slice)
		move := plan(c.In[1].DType, c.In[1].Shape, partStrides(c.Out[0].Strides, part), c.In[1].Strides)
		return func(c *graph.Call) error {
			out, start := c.Out[0], graph.Data[int64](c.In[2])[0]
			if err := part.Check(out.Shape, start); err != nil {
				return err
			}
			move.Run(c.Worker, out.Base, int(start)*out.Strides[part.Axis], c.In[1].Base, 0)
			return nil
		}
	}
}

func batchUpdate(b *graph.Batch) []*graph.Node {
	if b.Stacked[2] {
		return nil
	}
	part := b.Node.Attrs().(attr.Slice)
	part.Axis++
	return []*graph.Node{graph.Apply(b.Node.Op(), part, stacked(b, 0), stacked(b, 1), b.In[2])}
}

func batchSumSliceAdd(b *graph.Batch) *graph.Node {
	part, turns := b.Node.Attrs().(attr.Slice), stacked(b, 1)
	if !b.Stacked[2] {
		return graph.Apply(sliceAddOp, part, b.In[0], Sum(turns, 0), b.In[2])
	}
	whole, start, flipped, ok := joinParts(part, b.In[2], b.Node.Shape())
	if !ok {
		return nil
	}
	if flipped {
		turns = Flip(turns, 0)
	}
	shape := slices.Clone(b.Node.Shape())
	shape[part.Axis] = whole.Length
	turns = Reshape(MoveAxis(turns, 0, part.Axis), shape...)
	return graph.Apply(sliceAddOp, whole, b.In[0], turns, indexConstant(turns.Graph(), start))
}

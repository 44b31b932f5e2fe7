package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
)

// Reshape gives the elements of x, in row-major order, another shape. One axis
// may be -1, and takes the length that is left.
func Reshape(x *graph.Node, shape ...int) *graph.Node {
	if slices.Contains(shape, -1) {
		var err error
		if shape, err = array.Shape(shape).Fit(x.Shape().Size()); err != nil {
			return graph.Fail("reshape", err, x)
		}
	}
	return graph.Apply(reshapeOp, attr.Reshape{Shape: graph.IntsOf(shape...)}, x)
}

// Unsqueeze inserts axes of length 1. They are numbered as in the result.
func Unsqueeze(x *graph.Node, axes ...int) *graph.Node {
	resolved, err := distinctAxes(x.Rank()+len(axes), axes)
	if err != nil {
		return graph.Fail("Unsqueeze", err, x)
	}
	slices.Sort(resolved)
	shape := slices.Clone(x.Shape())
	for _, axis := range resolved {
		shape = slices.Insert(shape, axis, 1)
	}
	return Reshape(x, shape...)
}

// Squeeze removes the given axes, which must have length 1. With none given,
// it removes all that do.
func Squeeze(x *graph.Node, axes ...int) *graph.Node {
	resolved, err := distinctAxes(x.Rank(), axes)
	if err != nil {
		return graph.Fail("Squeeze", err, x)
	}
	var shape []int
	for axis, length := range x.Shape() {
		switch named := slices.Contains(resolved, axis); {
		case named && length != 1:
			return graph.Fail("Squeeze", errors.Errorf("axis %d has length %d, not 1", axis, length), x)
		case !named && (len(axes) > 0 || length != 1):
			shape = append(shape, length)
		}
	}
	return Reshape(x, shape...)
}

// Flatten joins the axes from the given one to the last.
func Flatten(x *graph.Node, from int) *graph.Node {
	from, ok := axisOf("Flatten", x, from)
	if !ok {
		return invalid(x)
	}
	return Reshape(x, append(slices.Clone(x.Shape()[:from]), x.Shape()[from:].Size())...)
}

// withShape is Reshape that builds nothing when x has the shape already.
func withShape(x *graph.Node, shape array.Shape) *graph.Node {
	if x.Shape().Equal(shape) {
		return x
	}
	return Reshape(x, shape...)
}

var reshapeOp *graph.Op

func init() {
	reshapeOp = graph.Register(graph.Op{
		Name:    "reshape",
		Storage: true,
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			shape := array.Shape(attrs.(attr.Reshape).Shape.Values())
			if shape.Check() == nil && shape.Size() != in[0].Shape.Size() {
				return nil, errors.Errorf("shape %v has %d elements, not %d", shape, shape.Size(), in[0].Shape.Size())
			}
			return output(in[0].DType, shape)
		},
		View: reshapedLayout,
		Backward: func(b *graph.Backward) []*graph.Node {
			return []*graph.Node{Reshape(b.Grad[0], b.In[0].Shape()...)}
		},
		Batch: func(b *graph.Batch) []*graph.Node {
			return []*graph.Node{Reshape(b.In[0], withTurns(b, b.Node.Shape())...)}
		},
	})
}

// reshapedLayout deals the operand's runs of evenly spaced elements out to the
// new axes, innermost first. It fails if a new axis would span two runs.
func reshapedLayout(n *graph.Node, in graph.Layout) (graph.Layout, bool) {
	from, to := n.Inputs()[0].Shape(), n.Shape()
	out := graph.Layout{Offset: in.Offset, Strides: to.Strides()}
	if to.Size() == 0 {
		return out, true
	}
	next := len(from) - 1
	run, stride := 1, 1 // what is left of the current run
	for axis, length := range slices.Backward(to) {
		for ; run%length != 0; next-- {
			switch {
			case from[next] == 1:
			case run == 1:
				stride = in.Strides[next]
			case in.Strides[next] != stride*run:
				return out, false
			}
			run *= from[next]
		}
		out.Strides[axis] = stride
		run, stride = run/length, stride*length
	}
	return out, true
}

package nodes

import (
	"slices"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// forward is the type of what Prepare returns.
type forward = func(c *graph.Call) error

// output is the result of a shape rule for an op with one output.
func output(dtype array.DType, shape array.Shape) ([]graph.Type, error) {
	return []graph.Type{{DType: dtype, Shape: shape}}, nil
}

// sameDType refuses operands whose element types differ.
func sameDType(in []graph.Type) error {
	for _, t := range in[1:] {
		if t.DType != in[0].DType {
			return errors.Errorf("the element types %v and %v differ; Cast one of them", in[0].DType, t.DType)
		}
	}
	return nil
}

// sameNumbers refuses operands that are not all numbers of one type.
func sameNumbers(in []graph.Type) error {
	if !in[0].DType.IsNumber() {
		return errors.Errorf("%v has no arithmetic", in[0].DType)
	}
	return sameDType(in)
}

// perNumber holds one instance of a generic function per numeric element type.
type perNumber[F any] struct{ f32, f64, i32, i64, u8 F }

func (p perNumber[F]) of(dtype array.DType) F {
	switch dtype {
	case array.Float32:
		return p.f32
	case array.Float64:
		return p.f64
	case array.Int32:
		return p.i32
	case array.Int64:
		return p.i64
	default:
		return p.u8
	}
}

// moved is what an op that only moves elements takes them for: their own type, or one of its size.
type moved interface {
	array.Element | uint16 | uint32 | uint64
}

// perSize holds one instance of such an op for each size of element.
type perSize struct{ one, two, four, eight, strings forward }

func (p perSize) of(dtype array.DType) forward {
	if dtype == array.String {
		return p.strings
	}
	return map[int]forward{1: p.one, 2: p.two, 4: p.four, 8: p.eight}[dtype.Size()]
}

// elementsOf is graph.Data for a contiguous view whose elements have the size of T.
func elementsOf[T moved](v graph.View) []T { return unsafe.Slice((*T)(v.Base), v.Shape.Size()) }

// axisOf resolves an axis of x. If x is invalid or lacks it, ok is false and the graph holds the fault.
func axisOf(op string, x *graph.Node, axis int) (resolved int, ok bool) {
	if !graph.Check(op, x) {
		return 0, false
	}
	resolved, err := x.Type().Axis(axis)
	if err != nil {
		graph.Fail(op, err, x)
	}
	return resolved, err == nil
}

// distinctAxes resolves axes of an array of the given rank, keeping their order.
func distinctAxes(rank int, axes []int) ([]int, error) {
	resolved := make([]int, 0, len(axes))
	for _, axis := range axes {
		if axis < -rank || axis >= rank {
			return nil, errors.Errorf("axis %d is out of range for %d axes", axis, rank)
		}
		if axis = (axis + rank) % rank; slices.Contains(resolved, axis) {
			return nil, errors.Errorf("axes %v name axis %d twice", axes, axis)
		}
		resolved = append(resolved, axis)
	}
	return resolved, nil
}

// invalid returns an invalid node of a graph that already holds a fault.
func invalid(operands ...*graph.Node) *graph.Node {
	return graph.Fail("", errors.New("an operand is invalid"), operands...)
}

// stacked returns operand i of a batching rule with the axis of the turns,
// also if it is the same in all of them.
func stacked(b *graph.Batch, i int) *graph.Node {
	if b.Stacked[i] {
		return b.In[i]
	}
	return BroadcastTo(b.In[i], withTurns(b, b.In[i].Shape())...)
}

func withTurns(b *graph.Batch, shape array.Shape) array.Shape {
	return slices.Concat(array.Shape{b.Turns}, shape)
}

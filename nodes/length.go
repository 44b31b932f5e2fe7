package nodes

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// Norm returns the Euclidean length along axes. It is right wherever the length
// itself is in range, even if the squares are not. Its gradient at 0 is 0.
func Norm(x *graph.Node, axes ...int) *graph.Node {
	if _, ok := reducedFloats("Norm", x, axes); !ok {
		return invalid(x)
	}
	estimate := Sqrt(Sum(Square(StopGradient(x)), axes...))
	if len(axes) > 0 {
		reduced, _ := distinctAxes(x.Rank(), axes)
		kept := slices.DeleteFunc(mathx.Below(x.Rank()), func(axis int) bool { return slices.Contains(reduced, axis) })
		x = Transpose(x, slices.Concat(kept, reduced)...)
	}
	return graph.Apply(lengthOp, nil, estimate, x)
}

// JointNorm is the Norm of all the elements of one array or more, as a float64 scalar.
func JointNorm(parts ...*graph.Node) *graph.Node {
	squares := Zeros(graph.Of(parts...), array.Float64)
	for _, part := range parts {
		if _, ok := reducedFloats("JointNorm", part, nil); !ok {
			return invalid(parts...)
		}
		part = StopGradient(part)
		squares = Add(squares, Cast(Sum(Mul(part, part)), array.Float64))
	}
	return graph.Apply(lengthOp, nil, slices.Concat([]*graph.Node{Sqrt(squares)}, parts)...)
}

// lengthOp takes the roots of plain sums of squares, and then the arrays whose last
// axes were summed. It reads those only where the squares may have left the range.
var lengthOp *graph.Op

func init() {
	lengthOp = graph.Register(graph.Op{
		Name:     "length",
		Shape:    typeOfFirst,
		Prepare:  forwardByFloat(mendLengths[float32], mendLengths[float64]),
		Strided:  true,
		InPlace:  true,
		Backward: lengthBackward,
		Batch:    func(b *graph.Batch) []*graph.Node { return batchLeading(len(b.In))(b) },
	})
}

func lengthBackward(b *graph.Backward) []*graph.Node {
	grads, zero := make([]*graph.Node, len(b.In)), Like(b.Out[0], 0)
	g, length := Where(Equal(b.Out[0], zero), zero, b.Grad[0]), oneForZero(b.Out[0])
	for i, x := range b.In[1:] {
		if summed := (span{length.Rank(), x.Rank()}); b.Needs[1+i] {
			direction := Div(castIfOther(x, length.DType()), summed.restore(length))
			grads[1+i] = castIfOther(Mul(direction, summed.restore(g)), x.DType())
		}
	}
	return grads
}

func mendLengths[T array.Float](c *graph.Call) error {
	// Above these, what the squares have lost to underflow is less than rounding.
	least := 0x1p-460
	if slices.ContainsFunc(c.In[1:], func(x graph.View) bool { return x.DType == array.Float32 }) {
		least = 0x1p-40
	}
	lengths := graph.Data[T](c.Out[0])
	for i, estimate := range lengths {
		if float64(estimate) < least || float64(estimate) > math.MaxFloat64 {
			lengths[i] = T(carefulLength(c.In[1:], c.Out[0].Shape, i))
		}
	}
	return nil
}

// carefulLength returns the length of what lies at one position of the leading axes.
func carefulLength(parts []graph.View, leading array.Shape, position int) (length float64) {
	for _, x := range parts {
		offset, rest := 0, position
		for axis, size := range slices.Backward(leading) {
			offset, rest = offset+rest%size*x.Strides[axis], rest/size
		}
		switch shape, strides := x.Shape[len(leading):], x.Strides[len(leading):]; {
		case shape.Size() == 0:
		case x.DType == array.Float32:
			length = extended(length, graph.Data[float32](x)[offset:], shape, strides)
		default:
			length = extended(length, graph.Data[float64](x)[offset:], shape, strides)
		}
	}
	return length
}

// extended returns the length of a vector that is extended by the elements of x.
func extended[T array.Float](length float64, x []T, shape array.Shape, strides []int) float64 {
	if len(shape) == 0 {
		return math.Hypot(length, float64(x[0]))
	}
	for i := range shape[0] {
		if rest := x[i*strides[0]:]; len(shape) > 1 || rest[0] != 0 {
			length = extended(length, rest, shape[1:], strides[1:])
		}
	}
	return length
}

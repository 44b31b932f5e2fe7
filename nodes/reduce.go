package nodes

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// Sum adds along the given axes and removes them. With none given, it adds
// everything. The other reductions take their axes in the same way.
func Sum(x *graph.Node, axes ...int) *graph.Node { return reduce(sumOp, x, axes) }

// Prod multiplies along axes. Its gradient is right where x holds zeros.
func Prod(x *graph.Node, axes ...int) *graph.Node { return reduce(prodOp, x, axes) }

// KeepDims applies a reduction and keeps the reduced axes with length 1, so that
// the result broadcasts against x:
//
//	Sub(x, KeepDims(Mean, x, -1))
func KeepDims(reduction func(x *graph.Node, axes ...int) *graph.Node, x *graph.Node, axes ...int) *graph.Node {
	if reduction == nil {
		return graph.Fail("KeepDims", errors.New("the reduction is nil"), x)
	}
	reduced := reduction(x, axes...)
	if len(axes) == 0 {
		axes = mathx.Below(x.Rank())
	}
	return Unsqueeze(reduced, axes...)
}

// Mean averages floats along axes. The mean of nothing is NaN.
func Mean(x *graph.Node, axes ...int) *graph.Node {
	count, ok := reducedFloats("Mean", x, axes)
	if !ok {
		return invalid(x)
	}
	return Div(Sum(x, axes...), Like(x, float64(count)))
}

// Variance returns the mean squared distance from the mean. Like NumPy, and
// unlike PyTorch, it divides by the count n; Scale by n/(n−1) for the other kind.
func Variance(x *graph.Node, axes ...int) *graph.Node {
	if _, ok := reducedFloats("Variance", x, axes); !ok {
		return invalid(x)
	}
	return Mean(Square(Sub(x, KeepDims(Mean, x, axes...))), axes...)
}

// LogSumExp returns Log(Sum(Exp(x))) along axes, without overflow. Where every
// term is −∞, so is the result, and the gradient is 0.
func LogSumExp(x *graph.Node, axes ...int) *graph.Node {
	count, ok := reducedFloats("LogSumExp", x, axes)
	if !ok {
		return invalid(x)
	}
	if count == 0 {
		return exceptAtZero(Sum(x, axes...), Log, math.Inf(-1))
	}
	peak := StopGradient(KeepDims(Max, x, axes...))
	peak = onlyWhere(IsFinite(peak), peak)
	total := Sum(Exp(Sub(x, peak)), axes...)
	return Add(exceptAtZero(total, Log, math.Inf(-1)), Reshape(peak, total.Shape()...))
}

// exceptAtZero returns f(x), but a constant where x is 0 and the slope of f is infinite.
func exceptAtZero(x *graph.Node, f func(*graph.Node) *graph.Node, atZero float64) *graph.Node {
	isZero := Equal(x, Like(x, 0))
	return Where(isZero, Like(x, atZero), f(Where(isZero, Like(x, 1), x)))
}

// oneForZero returns x with 1 in place of 0, as a divisor.
func oneForZero(x *graph.Node) *graph.Node { return Where(Equal(x, Like(x, 0)), Like(x, 1), x) }

// reducedCount returns how many elements go into each result of a reduction.
// If it cannot be made, ok is false and the graph holds the fault.
func reducedCount(op string, x *graph.Node, axes []int) (count int, ok bool) {
	resolved, err := distinctAxes(x.Rank(), axes)
	if err != nil || !graph.Check(op, x) {
		graph.Fail(op, err, x)
		return 0, false
	}
	if len(axes) == 0 {
		return x.Shape().Size(), true
	}
	count = 1
	for _, axis := range resolved {
		count *= x.Shape()[axis]
	}
	return count, true
}

func reducedFloats(op string, x *graph.Node, axes []int) (count int, ok bool) {
	return reducedCount(op, asFloats(op, x), axes)
}

// asFloats returns x, or a fault of op unless it holds floats.
func asFloats(op string, x *graph.Node) *graph.Node {
	if !x.DType().IsFloat() {
		return graph.Fail(op, errors.New("the elements must be floats; Cast them"), x)
	}
	return x
}

var sumOp, prodOp *graph.Op

func init() {
	sumOp = graph.Register(graph.Op{
		Name:    "sum",
		Shape:   reducedShape,
		Prepare: prepareFor(sumFold[float32](), sumFold[float64](), sumFold[int32](), sumFold[int64](), sumFold[uint8]()),
		Backward: func(b *graph.Backward) []*graph.Node {
			return []*graph.Node{BroadcastTo(b.Attrs.(span).restore(b.Grad[0]), b.In[0].Shape()...)}
		},
		Batch: batchReduction,
		BatchSum: func(b *graph.Batch) *graph.Node {
			s := b.Node.Attrs().(span)
			return Sum(b.In[0], append(span{s.from + 1, s.to + 1}.axes(), 0)...)
		},
	})
	prodOp = graph.Register(graph.Op{
		Name:      "prod",
		Shape:     reducedShape,
		Prepare:   prepareFor(prodFold[float32](), prodFold[float64](), prodFold[int32](), prodFold[int64](), prodFold[uint8]()),
		Decompose: productTree,
		Batch:     batchReduction,
	})
}

func sumFold[T array.Number]() forward {
	addRows := func(total, rows []T) {
		kernel.AddRows(kernel.RowsOf(total, 0), kernel.RowsOf(rows, len(total)), len(rows)/len(total), len(total))
	}
	return fold[T]{kernel.Sum[T], addRows, 0}.forward
}

func prodFold[T array.Number]() forward {
	whole := func(x []T) T {
		product := T(1)
		for _, v := range x {
			product *= v
		}
		return product
	}
	return fold[T]{whole, rowByRow(kernel.Mul[T]), 1}.forward
}

// productTree multiplies halves until one element is left. Its derivatives of
// every order need no division, so zeros do them no harm.
func productTree(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
	s, shape := attrs.(span), in[0].Shape()
	outer, length, inner := s.Split(shape)
	x := Reshape(in[0], outer, length, inner)
	for x.Dim(1) != 1 {
		if x.Dim(1)%2 == 1 || x.Dim(1) == 0 {
			x = Concat(1, x, BroadcastTo(Like(x, 1), outer, 1, inner))
			continue
		}
		halves := Chunk(x, 1, 2)
		x = Mul(halves[0], halves[1])
	}
	return []*graph.Node{Reshape(x, slices.Concat(shape[:s.from], shape[s.to:])...)}
}

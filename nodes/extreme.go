package nodes

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// Max returns the greatest element along axes, which must not be empty, or NaN
// if there is one. Ties share the gradient equally.
func Max(x *graph.Node, axes ...int) *graph.Node { return reduceOnce(maxOp, x, axes) }

// Min is Max for the least element.
func Min(x *graph.Node, axes ...int) *graph.Node { return reduceOnce(minOp, x, axes) }

// ArgMax returns, as int64, the first position of the greatest element along an
// axis, which it removes. A NaN counts as the greatest.
func ArgMax(x *graph.Node, axis int) *graph.Node { return reduce(argMaxOp, x, []int{axis}) }

// ArgMin is ArgMax for the least element. A NaN counts as the least.
func ArgMin(x *graph.Node, axis int) *graph.Node { return reduce(argMinOp, x, []int{axis}) }

// All reports whether every bool along axes is true, as it is if there are none.
func All(x *graph.Node, axes ...int) *graph.Node { return reduceBools("All", minOp, 1, x, axes) }

// Any reports whether some bool along axes is true.
func Any(x *graph.Node, axes ...int) *graph.Node { return reduceBools("Any", maxOp, 0, x, axes) }

func reduceBools(name string, op *graph.Op, ofNothing float64, x *graph.Node, axes []int) *graph.Node {
	if x.DType() != array.Bool {
		return graph.Fail(name, errors.New("the elements must be bools; compare or Cast them"), x)
	}
	bytes := Cast(x, array.Uint8)
	if count, _ := reducedCount(name, x, axes); count == 0 {
		return Cast(Shift(Sum(bytes, axes...), ofNothing), array.Bool)
	}
	return Cast(reduce(op, bytes, axes), array.Bool)
}

var maxOp, minOp, argMaxOp, argMinOp *graph.Op

func init() {
	extreme := func(name string, prepare func(*graph.Call) forward) *graph.Op {
		return graph.Register(graph.Op{Name: name, Shape: extremeShape, Prepare: prepare, Backward: extremeGradient, Batch: batchReduction})
	}
	maxOp = extreme("max", prepareFor(maxFold[float32](), maxFold[float64](), maxFold[int32](), maxFold[int64](), maxFold[uint8]()))
	minOp = extreme("min", prepareFor(minFold[float32](), minFold[float64](), minFold[int32](), minFold[int64](), minFold[uint8]()))

	position := func(name string, least bool) *graph.Op {
		return graph.Register(graph.Op{
			Name: name,
			Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
				out, err := extremeShape(in, attrs)
				if err != nil {
					return nil, err
				}
				return output(array.Int64, out[0].Shape)
			},
			Prepare: prepareFor(findExtremes[float32](least), findExtremes[float64](least),
				findExtremes[int32](least), findExtremes[int64](least), findExtremes[uint8](least)),
			Batch: batchReduction,
		})
	}
	argMaxOp, argMinOp = position("argmax", false), position("argmin", true)
}

func extremeShape(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
	if _, length, _ := attrs.(span).Split(in[0].Shape); length == 0 {
		return nil, errors.New("an empty axis has no greatest or least element")
	}
	return reducedShape(in, attrs)
}

func extremeGradient(b *graph.Backward) []*graph.Node {
	s, x := b.Attrs.(span), b.In[0]
	chosen := Cast(Equal(x, s.restore(b.Out[0])), x.DType())
	return []*graph.Node{Mul(chosen, s.restore(Div(b.Grad[0], graph.Apply(sumOp, s, chosen))))}
}

func maxFold[T array.Number]() forward {
	return fold[T]{whole: kernel.MaxOf[T], absorb: rowByRow(kernel.Max[T])}.forward
}

func minFold[T array.Number]() forward {
	whole := func(x []T) T {
		least := x[0]
		for _, v := range x {
			least = min(least, v)
		}
		return least
	}
	return fold[T]{whole: whole, absorb: rowByRow(kernel.Min[T])}.forward
}

func findExtremes[T array.Number](least bool) forward {
	return func(c *graph.Call) error {
		_, length, inner := c.Attrs.(span).Split(c.In[0].Shape)
		task := extremeSearch[T]{graph.Data[int64](c.Out[0]), graph.Data[T](c.In[0]), length, inner, mathx.CeilDiv(foldPart, length), least}
		graph.Parallel(c.Worker, mathx.CeilDiv(len(task.dst), task.perPart), task)
		return nil
	}
}

// extremeSearch searches the middle axis of src, an [outer, length, inner] array.
type extremeSearch[T array.Number] struct {
	dst                    []int64
	src                    []T
	length, inner, perPart int
	least                  bool
}

func (s extremeSearch[T]) Run(_ *graph.Worker, part int) {
	for i := part * s.perPart; i < min((part+1)*s.perPart, len(s.dst)); i++ {
		s.dst[i] = s.position(s.src[i/s.inner*s.length*s.inner+i%s.inner:])
	}
}

func (s extremeSearch[T]) position(line []T) int64 {
	best, at := line[0], 0
	for i := range s.length {
		switch v := line[i*s.inner]; {
		case math.IsNaN(float64(v)):
			return int64(i)
		case s.least && v < best || !s.least && v > best:
			best, at = v, i
		}
	}
	return int64(at)
}

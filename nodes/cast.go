package nodes

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// Cast converts between numbers and bools, alike on every architecture. A float
// becomes an integer by rounding toward zero and clipping to the integer's
// range, and NaN becomes 0. An integer that does not fit wraps around. Every
// number but 0 is true. To bfloat16 and float16 a number is rounded by way of
// float32, to the nearest.
func Cast(x *graph.Node, dtype array.DType) *graph.Node {
	if x.Valid() && x.DType() == dtype {
		return Reshape(x, x.Shape()...)
	}
	if x.DType().IsStorage() || dtype.IsStorage() {
		return castStorage(x, dtype)
	}
	return graph.Apply(castOp, dtype, x)
}

// castLoops is indexed by the element type of the output.
var castLoops = map[array.DType]loops{
	array.Float32: castsTo[float32](),
	array.Float64: castsTo[float64](),
	array.Int32:   castsTo[int32](),
	array.Int64:   castsTo[int64](),
	array.Uint8:   castsTo[uint8](),
	array.Bool:    numberLoops(truthRow[float32](), truthRow[float64](), truthRow[int32](), truthRow[int64](), truthRow[uint8]()),
}

var castOp *graph.Op

func init() {
	castOp = graph.Register(graph.Op{
		Name: "cast",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			to := attrs.(array.DType)
			if _, ok := castLoops[to][in[0].DType]; !ok {
				return nil, errors.Errorf("there is no cast from %v to %v", in[0].DType, to)
			}
			return output(to, in[0].Shape)
		},
		Elementwise: func(n *graph.Node) graph.Row { return castLoops[n.DType()].of(n) },
		Backward:    byOperand(func(p point) *graph.Node { return Cast(p.g, p.a.DType()) }),
		Infallible:  true,
	})
}

func castsTo[D array.Number]() loops {
	l := numberLoops(graph.Unary(kernel.Cast[D, float32]), graph.Unary(kernel.Cast[D, float64]),
		graph.Unary(kernel.Cast[D, int32]), graph.Unary(kernel.Cast[D, int64]), graph.Unary(kernel.Cast[D, uint8]))
	l[array.Bool] = graph.Unary(func(dst []D, a []bool) { kernel.Cast(dst, kernel.Bytes(a)) })
	return l
}

func truthRow[S array.Number]() graph.Row { return graph.Unary(kernel.ToBool[S]) }

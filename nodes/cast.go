package nodes

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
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
	array.Float32: castsTo[float32](convertLoop, convertLoop),
	array.Float64: castsTo[float64](convertLoop, convertLoop),
	array.Int32:   castsToInteger[int32](math.MinInt32, math.MaxInt32),
	array.Int64:   castsToInteger[int64](math.MinInt64, math.MaxInt64),
	array.Uint8:   castsToInteger[uint8](0, math.MaxUint8),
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

func castsTo[D array.Number](f32 func([]D, []float32), f64 func([]D, []float64)) loops {
	l := numberLoops(graph.Unary(f32), graph.Unary(f64),
		graph.Unary(convertLoop[D, int32]), graph.Unary(convertLoop[D, int64]), graph.Unary(convertLoop[D, uint8]))
	l[array.Bool] = graph.Unary(func(dst []D, a []bool) {
		for i, v := range a {
			dst[i] = D(bitOf(v))
		}
	})
	return l
}

func castsToInteger[D array.Integer](least, greatest D) loops {
	return castsTo(saturateLoop[D, float32](least, greatest), saturateLoop[D, float64](least, greatest))
}

func convertLoop[D, S array.Number](dst []D, a []S) {
	for i, v := range a {
		dst[i] = D(v)
	}
}

// saturateLoop settles the cases that Go leaves to the hardware.
func saturateLoop[D array.Integer, S array.Float](least, greatest D) func([]D, []S) {
	return func(dst []D, a []S) {
		for i := range dst {
			switch v := float64(a[i]); {
			case v <= float64(least):
				dst[i] = least
			case v >= float64(greatest):
				dst[i] = greatest
			case math.IsNaN(v):
				dst[i] = 0
			default:
				dst[i] = D(v)
			}
		}
	}
}

func truthRow[S array.Number]() graph.Row {
	return graph.Unary(func(dst []bool, a []S) {
		for i, v := range a {
			dst[i] = v != 0
		}
	})
}

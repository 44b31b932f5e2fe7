package nodes

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// longestRange keeps a count exact as a float64 and inside an int.
const longestRange = min(1<<53, math.MaxInt)

// Range is NumPy's arange: the vector start, start+step, … up to but without stop.
func Range(g *graph.Graph, dtype array.DType, start, stop, step float64) *graph.Node {
	count := max(math.Ceil((stop-start)/step), 0)
	if step == 0 || math.IsInf(step, 0) || !(count <= longestRange) {
		return g.Fail("range", errors.Errorf("steps of %v from %v to %v cannot be counted", step, start, stop))
	}
	if count > 0 {
		Full(g, start+(count-1)*step, dtype) // a fault if the last value does not fit
	}
	return graph.Apply(rangeOp, rangeLength(count), Full(g, start, dtype), Full(g, step, dtype))
}

// counting returns the int64 vector 0, 1, … count-1.
func counting(g *graph.Graph, count int) *graph.Node {
	return Range(g, array.Int64, 0, float64(count), 1)
}

type rangeLength int

// The op takes the start and the step, which are constants.
var rangeOp = graph.Register(graph.Op{
	Name: "range",
	Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
		return []graph.Type{{DType: in[0].DType, Shape: array.Shape{int(attrs.(rangeLength))}}}, sameNumbers(in)
	},
	Prepare: prepareFor(fillRange[float32, float64], fillRange[float64, float64], fillRange[int32, int64], fillRange[int64, int64], fillRange[uint8, int64]),
})

func fillRange[T, Wide array.Number](c *graph.Call) error {
	start, step := Wide(graph.Data[T](c.In[0])[0]), Wide(graph.Data[T](c.In[1])[0])
	out := graph.Data[T](c.Out[0])
	for i := range out {
		out[i] = T(start + Wide(Wide(i)*step)) //nolint:unconvert // The conversion forbids a fused multiply-add.
	}
	return nil
}

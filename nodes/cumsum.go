package nodes

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// CumSum returns the running sums along an axis. Floats are summed in float64.
func CumSum(x *graph.Node, axis int) *graph.Node {
	axis, ok := axisOf("CumSum", x, axis)
	if !ok {
		return invalid(x)
	}
	return graph.Apply(cumSumOp, running{axis: axis}, x)
}

// running is the attribute of a running sum.
type running struct {
	axis    int
	fromEnd bool
}

var cumSumOp *graph.Op

func init() {
	cumSumOp = graph.Register(graph.Op{
		Name:    "cumsum",
		Shape:   func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in, sameNumbers(in) },
		Prepare: prepareFor(cumSum[float32, float64], cumSum[float64, float64], cumSum[int32, int32], cumSum[int64, int64], cumSum[uint8, uint8]),
		Backward: func(b *graph.Backward) []*graph.Node {
			r := b.Attrs.(running)
			return []*graph.Node{graph.Apply(cumSumOp, running{r.axis, !r.fromEnd}, b.Grad[0])}
		},
		Batch: func(b *graph.Batch) []*graph.Node {
			r := b.Node.Attrs().(running)
			return []*graph.Node{graph.Apply(cumSumOp, running{r.axis + 1, r.fromEnd}, b.In[0])}
		},
	})
}

func cumSum[T, Total array.Number](c *graph.Call) error {
	r := c.Attrs.(running)
	outer, length, inner := span{r.axis, r.axis + 1}.Split(c.In[0].Shape)
	if length*inner == 0 {
		return nil
	}
	task := runningSums[T, Total]{graph.Data[T](c.Out[0]), graph.Data[T](c.In[0]), outer, length, inner, mathx.CeilDiv(foldPart, length*inner), r.fromEnd}
	graph.Parallel(c.Worker, mathx.CeilDiv(outer, task.perPart), task)
	return nil
}

// runningSums sums along the middle axis of src, an [outer, length, inner] array.
type runningSums[T, Total array.Number] struct {
	dst, src                      []T
	outer, length, inner, perPart int
	fromEnd                       bool
}

func (s runningSums[T, Total]) Run(w *graph.Worker, part int) {
	totals := graph.Scratch[Total](w, s.inner)
	for block := part * s.perPart; block < min((part+1)*s.perPart, s.outer); block++ {
		clear(totals)
		for row := range s.length {
			if s.fromEnd {
				row = s.length - 1 - row
			}
			first := (block*s.length + row) * s.inner
			for i := range totals {
				totals[i] += Total(s.src[first+i])
				s.dst[first+i] = T(totals[i])
			}
		}
	}
}

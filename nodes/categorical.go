package nodes

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// Categorical draws an int64 position of the last axis, with the probabilities
// that softmax gives to logits, and removes that axis. A logit of −Inf is never
// drawn. A row with NaN, with +Inf or with nothing to draw fails the run.
func Categorical(logits *graph.Node) *graph.Node {
	last, ok := axisOf("categorical", logits, -1)
	if !ok {
		return invalid(logits)
	}
	return graph.Apply(categoricalOp, nil, logits, Uniform(logits.Graph(), array.Float64, logits.Shape()[:last]...))
}

// The op takes the logits, and for each row the quantile to look up.
var categoricalOp *graph.Op

func init() {
	categoricalOp = graph.Register(graph.Op{
		Name: "categorical",
		Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
			if !in[0].DType.IsFloat() {
				return nil, errors.New("the logits must be floats")
			}
			return output(array.Int64, in[1].Shape)
		},
		Prepare: func(c *graph.Call) forward {
			if c.In[0].DType == array.Float32 {
				return pickClasses[float32]
			}
			return pickClasses[float64]
		},
		Batch: func(b *graph.Batch) []*graph.Node {
			return []*graph.Node{graph.Apply(categoricalOp, nil, stacked(b, 0), stacked(b, 1))}
		},
	})
}

func pickClasses[T array.Float](c *graph.Call) error {
	logits, out := graph.Data[T](c.In[0]), graph.Data[int64](c.Out[0])
	weights := graph.Scratch[T](c.Worker, c.In[0].Shape[len(c.Out[0].Shape)])
	for i, quantile := range graph.Data[float64](c.In[1]) {
		row := logits[i*len(weights):][:len(weights)]
		greatest := kernel.MaxOf(row)
		if v := float64(greatest); math.IsNaN(v) || math.IsInf(v, 0) {
			return errors.Errorf("the greatest logit of row %v is %v; it must be finite", c.Out[0].Shape.Position(i), v)
		}
		total := kernel.ExpSum(weights, row, greatest)
		out[i] = int64(classAt(weights, quantile*float64(total)))
	}
	return nil
}

// classAt returns where the running sum of weights passes mass. If rounding
// leaves it short, that is the last class with any weight.
func classAt[T array.Float](weights []T, mass float64) int {
	class := 0
	for i := 0; i < len(weights) && mass >= 0; i++ {
		if weights[i] > 0 {
			class, mass = i, mass-float64(weights[i])
		}
	}
	return class
}

package train

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// Value returns a float scalar for a [LossFunc] that is computed anew in each run, such
// as the weight of a penalty that is annealed. at is given the number of steps that are
// done, in training and in validation alike, so any optim.Schedule will do:
//
//	beta := train.Value(in, array.Float32, optim.Warmup(1000, nil))
//
// It may also return a Go variable that a callback sets. A checkpoint does not hold that one.
func Value(in graph.Inputs, dtype array.DType, at func(steps int) float64) *graph.Node {
	switch g := in.Graph(); {
	case at == nil || !dtype.IsFloat():
		return g.Fail("Value", errors.New("it needs a function, and float32 or float64"))
	case !in.Has(stepsInput):
		return g.Fail("Value", errors.New("only Fit, Evaluate and Predict count steps; in a loop of your own, pass the value as an input"))
	}
	return nodes.Cast(graph.Apply(valueOp, &at, in.Get(stepsInput)), dtype)
}

var valueOp = graph.Register(graph.Op{
	Name: "run_time_value",
	Shape: func([]graph.Type, graph.Attrs) ([]graph.Type, error) {
		return []graph.Type{{DType: array.Float64}}, nil
	},
	Forward: func(c *graph.Call) error {
		at := *c.Attrs.(*func(int) float64)
		graph.Data[float64](c.Out[0])[0] = at(int(graph.Data[int64](c.In[0])[0]))
		return nil
	},
})

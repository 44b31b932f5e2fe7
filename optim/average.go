package optim

import (
	"cmp"
	"context"
	"slices"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// WeightAverage keeps a running average of a model's weights, which often predicts better than
// the last ones. It is an [nn.Stateful]: put it in the struct that is trained or saved,
// beside the model, and checkpoints hold it.
type WeightAverage struct {
	model, state nn.Vars
	update       *reprise.Program
}

// NewWeightAverage returns an average of the float parameters and buffers of a model. Each
// update keeps the share decay of it, such as 0.999. With a decay of 0, all updates count equally.
func NewWeightAverage(model any, decay float64) (*WeightAverage, error) {
	vars, err := nn.Variables(model)
	if err = cmp.Or(err, check("NewWeightAverage", fraction("decay", decay))); err != nil {
		return nil, err
	}
	a := &WeightAverage{model: slices.DeleteFunc(vars, func(v nn.Var) bool { return v.Kind == nn.Carried || !v.Variable.Type().DType.IsFloat() })}
	for _, v := range a.model {
		a.state = append(a.state, buffer("weights."+v.Name, graph.NewVariable(v.Variable.Value())))
	}
	g, updates := graph.New(), buffer("updates", graph.ZeroVariable(array.Int64))
	number := count(g, updates.Variable)
	share := nodes.Reciprocal(number)
	if decay > 0 { // The first update still copies.
		share = nodes.Where(nodes.Equal(number, nodes.Like(number, 1)), share, nodes.Like(number, 1-decay))
	}
	for i, v := range a.model {
		mean, latest := g.Read(a.state[i].Variable), g.Read(v.Variable)
		g.Assign(a.state[i].Variable, nodes.Add(mean, nodes.Mul(nodes.Sub(latest, mean), nodes.Cast(share, mean.DType()))))
	}
	a.state = append(a.state, updates)
	a.update, err = reprise.Compile([]*graph.Node{number}, reprise.Options{})
	return a, err
}

// Update takes in the model's weights as they are now. Call it after a step, as in train.Config.OnStep.
func (a *WeightAverage) Update(ctx context.Context) error {
	_, err := a.update.Run(ctx, nil)
	return err
}

// Swap gives the model the averaged weights, and keeps its own in their place, until Swap is called again.
func (a *WeightAverage) Swap() {
	own, averaged := a.model.All(), a.state[:len(a.model)].All()
	_ = graph.Restore(slices.Concat(own, averaged), graph.Snapshot(slices.Concat(averaged, own)...)) // The types pair up.
}

// State returns the averages, under "weights." and the model's names, and the number of "updates".
func (a *WeightAverage) State() nn.Vars { return slices.Clone(a.state) }

package optim

import (
	"cmp"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Adagrad divides the gradient by the root of the sum of its squares so far.
// Without decay, a step on a table costs only the rows that were looked up.
type Adagrad struct {
	_ sealed.Growable

	LR          float64 // default 0.01
	LRDecay     float64 // after n steps, LR is divided by 1 + n·LRDecay
	Eps         float64 // default 1e-10
	WeightDecay float64 // an L2 penalty, added to the gradient
}

// Spec implements [Optimizer].
func (a Adagrad) Spec() (Spec, error) {
	return Spec{LR: cmp.Or(a.LR, 0.01), Slots: []string{"sum"}, Sparse: a.WeightDecay == 0}, check("Adagrad", nonNegative("LR", a.LR),
		nonNegative("LRDecay", a.LRDecay), nonNegative("Eps", a.Eps), nonNegative("WeightDecay", a.WeightDecay))
}

// Begin implements [Optimizer].
func (a Adagrad) Begin(step Step) Update {
	one := nodes.Like(step.Number, 1)
	lr := step.Cast(nodes.Div(step.LR, nodes.Add(one, nodes.Scale(nodes.Sub(step.Number, one), a.LRDecay))))
	return func(value, grad *graph.Node, slots []*graph.Node) *graph.Node {
		grad = withDecay(grad, value, a.WeightDecay)
		slots[0] = nodes.Add(slots[0], nodes.Mul(grad, grad))
		direction := nodes.Div(grad, nodes.Add(nodes.Sqrt(slots[0]), nodes.Like(grad, cmp.Or(a.Eps, 1e-10))))
		return nodes.Sub(value, nodes.Mul(direction, lr))
	}
}

package optim

import (
	"cmp"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// SGD is gradient descent, with optional momentum. Without that and without
// decay, a step on a table costs only the rows that were looked up.
type SGD struct {
	_ sealed.Growable

	LR          float64 // default 1e-3
	Momentum    float64
	Nesterov    bool    // look ahead along the momentum
	WeightDecay float64 // an L2 penalty, added to the gradient
}

// Spec implements [Optimizer].
func (s SGD) Spec() (Spec, error) {
	spec := Spec{LR: cmp.Or(s.LR, 1e-3), Sparse: s.Momentum == 0 && s.WeightDecay == 0}
	if s.Momentum != 0 {
		spec.Slots = []string{"momentum_buffer"}
	} else if s.Nesterov {
		return spec, here.Errorf("SGD.Nesterov needs a Momentum, such as 0.9")
	}
	return spec, check("SGD", nonNegative("LR", s.LR), fraction("Momentum", s.Momentum), nonNegative("WeightDecay", s.WeightDecay))
}

// Begin implements [Optimizer].
func (s SGD) Begin(step Step) Update {
	lr := step.Cast(step.LR)
	return func(value, grad *graph.Node, slots []*graph.Node) *graph.Node {
		grad = withDecay(grad, value, s.WeightDecay)
		direction := grad
		if s.Momentum != 0 {
			slots[0] = nodes.Add(nodes.Scale(slots[0], s.Momentum), grad)
			direction = slots[0]
		}
		if s.Nesterov {
			direction = nodes.Add(grad, nodes.Scale(direction, s.Momentum))
		}
		return nodes.Sub(value, nodes.Mul(direction, lr))
	}
}

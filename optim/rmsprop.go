package optim

import (
	"cmp"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// RMSProp divides the gradient by the root of a moving average of its square.
type RMSProp struct {
	_ sealed.Growable

	LR          float64 // default 0.01
	Alpha       float64 // decay of the average; default 0.99
	Eps         float64 // default 1e-8
	Momentum    float64
	Centered    bool    // divide by the gradient's standard deviation instead
	WeightDecay float64 // an L2 penalty, added to the gradient
}

// Spec implements [Optimizer].
func (r RMSProp) Spec() (Spec, error) {
	spec := Spec{LR: cmp.Or(r.LR, 0.01), Slots: []string{"square_avg"}}
	if r.Centered {
		spec.Slots = append(spec.Slots, "grad_avg")
	}
	if r.Momentum != 0 {
		spec.Slots = append(spec.Slots, "momentum_buffer")
	}
	return spec, check("RMSProp", nonNegative("LR", r.LR), fraction("Alpha", r.Alpha), nonNegative("Eps", r.Eps),
		fraction("Momentum", r.Momentum), nonNegative("WeightDecay", r.WeightDecay))
}

// Begin implements [Optimizer].
func (r RMSProp) Begin(step Step) Update {
	lr, alpha, eps := step.Cast(step.LR), cmp.Or(r.Alpha, 0.99), cmp.Or(r.Eps, 1e-8)
	return func(value, grad *graph.Node, slots []*graph.Node) *graph.Node {
		grad = withDecay(grad, value, r.WeightDecay)
		slots[0] = average(slots[0], nodes.Square(grad), alpha)
		square := slots[0]
		if r.Centered {
			slots[1] = average(slots[1], grad, alpha)
			// Rounding can take the variance of a steady gradient below zero.
			square = nodes.Maximum(nodes.Sub(square, nodes.Mul(slots[1], slots[1])), nodes.Like(grad, 0))
		}
		direction := nodes.Div(grad, nodes.Add(nodes.Sqrt(square), nodes.Like(grad, eps)))
		if r.Momentum != 0 {
			last := len(slots) - 1
			slots[last] = nodes.Add(nodes.Scale(slots[last], r.Momentum), direction)
			direction = slots[last]
		}
		return nodes.Sub(value, nodes.Mul(direction, lr))
	}
}

package optim

import (
	"cmp"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Adam scales a moving average of the gradient by the root of one of its square.
//
// Betas of {0.5} are {0.5, 0.999}. To make the first 0, give the second.
type Adam struct {
	_ sealed.Growable

	LR          float64    // default 1e-3
	Betas       [2]float64 // decay of the two averages; default {0.9, 0.999}
	Eps         float64    // default 1e-8
	WeightDecay float64    // an L2 penalty, added to the gradient

	// Lazy leaves the rows of a table that a step did not look up as they are,
	// their averages too, as PyTorch's SparseAdam does. The step then costs only
	// the rows that it looked up. A variable that the loss also uses in another
	// way, or inside a Cond, is no table.
	Lazy bool
}

func (a Adam) withDefaults() Adam {
	a.LR = cmp.Or(a.LR, 1e-3)
	a.Betas = cmp.Or(a.Betas, [2]float64{0.9, 0})
	a.Betas[1] = cmp.Or(a.Betas[1], 0.999)
	a.Eps = cmp.Or(a.Eps, 1e-8)
	return a
}

// Spec implements [Optimizer].
func (a Adam) Spec() (Spec, error) { return a.spec("Adam") }

func (a Adam) spec(name string) (Spec, error) {
	a = a.withDefaults()
	return Spec{LR: a.LR, Slots: []string{"exp_avg", "exp_avg_sq"}, Lazy: a.Lazy}, check(name,
		nonNegative("LR", a.LR), fraction("Betas[0]", a.Betas[0]), fraction("Betas[1]", a.Betas[1]),
		nonNegative("Eps", a.Eps), nonNegative("WeightDecay", a.WeightDecay))
}

// Begin implements [Optimizer].
func (a Adam) Begin(step Step) Update {
	a = a.withDefaults()
	correction := func(beta float64) *graph.Node {
		n := step.Number
		return nodes.Sub(nodes.Like(n, 1), nodes.Pow(nodes.Like(n, beta), n))
	}
	// Both bias corrections are folded into the scalars.
	root := nodes.Sqrt(correction(a.Betas[1]))
	size := step.Cast(nodes.Div(nodes.Mul(step.LR, root), correction(a.Betas[0])))
	eps := step.Cast(nodes.Scale(root, a.Eps))
	return func(value, grad *graph.Node, slots []*graph.Node) *graph.Node {
		grad = withDecay(grad, value, a.WeightDecay)
		slots[0] = average(slots[0], grad, a.Betas[0])
		slots[1] = average(slots[1], nodes.Square(grad), a.Betas[1])
		direction := nodes.Div(slots[0], nodes.Add(nodes.Sqrt(slots[1]), eps))
		return nodes.Sub(value, nodes.Mul(direction, size))
	}
}

// AdamW is [Adam] with a weight decay that bypasses the averages.
type AdamW struct {
	_ sealed.Growable

	LR          float64    // default 1e-3
	Betas       [2]float64 // as in Adam
	Eps         float64    // default 1e-8
	WeightDecay float64    // default 0.01; for none, use Adam
	Lazy        bool       // as in Adam
}

// Spec implements [Optimizer].
func (a AdamW) Spec() (Spec, error) { return Adam(a).spec("AdamW") }

// Begin implements [Optimizer].
func (a AdamW) Begin(step Step) Update {
	decay := nodes.Scale(step.LR, cmp.Or(a.WeightDecay, 0.01))
	shrink := step.Cast(nodes.Sub(nodes.Like(decay, 1), decay))
	adam := Adam{Betas: a.Betas, Eps: a.Eps}.Begin(step)
	return func(value, grad *graph.Node, slots []*graph.Node) *graph.Node {
		return adam(nodes.Mul(value, shrink), grad, slots)
	}
}

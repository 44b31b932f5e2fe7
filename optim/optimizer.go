package optim

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Optimizer is an update rule. Implement it to bring your own. It will not gain
// methods: [Spec] and [Step] gain fields.
type Optimizer interface {
	// Spec checks the settings, and says what the rule needs.
	Spec() (Spec, error)

	// Begin builds the scalars that all variables share in one step, and
	// returns the update of one variable.
	Begin(step Step) Update
}

// Spec is what an optimizer needs from its [Updater].
type Spec struct {
	_ sealed.Growable

	// LR is the learning rate before any schedule.
	LR float64

	// Slots names the arrays that are kept for each variable. They have its
	// type and shape, and start at zero. Checkpoints use these names.
	Slots []string

	// Sparse says that the rule treats each row by itself, and that a gradient
	// of zero changes nothing. For a table that the loss only looks rows up in,
	// the rule may then be given just those rows.
	Sparse bool

	// Lazy has the rule always given just those rows, although it would change
	// the others too.
	Lazy bool
}

// Step describes one step to an optimizer. Its nodes are float64 scalars, so
// that factors such as 1-0.999ⁿ keep their precision.
type Step struct {
	_ sealed.Growable

	Number *graph.Node // 1 in the first step
	LR     *graph.Node // the learning rate after the schedule
	DType  array.DType // of the variables to update
}

// Cast returns a scalar in the element type of the variables.
func (s Step) Cast(scalar *graph.Node) *graph.Node { return nodes.Cast(scalar, s.DType) }

// Update returns the next value of a variable, and replaces each element of
// slots with its next value. If it uses elementwise ops only, it runs as one
// pass over the variable's memory.
type Update func(value, grad *graph.Node, slots []*graph.Node) *graph.Node

// withDecay adds the gradient of an L2 penalty.
func withDecay(grad, value *graph.Node, decay float64) *graph.Node {
	if decay == 0 {
		return grad
	}
	return nodes.Add(grad, nodes.Scale(value, decay))
}

// average is the next value of an exponential moving average.
func average(mean, x *graph.Node, keep float64) *graph.Node {
	return nodes.Add(nodes.Scale(mean, keep), nodes.Scale(x, 1-keep))
}

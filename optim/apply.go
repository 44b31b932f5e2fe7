package optim

import (
	"fmt"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// Minimize adds one step down the mean of loss to its graph, and returns that
// mean. Each run of a program compiled from the graph then takes the step.
func (u *Updater) Minimize(loss nn.Loss) *graph.Node {
	mean := loss.Mean()
	sealed.Open(mean.Graph()).AddStepResult(loss.Sum)
	u.Apply(u.Gradients(mean), nil)
	return mean
}

// Gradients returns the gradient of a scalar for each of u.Variables(). It is a
// fault if the scalar does not depend on one of them, or depends on a trainable
// variable that is neither among them nor in Options.Others.
func (u *Updater) Gradients(loss *graph.Node) []*graph.Node {
	g, targets := loss.Graph(), u.active()
	if sealed.Open(g).AddStepResult(loss); len(targets) == 0 {
		return []*graph.Node{g.Fail("gradients", errors.New("every variable of the model is frozen"))}
	}
	values := make([]*graph.Node, len(targets))
	for i, t := range targets {
		values[i] = g.Read(t.variable)
	}
	if graph.Check("gradients", loss) {
		if err := u.checkReach(loss); err != nil {
			g.Fail("gradients", err)
		}
	}
	grads := autodiff.GradOrNil(loss, values...)
	for i, t := range targets {
		if grads[i] == nil {
			grads[i] = g.Fail("gradients", errors.WithStack(unusedError(t.name)))
		}
	}
	return grads
}

// unusedError is [autodiff.ErrUnused] with advice that suits a model.
type unusedError string

func (e unusedError) Error() string {
	return fmt.Sprintf("the loss does not depend on %q: use it, freeze it, or tag its field `nn:\"-\"`", string(e))
}

func (unusedError) Unwrap() error { return autodiff.ErrUnused }

// checkReach refuses a loss that reads a trainable variable of no model, which
// would be neither trained nor saved.
func (u *Updater) checkReach(loss *graph.Node) error {
	for _, n := range graph.Ancestors(loss) {
		if v := n.Variable(); v != nil && v.Trainable() && !u.known[v] {
			return n.Wrap(errors.Errorf("the loss reads the trainable variable %s, which is not in the model: "+
				"export the field that holds it, freeze it, or list its own model in optim.Options.Others", v))
		}
	}
	return nil
}

// Apply adds one step to the graph of grads, which hold a gradient for each of
// u.Variables(). If weight is not nil, they are sums, and are first divided by
// it; a weight of 0 counts as 1. A nil gradient leaves its variable alone.
//
// Apply returns the joint norm of the gradients before clipping, which costs
// nothing unless it is used.
func (u *Updater) Apply(grads []*graph.Node, weight *graph.Node) (norm *graph.Node) {
	g, targets := graph.Of(grads...), u.active()
	if err := checkGradients(grads, targets); err != nil {
		return g.Fail("optimizer", err)
	}
	defer g.Scope("optimizer")()
	gradients := make([]gradient, len(grads))
	for i, t := range targets {
		if grads[i] != nil {
			gradients[i] = gradientFor(u.rules[t.rule].spec, grads[i])
		}
	}
	norm, scale := u.normAndScale(gradients, weight)
	sealed.Open(g).AddStepResult(norm)
	step := u.advance(g)

	// All scalars come first, so that the variables' updates stand back to back.
	updates := make([]Update, len(targets))
	begun := map[ruleAndType]Update{}
	for i, t := range targets {
		key := ruleAndType{t.rule, t.variable.Type().DType}
		if t.steps != nil && grads[i] != nil {
			updates[i] = u.rules[t.rule].begin(Step{Number: count(g, t.steps), LR: step.LR}, key.dtype, scale)
			continue
		}
		if begun[key] == nil {
			begun[key] = u.rules[t.rule].begin(step, key.dtype, scale)
		}
		updates[i] = begun[key]
	}
	for i, t := range targets {
		if grads[i] != nil {
			t.assign(g, updates[i], gradients[i])
		}
	}
	return norm
}

type ruleAndType struct {
	rule  int
	dtype array.DType
}

func checkGradients(grads []*graph.Node, targets []target) error {
	if len(grads) != len(targets) {
		return errors.Errorf("%d gradients for %d variables", len(grads), len(targets))
	}
	for i, t := range targets {
		if grads[i] != nil && !grads[i].Type().Equal(t.variable.Type()) {
			return errors.Errorf("gradient %d is %v, but its variable is %s", i, grads[i].Type(), t.variable)
		}
	}
	return nil
}

// normAndScale returns the norm of the mean gradient, and the factor that turns
// grads into the clipped mean, or nil if there is none. Both are float64.
func (u *Updater) normAndScale(grads []gradient, weight *graph.Node) (norm, scale *graph.Node) {
	var parts []*graph.Node
	for _, grad := range grads {
		if grad.counted != nil {
			parts = append(parts, grad.counted)
		}
	}
	norm = nodes.JointNorm(parts...)
	one := nodes.Like(norm, 1)
	if weight != nil {
		scale = nn.Metric{Sum: one, Weight: nodes.Cast(weight, array.Float64)}.Mean()
		norm = nodes.Mul(norm, scale)
	}
	if u.options.ClipNorm == 0 {
		return norm, scale
	}
	const guard = 1e-6 // as in PyTorch
	clip := nodes.Minimum(one, nodes.Div(nodes.Like(norm, u.options.ClipNorm), nodes.Add(norm, nodes.Like(norm, guard))))
	if scale != nil {
		clip = nodes.Mul(clip, scale)
	}
	return norm, clip
}

// advance counts the step, and describes it for a learning rate of 1.
func (u *Updater) advance(g *graph.Graph) Step {
	number, factor := count(g, u.steps), g.Read(u.factor)
	if u.options.Schedule != nil {
		factor = nodes.Mul(factor, graph.Apply(scheduleOp, &u.options.Schedule, g.Read(u.steps)))
	}
	return Step{Number: number, LR: factor}
}

// count adds 1 to a variable, and returns the sum as float64.
func count(g *graph.Graph, steps *graph.Variable) *graph.Node {
	done := g.Read(steps)
	number := nodes.Add(done, nodes.Like(done, 1))
	g.Assign(steps, number)
	return nodes.Cast(number, array.Float64)
}

// begin returns the rule's update for gradients that still lack their scale.
func (r rule) begin(step Step, dtype array.DType, scale *graph.Node) Update {
	step.LR, step.DType = nodes.Scale(step.LR, r.spec.LR), dtype
	update := r.Begin(step)
	if scale == nil {
		return update
	}
	scale = step.Cast(scale)
	return func(value, grad *graph.Node, slots []*graph.Node) *graph.Node {
		return update(value, nodes.Mul(grad, scale), slots)
	}
}

func (t target) assign(g *graph.Graph, update Update, grad gradient) {
	slots := make([]*graph.Node, len(t.slots))
	for i, slot := range t.slots {
		slots[i] = grad.read(g, slot)
	}
	grad.assign(g, t.variable, update(grad.read(g, t.variable), grad.values, slots))
	for i, slot := range t.slots {
		grad.assign(g, slot, slots[i])
	}
}

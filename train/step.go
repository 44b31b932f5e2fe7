package train

import (
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
)

// ErrNotFinite is the error for a step whose loss or gradient is NaN or
// infinite. The step has changed nothing. It is [reprise.ErrNotFinite].
var ErrNotFinite = reprise.ErrNotFinite

const notFinite = "the loss or its gradient is not finite"

// A stepper takes one step of the optimizer, or changes nothing.
type stepper interface {
	// step trains on the batches. A rank that has already met a fault passes
	// it in, so that it still joins the others.
	step(ctx context.Context, batches []*data.Batch, now moment, fault error) error
	// stages lists the programs of a step.
	stages() []*stage
}

// A learner is what both kinds of step are made from, and where they leave their results.
type learner struct {
	objective
	vars    nn.Vars
	updater *optim.Updater
	options reprise.Options

	totals   totals
	gradNorm float64
	fetched  array.Map
}

// gradients builds the loss, what is fetched of it, and the gradients of its sum.
func (l *learner) gradients(in graph.Inputs) (loss nn.Loss, fetched, grads []*graph.Node) {
	g := in.Graph()
	loss, fetched = l.build(in)
	all := l.vars.All()
	for _, a := range g.Assignments() {
		if !slices.Contains(all, a.Variable) {
			g.Fail("loss", errors.Errorf("it assigns the variable %s, which a checkpoint would miss: put it in the model, tagged `nn:\",buffer\"`", a.Variable))
		}
	}
	if g.Err() != nil {
		return loss, fetched, nil
	}
	return loss, fetched, l.updater.Gradients(loss.Sum)
}

// descend builds the update, which commits only if the loss and the gradient
// are finite. It returns the gradient's norm.
func (l *learner) descend(grads []*graph.Node, sum, weight *graph.Node) *graph.Node {
	norm := l.updater.Apply(grads, weight)
	finite := nodes.And(nodes.IsFinite(norm), nodes.And(nodes.IsFinite(sum), nodes.IsFinite(weight)))
	nodes.Assert(finite, notFinite)
	return norm
}

// refused reports whether err comes from the check that descend builds.
func refused(err error) bool {
	if err == nil {
		return false
	}
	var assertion *nodes.AssertionError
	return errors.As(err, &assertion) && assertion.Message == notFinite
}

// A wholeStep is one program: forward, backward, check and update.
type wholeStep struct {
	*learner
	stage *stage
}

func newWholeStep(l *learner) wholeStep {
	return wholeStep{l, newStage("step", graph.Training, l.options, func(in graph.Inputs) []*graph.Node {
		loss, fetched, grads := l.gradients(in)
		if in.Graph().Err() != nil {
			return fetched
		}
		return append(fetched, l.descend(grads, loss.Sum, loss.Weight))
	})}
}

func (s wholeStep) stages() []*stage { return []*stage{s.stage} }

func (s wholeStep) step(ctx context.Context, batches []*data.Batch, now moment, fault error) error {
	if fault != nil {
		return fault
	}
	results, err := s.stage.runBatch(ctx, batches[0], now)
	if refused(err) {
		return s.trace(ctx, batches, now)
	}
	if err != nil {
		return err
	}
	s.totals.reset()
	s.record(results, &s.totals, s.fetched)
	s.gradNorm = results[len(results)-1].Float(0)
	return nil
}

// trace returns the error for a step that was refused. It replays the batches
// op by op, without the update, to find the first value that is not finite.
func (l *learner) trace(ctx context.Context, batches []*data.Batch, now moment) error {
	var undo undo
	defer undo.revert()
	replay := newStage("replay", graph.Training, reprise.Options{CheckFinite: true}, func(in graph.Inputs) []*graph.Node {
		loss, _, grads := l.gradients(in)
		undo.watch(in.Graph())
		return append(grads, loss.Sum, loss.Weight)
	})
	for i, b := range batches {
		if b.Rows == 0 {
			continue
		}
		if _, err := replay.runBatch(ctx, b, now.after(i)); errors.Is(err, ErrNotFinite) {
			return err
		}
	}
	return errors.Wrap(ErrNotFinite, "in the loss or its gradient") // on another rank, or as the sum of finite parts
}

// A tracedError is ErrNotFinite with the node at which it arose.
type tracedError struct{ at error }

func (e *tracedError) Error() string { return "in the loss or its gradient: " + e.at.Error() }
func (e *tracedError) Unwrap() error { return e.at }

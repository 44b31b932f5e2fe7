package train

import (
	"context"
	"math"

	"github.com/pkg/errors"
)

func (t *trainer) validateIfDue(ctx context.Context) error {
	if s := &t.state; t.cfg.Validation == nil || s.ValidatedAt == s.Steps || !s.due(t.cfg.ValidateEvery) {
		return nil
	}
	return t.validate(ctx)
}

func (t *trainer) validate(ctx context.Context) error {
	t.shareWeights()
	results, err := t.evaluate(ctx)
	if err != nil {
		return errors.Wrap(err, "validation")
	}
	if results.index(t.cfg.Monitor) < 0 {
		return errors.Errorf("Config.Monitor is %q, and the validation has only: %v", t.cfg.Monitor, results.means())
	}
	s := &t.state
	s.Validation, s.ValidatedAt, t.unsaved = results, s.Steps, true
	if s.Stale++; t.improves(results) {
		s.Best, s.BestAt, s.Stale = results, s.Steps, 0
		if t.cfg.KeepBest {
			t.best = lasting(t.vars).Values()
		}
	}
	if err = t.logValidation(); err == nil && t.cfg.OnValidation != nil {
		err = t.cfg.OnValidation(t.progress(results))
	}
	return t.team.agree(err)
}

// evaluate keeps the state that training carries apart from validation's.
func (t *trainer) evaluate(ctx context.Context) (totals, error) {
	vars := carried(t.vars)
	training := vars.Values()
	vars.ResetCarried()
	results, err := t.evaluator.sweep(ctx, t.cfg.Validation, t.state.Steps)
	_ = vars.Load(training) // the values are the variables' own
	return results, err
}

func (t *trainer) improves(results totals) bool {
	name := t.cfg.Monitor
	value, best := results.get(name).mean(), t.state.Best.get(name).mean()
	switch {
	case math.IsNaN(value):
		return false
	case t.state.Best.index(name) < 0:
		return true
	case t.cfg.Maximize:
		return value > best
	default:
		return value < best
	}
}

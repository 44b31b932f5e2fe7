package train

import (
	"context"
	"maps"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/files/runlog"
)

func reached(count, limit int) bool { return limit > 0 && count >= limit }

func (t *trainer) done() bool {
	c, s := &t.cfg, &t.state
	return reached(s.Steps, c.Steps) || reached(s.Epochs, c.Epochs) || reached(s.Stale, c.Patience)
}

func (t *trainer) loop(ctx context.Context) error {
	if t.done() {
		t.display.printf("the run in %s has already ended, at step %d: to train on, raise its limits; to start afresh, use another folder",
			t.cfg.Dir, t.state.Steps)
	}
	// The last run may have been stopped between a step and its validation.
	err := t.validateIfDue(ctx)
	for err == nil && !t.done() {
		err = t.sweep(ctx)
	}
	if err == nil && reached(t.state.Stale, t.cfg.Patience) {
		t.display.printf("stopping early: the validation %s has not improved since step %d", t.cfg.Monitor, t.state.BestAt)
	}
	return err
}

// sweep trains to the end of the epoch or of the run. A step waits for the
// batch that follows it, so that it knows whether it ends the epoch.
func (t *trainer) sweep(ctx context.Context) error {
	from := t.state.Position
	if t.state.betweenEpochs() {
		from = data.StartOf(t.state.Epochs)
	}
	for b, err := range t.reader.Resume(ctx, from) {
		if err != nil {
			return t.advance(ctx, nil, origin.Drop(err))
		}
		if len(t.pending) == t.cfg.Accumulate {
			if err := t.advance(ctx, b, nil); err != nil || t.done() {
				return err
			}
		}
		t.pending = append(t.pending, b)
	}
	switch {
	case len(t.pending) > 0:
		return t.advance(ctx, nil, nil)
	case t.state.betweenEpochs():
		return t.advance(ctx, nil, errNoBatches)
	default: // resumed under settings that drop the rest of the epoch
		t.state.Epochs, t.state.Through = t.state.Epochs+1, 0
		return nil
	}
}

// announcing lets a device upload the next batch while it runs this step.
func (t *trainer) announcing(ctx context.Context, next *data.Batch) context.Context {
	if t.cfg.Compile.Device == (reprise.Device{}) || next == nil || next.Rows == 0 {
		return ctx
	}
	arrays := maps.Clone(next.Arrays)
	// A batch that is used again still holds these, which change before each run.
	delete(arrays, keyInput)
	delete(arrays, stepsInput)
	return compile.WithUpcoming(ctx, arrays)
}

// advance takes a step on the pending batches, and does all that is then due. With no next batch, it ends the epoch.
func (t *trainer) advance(ctx context.Context, next *data.Batch, fault error) error {
	s, endsEpoch := &t.state, next == nil
	now := moment{int64(s.Seed) + t.team.seedOffset(), s.Batches, int64(s.Steps)}
	t.followFreezes()
	err := t.stepper.step(t.announcing(ctx, next), t.pending, now, fault)
	if err == nil {
		t.count(endsEpoch)
		err = t.afterStep(endsEpoch)
	} else {
		err = errors.Wrapf(err, "step %d", s.Steps+1)
	}
	if err := t.team.agree(err); err != nil {
		return err
	}
	if err := t.validateIfDue(ctx); err != nil || !s.due(t.cfg.SaveEvery) {
		return err
	}
	return t.save()
}

// count enters a step in the state, and lets go of its batches.
func (t *trainer) count(endsEpoch bool) {
	s, last := &t.state, t.pending[len(t.pending)-1]
	if s.betweenEpochs() {
		s.Epoch.reset()
	}
	s.Epoch.add(t.totals...)
	s.Window.add(t.totals...)
	s.GradNorm = runlog.Number(t.gradNorm)
	s.Steps++
	s.Batches += int64(len(t.pending))
	s.Position, s.Through = last.Position(), last.Progress()
	if endsEpoch {
		s.Epochs, s.Through = s.Epochs+1, 0
	}
	for _, b := range t.pending {
		b.Release()
	}
	t.pending, t.unsaved = t.pending[:0], true
}

func (t *trainer) afterStep(endsEpoch bool) error {
	if err := t.logStep(endsEpoch); err != nil || t.cfg.OnStep == nil {
		return err
	}
	p := t.progress(t.totals)
	p.Outputs = t.fetched
	return t.cfg.OnStep(p)
}

func (t *trainer) progress(ts totals) Progress {
	s := &t.state
	return Progress{Steps: s.Steps, Epochs: s.Epochs, Metrics: ts.meansIn(t.means), GradNorm: float64(s.GradNorm), Updater: t.updater, Rank: t.team.rank}
}

package train

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/files/tensorboard"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/optim"
)

// ErrStop is what a callback returns to end a run early, as a success.
var ErrStop = errors.New("stop training")

// Fit trains the variables of a model, found as by [nn.Variables], to minimize
// a loss over the batches of a reader.
//
// If ctx is cancelled or something fails, the model is left as it was after
// the last whole step, which the result describes. That step is saved in
// cfg.Dir, unless the error is [ErrNotFinite], or a device has failed and lost it.
func Fit(ctx context.Context, model any, loss LossFunc, reader *data.Reader, cfg Config) (Result, error) {
	if cfg.Dir != "" {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // a second signal kills
	}
	team, err := join(ctx, cfg.Cluster)
	if err != nil {
		return Result{}, errors.Wrap(err, "train")
	}
	t := &trainer{cfg: cfg, reader: reader, team: team}
	err = t.fit(ctx, model, loss)
	// Not deferred: a rank that panics must die, and not wait for the others.
	return t.result(), errors.Wrap(cmp.Or(err, team.leave()), "train")
}

// A trainer is one call of Fit. Its methods that involve the team return an
// error on all ranks or on none.
type trainer struct {
	cfg    Config
	reader *data.Reader
	team   *team
	lanes  lanes

	learner
	stepper   stepper
	trainable []bool // by variable, as the stepper has them
	evaluator *evaluator

	state   state
	best    array.Map // the weights, with KeepBest
	unsaved bool      // whether the state is ahead of the newest checkpoint
	unsafe  bool      // whether a save has failed

	folder      *folder          // on rank 0, with a Dir
	events      *tensorboard.Log // on rank 0, if asked for
	display     *display
	began       time.Time // as if the run had never stopped
	nextProfile time.Time
	pending     []*data.Batch
	means       Metrics // for callbacks
}

func (t *trainer) fit(ctx context.Context, model any, loss LossFunc) error {
	defer t.close()
	if err := t.team.agree(t.open(model, loss)); err != nil {
		return err
	}
	if err := t.startAlike(ctx); err != nil {
		return err
	}
	if err := t.team.agree(t.openEvents()); err != nil {
		return err
	}
	t.began = time.Now().Add(-t.state.Elapsed)
	err := t.loop(ctx)
	if err == nil || errors.Is(err, ErrStop) {
		err = t.finish(ctx)
	}
	if err != nil {
		return t.salvage(err)
	}
	return nil
}

// open does all the setting up that needs no other rank.
func (t *trainer) open(model any, loss LossFunc) (err error) {
	cfg := &t.cfg
	if loss == nil || t.reader == nil {
		return errors.New("Fit needs a loss and a reader")
	}
	if err := cfg.check(); err != nil {
		return errors.Wrap(err, "Config")
	}
	everyRecord := cfg.LogEvery > 0
	if cfg.setDefaults(); t.team.rank > 0 {
		cfg.Output = io.Discard
	}
	t.display = newDisplay(cfg.Output, everyRecord)
	if t.vars, err = nn.Variables(model); err != nil {
		return origin.Drop(err)
	}
	t.updater, err = optim.New(t.vars, cfg.Optimizer, optim.Options{Schedule: cfg.Schedule, ClipNorm: cfg.ClipNorm, Groups: cfg.Groups})
	if err != nil {
		return origin.Drop(err)
	}
	if err := t.shard(); err != nil {
		return err
	}
	t.state.Seed, t.means, t.fetched = cfg.Seed, Metrics{}, array.Map{}
	t.objective = objective{loss: loss, wantOutputs: cfg.OnStep != nil}
	t.evaluator = newEvaluator(loss, cfg.Compile, t.team)
	t.options = cfg.Compile
	keepsFolder := cfg.Dir != "" && t.team.rank == 0
	t.options.Profile = t.options.Profile || keepsFolder
	if t.newStepper(); keepsFolder {
		return t.resume()
	}
	return nil
}

func (t *trainer) close() {
	if t.display != nil {
		t.display.close()
	}
	if t.folder != nil {
		t.folder.close()
	}
	if t.events != nil {
		_ = t.events.Close() // each event was written whole
	}
}

// finish ends a run that went well.
func (t *trainer) finish(ctx context.Context) error {
	if err := t.team.agree(t.logTraining()); err != nil {
		return err
	}
	if t.cfg.Validation != nil && t.state.ValidatedAt != t.state.Steps {
		if err := t.validate(ctx); err != nil && !errors.Is(err, ErrStop) {
			return err
		}
	}
	t.shareWeights()
	if err := t.save(); err != nil {
		return err
	}
	var err error
	if t.best != nil {
		err = origin.Drop(lasting(t.vars).Load(t.best))
		t.state.Validation = t.state.Best
		t.display.printf("keeping the weights of step %d", t.state.BestAt)
	}
	return t.saveModel(err)
}

// salvage saves what a run that failed or was interrupted has done.
func (t *trainer) salvage(cause error) error {
	// Weights that led to a NaN must not push good checkpoints out.
	if t.cfg.Dir == "" || t.unsafe || errors.Is(cause, ErrNotFinite) {
		return cause
	}
	err := t.team.agree(t.fetchVariables())
	if err == nil {
		err = t.save()
	}
	if err == nil {
		err = t.saveModel(nil)
	}
	if err != nil {
		return errors.Wrapf(err, "%v; and then", cause)
	}
	if t.state.Steps > 0 {
		t.display.printf("saved step %d in %s; the same command goes on from there", t.state.Steps, t.cfg.Dir)
	}
	return cause
}

// fetchVariables brings them back from a device. If that has failed and lost them, to read them would panic.
func (t *trainer) fetchVariables() error {
	held := lease.New(slices.Concat(t.vars, t.updater.State()).All(), nil)
	held.Begin()
	defer held.End(nil)
	return held.Fetch()
}

func (t *trainer) result() Result {
	s := &t.state
	return Result{
		Steps: s.Steps, Epochs: s.Epochs, BestStep: s.BestAt, Rank: t.team.rank, Ranks: t.team.size,
		Train: s.Epoch.means(), Validation: s.Validation.means(),
	}
}

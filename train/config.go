package train

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/optim"
)

// Config says how [Fit] trains. Only Optimizer is required.
type Config struct {
	_ sealed.Growable

	Optimizer optim.Optimizer
	// Schedule, ClipNorm and Groups are as in [optim.Options].
	Schedule optim.Schedule
	ClipNorm float64
	Groups   []optim.Group

	// Epochs and Steps limit the run, resumed parts included: it ends at
	// whichever comes first. Zero is no limit, but with neither it is one epoch.
	Epochs, Steps int
	// Accumulate is the number of batches in a step. The default is 1.
	Accumulate int
	// Seed chooses the numbers of dropout and other random ops.
	Seed uint64

	// Validation is evaluated after each epoch, or else after every
	// ValidateEvery steps, and at the end.
	Validation    *data.Reader
	ValidateEvery int
	// Monitor names the validation metric that says which model is best: the
	// lowest, or with Maximize the highest. The default is "loss".
	Monitor  string
	Maximize bool
	// Patience, if positive, ends the run after that many validations in a row
	// that are no better than the best.
	Patience int
	// KeepBest leaves the model with its best weights, not its last.
	KeepBest bool

	// Dir is the run's folder, for checkpoints, metrics and the finished model.
	// If it holds a checkpoint, the run goes on from there. With a Dir, Ctrl-C
	// and SIGTERM act as if the context were cancelled.
	Dir string
	// SaveEvery is the number of steps between checkpoints. The default is an epoch.
	SaveEvery int
	// Keep is the number of checkpoints kept. The default is 3.
	Keep int
	// Metadata is saved with the weights, and comes back from [LoadMetadata]: a
	// vocabulary, for instance.
	Metadata map[string]string

	// TensorBoard names a folder that gets the metrics as TensorBoard's event files.
	TensorBoard string

	// Output gets a progress bar if it is a terminal, and otherwise plain
	// lines. The default is standard error; io.Discard keeps quiet.
	Output io.Writer
	// LogEvery is the number of steps that one record of metrics averages. The
	// default is 10, with plain lines for only some of the records.
	LogEvery int
	// OnStep and OnValidation are called after each step and each validation,
	// on every rank. They may freeze and unfreeze variables, the same on all ranks.
	// An error ends the run; [ErrStop] ends it as a success.
	OnStep, OnValidation func(Progress) error

	// Cluster, if set, shares each batch among the processes of a job.
	Cluster Cluster
	// Compile is given to the compiler.
	Compile reprise.Options
}

// Progress is what a callback is told. Its maps and arrays are reused: copy
// what should outlive the call.
type Progress struct {
	_ sealed.Growable

	// Steps and Epochs count what is complete.
	Steps, Epochs int
	// Metrics are those of the step or of the validation, over all ranks.
	Metrics Metrics
	// GradNorm is the norm of the last step's gradient, before clipping.
	GradNorm float64
	// Outputs holds, for OnStep, the loss's outputs on this rank's last batch.
	Outputs array.Map
	// Updater can tell and change the learning rate.
	Updater *optim.Updater
	// Rank is 0 unless there is a Cluster.
	Rank int
}

// Result says how a run ended.
type Result struct {
	_ sealed.Growable

	// Steps and Epochs count what is complete, resumed parts included.
	Steps, Epochs int
	// Train is averaged over the last epoch, or over as much of it as was done.
	Train Metrics
	// Validation is that of the weights that the model is left with, or nil.
	Validation Metrics
	// BestStep is the step with the best validation.
	BestStep int
	// Rank is this process's number among Ranks: 0 of 1 unless there is a Cluster.
	Rank, Ranks int
}

const (
	defaultKeep     = 3
	defaultLogEvery = 10
)

func (c *Config) check() error {
	watches := c.ValidateEvery > 0 || c.Patience > 0 || c.KeepBest || c.Monitor != "" || c.OnValidation != nil
	switch {
	case min(c.Epochs, c.Steps, c.Accumulate, c.ValidateEvery, c.Patience, c.SaveEvery, c.Keep, c.LogEvery) < 0:
		return errors.New("Epochs, Steps, Accumulate, ValidateEvery, Patience, SaveEvery, Keep and LogEvery cannot be negative")
	case watches && c.Validation == nil:
		return errors.New("ValidateEvery, Monitor, Patience, KeepBest and OnValidation need a Validation reader")
	case c.Maximize && cmp.Or(c.Monitor, lossName) == lossName:
		return errors.New("Maximize would prefer the highest loss: name another metric in Monitor")
	default:
		return checkMetadata(c.Metadata)
	}
}

func (c *Config) setDefaults() {
	if c.Epochs == 0 && c.Steps == 0 {
		c.Epochs = 1
	}
	c.Accumulate = cmp.Or(c.Accumulate, 1)
	c.Monitor = cmp.Or(c.Monitor, lossName)
	c.Keep = cmp.Or(c.Keep, defaultKeep)
	c.LogEvery = cmp.Or(c.LogEvery, defaultLogEvery)
	if c.Output == nil {
		c.Output = os.Stderr
	}
}

func (c Config) hasLazyOptimizer() bool {
	return slices.ContainsFunc(append(slices.Clip(c.Groups), optim.Group{Optimizer: c.Optimizer}), func(group optim.Group) bool {
		spec, _ := group.Optimizer.Spec() // optim.New has checked it.
		return spec.Lazy
	})
}

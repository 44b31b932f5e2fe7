package pretrained

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/train"
)

// FinetuneOptions are the settings of [Finetune]. Either Text or Image is required.
type FinetuneOptions struct {
	_ sealed.Growable

	// Text names the column of texts. Image names one of paths instead, of which the relative ones start at ImageDir.
	Text, Image, ImageDir string
	// Label names the column of classes. Without it, a language model is trained: causal or masked, as the network is.
	Label string

	// HoldOut is the share of the examples that is validated on. The default is 0.1; a negative one is none.
	HoldOut float64
	// BatchSize is the most examples in a batch. The default is 16 for a classifier, and 4 for a language model.
	BatchSize int
	// MaxLength is the most tokens in an example. The default is the model's limit, up to 512.
	MaxLength int
	// LR is the highest learning rate of the default optimizer: 5e-5, or with adapters 5e-4.
	LR float64
	// LoRA, if it has a Rank, trains adapters and the head, and nothing else.
	LoRA arch.LoRA

	// Load is given to [Load], with the head that the columns call for. Narrow storage needs LoRA.
	Load Options
	// Train is given to train.Fit, and its Seed also chooses the order, the held-out examples and
	// a new head. Without Epochs or Steps there are 3 epochs. Without an Optimizer it is AdamW
	// with a warm-up, a cosine decay, and gradients clipped to a norm of 1. Its Device and
	// its Precision default to those of Load.
	Train train.Config
}

// Finetune loads a model, gives it a head that fits, and trains it on the rows of a
// table, which it holds in memory. The classes are named by the values of their column.
// Rows without one are left out, and so are empty texts for a language model.
// [Model.Save] writes the result.
func Finetune(ctx context.Context, nameOrFolder string, table data.Source, options FinetuneOptions) (*Model, train.Result, error) {
	if options.Train.Output == nil {
		options.Train.Output = os.Stderr
	}
	m, goal, err := options.prepare(ctx, nameOrFolder, table)
	if err != nil {
		return nil, train.Result{}, wrap(err)
	}
	result, err := options.fit(ctx, m, goal)
	if err != nil {
		return nil, result, wrap(err)
	}
	return m, result, nil
}

func (o *FinetuneOptions) check() error {
	switch {
	case (o.Text == "") == (o.Image == ""):
		return errors.New("name either a column of texts or one of images")
	case o.Image != "" && o.Label == "":
		return errors.New("images need a column of labels")
	case o.BatchSize < 0 || o.MaxLength < 0 || !(o.LR >= 0):
		return errors.New("the batch size, the length and the learning rate cannot be negative")
	case !(o.HoldOut < 1):
		return errors.Errorf("holding out %v of the examples leaves none to train on", o.HoldOut)
	case o.LR != 0 && o.Train.Optimizer != nil:
		return errors.New("LR is for the default optimizer: set the rate in yours")
	case o.Load.Network.Storage != arch.Float32 && o.LoRA.Rank == 0:
		return errors.New("narrow or quantized weights are frozen, so they need LoRA")
	}
	return nil
}

func (o *FinetuneOptions) prepare(ctx context.Context, name string, table data.Source) (m *Model, goal objective, err error) {
	if err := o.check(); err != nil {
		return nil, goal, err
	}
	rows, leftOut, err := readRows(ctx, table, cmp.Or(o.Text, o.Image), o.Label)
	if err != nil {
		return nil, goal, err
	}
	if leftOut > 0 {
		fmt.Fprintf(o.Train.Output, "%d rows with no value in the column %q are left out\n", leftOut, cmp.Or(o.Label, o.Text))
	}
	for i, r := range rows {
		if o.Image != "" && !filepath.IsAbs(r.input) {
			rows[i].input = filepath.Join(o.ImageDir, r.input)
		}
	}
	if m, err = o.load(ctx, name, rows); err != nil {
		return nil, goal, err
	}
	const usualLength = 512
	if o.MaxLength > m.Network.MaxLength {
		return nil, goal, errors.Errorf("the length %d is more than the %d tokens that the model takes", o.MaxLength, m.Network.MaxLength)
	}
	o.MaxLength = cmp.Or(o.MaxLength, min(m.MaxLength(), usualLength))
	goal, err = m.objectiveFor(ctx, rows, o.MaxLength)
	return m, goal, err
}

func (o *FinetuneOptions) load(ctx context.Context, name string, rows []row) (m *Model, err error) {
	head := &o.Load.Network
	head.Task, head.Labels, head.NewHead, head.Seed = arch.LanguageModeling, nil, true, o.Train.Seed
	if o.Label != "" {
		head.Task = arch.Classify
		if head.Labels, err = classesOf(rows, o.Label); err != nil {
			return nil, err
		}
		fmt.Fprintln(o.Train.Output, describeClasses(rows, head.Labels))
	}
	switch m, err = Load(ctx, name, o.Load); {
	case err != nil:
		return nil, err
	case m.Tokenizer == nil && o.Image == "":
		return nil, errTakesImages
	case m.Tokenizer != nil && o.Image != "":
		return nil, errTakesTexts
	case o.LoRA.Rank != 0:
		return m, m.Network.Adapt(o.LoRA)
	}
	return m, nil
}

func (o *FinetuneOptions) fit(ctx context.Context, m *Model, goal objective) (train.Result, error) {
	reader, err := o.readers(m, goal.examples)
	if err != nil {
		return train.Result{}, err
	}
	if o.Train.Epochs == 0 && o.Train.Steps == 0 {
		o.Train.Epochs = 3
	}
	o.Train.Compile.Device = cmp.Or(o.Train.Compile.Device, o.Load.Compile.Device)
	o.Train.Compile.Precision = cmp.Or(o.Train.Compile.Precision, o.Load.Compile.Precision)
	if o.Train.Optimizer == nil {
		if err := o.setOptimizer(ctx, reader); err != nil {
			return train.Result{}, err
		}
	}
	vars, err := nn.Variables(m.Network)
	if err != nil {
		return train.Result{}, err
	}
	// Frozen weights would only fill the checkpoints.
	vars = slices.DeleteFunc(vars, func(v nn.Var) bool { return v.Kind == nn.Parameter && !v.Variable.Trainable() })
	return train.Fit(ctx, vars, goal.loss, reader, o.Train)
}

// readers returns the one to train on, and sets the one to validate on.
func (o *FinetuneOptions) readers(m *Model, examples data.Source) (*data.Reader, error) {
	config := data.Config{BatchSize: cmp.Or(o.BatchSize, 16), Seed: o.Train.Seed}
	if o.Label == "" { // Its logits are large.
		config.BatchSize = cmp.Or(o.BatchSize, 4)
	}
	if m.Tokenizer != nil {
		for length := 16; length < o.MaxLength; length = paddedLength(length + 1) {
			config.Buckets = append(config.Buckets, length)
		}
		config.Buckets = append(config.Buckets, o.MaxLength)
	}
	index, err := examples.Index()
	if err != nil {
		return nil, err
	}
	if count := float64(index.Sequences()); o.HoldOut >= 0 && o.Train.Validation == nil && count > 1 {
		var heldOut data.Source
		examples, heldOut = data.Split(examples, min(max(cmp.Or(o.HoldOut, 0.1), 1/count), 1-1/count), o.Train.Seed)
		if o.Train.Validation, err = data.NewReader(heldOut, config); err != nil {
			return nil, err
		}
	}
	return data.NewReader(examples, config)
}

func (o *FinetuneOptions) setOptimizer(ctx context.Context, reader *data.Reader) error {
	steps := o.Train.Steps
	if o.Train.Epochs > 0 {
		batches := 0
		for batch, err := range reader.Sweep(ctx, 0) { // This also finds a damaged image before any work is spent.
			if err != nil {
				return err
			}
			batches++
			batch.Release()
		}
		all := o.Train.Epochs * mathx.CeilDiv(batches, max(o.Train.Accumulate, 1))
		steps = min(cmp.Or(steps, all), all)
	}
	rate := 5e-5
	if o.LoRA.Rank != 0 {
		rate = 5e-4
	}
	o.Train.Optimizer, o.Train.ClipNorm = optim.AdamW{LR: cmp.Or(o.LR, rate)}, cmp.Or(o.Train.ClipNorm, 1)
	if warmup := max(steps/16, 1); o.Train.Schedule == nil {
		o.Train.Schedule = optim.Warmup(warmup, optim.Cosine(max(steps-warmup, 1), 0.1))
	}
	return nil
}

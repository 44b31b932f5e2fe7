// Tabular learns to predict one column of a CSV file from the others.
//
// The column is a class or a quantity. Tabular standardizes numbers, one-hot encodes
// text, holds out a fifth of the rows, stops early and keeps the best weights. A
// missing number counts as the mean, and rows without a target are left out.
//
// With -forest, an XGBoost or LightGBM model turns each row into the tree nodes that it
// visits, and a sparse linear layer learns from those. If the trees were trained on the
// rows held out, the validation figure is too good.
package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/examples/shared/cli"
	"github.com/reprise-ml/reprise/examples/tabular/tablemodel"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
	"github.com/reprise-ml/reprise/xla"
)

// learner is a model, and the way from a table's rows to its outputs and their labels.
type learner struct {
	model    any
	lr       float64
	prepare  func(rows data.Source) data.Source
	forward  func(in graph.Inputs) (outputs, labels *graph.Node)
	metadata map[string]string
}

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.Flags("tabular -target COLUMN [flags] FILE.csv\n\nLearns to predict a column, a class or a quantity, from the others.\nRows without it are left out.", stderr)
	var (
		target  = flags.String("target", "", "the `column` to predict")
		trees   = flags.String("forest", "", "an XGBoost or LightGBM `model`, whose trees make the features for a sparse linear layer")
		dir     = flags.String("dir", "", "a `folder` to save to, and to resume from; the serve example loads it")
		epochs  = flags.Int("epochs", 100, "the most passes over the rows")
		seed    = flags.Uint64("seed", 1, "chooses the first weights, the rows held out and the order")
		options reprise.Options
	)
	xla.AddFlag(flags, &options.Device)
	paths, err := cli.Parse(flags, args, 1)
	if err != nil {
		return err
	}
	if *target == "" {
		return cli.Misuse(flags, "-target is required")
	}
	file, err := data.OpenCSV(ctx, paths[0], data.CSVOptions{})
	if err != nil {
		return err
	}
	defer file.Close()
	for _, warning := range file.Warnings() {
		fmt.Fprintln(stderr, warning)
	}
	table, err := data.Missing{Policy: data.DropMissing}.Apply(ctx, file, *target)
	if err != nil {
		return err
	}
	for _, column := range slices.Sorted(maps.Keys(file.Missing())) {
		fmt.Fprintf(stderr, "%d rows have no %q\n", file.Missing()[column], column)
	}
	trainRows, validationRows := data.Split(table, 0.2, *seed)
	encoder, err := fitEncoder(ctx, table, trainRows, *target)
	if err != nil {
		return err
	}
	if classes := encoder.Classes(); classes != nil {
		fmt.Fprintf(stderr, "classes: %q\n", classes.Tokens()) // a misspelt label shows here as a class of its own
	}
	var l learner
	if *trees == "" {
		l, err = mlpLearner(encoder, *seed, stderr)
	} else {
		l, err = forestLearner(*trees, table, *target, encoder, *seed, stderr)
	}
	if err != nil {
		return err
	}
	training, err := data.NewReader(l.prepare(trainRows), data.Config{Seed: *seed})
	if err != nil {
		return err
	}
	validation, err := data.NewReader(l.prepare(validationRows), data.Config{BatchSize: 256, InOrder: true})
	if err != nil {
		return err
	}

	loss := func(in graph.Inputs) nn.Loss {
		outputs, labels := l.forward(in)
		return tablemodel.Loss(encoder, outputs, labels)
	}
	result, err := train.Fit(ctx, l.model, loss, training, train.Config{
		Optimizer:  optim.AdamW{LR: l.lr},
		Epochs:     *epochs,
		Validation: validation,
		Patience:   10,
		KeepBest:   true,
		Dir:        *dir,
		Metadata:   l.metadata,
		Output:     stderr,
		Compile:    options,
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(stdout, "validation", result.Validation)
	return nil
}

// fitEncoder measures the training rows only. The classes come from the whole
// table, since a rare one may fall among the rows held out.
func fitEncoder(ctx context.Context, table, trainRows data.Source, target string) (*data.Encoder, error) {
	whole, err := data.FitEncoder(ctx, table, data.EncoderOptions{Target: target, Output: io.Discard})
	if err != nil {
		return nil, err
	}
	options := data.EncoderOptions{Target: target, Task: data.Regress, Classes: whole.Classes(), Output: io.Discard}
	if options.Classes != nil {
		options.Task = data.Classify
	}
	return data.FitEncoder(ctx, trainRows, options)
}

func mlpLearner(encoder *data.Encoder, seed uint64, log io.Writer) (learner, error) {
	fmt.Fprintf(log, "features: %q\n", encoder.Features())
	for _, note := range encoder.Notes() {
		fmt.Fprintln(log, note)
	}
	metadata, err := tablemodel.Metadata(encoder)
	model := tablemodel.NewMLP(encoder, seed)
	forward := func(in graph.Inputs) (outputs, labels *graph.Node) {
		return model.Forward(in.Get("features")), in.Get("label")
	}
	return learner{model, 3e-3, encoder.Apply, forward, metadata}, err
}

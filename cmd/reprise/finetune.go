package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/pretrained"
	"github.com/reprise-ml/reprise/train"
)

// unfinishedRun is the folder inside -out that holds the checkpoints until the model is written.
const unfinishedRun = "unfinished-run"

func runFinetune(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := newFlagSet("finetune", "[flags] MODEL -data FILE -text COLUMN [-label COLUMN] -out DIR\n\nTrains a classifier on a table, or without -label a language model, and writes it to DIR.\n"+
		"If it is interrupted, the same command goes on from where it was.")
	var model networkFlags
	model.register(flags)
	table := tableFlags(flags)
	path := flags.String("data", "", "the table: a CSV, JSON, Parquet, Arrow or .xlsx `file`, or a quoted pattern of several")
	out := flags.String("out", "", "the `folder` for the model")
	run := flags.String("run", "", "keep the checkpoints and metrics in this `folder`, for reprise report")
	o := finetuneFlags(flags)
	name, rest, err := model.parse(flags, args, stdout, stderr)
	switch {
	case err != nil:
		return err
	case len(rest) > 0:
		return usageErrorf("unexpected argument %q: give the table with -data", rest[0])
	case *path == "" || *out == "" || (o.Text == "") == (o.Image == ""):
		return usageErrorf("give a table with -data, its column with -text or -image, and a folder with -out")
	case o.Train.Epochs < 1 || !(o.HoldOut >= 0 && o.HoldOut < 1):
		return usageErrorf("-epochs has to be positive, and -holdout from 0 to below 1")
	case o.HoldOut == 0:
		o.HoldOut = -1
	}
	source, err := openColumns(ctx, table, *path, cmp.Or(o.Text, o.Image), o.Label)
	if err != nil {
		return withFlagNames(err)
	}
	defer source.Close()
	printNotes(stderr, nil, notesOf(source))
	o.Load, o.ImageDir, o.LoRA.Seed = model.options, filepath.Dir(*path), o.Train.Seed
	o.Train.Dir, o.Train.Keep, o.Train.Output = cmp.Or(*run, filepath.Join(*out, unfinishedRun)), 1, stderr
	if filepath.Clean(o.Train.Dir) == filepath.Clean(*out) {
		return usageErrorf("-run and -out have to be different folders")
	}
	m, result, err := pretrained.Finetune(ctx, name, source, *o)
	if err == nil {
		err = m.Save(ctx, *out)
	}
	if err == nil && *run == "" {
		err = errors.WithStack(os.RemoveAll(o.Train.Dir))
	}
	if err != nil {
		return withFlagNames(origin.Drop(err))
	}
	printMetrics(stdout, "training", result.Train)
	printMetrics(stdout, "held out", result.Validation)
	fmt.Fprintf(stdout, "wrote %s, after %d steps\n", *out, result.Steps)
	return nil
}

func finetuneFlags(flags *flag.FlagSet) *pretrained.FinetuneOptions {
	o := &pretrained.FinetuneOptions{}
	flags.StringVar(&o.Text, "text", "", "the `column` of texts")
	flags.StringVar(&o.Image, "image", "", "the `column` of the paths of images, which start at the table's folder")
	flags.StringVar(&o.Label, "label", "", "the `column` of classes")
	flags.IntVar(&o.Train.Epochs, "epochs", 3, "passes over the table")
	flags.IntVar(&o.Train.Steps, "steps", 0, "stop after so many steps, if that comes first")
	flags.Float64Var(&o.LR, "lr", 0, "the highest learning `rate` (default 5e-5, or 5e-4 with -lora)")
	flags.IntVar(&o.LoRA.Rank, "lora", 0, "train adapters of this `rank`, and not the whole model")
	flags.IntVar(&o.BatchSize, "batch-size", 0, "the most examples in a batch (default 16, or 4 without -label)")
	flags.IntVar(&o.Train.Accumulate, "accumulate", 1, "the batches in a step")
	flags.IntVar(&o.MaxLength, "max-length", 0, "the most tokens in an example (default the model's limit, up to 512)")
	flags.Float64Var(&o.HoldOut, "holdout", 0.1, "the `share` of the examples to validate on")
	flags.IntVar(&o.Train.Compile.MemoryBudget, "memory-budget", 0, "the most `bytes` that the activations and gradients of a step may take")
	flags.Uint64Var(&o.Train.Seed, "seed", 0, "choose the order, the dropout and a new head")
	return o
}

// tableFlags registers those flags of a table that matter where all cells are text.
func tableFlags(flags *flag.FlagSet) *readFlags {
	table, all := &readFlags{}, flag.NewFlagSet("", flag.ContinueOnError)
	table.registerTable(all)
	for _, name := range []string{"delimiter", "header", "sheet", "no-quotes", "skip-lines", "max-line", "max-streams", "max-chunk", "max-spool"} {
		f := all.Lookup(name)
		flags.Var(f.Value, name, f.Usage)
	}
	return table
}

// openColumns reads a table's cells as they are written, so that 007 and None are classes like any other.
func openColumns(ctx context.Context, table *readFlags, path, input, label string) (*data.File, error) {
	o := &table.csv
	o.Types, o.Missing.NoDefaults = map[string]array.DType{input: array.String}, true
	if label != "" {
		o.Types[label] = array.String
	}
	o.Columns = slices.Sorted(maps.Keys(o.Types))
	return data.Glob(ctx, path, table.openTable)
}

func printMetrics(w io.Writer, title string, metrics train.Metrics) {
	if len(metrics) > 0 {
		fmt.Fprintf(w, "%s: %v\n", title, metrics)
	}
}

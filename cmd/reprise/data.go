package main

import (
	"context"
	"encoding/json"
	"io"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data"
)

const dataSynopsis = `[flags] FILE

Describes a data file: CSV, TSV, JSON Lines, Parquet, Arrow or Feather, .xlsx, CNTK Text
Format, IDX, .npy, .npz or plain text, perhaps compressed with gzip. FILE may also be a quoted
pattern such as 'part-*.csv', or a folder with a folder of images for each class.

With -batches, it prints instead which sequences each batch would hold, by their position
in the file from 0.`

func runData(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := newFlagSet("data", dataSynopsis)
	asJSON := flags.Bool("json", false, "print the counts and sums as JSON")
	var (
		reading  readFlags
		batching batchFlags
	)
	reading.register(flags)
	batching.register(flags)
	path, err := parseOneFile(flags, args, stdout)
	if err != nil {
		return err
	}
	if err := batching.check(); err != nil {
		return err
	}
	file, err := data.Glob(ctx, path, reading.open)
	if err != nil {
		return withFlagNames(err)
	}
	defer file.Close()
	var notes []string
	if *asJSON || batching.count > 0 { // otherwise the report has them
		notes = notesOf(file)
	}
	printNotes(stderr, file.BadLines(), notes)
	if batching.count > 0 {
		return batching.print(ctx, stdout, file)
	}
	summary, err := summarizeData(ctx, file)
	switch {
	case err != nil:
		return withFlagNames(err)
	case *asJSON:
		return errors.WithStack(json.NewEncoder(stdout).Encode(summary))
	}
	return summary.report(stdout, file)
}

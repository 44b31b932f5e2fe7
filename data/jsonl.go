package data

import (
	"context"
	"fmt"

	"github.com/reprise-ml/reprise/data/internal/jsonl"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// JSONLOptions says how to read JSON Lines.
type JSONLOptions struct {
	_ sealed.Growable

	FileOptions
	// Columns lists the keys to read; by default, all. Names match as in
	// [Index.Stream], and the streams take the spelling given here.
	Columns []string
	// Vectors lists the keys whose lists are one sample of a fixed shape, such
	// as an embedding, rather than a sequence of samples.
	Vectors []string
	// Missing deals with null, NaN and absent keys. An absent list is empty.
	Missing Missing
}

// OpenJSONL opens a file with one JSON object on each line, which is a sequence.
// Each key is a stream, and those of nested objects are named "outer.inner". A
// list is a timed stream. OpenJSONL reads and checks the whole file once; a
// fault in it is a [*ParseError].
//
// The file may also be one JSON array of objects, or a table as pandas' to_json
// writes it by default.
//
// A list of lists has samples of a fixed shape. A list of objects cannot be a stream:
// leave it out with Columns. A key keeps one type through the file, and a number in
// quotes is text. DropMissing and RefuseMissing take a second pass.
func OpenJSONL(ctx context.Context, path string, options JSONLOptions) (*File, error) {
	if err := options.Missing.check(); err != nil {
		return nil, here.Wrapf(err, "JSONLOptions")
	}
	lines := jsonl.Options{Columns: options.Columns, Vectors: options.Vectors, Missing: options.Missing.plain()}
	kind := textKind{
		settings: fmt.Sprintf("%#v", options), prepare: jsonl.Prepare,
		reopen: func(ctx context.Context) (Source, error) { return OpenJSONL(ctx, path, options) },
	}
	file, _, err := scanFile(ctx, path, options.FileOptions, kind, func() scan.Format { return jsonl.New(lines) })
	if err != nil {
		return nil, err
	}
	file.omitsEmpty = options.Missing.Policy == KeepMissing
	return file, nil
}

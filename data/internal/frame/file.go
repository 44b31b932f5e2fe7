package frame

import (
	"cmp"
	"context"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/files/datafile"
)

// Options are those of either format.
type Options struct {
	Columns, Text []string
	TempDir       string
	Limits        data.Limits
}

// File is an open file of either format, and what a first pass has learnt of it.
type File struct {
	Content *datafile.File
	Limit   int64 // of a decoded chunk, in bytes
	Index   data.Index
	Counts  [][]int // of the values in each chunk's columns
	Missing map[string]int64

	format string
}

// Open opens the file, and has survey fill in the rest of f. format starts the errors.
func (f *File) Open(ctx context.Context, format, path string, o *Options, survey func() error) error {
	content, err := datafile.Open(ctx, path, datafile.Options{TempDir: o.TempDir, SpoolBytes: cmp.Or(o.Limits.SpoolBytes, datafile.DefaultSpoolBytes)})
	if err != nil {
		return errors.Wrap(err, format)
	}
	limit := min(cmp.Or(o.Limits.DecodedBytes, datafile.DefaultDecodedBytes), datafile.MaxDecodedBytes)
	*f = File{Content: content, Limit: limit, Missing: map[string]int64{}, format: format}
	if err = f.guard(survey); err != nil {
		_ = content.Close()
	}
	return err
}

// guard names the file in an error, and stops the panics that a corrupt one can
// cause in a library.
func (f *File) guard(read func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			if err, _ = p.(error); !errors.Is(err, data.ErrLimit) {
				err = errors.Errorf("the file is corrupt: %v", p)
			}
		}
		err = errors.Wrapf(err, "%s: %s", f.format, f.Content.Path)
	}()
	return read()
}

// Load returns the chunk that fill decodes. unit is the format's word for a chunk.
func (f *File) Load(unit string, number int, fill func(data.Chunk) error) (data.Chunk, error) {
	if number < 0 || number >= len(f.Counts) {
		return nil, errors.Errorf("%s: there is no %s %d among %d", f.format, unit, number, len(f.Counts))
	}
	chunk := make(data.Chunk, len(f.Index.Streams))
	if err := f.guard(func() error { return fill(chunk) }); err != nil {
		return nil, err
	}
	return chunk, nil
}

// PastLimit returns the error for a chunk that decodes to too much.
func (f *File) PastLimit() error {
	return datafile.PastLimit(advice.RaiseDecodedBytes, "it decodes to more than %d bytes", f.Limit)
}

// Close frees the disk space of spooled content.
func (f *File) Close() error { return errors.Wrap(f.Content.Close(), f.format) }

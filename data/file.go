package data

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/datafile"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// ErrChanged is the error for a file that changed after it was opened.
var ErrChanged = datafile.ErrChanged

// FileOptions holds the settings that all file formats share.
type FileOptions struct {
	_ sealed.Growable

	// ChunkBytes is about what a chunk holds once decoded. The default is 1 MiB.
	ChunkBytes int
	// BadLines is how many lines of a CSV, JSON Lines or CTF file may be
	// faulty. They are left out, and listed by [File.BadLines].
	BadLines int
	// IndexCache is a folder that keeps the result of the indexing pass over a
	// text file, so that opening the same file again skips the pass.
	IndexCache string
	// TempDir is where gzip files, pipes and text that is not UTF-8 are
	// spooled. The default is os.TempDir.
	TempDir string
	Limits  Limits
}

func (o *FileOptions) setDefaults() error {
	l := o.Limits
	if min(o.ChunkBytes, o.BadLines, l.LineBytes, l.Dimension, l.Streams) < 0 || min(l.DecodedBytes, l.SpoolBytes) < 0 {
		return errors.New("ChunkBytes, BadLines and Limits cannot be negative")
	}
	o.ChunkBytes = min(cmp.Or(o.ChunkBytes, defaultChunkBytes), maxSetting)
	return nil
}

// open sets the defaults and opens the file, which may or may not have lines.
func (o *FileOptions) open(ctx context.Context, path string, lines bool) (*datafile.File, error) {
	if err := o.setDefaults(); err != nil {
		return nil, err
	}
	limits := o.Limits.orDefaults()
	options := datafile.Options{TempDir: o.TempDir, SpoolBytes: limits.SpoolBytes}
	if lines {
		options.LineBytes = limits.LineBytes
	}
	return datafile.Open(ctx, path, options)
}

// ParseError is a fault at a place in a text file.
type ParseError struct {
	_ sealed.Growable

	Path   string
	Line   int64  // from 1
	Column string // the column, key or stream, if the fault is in one
	Err    error
}

func (e *ParseError) Error() string {
	if e.Column == "" {
		return fmt.Sprintf("%s: line %d: %v", e.Path, e.Line, e.Err)
	}
	return fmt.Sprintf("%s: line %d, column %.60q: %v", e.Path, e.Line, e.Column, e.Err)
}

func (e *ParseError) Unwrap() error { return e.Err }

// File is a [Source] that reads one or more files.
type File struct {
	withPast

	src      Source
	notes    []string
	warnings []error
	bad      []*ParseError
	missing  map[string]int64
	closers  []func() error

	omitsEmpty bool // a stream that has no value may be left out, as a key is in JSON
}

// Index implements [Source].
func (f *File) Index() (*Index, error) { return f.src.Index() }

// Load implements [Source].
func (f *File) Load(ctx context.Context, chunk int) (Chunk, error) { return f.src.Load(ctx, chunk) }

// Notes says, for a person, what was detected or assumed about the file: its
// encoding, its delimiter, lines above the header and the like. The
// [File.Warnings] come first.
func (f *File) Notes() []string {
	var notes []string
	for _, warning := range f.warnings {
		notes = append(notes, warning.Error())
	}
	return append(notes, f.notes...)
}

// Warnings returns the notes about readings that could be wrong. Each says what settles it.
func (f *File) Warnings() []error { return slices.Clone(f.warnings) }

// BadLines returns the faults of the lines that were left out.
func (f *File) BadLines() []*ParseError { return slices.Clone(f.bad) }

// Missing returns how many values were missing, for each column that had any,
// before the [Missing] policy dealt with them.
func (f *File) Missing() map[string]int64 { return maps.Clone(f.missing) }

// Close frees the disk space of spooled content, which otherwise lasts until
// the process ends.
func (f *File) Close() error {
	var first error
	for _, closer := range f.closers {
		first = cmp.Or(first, closer())
	}
	return here.Wrap(first)
}

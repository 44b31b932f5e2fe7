package data

import (
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/past"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// textKind says how to open a text file.
type textKind struct {
	settings string // the options that the index depends on
	unbroken bool   // lines may have any length
	raw      bool   // bytes are taken as they are, in no encoding
	prepare  scan.Prepare
	// reopen is the caller, if the first release read some of its files differently.
	reopen func(ctx context.Context) (Source, error)
}

// scanFile indexes a text file, and returns it with the format that decodes it.
func scanFile[F scan.Format](ctx context.Context, path string, options FileOptions, kind textKind, newFormat func() F) (_ *File, format F, err error) {
	content, err := options.open(ctx, path, !kind.unbroken)
	if err != nil {
		return nil, format, here.Wrap(err)
	}
	defer func() {
		if err = here.Wrap(asParseError(content.Path, err)); err != nil {
			_ = content.Close()
		}
	}()
	text, err := scan.Open(ctx, content, scan.Options{
		ChunkBytes: options.ChunkBytes, BadLines: options.BadLines, Limits: options.Limits.orDefaults(),
		FirstRules: past.Rules(ctx), Raw: kind.raw, Prepare: kind.prepare, CacheFolder: options.IndexCache, CacheKey: kind.settings,
	}, newFormat)
	if err != nil {
		return nil, format, err
	}
	index := newIndex(text.Streams, text.Chunks, text.Fingerprint())
	if err := checkStreams(index.Streams); err != nil {
		return nil, format, errors.Wrap(err, content.Path)
	}
	f := &File{notes: slices.Concat(content.Notes, text.Notes), missing: text.Missing, closers: []func() error{content.Close}}
	f.warnings = text.Warnings()
	if text.Revised && !past.Rules(ctx) {
		f.withPast = sealed.New(past.OfFile(ctx, f, path, kind.reopen))
	}
	for _, fault := range text.Faults() {
		f.bad = append(f.bad, newParseError(content.Path, fault))
	}
	f.src = &derived{index: index, load: func(_ context.Context, chunk int) (Chunk, error) {
		columns, err := text.Load(chunk)
		if err != nil {
			return nil, err
		}
		return newChunk(columns), nil
	}}
	return f, text.Format, nil
}

func newParseError(path string, fault *scan.Fault) *ParseError {
	return &ParseError{Path: path, Line: fault.Line, Column: fault.Column, Err: fault.Err}
}

// asParseError gives a fault at a line its public type, and leaves other errors alone.
func asParseError(path string, err error) error {
	if fault := (*scan.Fault)(nil); errors.As(err, &fault) {
		return newParseError(path, fault)
	}
	return err
}

package scan

import (
	"context"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/schema"
	"github.com/reprise-ml/reprise/internal/files/datafile"
)

// Format is a kind of text file. Its exported fields hold what Index learnt and
// Decode needs, and are cached with the index.
type Format interface {
	// Index scans the file, tells x of each sequence, and sets x.Streams.
	Index(ctx context.Context, x *Indexer) error
	// Decode parses a chunk's text, which Index has checked.
	Decode(t *Index, chunk int, b *Block) ([]schema.Column, error)
}

// Options are the settings that all formats share, with their defaults filled in.
type Options struct {
	ChunkBytes, BadLines int
	Limits               datafile.Limits
	// FirstRules reads as the first release did. See package past.
	FirstRules bool
	// Raw takes the bytes as they are, in no encoding.
	Raw     bool
	Prepare Prepare // or nil
	// CacheFolder, unless it is "", keeps the index under CacheKey, which must
	// cover every setting that the index depends on.
	CacheFolder, CacheKey string
}

// Prepare may replace a text that begins at start. It returns where the text now begins.
type Prepare func(ctx context.Context, content *datafile.File, start int64, limits datafile.Limits) (int64, error)

// File is a text file that has been indexed.
type File[F Format] struct {
	*Index
	Format  F
	content *datafile.File
}

// Open indexes a file, which stays the caller's to close. newFormat is called for
// each attempt at it.
func Open[F Format](ctx context.Context, content *datafile.File, options Options, newFormat func() F) (_ *File[F], err error) {
	fresh := Indexer{Options: options, file: content, line: 1}
	if !options.Raw {
		if fresh.offset, err = content.AsText(ctx); err != nil {
			return nil, err
		}
		fresh.wide = fresh.offset > 0
	}
	if options.Prepare != nil {
		if fresh.offset, err = options.Prepare(ctx, content, fresh.offset, options.Limits); err != nil {
			return nil, err
		}
	}
	cache, format := newIndexCache(content, &options), newFormat()
	if t := cache.read(format); t != nil {
		if t.Windows1252 {
			if err := content.FromWindows1252(ctx); err != nil {
				return nil, err
			}
		}
		return &File[F]{t, format, content}, nil
	}
	format = newFormat()
	t, err := fresh.run(ctx, format)
	if errors.Is(err, errWindows1252) {
		fresh.Windows1252, format = true, newFormat()
		if err = content.FromWindows1252(ctx); err == nil {
			t, err = fresh.run(ctx, format)
		}
	}
	if err != nil {
		return nil, err
	}
	cache.write(t, format)
	return &File[F]{t, format, content}, nil
}

// run makes the indexing pass with a copy of the indexer.
func (x *Indexer) run(ctx context.Context, format Format) (*Index, error) {
	x = new(*x)
	x.Missing = map[string]int64{}
	if err := format.Index(ctx, x); err != nil {
		return nil, err
	}
	if x.Sequences() == 0 {
		if len(x.Bad) > 0 {
			return nil, errors.Wrapf(x.Bad[0].err(), "%s has no good line; line %d", x.Path(), x.Bad[0].Line)
		}
		return nil, errors.Errorf("%s has no data: %s", x.Path(), strings.Join(append(x.Notes[max(0, len(x.Notes)-3):], "no row is left"), "; "))
	}
	for i := range x.Chunks {
		if err := x.Limits.CheckDecoded(max(x.Chunks[i].Bytes, x.Spans[i].Size)); err != nil {
			return nil, x.Fault(x.Spans[i].Line, "", err)
		}
	}
	return &x.Index, nil
}

// Load reads and decodes a chunk. It may be called from several goroutines at once.
func (f *File[F]) Load(chunk int) ([]schema.Column, error) {
	return f.Spans[chunk].read(f.content, func(b *Block) ([]schema.Column, error) {
		columns, err := f.Format.Decode(f.Index, chunk, b)
		return columns, errors.Wrap(err, f.content.Path)
	})
}

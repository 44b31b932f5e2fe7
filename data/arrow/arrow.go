// Package arrow reads Arrow's files and streams, and so Feather version 2, as a
// [data.Source]. It is a package of its own so that only its users link an Arrow library.
//
// A row is a sequence, and a record batch is a chunk. Columns become streams as in
// package parquet: a field of a struct is named "outer.inner", a list is a timed
// stream, and a date is an integer with a [data.Stream.Tick]. A dictionary gives its values.
package arrow

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/files/datafile"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Options says how to read an Arrow file.
type Options struct {
	_ sealed.Growable

	// Columns lists the columns to read; by default, all. Names match as in
	// [data.Index.Stream], and the streams take the spelling given here.
	Columns []string
	// Text lists columns of numbers to read as text, such as ids.
	Text []string
	// TempDir is where an Arrow stream, a gzip file or a pipe is spooled. The default is os.TempDir.
	TempDir string
	// Limits bounds the columns, and what a record batch decodes to.
	Limits data.Limits
}

// File is an open Arrow file. A null is NaN, which makes its column float64,
// or "" in text, and a null list is empty. [data.Missing.Apply] sets another policy.
type File struct {
	content *datafile.File
	reader  *ipc.FileReader
	limit   int64
	columns []column
	index   data.Index
	counts  [][]int // of the values in each batch's columns
	missing map[string]int64
}

// Open opens an Arrow or Feather file. It reads and checks the chosen columns once.
func Open(ctx context.Context, path string, options Options) (*File, error) {
	limits := options.Limits
	content, err := datafile.Open(ctx, path, datafile.Options{TempDir: options.TempDir, SpoolBytes: cmp.Or(limits.SpoolBytes, datafile.DefaultSpoolBytes)})
	if err != nil {
		return nil, errors.Wrap(err, "arrow")
	}
	f := &File{content: content, missing: map[string]int64{}, limit: min(cmp.Or(limits.DecodedBytes, datafile.DefaultDecodedBytes), datafile.MaxDecodedBytes)}
	if err := f.guard(func() error { return f.open(ctx, &options) }); err != nil {
		_ = content.Close()
		return nil, err
	}
	return f, nil
}

// guard names the file in an error, and stops the panics that a corrupt one can
// cause in the library.
func (f *File) guard(read func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			if err, _ = p.(error); !errors.Is(err, data.ErrLimit) {
				err = errors.Errorf("the file is corrupt: %v", p)
			}
		}
		err = errors.Wrapf(err, "arrow: %s", f.content.Path)
	}()
	return read()
}

// bounded refuses a buffer past the limit, since the library allocates whatever a file claims.
type bounded struct {
	memory.Allocator
	limit int64
}

func (b bounded) Allocate(size int) []byte { return b.Allocator.Allocate(b.checked(size)) }

func (b bounded) Reallocate(size int, old []byte) []byte {
	return b.Allocator.Reallocate(b.checked(size), old)
}

func (b bounded) checked(size int) int {
	if int64(size) > b.limit {
		panic(pastLimit(b.limit))
	}
	return size
}

func pastLimit(limit int64) error {
	return datafile.PastLimit(advice.RaiseDecodedBytes, "it decodes to more than %d bytes", limit)
}

func (f *File) open(ctx context.Context, options *Options) error {
	const unreadable = "the file is truncated or corrupt, or is not Arrow"
	head, err := f.content.Head(len(ipc.Magic))
	if err != nil {
		return err
	}
	if f.index.Fingerprint, err = f.content.Fingerprint(); err != nil {
		return err
	}
	settings := []ipc.Option{ipc.WithAllocator(bounded{memory.NewGoAllocator(), f.limit}), ipc.WithBodySizeLimit(f.content.Size)}
	if strings.HasPrefix(string(head), "FEA1") {
		return errors.New("this is Feather version 1: save it as version 2")
	} else if !slices.Equal(head, ipc.Magic) {
		if err := f.content.Convert(ctx, func(from *datafile.File, to io.Writer) error { return streamToFile(from, to, settings) }); err != nil {
			return errors.Wrap(err, unreadable)
		}
		settings[1] = ipc.WithBodySizeLimit(f.content.Size)
	}
	if f.reader, err = ipc.NewFileReader(io.NewSectionReader(f.content, 0, f.content.Size), settings...); err != nil {
		return errors.Wrap(err, unreadable)
	}
	if f.columns, err = chooseColumns(f.reader.Schema(), options); err != nil {
		return err
	}
	for batch := range f.reader.NumRecords() {
		if err := f.withBatch(ctx, batch, f.survey); err != nil {
			return err
		}
	}
	for _, c := range f.columns {
		f.index.Streams = append(f.index.Streams, data.Stream{
			Name: c.Name, DType: c.StreamType(), Shape: c.Inner, Timed: c.Lists > 0, Tick: c.Tick, RowLabel: c.RowLabel, Untyped: c.Untyped,
		})
	}
	return nil
}

// streamToFile gives a stream the footer by which batches are read in any order.
func streamToFile(from *datafile.File, to io.Writer, settings []ipc.Option) error {
	r, err := ipc.NewReader(from.Reader(0), settings...)
	if err != nil {
		return errors.WithStack(err)
	}
	defer r.Release()
	w, err := ipc.NewFileWriter(to, ipc.WithSchema(r.Schema()))
	for err == nil && r.Next() {
		err = w.Write(r.RecordBatch())
	}
	if err = cmp.Or(err, r.Err()); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(w.Close())
}

func (f *File) withBatch(ctx context.Context, i int, use func(arrow.RecordBatch) error) error {
	if err := ctx.Err(); err != nil {
		return errors.WithStack(err)
	}
	batch, err := f.reader.RecordBatchAt(i)
	if err == nil {
		defer batch.Release()
		err = use(batch)
	}
	return errors.Wrapf(err, "record batch %d", i)
}

func (f *File) survey(batch arrow.RecordBatch) error {
	if rows := batch.NumRows(); rows < 0 || rows > f.limit/valueBytes {
		return pastLimit(f.limit)
	}
	info, counts := data.ChunkInfo{Sequences: int(batch.NumRows())}, make([]int, len(f.columns))
	if slices.ContainsFunc(f.columns, func(c column) bool { return c.Lists > 0 }) {
		info.Lengths = make([]int32, info.Sequences)
	}
	for i := range f.columns {
		c := &f.columns[i]
		w := walker{column: c, measure: true, visit: func(v value) error {
			if counts[i]++; v.missing {
				f.missing[c.Name]++
			}
			c.see(v)
			if info.Bytes += c.size(v); info.Bytes > f.limit {
				return pastLimit(f.limit)
			}
			return nil
		}}
		for row := range info.Sequences {
			samples, err := w.row(batch, row)
			if err != nil {
				return errors.Wrapf(err, "column %q, row %d", c.Name, row+1)
			}
			if info.Lengths != nil {
				info.Lengths[row] = max(info.Lengths[row], int32(samples))
			}
		}
	}
	f.index.Chunks, f.counts = append(f.index.Chunks, info), append(f.counts, counts)
	return nil
}

// Index implements [data.Source].
func (f *File) Index() (*data.Index, error) { return &f.index, nil }

// Load implements [data.Source].
func (f *File) Load(ctx context.Context, batch int) (data.Chunk, error) {
	if batch < 0 || batch >= len(f.counts) {
		return nil, errors.Errorf("arrow: there is no record batch %d among %d", batch, len(f.counts))
	}
	chunk := make(data.Chunk, len(f.columns))
	err := f.guard(func() error {
		return f.withBatch(ctx, batch, func(b arrow.RecordBatch) (err error) {
			for i := 0; i < len(chunk) && err == nil; i++ {
				chunk[i], err = f.loadColumn(b, i, f.counts[batch][i])
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return chunk, nil
}

func (f *File) loadColumn(batch arrow.RecordBatch, i, values int) (data.Column, error) {
	c, n := &f.columns[i], 0
	out := data.Column{Values: array.Zeros(f.index.Streams[i].DType, append([]int{values / c.Inner.Size()}, c.Inner...)...)}
	w := walker{column: c, visit: func(v value) error {
		c.set(out.Values, n, v)
		n++
		return nil
	}}
	if c.Lists > 0 {
		out.Starts = []int32{0}
	}
	for row := range int(batch.NumRows()) {
		if _, err := w.row(batch, row); err != nil {
			return out, err
		}
		if c.Lists > 0 {
			out.Starts = append(out.Starts, int32(n/c.Inner.Size()))
		}
	}
	return out, nil
}

// Notes says, for a person, which columns are not read in the type that the file gives.
func (f *File) Notes() (notes []string) {
	for _, c := range f.columns {
		notes = append(notes, c.Notes()...)
	}
	return notes
}

// Missing returns how many values are null or NaN, for each column that has any.
func (f *File) Missing() map[string]int64 { return maps.Clone(f.missing) }

// Close frees the disk space that a file takes if it was spooled.
func (f *File) Close() error { return errors.Wrap(f.content.Close(), "arrow") }

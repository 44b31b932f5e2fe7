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
	"github.com/reprise-ml/reprise/data/internal/frame"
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
	file    frame.File
	reader  *ipc.FileReader
	columns []column
}

// Open opens an Arrow or Feather file. It reads and checks the chosen columns once.
func Open(ctx context.Context, path string, options Options) (*File, error) {
	f, o := new(File), &frame.Options{Columns: options.Columns, Text: options.Text, TempDir: options.TempDir, Limits: options.Limits}
	if err := f.file.Open(ctx, "arrow", path, o, func() error { return f.open(ctx, o) }); err != nil {
		return nil, err
	}
	return f, nil
}

// bounded refuses a buffer past the limit, since the library allocates whatever a file claims.
type bounded struct {
	memory.Allocator
	file *frame.File
}

func (b bounded) Allocate(size int) []byte { return b.Allocator.Allocate(b.checked(size)) }

func (b bounded) Reallocate(size int, old []byte) []byte {
	return b.Allocator.Reallocate(b.checked(size), old)
}

func (b bounded) checked(size int) int {
	if int64(size) > b.file.Limit {
		panic(b.file.PastLimit())
	}
	return size
}

func (f *File) open(ctx context.Context, options *frame.Options) error {
	const unreadable = "the file is truncated or corrupt, or is not Arrow"
	head, err := f.file.Content.Head(len(ipc.Magic))
	if err != nil {
		return err
	}
	if f.file.Index.Fingerprint, err = f.file.Content.Fingerprint(); err != nil {
		return err
	}
	settings := []ipc.Option{ipc.WithAllocator(bounded{memory.NewGoAllocator(), &f.file}), ipc.WithBodySizeLimit(f.file.Content.Size)}
	if strings.HasPrefix(string(head), "FEA1") {
		return errors.New("this is Feather version 1: save it as version 2")
	} else if !slices.Equal(head, ipc.Magic) {
		if err := f.file.Content.Convert(ctx, func(from *datafile.File, to io.Writer) error { return streamToFile(from, to, settings) }); err != nil {
			return errors.Wrap(err, unreadable)
		}
		settings[1] = ipc.WithBodySizeLimit(f.file.Content.Size)
	}
	if f.reader, err = ipc.NewFileReader(io.NewSectionReader(f.file.Content, 0, f.file.Content.Size), settings...); err != nil {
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
		f.file.Index.Streams = append(f.file.Index.Streams, c.Stream())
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
	if rows := batch.NumRows(); rows < 0 || rows > f.file.Limit/valueBytes {
		return f.file.PastLimit()
	}
	info, counts := data.ChunkInfo{Sequences: int(batch.NumRows())}, make([]int, len(f.columns))
	if slices.ContainsFunc(f.columns, func(c column) bool { return c.Lists > 0 }) {
		info.Lengths = make([]int32, info.Sequences)
	}
	for i := range f.columns {
		c := &f.columns[i]
		w := walker{column: c, measure: true, visit: func(v value) error {
			if counts[i]++; v.missing {
				f.file.Missing[c.Name]++
			}
			c.see(v)
			if info.Bytes += c.size(v); info.Bytes > f.file.Limit {
				return f.file.PastLimit()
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
	f.file.Index.Chunks, f.file.Counts = append(f.file.Index.Chunks, info), append(f.file.Counts, counts)
	return nil
}

// Index implements [data.Source].
func (f *File) Index() (*data.Index, error) { return &f.file.Index, nil }

// Load implements [data.Source].
func (f *File) Load(ctx context.Context, batch int) (data.Chunk, error) {
	return f.file.Load("record batch", batch, func(chunk data.Chunk) error {
		return f.withBatch(ctx, batch, func(b arrow.RecordBatch) (err error) {
			for i := 0; i < len(chunk) && err == nil; i++ {
				chunk[i], err = f.loadColumn(b, i, f.file.Counts[batch][i])
			}
			return err
		})
	})
}

func (f *File) loadColumn(batch arrow.RecordBatch, i, values int) (data.Column, error) {
	c, n := &f.columns[i], 0
	out := data.Column{Values: array.Zeros(f.file.Index.Streams[i].DType, append([]int{values / c.Inner.Size()}, c.Inner...)...)}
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
func (f *File) Missing() map[string]int64 { return maps.Clone(f.file.Missing) }

// Close frees the disk space that a file takes if it was spooled.
func (f *File) Close() error { return f.file.Close() }

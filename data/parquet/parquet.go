// Package parquet reads Parquet files as a [data.Source]. It is a package of its
// own so that only its users link a Parquet library.
//
// A row is a sequence, and a row group is a chunk. Each column is a stream, a
// field of a struct is named "outer.inner", and a list is a timed stream. Types
// that arrays lack are widened, decimals become float64, and dates and times
// stay the integers that the file holds, with their unit in [data.Stream.Tick]. A list
// of lists has samples of one shape. Integers that no type of number would hold
// exactly become text, and [File.Notes] says so.
//
// The size of a row group sets the memory that a reader needs.
package parquet

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/internal/frame"
	"github.com/reprise-ml/reprise/data/internal/past"
	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/files/datafile"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Options says how to read a Parquet file.
type Options struct {
	_ sealed.Growable

	// Columns lists the columns to read; by default, all. Names match as in
	// [data.Index.Stream], and the streams take the spelling given here.
	Columns []string
	// Text lists columns of numbers to read as text, such as ids.
	Text []string
	// TempDir is where a gzip file or a pipe is spooled. The default is os.TempDir.
	TempDir string
	// Limits bounds the columns, and what a row group decodes to.
	Limits data.Limits
}

// File is an open Parquet file. A null is NaN, which makes its column float64,
// or "" in text, and a null list is empty. [data.Missing.Apply] sets another policy.
type File struct {
	withPast

	file    frame.File
	reader  *parquet.File
	columns []column
}

type withPast = sealed.Box[*past.Reading[data.Source]]

// Open opens a Parquet file. It reads and checks the chosen columns once.
func Open(ctx context.Context, path string, options Options) (*File, error) {
	f, o := new(File), &frame.Options{Columns: options.Columns, Text: options.Text, TempDir: options.TempDir, Limits: options.Limits}
	if err := f.file.Open(ctx, "parquet", path, o, func() error { return f.open(ctx, o) }); err != nil {
		return nil, err
	}
	if !past.Rules(ctx) && slices.ContainsFunc(f.columns, func(c column) bool { return c.Rounds() }) {
		f.withPast = sealed.New(past.OfFile(ctx, f, path, func(ctx context.Context) (data.Source, error) { return Open(ctx, path, options) }))
	}
	return f, nil
}

func (f *File) open(ctx context.Context, options *frame.Options) (err error) {
	f.reader, err = parquet.OpenFile(f.file.Content, f.file.Content.Size,
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(256<<10), parquet.FileCompressionCodecs(codecs()...))
	if err != nil {
		return errors.Wrap(err, "the file is truncated or corrupt, or is not Parquet")
	}
	pandas, _ := f.reader.Lookup("pandas")
	if f.columns, err = chooseColumns(f.reader.Root(), pandas, options); err != nil {
		return err
	}
	for group := range f.reader.RowGroups() {
		if err := f.survey(ctx, group, f.file.Limit); err != nil {
			return errors.Wrapf(err, "row group %d", group)
		}
	}
	for i := range f.columns {
		c := &f.columns[i]
		if past.Rules(ctx) {
			c.Round()
		}
		f.file.Index.Streams = append(f.file.Index.Streams, c.Stream())
	}
	f.file.Index.Fingerprint, err = f.file.Content.Fingerprint()
	return err
}

// survey describes a row group. Its metadata cannot: it does not give the
// lengths of lists, and need not count nulls.
func (f *File) survey(ctx context.Context, group int, limit int64) error {
	rows := f.reader.RowGroups()[group].NumRows()
	if rows < 0 || rows > limit/valueBytes {
		return datafile.PastLimit(advice.RaiseDecodedBytes, "it claims %d rows, more than fit in %d bytes", rows, limit)
	}
	info, counts := data.ChunkInfo{Sequences: int(rows)}, make([]int, len(f.columns))
	least := int32(0)
	if slices.ContainsFunc(f.columns, func(c column) bool { return c.Lists == 0 }) {
		least = 1
	}
	for i := range f.columns {
		c := &f.columns[i]
		if err := f.checkPages(group, c, limit); err != nil {
			return errors.Wrapf(err, "column %q", c.Name)
		}
		row, length, inner := -1, int32(0), innerLists{column: c}
		err := f.eachValue(ctx, group, c, func(v parquet.Value, startsRow, present bool) error {
			if startsRow {
				if row, length = row+1, 0; c.Lists > 0 && row == len(info.Lengths) {
					info.Lengths = append(info.Lengths, least)
				}
			}
			if err := inner.add(v, present); err != nil {
				return err
			}
			if present && c.Lists > 0 && v.RepetitionLevel() <= 1 {
				length++
				info.Lengths[row] = max(info.Lengths[row], length)
			}
			if present {
				counts[i]++
				if c.isMissing(v) {
					f.file.Missing[c.Name]++
					c.Gaps = true
				}
			}
			if info.Bytes += c.size(v); info.Bytes > limit {
				return f.file.PastLimit()
			}
			return c.check(v)
		})
		if err == nil {
			err = errors.Wrapf(inner.end(1), "column %q", c.Name)
		}
		if err != nil {
			return err
		}
	}
	f.file.Index.Chunks, f.file.Counts = append(f.file.Index.Chunks, info), append(f.file.Counts, counts)
	return nil
}

// eachValue visits a column of a row group. A value that is not present stands
// for an empty or null list.
func (f *File) eachValue(ctx context.Context, group int, c *column, visit func(v parquet.Value, startsRow, present bool) error) error {
	rowGroup := f.reader.RowGroups()[group]
	reader := parquet.NewColumnChunkValueReader(rowGroup.ColumnChunks()[c.place])
	defer reader.Close()
	values, rows := make([]parquet.Value, 1024), int64(0)
	for {
		n, err := reader.ReadValues(values)
		for _, v := range values[:n] {
			if v.RepetitionLevel() == 0 {
				rows++
			}
			if rows == 0 || rows > rowGroup.NumRows() {
				return errors.Errorf("column %q is corrupt: its values do not fit the %d rows", c.Name, rowGroup.NumRows())
			}
			if err := visit(v, v.RepetitionLevel() == 0, c.Lists == 0 || v.DefinitionLevel() >= c.itemLevels[0]); err != nil {
				return errors.Wrapf(err, "column %q, row %d", c.Name, rows)
			}
		}
		switch err = cmp.Or(err, ctx.Err()); {
		case errors.Is(err, io.EOF) && rows < rowGroup.NumRows():
			return errors.Errorf("column %q is corrupt: it ends after %d of %d rows", c.Name, rows, rowGroup.NumRows())
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return errors.Wrapf(err, "column %q", c.Name)
		}
	}
}

// Index implements [data.Source].
func (f *File) Index() (*data.Index, error) { return &f.file.Index, nil }

// Load implements [data.Source].
func (f *File) Load(ctx context.Context, group int) (data.Chunk, error) {
	return f.file.Load("row group", group, func(chunk data.Chunk) (err error) {
		for i := 0; i < len(chunk) && err == nil; i++ {
			chunk[i], err = f.loadColumn(ctx, group, i)
		}
		return errors.Wrapf(err, "row group %d", group)
	})
}

func (f *File) loadColumn(ctx context.Context, group, i int) (data.Column, error) {
	c, n := &f.columns[i], 0
	size := c.Inner.Size()
	out := data.Column{Values: array.Zeros(f.file.Index.Streams[i].DType, append([]int{f.file.Counts[group][i] / size}, c.Inner...)...)}
	err := f.eachValue(ctx, group, c, func(v parquet.Value, startsRow, present bool) error {
		if startsRow && c.Lists > 0 {
			out.Starts = append(out.Starts, int32(n/size))
		}
		if present {
			c.set(out.Values, n, v)
			n++
		}
		return nil
	})
	if c.Lists > 0 {
		out.Starts = append(out.Starts, int32(n/size))
	}
	return out, err
}

// Notes says, for a person, which columns are not read in the type that the file gives.
func (f *File) Notes() (notes []string) {
	for _, c := range f.columns {
		notes = append(notes, c.Notes()...)
		if c.kind == parquet.Int96 && c.Tick != time.Nanosecond {
			notes = append(notes, "column "+strconv.Quote(c.Name)+" has dates out of the range of nanoseconds, and is read in microseconds")
		}
	}
	return notes
}

// Missing returns how many values are null or NaN, for each column that has any.
func (f *File) Missing() map[string]int64 { return maps.Clone(f.file.Missing) }

// Close frees the disk space that a file takes if it came through gzip or a pipe.
func (f *File) Close() error { return f.file.Close() }

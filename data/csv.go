package data

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// CSVOptions says how to read a table. The zero value infers everything, and
// [File.Notes] tells what it found.
type CSVOptions struct {
	_ sealed.Growable

	FileOptions
	// Columns lists the columns to read; by default, all. Names match as in
	// [Index.Stream], and the streams take the spelling given here.
	Columns []string
	// Types sets the type of some columns: Float32, Float64, Int64 or String.
	// The others are int64 if they hold only integers, float64 if numbers, and
	// otherwise string.
	Types   map[string]array.DType
	Missing Missing

	// Delimiter parts the fields: usually ',', '\t', ';' or '|', or ' ' for any
	// run of spaces.
	Delimiter byte
	// Decimal is the decimal mark, '.' or ','. The other one may part thousands.
	Decimal byte
	// NoQuotes makes quotes plain text.
	NoQuotes bool
	// KeepEmpty reads rows of nothing but delimiters, and last columns with no
	// name and no value, as missing values. Otherwise they are left out, since
	// spreadsheets leave them behind.
	KeepEmpty bool
	// SkipLines is how many lines at the top to skip unseen.
	SkipLines int
	Header    Header
	// Names names all the columns, in place of the header. Without either, they
	// are "column1", "column2" and so on.
	Names []string
}

// Header says whether the first row of a table names its columns.
type Header int

// The choices of Header.
const (
	DetectHeader Header = iota
	WithHeader
	NoHeader
)

// OpenCSV opens a table of delimited text, such as CSV or TSV. Each row is a
// sequence of one, and each column a stream. It reads and checks the whole file
// once; a fault in it is a [*ParseError].
func OpenCSV(ctx context.Context, path string, options CSVOptions) (*File, error) {
	if err := cmp.Or(options.check(), options.Missing.check()); err != nil {
		return nil, here.Wrapf(err, "CSVOptions")
	}
	options.Missing.Spellings = slices.Clone(options.Missing.Spellings)
	file, _, err := openText(ctx, path, &options.FileOptions, textKind{settings: fmt.Sprintf("%#v", options)},
		func() *csvFormat { return &csvFormat{options: &options} })
	return file, err
}

func (o *CSVOptions) check() error {
	for name, dtype := range o.Types {
		if !dtype.IsFloat() && dtype != array.Int64 && dtype != array.String {
			return errors.Errorf("column %q cannot be %v, only float32, float64, int64 or string", name, dtype)
		}
	}
	switch {
	case o.Delimiter != 0 && !isDelimiter(o.Delimiter):
		return errors.Errorf("%q cannot be the Delimiter", o.Delimiter)
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return errors.Errorf("Decimal is %q, not '.' or ','", o.Decimal)
	case o.SkipLines < 0 || o.Header < DetectHeader || o.Header > NoHeader:
		return errors.New("SkipLines or Header is out of range")
	}
	return nil
}

func isDelimiter(c byte) bool {
	return c < 0x80 && bytes.IndexByte([]byte("\"\r\n+-.0123456789eE"), c) < 0
}

// csvFormat is the format of a table.
type csvFormat struct {
	Dialect dialect
	Columns []csvColumn
	// AllQuick tables try each row with decimal.ParseRow first.
	AllQuick bool
	options  *CSVOptions
}

type csvColumn struct {
	Name     string
	DType    array.DType // Invalid for numbers, until all have been seen
	Notation notation
	Unused   bool
	// Undecided columns had no value in the sample, and may yet be text.
	Undecided bool
	// Quick columns try a plain number before they look for the end of the field.
	Quick bool
}

// csvTally sums up a column's cells.
type csvTally struct {
	missing, kept, numbers int64 // kept counts the missing values that stay in the data
	fractions              bool
	firstText              *ParseError // in an undecided column
}

// csvBlock is what the indexing pass learns from a block.
type csvBlock struct {
	rows    []csvRow
	tallies []csvTally
}

type csvRow struct {
	at      int
	size    int64
	dropped bool
	err     error
}

func (f *csvFormat) index(ctx context.Context, x *indexer) error {
	if err := f.sniff(x); err != nil {
		return err
	}
	// With a spelling such as -999, a plain number may be missing.
	quick := !slices.ContainsFunc(f.options.Missing.Spellings, func(s string) bool { return isNumber([]byte(s)) })
	f.AllQuick = true
	for i := range f.Columns {
		c := &f.Columns[i]
		c.Quick = quick && !c.Unused && c.DType != array.String && c.Notation.Mark != f.Dialect.Delimiter
		f.AllQuick = f.AllQuick && c.Quick && c.Notation.Mark == f.Columns[0].Notation.Mark && (c.DType == array.Invalid || c.DType == array.Float64)
	}
	tallies, dropped, endsInTotal := make([]csvTally, len(f.Columns)), 0, false
	s := scan[csvBlock]{cut: f.Dialect.cut, study: f.study, longHint: ", or a quote is never closed"}
	s.merge = func(b *block, result csvBlock) error {
		if n := len(result.rows); n > 0 {
			cell, _ := f.Dialect.field(b.text, result.rows[n-1].at)
			endsInTotal = slices.Contains([]string{"total", "totals", "grand total", "sum"}, foldName(string(cell.text)))
		}
		for i, t := range result.tallies {
			tallies[i].add(t)
		}
		for _, row := range result.rows {
			switch {
			case row.err != nil:
				if err := x.reject(b, row.at, row.err); err != nil {
					return err
				}
			case row.dropped:
				x.skip(b, row.at)
				dropped++
			default:
				x.begin(b, row.at)
				x.grow(1, row.size)
			}
		}
		return nil
	}
	if err := s.run(ctx, x); err != nil {
		return err
	}
	if x.noteDropped(dropped); endsInTotal {
		x.Notes = append(x.Notes, "the last row looks like a total, and is read as data")
	}
	return f.settleTypes(x, tallies)
}

func (t *csvTally) add(u csvTally) {
	t.missing, t.kept, t.numbers = t.missing+u.missing, t.kept+u.kept, t.numbers+u.numbers
	t.fractions, t.firstText = t.fractions || u.fractions, cmp.Or(t.firstText, u.firstText)
}

func (f *csvFormat) study(b *block) csvBlock {
	result := csvBlock{tallies: make([]csvTally, len(f.Columns))}
	values, quick, quickRows := make([]value, len(f.Columns)), f.newQuickRows(1), int64(0)
	var pattern []byte // of fractions, in the last quick row
	for at, faults := 0, 0; at < len(b.text) && faults <= f.options.BadLines; {
		row := csvRow{at: at}
		if size := quick.parse(b.text[at:]); size > 0 {
			if !bytes.Equal(pattern, quick.fractional) {
				pattern = append(pattern[:0], quick.fractional...)
				for i, fractional := range pattern {
					result.tallies[i].fractions = result.tallies[i].fractions || fractional != 0
				}
			}
			at, quickRows, quick.rows, row.size = at+size, quickRows+1, 0, numberBytes*int64(len(values))
			result.rows = append(result.rows, row)
			continue
		}
		var blank bool
		if at, blank, row.err = f.parseRow(b.text, at, values); row.err == nil {
			row.dropped, row.err = f.checkMissing(values)
		}
		switch {
		case blank:
			continue
		case row.err != nil:
			faults++
		default:
			f.tally(b, &row, values, result.tallies)
		}
		result.rows = append(result.rows, row)
	}
	for i := range result.tallies {
		result.tallies[i].numbers += quickRows
	}
	return result
}

func (f *csvFormat) checkMissing(values []value) (drop bool, err error) {
	missing := &f.options.Missing
	for i := range values {
		switch c := &f.Columns[i]; {
		case values[i].kind != missingValue || c.Unused:
		case missing.Policy == DropMissing:
			return true, nil
		case missing.Policy == RefuseMissing:
			return false, fieldError{c.Name, errMissing}
		case c.DType == array.Int64 && !missing.fitsInt():
			return false, fieldError{c.Name, errors.New("the value is missing, and an int64 cannot be NaN: set Missing, or use a float type")}
		}
	}
	return false, nil
}

func (f *csvFormat) tally(b *block, row *csvRow, values []value, tallies []csvTally) {
	for i := range values {
		v, t := &values[i], &tallies[i]
		switch {
		case f.Columns[i].Unused:
			continue
		case v.kind == missingValue:
			if t.missing++; !row.dropped {
				t.kept++
			}
		case row.dropped:
		case v.kind == numberValue:
			t.numbers++
			t.fractions = t.fractions || !v.IsInt
		case f.Columns[i].Undecided && t.firstText == nil:
			t.firstText = &ParseError{Line: b.lineAt(row.at), Err: f.Columns[i].notANumber(v.text)}
		}
		row.size += v.size()
	}
}

func (f *csvFormat) settleTypes(x *indexer, tallies []csvTally) error {
	for i, t := range tallies {
		c := &f.Columns[i]
		switch {
		case c.Unused:
			continue
		case c.DType != array.Invalid:
		case t.firstText != nil && t.numbers > 0:
			return x.fault(t.firstText.Line, c.Name, t.firstText.Err)
		case t.firstText != nil:
			c.DType, c.Quick = array.String, false
		case t.fractions || t.numbers == 0 || t.kept > 0 && !f.options.Missing.fitsInt():
			c.DType = array.Float64
		default:
			c.DType = array.Int64
		}
		if t.missing > 0 {
			x.Missing[c.Name] = t.missing
		}
		x.Streams = append(x.Streams, Stream{Name: c.Name, DType: c.DType})
	}
	return nil
}

func (f *csvFormat) decode(t *textIndex, chunk int, b *block) (Chunk, error) {
	out := make(Chunk, 0, len(t.Streams))
	fillers, values := make([]filler, len(f.Columns)), make([]value, len(f.Columns))
	for i, c := range f.Columns {
		if !c.Unused {
			fillers[i] = newFiller(t.Streams[len(out)], t.Chunks[chunk].Sequences, &f.options.Missing)
			out = append(out, Column{Values: fillers[i].array})
		}
	}
	quick := f.newQuickRows(max(1, quickValues/len(values)))
	for at := 0; at < len(b.text); {
		skipped := t.skips(b, at)
		if !skipped {
			if size := quick.parse(b.text[at:]); size > 0 {
				if at += size; quick.full() {
					quick.flush(fillers)
				}
				continue
			}
		}
		quick.flush(fillers)
		next, blank, err := f.parseRow(b.text, at, values)
		if at = next; blank || skipped {
			continue
		}
		if err != nil {
			return nil, err
		}
		for i := range values {
			if fillers[i].array != nil {
				fillers[i].add(&values[i])
			}
		}
	}
	quick.flush(fillers)
	return out, nil
}

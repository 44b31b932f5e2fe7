package data

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/csv"
	"github.com/reprise-ml/reprise/data/internal/scan"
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
	// Verbatim lists columns of text in which NA, null and the like are values,
	// as among the codes of regions. Empty cells and Missing.Spellings stay missing.
	Verbatim []string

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
	Total     Total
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

// Total says whether the last row of a table sums up the others, and so is left out.
type Total int

// The choices of Total. DetectTotal asks for a label such as "Total", or none, beside sums.
const (
	DetectTotal Total = iota
	WithTotal
	NoTotal
)

// OpenCSV opens a table of delimited text, such as CSV or TSV. Each row is a
// sequence of one, and each column a stream. It reads and checks the whole file
// once; a fault in it is a [*ParseError].
func OpenCSV(ctx context.Context, path string, options CSVOptions) (*File, error) {
	if err := cmp.Or(options.check(), options.Missing.check()); err != nil {
		return nil, here.Wrapf(err, "CSVOptions")
	}
	table := csv.Options{
		Columns: options.Columns, Names: options.Names, Types: options.Types, Missing: options.Missing.plain(),
		Delimiter: options.Delimiter, Decimal: options.Decimal, NoQuotes: options.NoQuotes, KeepEmpty: options.KeepEmpty,
		SkipLines: options.SkipLines, Header: csv.Header(options.Header), Total: csv.Total(options.Total), Verbatim: options.Verbatim,
	}
	kind := textKind{settings: fmt.Sprintf("%#v", options), reopen: func(ctx context.Context) (Source, error) { return OpenCSV(ctx, path, options) }}
	file, _, err := scanFile(ctx, path, options.FileOptions, kind, func() scan.Format { return csv.New(table) })
	return file, err
}

func (o *CSVOptions) check() error {
	for name, dtype := range o.Types {
		if !dtype.IsFloat() && dtype != array.Int64 && dtype != array.String {
			return errors.Errorf("column %q cannot be %v, only float32, float64, int64 or string", name, dtype)
		}
	}
	switch {
	case o.Delimiter != 0 && !csv.IsDelimiter(o.Delimiter):
		return errors.Errorf("%q cannot be the Delimiter", o.Delimiter)
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return errors.Errorf("Decimal is %q, not '.' or ','", o.Decimal)
	case o.SkipLines < 0 || o.Header < DetectHeader || o.Header > NoHeader:
		return errors.New("SkipLines or Header is out of range")
	case o.Total < DetectTotal || o.Total > NoTotal:
		return errors.New("Total is out of range")
	}
	return nil
}

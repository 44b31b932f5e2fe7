// Package csv is the format of delimited tables. It infers a table's form from
// its first rows, checks every row, and decodes chunks. data.OpenCSV has the rules.
package csv

import (
	"bytes"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/scan"
)

// Options are those of data.CSVOptions that are about tables, checked.
type Options struct {
	Verbatim            []string
	Columns, Names      []string
	Types               map[string]array.DType
	Missing             cells.Missing
	Delimiter, Decimal  byte // 0 to infer them
	NoQuotes, KeepEmpty bool
	SkipLines           int
	Header              Header
	Total               Total
}

// Header says whether the first row names the columns.
type Header int

// The choices, with the numbers that they have in data.Header.
const (
	DetectHeader Header = iota
	WithHeader
	NoHeader
)

// New returns the format, for one attempt at a file.
func New(options Options) scan.Format { return &format{options: options} }

// IsDelimiter reports whether c can part fields.
func IsDelimiter(c byte) bool {
	return c < 0x80 && bytes.IndexByte([]byte("\"\r\n+-.0123456789eE"), c) < 0
}

// format is a [scan.Format].
type format struct {
	Dialect dialect
	Columns []column
	// AllQuick tables try each row with decimal.ParseRow first.
	AllQuick bool
	// Plain tables have no amounts and no errors of formulas, as in the first release.
	Plain   bool
	options Options
}

type column struct {
	Name     string
	DType    array.DType // Invalid for numbers, until all have been seen
	Notation cells.Notation
	Unused   bool
	// Undecided columns had no value in the sample, and may yet be text.
	Undecided bool
	// Quick columns try a plain number before they look for the end of the field.
	Quick bool
	// Verbatim columns have no missing values but empty cells and the user's spellings.
	Verbatim bool
	// NAIsCode says, for each quoting, that a cell NA is a value.
	NAIsCode [2]bool
	// Digits columns are parsed as numbers and kept as text.
	Digits bool

	watched bool // its sample is text that could stand in for numbers
	settled bool // text among its numbers is no longer counted, but a fault
}

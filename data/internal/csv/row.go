package csv

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/decimal"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// quickValues is how many numbers are parsed, row by row and in the cache,
// before they are dealt to their columns.
const quickValues = 2048

// quickRows parses the rows of a table of plain numbers. parseRow is its twin.
type quickRows struct {
	delimiter, mark byte
	values          []float64 // nil for any other table
	fractional      []byte    // of the last row
	rows            int
}

func (f *format) newQuickRows(capacity int) *quickRows {
	if !f.AllQuick {
		return &quickRows{}
	}
	width := len(f.Columns)
	return &quickRows{f.Dialect.Delimiter, f.Columns[0].Notation.Mark, make([]float64, capacity*width), make([]byte, width), 0}
}

// parse adds the row that text starts with and returns its length, or returns 0.
func (q *quickRows) parse(text []byte) int {
	width := len(q.fractional)
	size := decimal.ParseRow(text, q.delimiter, q.mark, q.values[q.rows*width:][:width], q.fractional)
	if size > 0 {
		q.rows++
	}
	return size
}

func (q *quickRows) full() bool { return q.rows*len(q.fractional) == len(q.values) }

func (q *quickRows) flush(columns []cells.Filler) {
	for i := 0; i < len(columns) && q.rows > 0; i++ {
		columns[i].AddStrided(q.values[i:], len(columns), q.rows)
	}
	q.rows = 0
}

// parsedRow is the result of parseRow.
type parsedRow struct {
	values  []cells.Value
	remarks []remark
}

func (f *format) newRow() *parsedRow { return &parsedRow{values: make([]cells.Value, len(f.Columns))} }

// remark is a cell that a survey counts.
type remark struct {
	column int
	kind   remarkKind
	text   []byte // of an amount, its unit
}

type remarkKind uint8

const (
	amount remarkKind = iota
	formulaError
	odd   // no number, in a column of numbers
	mixed // any value of a watched column
	bareNA
	quotedNA
	quotedPair // of letters, which may be a code
)

// parseRow parses the row at that place in text, and returns the place of the
// next. A row is blank if all its fields are empty, unless KeepEmpty keeps it.
func (f *format) parseRow(text []byte, at int, row *parsedRow) (next int, blank bool, err error) {
	n, values := 0, row.values
	row.remarks = row.remarks[:0]
	blank = true
	for last := false; !last; n++ {
		first := n
		if at, n, last = f.parsePlain(text, at, n, values); n > first {
			blank = false
		}
		if last {
			break
		}
		var cell field
		cell, at = f.Dialect.field(text, at)
		last = cell.last
		// In a table of one column, "" is how a missing value is written.
		blank = blank && len(cell.text) == 0 && cell.err == nil && (!cell.quoted || len(values) > 1)
		if err == nil {
			err = f.parseField(cell, n, row)
		}
	}
	if err == nil && n < len(values) {
		err = scan.InColumn(f.Columns[n].Name, errors.Errorf("the row ends after %d of %d fields", n, len(values)))
	}
	return at, blank && (n == 1 || !f.options.KeepEmpty), err
}

// parsePlain parses fields from number n on for as long as they are plain
// numbers, whose ends it finds by parsing them. parseField is its twin.
func (f *format) parsePlain(text []byte, at, n int, values []cells.Value) (next, fields int, last bool) {
	columns, delimiter := f.Columns[:len(values)], f.Dialect.Delimiter
	for ; n < len(values) && columns[n].Quick; n++ {
		c, v := &columns[n], &values[n]
		end := at + v.Parse(text[at:], c.Notation.Mark)
		if end == at || end+1 >= len(text) || math.Abs(v.Float) >= 1<<63 || c.DType == array.Int64 && !v.IsInt {
			break
		}
		if v.Kind = cells.Number; c.DType == array.Float32 {
			v.Float = float64(v.Float32(text[at:end], c.Notation.Mark))
		}
		if text[end] != delimiter {
			if text[end] == '\r' {
				end++
			}
			if text[end] != '\n' {
				break
			}
			return end + 1, n + 1, true
		}
		at = end + 1
	}
	return at, n, false
}

func (f *format) parseField(cell field, n int, row *parsedRow) error {
	if cell.err != nil {
		cell.err = advice.With(cell.err, advice.SetNoQuotes)
	}
	if n >= len(f.Columns) {
		if len(cell.text) == 0 {
			return cell.err
		}
		return errors.Errorf("the row has more than %d fields: a value with %q in it needs quotes", len(f.Columns), f.Dialect.Delimiter)
	}
	c, v := &f.Columns[n], &row.values[n]
	if cell.err != nil {
		return scan.InColumn(c.Name, cell.err)
	}
	text, missing := cell.text, &f.options.Missing
	if cell.quoted {
		text = bytes.TrimSpace(text)
	}
	if c.Verbatim {
		missing = &cells.Missing{Spellings: missing.Spellings, NoDefaults: true}
	}
	isText := c.DType == array.String && !c.Digits
	isNA := string(text) == "NA"
	if cell.quoted && len(text) == len("NA") && !isNA {
		row.remarks = append(row.remarks, remark{n, quotedPair, text})
	}
	switch {
	case c.Unused:
		v.Kind = cells.None
	case isNA && c.NAIsCode[quotingOf(cell)]:
		v.Kind, v.Text = cells.Text, cell.text
	case missing.Spells(text, !isText):
		if v.Kind = cells.None; isNA && !slices.Contains(missing.Spellings, "NA") {
			row.remarks = append(row.remarks, remark{n, bareNA + remarkKind(quotingOf(cell)), text})
		}
	case isText:
		if v.Kind, v.Text = cells.Text, cell.text; c.watched {
			row.remarks = append(row.remarks, remark{n, mixed, text})
		}
	default:
		return f.parseNumber(cell.text, text, n, row)
	}
	return nil
}

// parseNumber parses a cell of column n, which is one of numbers. The text is the cell, trimmed.
func (f *format) parseNumber(cell, text []byte, n int, row *parsedRow) error {
	c, v, missing := &f.Columns[n], &row.values[n], &f.options.Missing
	v.Text = text
	unit, ok := c.Notation.ParseAmount(v, text, c.DType)
	if unit != nil && f.Plain {
		ok = false
	} else if unit != nil {
		row.remarks = append(row.remarks, remark{n, amount, unit})
	}
	switch {
	case !ok && !f.Plain && !missing.NoDefaults && cells.IsFormulaError(text):
		v.Kind, row.remarks = cells.None, append(row.remarks, remark{n, formulaError, text})
	case !ok:
		switch {
		case missing.NotNumbers && (c.settled || !c.Undecided) && !cells.IsNumber(text):
			v.Kind = cells.None
		case c.settled:
			return scan.InColumn(c.Name, c.notANumber(text))
		default:
			v.Kind, v.Text, row.remarks = cells.Text, cell, append(row.remarks, remark{n, odd, text})
		}
	case math.IsNaN(v.Float):
		v.Kind = cells.None
	case c.DType == array.Int64 && !v.IsInt:
		if v.Float != math.Trunc(v.Float) || math.Abs(v.Float) >= 1<<53 {
			return scan.InColumn(c.Name, errors.Errorf("%.40q is not an int64", text))
		}
		v.Int = int64(v.Float)
	}
	return nil
}

func (c *column) notANumber(text []byte) *advice.Error {
	err := cells.NotANumber(text, c.Notation.Mark)
	if isNumeral(text) {
		return &advice.Error{Err: fmt.Errorf("%w with the decimal mark %q", err, c.Notation.Mark), Fix: advice.CorrectDecimal}
	}
	return &advice.Error{Err: fmt.Errorf("%w, in a column of numbers", err), Fix: advice.CorrectNumber}
}

package csv

import (
	"bytes"
	"fmt"
	"math"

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

// parseRow parses the row at that place in text, and returns the place of the
// next. A row is blank if all its fields are empty, unless KeepEmpty keeps it.
func (f *format) parseRow(text []byte, at int, values []cells.Value) (next int, blank bool, err error) {
	n := 0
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
			err = f.parseField(cell, n, values)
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
		if end == at || end+1 >= len(text) || math.Abs(v.Float) > math.MaxFloat32 || c.DType == array.Int64 && !v.IsInt {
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

func (f *format) parseField(cell field, n int, values []cells.Value) error {
	if cell.err != nil {
		cell.err = advice.With(cell.err, advice.SetNoQuotes)
	}
	if n >= len(f.Columns) {
		if len(cell.text) == 0 {
			return cell.err
		}
		return errors.Errorf("the row has more than %d fields: a value with %q in it needs quotes", len(f.Columns), f.Dialect.Delimiter)
	}
	c, v := &f.Columns[n], &values[n]
	if cell.err != nil {
		return scan.InColumn(c.Name, cell.err)
	}
	text := bytes.TrimSpace(cell.text)
	switch {
	case c.Unused || f.options.Missing.Spells(text, c.DType != array.String):
		v.Kind = cells.None
	case c.DType == array.String:
		v.Kind, v.Text = cells.Text, cell.text
	case !c.Notation.Parse(v, text, c.DType):
		switch {
		case cells.IsNumber(text) || !c.Undecided && !f.options.Missing.NotNumbers:
			return scan.InColumn(c.Name, c.notANumber(text))
		case c.Undecided:
			v.Kind, v.Text = cells.Text, cell.text
		default:
			v.Kind = cells.None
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

func (c *column) notANumber(text []byte) error {
	err := cells.NotANumber(text, c.Notation.Mark)
	if cells.IsNumber(text) {
		return advice.With(fmt.Errorf("%w with the decimal mark %q", err, c.Notation.Mark), advice.CorrectDecimal)
	}
	return advice.With(fmt.Errorf("%w, in a column of numbers", err), advice.CorrectNumber)
}

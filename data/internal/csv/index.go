package csv

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/match"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/data/internal/schema"
)

// tally sums up a column's cells.
type tally struct {
	missing, kept, numbers int64 // kept counts the missing values that stay in the data
	fractions              bool
	firstText              *scan.Fault // in an undecided column
}

// blockResult is what the indexing pass learns from a block.
type blockResult struct {
	rows    []rowResult
	tallies []tally
}

type rowResult struct {
	at      int
	size    int64
	dropped bool
	err     error
}

func (f *format) Index(ctx context.Context, x *scan.Indexer) error {
	if err := f.sniff(x); err != nil {
		return err
	}
	// With a spelling such as -999, a plain number may be missing.
	quick := !slices.ContainsFunc(f.options.Missing.Spellings, func(s string) bool { return cells.IsNumber([]byte(s)) })
	f.AllQuick = true
	for i := range f.Columns {
		c := &f.Columns[i]
		c.Quick = quick && !c.Unused && c.DType != array.String && c.Notation.Mark != f.Dialect.Delimiter
		f.AllQuick = f.AllQuick && c.Quick && c.Notation.Mark == f.Columns[0].Notation.Mark && (c.DType == array.Invalid || c.DType == array.Float64)
	}
	tallies, dropped, endsInTotal := make([]tally, len(f.Columns)), 0, false
	study := func(b *scan.Block) blockResult { return f.study(b, x.BadLines) }
	pass := scan.Pass[blockResult]{Cut: f.Dialect.cut, Study: study, LongHint: ", or a quote is never closed"}
	pass.Merge = func(b *scan.Block, result blockResult) error {
		if n := len(result.rows); n > 0 {
			cell, _ := f.Dialect.field(b.Text, result.rows[n-1].at)
			endsInTotal = slices.Contains([]string{"total", "totals", "grand total", "sum"}, match.Fold(string(cell.text)))
		}
		for i, t := range result.tallies {
			tallies[i].add(t)
		}
		for _, row := range result.rows {
			switch {
			case row.err != nil:
				if err := x.Reject(b, row.at, row.err); err != nil {
					return err
				}
			case row.dropped:
				x.Skip(b, row.at)
				dropped++
			default:
				x.Begin(b, row.at)
				x.Grow(1, row.size)
			}
		}
		return nil
	}
	if err := pass.Run(ctx, x); err != nil {
		return err
	}
	if x.NoteDropped(dropped); endsInTotal {
		x.Notes = append(x.Notes, "the last row looks like a total, and is read as data")
	}
	return f.settleTypes(x, tallies)
}

func (t *tally) add(u tally) {
	t.missing, t.kept, t.numbers = t.missing+u.missing, t.kept+u.kept, t.numbers+u.numbers
	t.fractions, t.firstText = t.fractions || u.fractions, cmp.Or(t.firstText, u.firstText)
}

func (f *format) study(b *scan.Block, badLines int) blockResult {
	result := blockResult{tallies: make([]tally, len(f.Columns))}
	values, quick, quickRows := make([]cells.Value, len(f.Columns)), f.newQuickRows(1), int64(0)
	var pattern []byte // of fractions, in the last quick row
	for at, faults := 0, 0; at < len(b.Text) && faults <= badLines; {
		row := rowResult{at: at}
		if size := quick.parse(b.Text[at:]); size > 0 {
			if !bytes.Equal(pattern, quick.fractional) {
				pattern = append(pattern[:0], quick.fractional...)
				for i, fractional := range pattern {
					result.tallies[i].fractions = result.tallies[i].fractions || fractional != 0
				}
			}
			at, quickRows, quick.rows, row.size = at+size, quickRows+1, 0, cells.NumberBytes*int64(len(values))
			result.rows = append(result.rows, row)
			continue
		}
		var blank bool
		if at, blank, row.err = f.parseRow(b.Text, at, values); row.err == nil {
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

func (f *format) checkMissing(values []cells.Value) (drop bool, err error) {
	missing := &f.options.Missing
	for i := range values {
		switch c := &f.Columns[i]; {
		case values[i].Kind != cells.None || c.Unused:
		case missing.Policy == cells.Drop:
			return true, nil
		case missing.Policy == cells.Refuse:
			return false, scan.InColumn(c.Name, cells.ErrMissing)
		case c.DType == array.Int64 && !missing.FitsInt():
			return false, scan.InColumn(c.Name, errors.New("the value is missing, and an int64 cannot be NaN: set Missing, or use a float type"))
		}
	}
	return false, nil
}

func (f *format) tally(b *scan.Block, row *rowResult, values []cells.Value, tallies []tally) {
	for i := range values {
		v, t := &values[i], &tallies[i]
		switch {
		case f.Columns[i].Unused:
			continue
		case v.Kind == cells.None:
			if t.missing++; !row.dropped {
				t.kept++
			}
		case row.dropped:
		case v.Kind == cells.Number:
			t.numbers++
			t.fractions = t.fractions || !v.IsInt
		case f.Columns[i].Undecided && t.firstText == nil:
			t.firstText = &scan.Fault{Line: b.LineAt(row.at), Err: f.Columns[i].notANumber(v.Text)}
		}
		row.size += v.Size()
	}
}

func (f *format) settleTypes(x *scan.Indexer, tallies []tally) error {
	for i, t := range tallies {
		c := &f.Columns[i]
		switch {
		case c.Unused:
			continue
		case c.DType != array.Invalid:
		case t.firstText != nil && t.numbers > 0:
			return x.Fault(t.firstText.Line, c.Name, t.firstText.Err)
		case t.firstText != nil:
			c.DType, c.Quick = array.String, false
		case t.fractions || t.numbers == 0 || t.kept > 0 && !f.options.Missing.FitsInt():
			c.DType = array.Float64
		default:
			c.DType = array.Int64
		}
		if t.missing > 0 {
			x.Missing[c.Name] = t.missing
		}
		x.Streams = append(x.Streams, schema.Stream{Name: c.Name, DType: c.DType})
	}
	return nil
}

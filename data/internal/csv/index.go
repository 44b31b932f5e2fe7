package csv

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/scan"
)

// survey is one pass over a table.
type survey struct {
	*format
	totalAt int64 // the offset of a row to leave out and check the sums of, or noTotal

	tallies []tally
	dropped int
	last    lastRow
	// fault is that of the last row, which is forgiven if that is a total.
	fault error
}

// blockResult is what a survey learns from a block.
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

// Index reads most tables once. It reads one again if its last row may be a
// total, or if a whole column belies its first rows.
func (f *format) Index(ctx context.Context, x *scan.Indexer) error {
	f.Plain = x.FirstRules
	if err := f.sniff(x); err != nil {
		return err
	}
	s, err := f.survey(ctx, x, noTotal)
	if err == nil {
		s, err = s.settleTotal(ctx, x)
	}
	if err != nil {
		return err
	}
	if s.fault != nil {
		return s.fault
	}
	again, err := s.settleColumns(x)
	if again = s.settleCodes(x) || again; again && err == nil {
		if s, err = f.survey(ctx, x, s.totalAt); err == nil {
			err = s.fault
		}
	}
	if err != nil {
		return err
	}
	x.NoteDropped(s.dropped)
	s.setStreams(x)
	return nil
}

func (f *format) chooseParsers() {
	// With a spelling such as -999, a plain number may be missing.
	quick := !slices.ContainsFunc(f.options.Missing.Spellings, func(s string) bool { return cells.IsNumber([]byte(s)) })
	f.AllQuick = true
	for i := range f.Columns {
		c := &f.Columns[i]
		c.Quick = quick && !c.Unused && c.DType != array.String && c.Notation.Mark != f.Dialect.Delimiter
		f.AllQuick = f.AllQuick && c.Quick && c.Notation.Mark == f.Columns[0].Notation.Mark && (c.DType == array.Invalid || c.DType == array.Float64)
	}
}

func (f *format) survey(ctx context.Context, x *scan.Indexer, totalAt int64) (*survey, error) {
	x.Restart()
	f.chooseParsers()
	s := &survey{format: f, totalAt: totalAt, tallies: make([]tally, len(f.Columns))}
	err := scan.Pass[blockResult]{
		Cut: f.Dialect.cut, LongHint: ", or a quote is never closed",
		Study: func(b *scan.Block) blockResult { return s.study(b, x.BadLines) },
		Merge: func(b *scan.Block, result blockResult) error { return s.merge(x, b, result) },
	}.Run(ctx, x)
	if err != nil {
		return nil, cmp.Or(s.fault, err)
	}
	return s, nil
}

func (s *survey) merge(x *scan.Indexer, b *scan.Block, result blockResult) error {
	for i := range result.tallies {
		s.tallies[i].add(&result.tallies[i])
	}
	for _, row := range result.rows {
		switch {
		case s.fault != nil:
			return s.fault
		case b.Offset+int64(row.at) == s.totalAt:
			x.Skip(b, row.at)
		case row.err != nil:
			s.fault = x.Reject(b, row.at, row.err)
		case row.dropped:
			x.Skip(b, row.at)
			s.dropped++
		default:
			x.Begin(b, row.at)
			x.Grow(1, row.size)
		}
	}
	if n := len(result.rows); n > 0 {
		s.last = s.copyRow(b, result.rows[n-1].at)
	}
	return nil
}

func (s *survey) study(b *scan.Block, badLines int) blockResult {
	result := blockResult{tallies: make([]tally, len(s.Columns))}
	parsed, quick, plainRows := s.newRow(), s.newQuickRows(1), int64(0)
	if s.totalAt != noTotal {
		quick = &quickRows{} // quick rows are not added up
	}
	var pattern []byte // of fractions, in the last quick row
	// One row past the last fault allowed shows that it is not the file's last.
	for at, faults := 0, 0; at < len(b.Text) && faults-1 <= badLines; {
		row := rowResult{at: at}
		size := quick.parse(b.Text[at:])
		if quick.rows = 0; size > 0 && (bytes.Equal(pattern, quick.fractional) || knownFractions(quick.fractional, result.tallies)) {
			pattern = append(pattern[:0], quick.fractional...)
			at, plainRows, row.size = at+size, plainRows+1, cells.NumberBytes*int64(len(s.Columns))
			result.rows = append(result.rows, row)
			continue
		}
		var blank bool
		if at, blank, row.err = s.parseRow(b.Text, at, parsed); row.err == nil {
			row.dropped, row.err = s.checkMissing(parsed.values)
		}
		switch {
		case blank:
			continue
		case row.err != nil:
			faults++
		case b.Offset+int64(row.at) != s.totalAt:
			s.tally(b, &row, parsed, result.tallies)
		}
		result.rows = append(result.rows, row)
	}
	for i := range result.tallies {
		t := &result.tallies[i]
		t.numbers, t.filled = t.numbers+plainRows, t.filled || plainRows > 0
	}
	return result
}

// knownFractions reports whether the marked columns have had fractions before. The first
// is for the general parser, which tells it from an integer past int64.
func knownFractions(marks []byte, tallies []tally) bool {
	for i, mark := range marks {
		if mark != 0 && !tallies[i].precision.Fractions {
			return false
		}
	}
	return true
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

package csv

import (
	"bytes"
	"context"
	"math"
	"regexp"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// Total says whether the last row sums up the others.
type Total int

// The choices, with the numbers that they have in data.Total.
const (
	DetectTotal Total = iota
	WithTotal
	NoTotal
)

const noTotal = -1 // as an offset

var (
	// A sure label is worth a warning even if the sums are off. A possible one may be a name.
	sureTotal     = regexp.MustCompile(`(?i)^((grand|overall)\s+)?(totals?|sum|summe|gesamt|totale|totaal|totalt|итого|合计|合計)\s*:?$`)
	possibleTotal = regexp.MustCompile(`(?i)^(all|overall|totals?|sum|gesamt\pL*)\b.{0,30}$|^.{0,30}\btotals?$`)
)

// lastRow is the last row of a table.
type lastRow struct {
	offset, line int64
	cells        [][]byte
}

func (f *format) copyRow(b *scan.Block, at int) lastRow {
	row := lastRow{offset: b.Offset + int64(at), line: b.LineAt(at)}
	for cell := (field{}); !cell.last && len(row.cells) < len(f.Columns); {
		cell, at = f.Dialect.field(b.Text, at)
		row.cells = append(row.cells, bytes.Clone(bytes.TrimSpace(cell.text)))
	}
	return row
}

// label returns the row's first text.
func (r *lastRow) label() []byte {
	if i := slices.IndexFunc(r.cells, func(cell []byte) bool { return len(cell) > 0 && !isNumeral(cell) }); i >= 0 {
		return r.cells[i]
	}
	return nil
}

// settleTotal returns the survey without the last row if that is a total, and otherwise one like s.
func (s *survey) settleTotal(ctx context.Context, x *scan.Indexer) (*survey, error) {
	if s.options.Total == NoTotal || s.last.cells == nil || s.options.Total == DetectTotal && x.FirstRules {
		return s, nil
	}
	if s.options.Total == WithTotal {
		return s.survey(ctx, x, s.last.offset)
	}
	label := s.last.label()
	sure := sureTotal.Match(label)
	if unlabelled := label == nil && len(s.last.cells[0]) == 0; !sure && !unlabelled && !possibleTotal.Match(label) {
		return s, nil
	}
	with := x.Index
	above, err := s.survey(ctx, x, s.last.offset)
	if err != nil {
		return nil, err
	}
	// Beside sums, a total may have means. In a wide row, a few numbers match by chance.
	if numbers, sums := above.sums(); sums > 0 && (sure && 4*sums >= numbers || 3*sums > 2*numbers) {
		x.Warn(advice.KeepTotal, "the last row, on line %d, is the total of the others and is left out", s.last.line)
		x.Revised = true
		return above, nil
	}
	if x.Index = with; sure {
		x.Warn(advice.DropTotal, "the last row looks like a total, but is not the sum of the others and is read as data")
	}
	return s, nil
}

// sums counts the numbers of the last row, and those that are the sum of their column.
func (s *survey) sums() (numbers, sums int) {
	for i, cell := range s.last.cells {
		c, t := &s.Columns[i], &s.tallies[i]
		if c.Unused || c.DType == array.String || t.sum == 0 || t.numbers+int64(s.dropped) < 2 {
			continue
		}
		var v cells.Value
		if _, ok := c.Notation.ParseAmount(&v, cell, array.Float64); !ok {
			continue
		}
		// A spreadsheet adds up the numbers before it rounds them for show.
		if numbers++; math.Abs(v.Float-t.sum) <= 1e-3*math.Abs(t.sum) {
			sums++
		}
	}
	return numbers, sums
}

package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// The sample that a table's form is inferred from. It is bounded by rows and
// cells, so that it is the same however the table was saved.
const (
	sampleRows  = 1000
	sampleCells = 100_000
	sampleBytes = 1 << 20
	maxTitles   = 50
)

// sampleRow is a row near the start of a file that is not blank.
type sampleRow struct {
	at, next int
	cells    [][]byte
	filled   int // cells up to the last that is not empty
	faulty   bool
}

// isRule reports a row of dashes, such as underlines a header.
func (r sampleRow) isRule() bool {
	return r.filled > 1 && !r.faulty && !slices.ContainsFunc(r.cells, func(cell []byte) bool { return len(bytes.Trim(cell, "-=")) > 0 })
}

// sniffer infers the form of a table from its first rows.
type sniffer struct {
	x       *scan.Indexer
	options *Options
	head    *scan.Block
	// whole reports that head is all of the file.
	whole bool
	start int // in head, after the lines that are skipped
}

func (s *sniffer) note(format string, args ...any) {
	s.x.Notes = append(s.x.Notes, fmt.Sprintf(format, args...))
}

func (s *sniffer) fault(at int, column string, fix advice.Fix, format string, args ...any) error {
	return s.x.Fault(s.head.LineAt(at), column, advice.With(errors.Errorf(format, args...), fix))
}

// sniff sets the format's dialect and columns, and moves x to the first row.
func (f *format) sniff(x *scan.Indexer) error {
	s := &sniffer{x: x, options: &f.options}
	if err := s.readHead(); err != nil {
		return err
	}
	rows := s.chooseDialect(&f.Dialect)
	if len(rows) == 0 {
		return errors.Errorf("%s has no data", x.Path())
	}
	titles, width := 0, rows[0].filled
	if modal, _ := modalWidth(rows); modal > 1 {
		if titles, width = s.countTitles(rows, modal); s.options.KeepEmpty {
			width = max(width, modal)
		}
	}
	if err := x.Limits.CheckStreams(width); err != nil {
		return x.Fault(s.head.LineAt(rows[titles].at), "", err)
	}
	first := rows[titles]
	header, err := s.hasHeader(rows[titles:], width)
	if err != nil {
		return err
	}
	if titles > 0 && !header {
		return s.fault(rows[titles-1].at, "", advice.SetSkipLines,
			"parted by %q, this line has %d fields and the rows below have %d, so it is either a title or a short header",
			f.Dialect.Delimiter, rows[titles-1].filled, width)
	}
	if titles > 0 {
		s.note("the header is on line %d; what is above it is skipped", s.head.LineAt(first.at))
	}
	// Without a header the data starts at the top, since KeepEmpty may keep rows above the first.
	at, names, rows := s.start, [][]byte(nil), rows[titles:]
	if header {
		at, names, rows = first.next, first.cells, rows[1:]
	} else {
		s.note("there is no header: the first row is data")
	}
	if header && len(rows) > 0 && rows[0].isRule() {
		s.note("the dashes on line %d are skipped", s.head.LineAt(rows[0].at))
		at, rows = rows[0].next, rows[1:]
	}
	x.StartAt(s.head, at)
	if f.Columns, err = s.nameColumns(names, width); err != nil {
		return err
	}
	return s.typeColumns(f, rows)
}

// readHead reads enough for a sample, or for two rows however wide they are.
func (s *sniffer) readHead() (err error) {
	lines := min(s.options.SkipLines, math.MaxInt-2) + 2
	if s.head, s.whole, err = s.x.Head(sampleBytes, lines); err != nil {
		return err
	}
	for n := 0; n < s.options.SkipLines && s.start < len(s.head.Text); n++ {
		_, s.start = scan.NextLine(s.head.Text, s.start)
	}
	return nil
}

func (s *sniffer) rows(d dialect) (rows []sampleRow) {
	text := s.head.Text
	for at, seen := s.start, 0; at < len(text) && len(rows) < sampleRows && (seen < sampleCells || len(rows) < 3); {
		row := sampleRow{at: at}
		for f := (field{}); !f.last; {
			if f, at = d.field(text, at); errors.Is(f.err, errOpenQuote) && !s.whole && len(rows) > 0 {
				return rows
			}
			if len(row.cells) > s.x.Limits.Streams {
				continue
			}
			row.cells, row.faulty = append(row.cells, f.text), row.faulty || f.err != nil
			if len(f.text) > 0 || f.err != nil {
				row.filled = len(row.cells)
			}
		}
		if row.next = at; row.filled > 0 {
			rows, seen = append(rows, row), seen+len(row.cells)
		}
	}
	return rows
}

// chooseDialect picks the delimiter that gives the most rows of one width.
func (s *sniffer) chooseDialect(d *dialect) []sampleRow {
	*d = dialect{s.options.Delimiter, s.options.NoQuotes}
	if line, next := scan.NextLine(s.head.Text, s.start); len(line) == 5 && bytes.EqualFold(line[:4], []byte("sep=")) && IsDelimiter(line[4]) {
		d.Delimiter, s.start = cmp.Or(d.Delimiter, line[4]), next // as Excel writes it
	}
	if d.Delimiter != 0 {
		return s.rows(*d)
	}
	d.Delimiter = ','
	best, bestScore := s.rows(*d), 0.0
	// In a tie the comma loses, since it is also a decimal mark and common in text.
	for _, delimiter := range []byte("\t;|, ") {
		if delimiter == ' ' && (bestScore > 0 || len(best) == 0 || !areSpacedNumbers(best[len(best)-1].cells[0])) {
			break
		}
		rows := s.rows(dialect{delimiter, d.NoQuotes})
		if _, n := modalWidth(rows); n > 0 && float64(n)/float64(len(rows)) > bestScore {
			d.Delimiter, best, bestScore = delimiter, rows, float64(n)/float64(len(rows))
		}
	}
	if d.Delimiter != ',' {
		s.note("fields are parted by %q", d.Delimiter)
	}
	return best
}

func areSpacedNumbers(cell []byte) bool {
	parts := bytes.Fields(cell)
	return len(parts) > 1 && !cells.IsNumber(cell) && !slices.ContainsFunc(parts, func(p []byte) bool { return !cells.IsNumber(p) })
}

// modalWidth returns the commonest number of fields above one, and how many
// rows have it. It returns zeros if the rows are better seen as one column.
func modalWidth(rows []sampleRow) (width, n int) {
	counts := map[int]int{}
	for _, row := range rows {
		if w := len(row.cells); w > 1 && !row.faulty {
			if counts[w]++; counts[w] > n || counts[w] == n && w > width {
				width, n = w, counts[w]
			}
		}
	}
	first := slices.IndexFunc(rows, func(r sampleRow) bool { return len(r.cells) == width })
	if n == 0 || len(rows[0].cells) == 1 && (n < 2 || first > maxTitles || 2*n <= len(rows)-first) {
		return 0, 0
	}
	return width, n
}

// countTitles returns how many rows come above the table, and its width.
func (s *sniffer) countTitles(rows []sampleRow, modal int) (titles, width int) {
	for _, row := range rows {
		if len(row.cells) == modal {
			width = max(width, row.filled)
		}
	}
	for i, row := range rows[:min(len(rows), maxTitles+1)] {
		used, texts := 0, 0
		for _, cell := range row.cells {
			if len(cell) > 0 {
				if used++; !cells.IsNumber(cell) {
					texts++
				}
			}
		}
		// A spreadsheet pads a title with delimiters.
		inTable := row.filled >= width || len(row.cells) == modal && (2*used > width || texts == 0)
		isComment := bytes.HasPrefix(row.cells[0], []byte("#")) && len(row.cells) != modal
		if inTable && !isComment || row.faulty && i == len(rows)-1 {
			return i, max(width, row.filled)
		}
	}
	return 0, rows[0].filled
}

// gather sums up a column.
func (s *sniffer) gather(rows []sampleRow, column int) (e evidence) {
	for _, row := range rows {
		if column >= len(row.cells) || row.faulty {
			continue
		}
		switch cell := row.cells[column]; {
		case s.options.Missing.Spells(cell, true):
		case s.isFormulaError(cell):
			e.errors++
		default:
			e.add(sampleCell{cell, row.at}, s.x.FirstRules)
		}
	}
	s.x.Revised = s.x.Revised || e.amounts+e.errors > 0
	return e
}

func (s *sniffer) isFormulaError(cell []byte) bool {
	return !s.x.FirstRules && !s.options.Missing.NoDefaults && cells.IsFormulaError(cell)
}

// hasHeader decides whether the first row names the columns.
func (s *sniffer) hasHeader(rows []sampleRow, width int) (bool, error) {
	if s.options.Header != DetectHeader {
		return s.options.Header == WithHeader, nil
	}
	if !slices.ContainsFunc(rows[0].cells, func(cell []byte) bool { return !s.options.Missing.Spells(cell, true) }) {
		return false, nil
	}
	var numeric []int // the columns of numbers that start with one
	names, words, repeats := 0, 0, false
	for i, cell := range rows[0].cells[:min(width, len(rows[0].cells))] {
		below := s.gather(rows[1:], i)
		switch {
		case s.options.Missing.Spells(cell, true) || s.isFormulaError(cell):
		case cells.IsNumber(cell) && (below.numeric() || below.texts == 0), isNumeral(cell) && below.amounts > 0 && below.numeric():
			numeric = append(numeric, i)
		case below.numeric():
			names++
		default:
			words++
			repeats = repeats || slices.ContainsFunc(rows[1:], func(r sampleRow) bool { return i < len(r.cells) && bytes.Equal(r.cells[i], cell) })
		}
	}
	onlyFirst := func(is func(place int, n int64) bool) bool {
		return len(rows) > 1 && rows[0].hasInts(numeric, is) && !rows[1].hasInts(numeric, is)
	}
	isYear := func(_ int, n int64) bool { return n >= 1900 && n <= 2100 }
	years, likeFirst := onlyFirst(isYear), 0
	for _, row := range rows[1:] {
		if row.hasInts(numeric, isYear) {
			likeFirst++
		}
	}
	// As in "state,2022": text that never comes again, and years above numbers that hardly are.
	titled := words > 0 && !repeats && rows[0].hasInts(numeric, isYear)
	counting := onlyFirst(func(place int, n int64) bool { return n == int64(place) })
	switch {
	case len(numeric) == 0 && (names > 0 || !repeats), years && len(numeric)+names > 1:
		return true, nil
	case titled && names == 0 && 10*likeFirst < len(rows)-1 && !s.x.FirstRules:
		s.x.Revised = true
		s.x.Warn(advice.SetHeader, "the first row is taken for a header with a year in it, but could be data")
		return true, nil
	case len(numeric) > 0 && names == 0 && (!counting || len(numeric) < 3):
		if words > 0 && !repeats {
			s.x.Warn(advice.SetHeader, "the first row has numbers and is read as data, but could be a header")
		}
		return false, nil
	}
	return false, s.fault(rows[0].at, "", advice.SetHeader, "this row could be a header or data")
}

// hasInts reports whether the row has, in all those columns, integers that pass is.
func (r sampleRow) hasInts(columns []int, is func(place int, n int64) bool) bool {
	for place, i := range columns {
		var v cells.Value
		if i >= len(r.cells) || !v.ParseWhole(r.cells[i], '.', array.Float64) || !v.IsInt || !is(place, v.Int) {
			return false
		}
	}
	return true
}

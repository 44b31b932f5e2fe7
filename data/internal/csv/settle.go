package csv

import (
	"fmt"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/match"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/data/internal/schema"
	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// settleColumns decides from all their cells which columns are text. It reports
// whether the rows must be read again for that.
func (s *survey) settleColumns(x *scan.Indexer) (again bool, _ error) {
	var faulty []int
	for i := range s.Columns {
		c, t := &s.Columns[i], &s.tallies[i]
		numbers, odd := t.numbers+t.strays, t.texts.total+t.strays
		c.settled = true
		x.Revised = x.Revised || t.units.total+t.errors > 0
		switch {
		case c.Unused:
		case c.DType == array.String:
			t.tellOfMix(x, c.Name)
			c.watched = false
		case c.DType == array.Invalid && len(t.units.first) > 1:
			x.Warn(advice.ReadAsNumbers, "column %.40q is read as text, since its units differ (%v)", c.Name, &t.units)
			c.DType, again = array.String, true
		case odd == 0:
		case c.DType == array.Invalid && numbers == 0:
			c.DType, again = array.String, again || !c.Undecided || t.errors > 0
		case odd <= int64(x.BadLines) && !c.Undecided:
			again = true
		case c.DType == array.Invalid && !meantAsNumbers(numbers, t.texts.total, len(t.texts.first)):
			t.tellOfMix(x, c.Name)
			c.DType, again = array.String, true
		case x.BadLines > 0 || s.options.Missing.NotNumbers && t.strays == 0:
			again = true
		default:
			faulty = append(faulty, i)
		}
	}
	if len(faulty) > 0 {
		return false, s.oddCells(x, faulty)
	}
	return again, nil
}

// tellOfMix says so if a column that is read as text has numbers.
func (t *tally) tellOfMix(x *scan.Indexer, name string) {
	numbers := t.numbers + t.strays
	if numbers == 0 || t.texts.total == 0 {
		return
	}
	mix := fmt.Sprintf("column %.40q mixes numbers and text, and is read as text: %d of its %d values are not numbers (%v)",
		name, t.texts.total, numbers+t.texts.total, &t.texts)
	if len(t.texts.first) < manyTexts || numbers > t.texts.total {
		x.Warn(advice.SpellMissing, "%s", mix)
	} else {
		x.Notes = append(x.Notes, mix)
	}
}

// oddCells returns the first fault in the listed columns of numbers, with a count of the others.
func (s *survey) oddCells(x *scan.Indexer, columns []int) error {
	first := columns[0]
	for _, i := range columns {
		if s.tallies[i].firstOdd.line < s.tallies[first].firstOdd.line {
			first = i
		}
	}
	t, more := &s.tallies[first], ""
	if t.texts.total > 1 {
		more = fmt.Sprintf(" where %d of %d values are text (%v)", t.texts.total, t.numbers+t.strays+t.texts.total, &t.texts)
	}
	var others []string
	for _, i := range columns {
		if i != first {
			others = append(others, s.Columns[i].Name)
		}
	}
	if len(others) > 0 {
		more += "; there are odd cells in " + match.List(others) + " too"
	}
	fault := t.firstOdd.err
	return x.Fault(t.firstOdd.line, s.Columns[first].Name, advice.With(fmt.Errorf("%w%s", fault.Err, more), fault.Fix))
}

// setStreams gives each column of numbers its type, and says what was made of their cells.
func (s *survey) setStreams(x *scan.Indexer) {
	var amounts, failed []string
	for i := range s.Columns {
		c, t := &s.Columns[i], &s.tallies[i]
		if c.Unused {
			continue
		}
		empty := c.DType == array.Invalid && t.numbers == 0
		if empty {
			c.DType = array.Float64
		} else if c.DType == array.Invalid {
			c.DType = t.precision.DType(t.kept > 0 && !s.options.Missing.FitsInt())
			if c.DType == array.String {
				c.DType = x.LongIntegers(c.Name)
				c.Digits = c.DType == array.String
			}
		}
		if c.DType == array.String {
			c.Quick, s.AllQuick = false, false
		}
		if t.units.total > 0 {
			amounts = append(amounts, c.Name)
			if t.units.first[0].text == "%" && t.units.total < t.numbers {
				x.Warn(advice.ReadAsText, "column %.40q has %d numbers without %% among percentages, and 12%% is read as 12", c.Name, t.numbers-t.units.total)
			}
		}
		if t.errors > 0 {
			failed = append(failed, c.Name)
		}
		if t.missing > 0 {
			x.Missing[c.Name] = t.missing
		}
		x.Streams = append(x.Streams, schema.Stream{Name: c.Name, DType: c.DType, Empty: empty})
	}
	if len(amounts) > 0 {
		x.Notes = append(x.Notes, "currency and percent signs are dropped from the numbers in "+match.List(amounts))
	}
	if len(failed) > 0 {
		x.Notes = append(x.Notes, "spreadsheet errors such as #DIV/0! are missing values in "+match.List(failed))
	}
}

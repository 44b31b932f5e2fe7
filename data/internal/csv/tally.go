package csv

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// tally sums up a column's cells.
type tally struct {
	missing, kept int64 // kept counts the missing values that stay in the data
	numbers       int64
	sum           float64 // complete only while a total is checked
	precision     cells.Precision

	texts, units counts
	strays       int64    // numbers with the other decimal mark
	firstOdd     *oddCell // of those and the texts, in a column of numbers
	errors       int64    // of formulas

	filled bool // some cell is not missing, in a row that may have been dropped
	codes  codeTally
}

type oddCell struct {
	line int64
	err  *advice.Error
}

func (t *tally) add(u *tally) {
	t.missing, t.kept, t.numbers, t.sum = t.missing+u.missing, t.kept+u.kept, t.numbers+u.numbers, t.sum+u.sum
	t.precision.Merge(u.precision)
	t.texts.merge(&u.texts)
	t.units.merge(&u.units)
	t.strays, t.firstOdd, t.errors = t.strays+u.strays, cmp.Or(t.firstOdd, u.firstOdd), t.errors+u.errors
	t.filled = t.filled || u.filled
	t.codes.add(&u.codes)
}

func (f *format) tally(b *scan.Block, row *rowResult, parsed *parsedRow, tallies []tally) {
	for i := range parsed.values {
		v, t := &parsed.values[i], &tallies[i]
		switch {
		case f.Columns[i].Unused:
			continue
		case v.Kind == cells.None:
			if t.missing++; !row.dropped {
				t.kept++
			}
		case v.Kind == cells.Number:
			if t.sum += v.Float; !row.dropped {
				t.numbers++
				t.precision.Add(v)
			}
		default:
			t.codes.see(v.Text)
		}
		t.filled = t.filled || v.Kind != cells.None
		row.size += v.Size()
	}
	for _, r := range parsed.remarks {
		c, t := &f.Columns[r.column], &tallies[r.column]
		switch {
		case r.kind == bareNA:
			t.codes.nas[bare]++
		case r.kind == quotedNA:
			t.codes.nas[quoted]++
		case r.kind == quotedPair:
			t.codes.style = quoted
		case r.kind == formulaError:
			t.errors++
		case row.dropped:
		case r.kind == amount:
			t.units.add(r.text, 1)
		case r.kind == mixed && t.texts.again(r.text, 1):
		case r.kind == mixed && isNumeral(r.text):
			t.numbers++
		case r.kind == odd && isNumeral(r.text):
			t.strays++
		default:
			t.texts.add(r.text, 1)
		}
		if r.kind == odd && !row.dropped && t.firstOdd == nil {
			t.firstOdd = &oddCell{b.LineAt(row.at), c.notANumber(r.text)}
		}
	}
}

// isNumeral reports a number or an amount, in either notation.
func isNumeral(cell []byte) bool {
	if !slices.ContainsFunc(cell, func(c byte) bool { return c-'0' <= 9 }) {
		return false
	}
	number, unit := cells.SplitAmount(nil, cell)
	return cells.IsNumber(cell) || unit != nil && cells.IsNumber(number)
}

// counts counts texts, and tells apart the first few different ones.
type counts struct {
	total int64
	first []count
}

type count struct {
	text string
	n    int64
}

func (c *counts) add(text []byte, n int64) {
	if c.again(text, n) {
		return
	}
	if c.total += n; len(c.first) < manyTexts {
		c.first = append(c.first, count{string(text), n})
	}
}

// again counts a text if it is one of the first few.
func (c *counts) again(text []byte, n int64) bool {
	for i := range c.first {
		if c.first[i].text == string(text) {
			c.first[i].n, c.total = c.first[i].n+n, c.total+n
			return true
		}
	}
	return false
}

func (c *counts) merge(d *counts) {
	total := c.total + d.total
	for _, k := range d.first {
		c.add([]byte(k.text), k.n)
	}
	c.total = total
}

// String names the texts. With many, their own counts are not exact.
func (c *counts) String() string {
	var names []string
	for _, k := range c.first {
		if len(c.first) > 1 && len(c.first) < manyTexts {
			names = append(names, fmt.Sprintf("%d of %.20q", k.n, k.text))
		} else {
			names = append(names, fmt.Sprintf("%.20q", k.text))
		}
	}
	if len(c.first) == manyTexts {
		return "such as " + strings.Join(names, ", ")
	}
	return strings.Join(names, ", ")
}

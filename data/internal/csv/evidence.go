package csv

import (
	"bytes"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
)

// evidence is what some cells say about being numbers, and about their decimal mark.
type evidence struct {
	numbers, texts int
	leading        int // numbers before the first text
	distinct       map[string]bool
	amounts        int // among the numbers
	errors         int // of formulas, which are neither

	point, comma bool // some cell is a number only with that mark
	// The first cell, such as 1.234, whose value depends on the mark, for each
	// of the two characters that it can have.
	withPoint, withComma *sampleCell
}

// sampleCell is a cell near the start of a file.
type sampleCell struct {
	text []byte
	at   int // of its row
}

// Mixed columns are text if they have this many different texts, this early.
const (
	manyTexts  = 5
	earlyTexts = 100
)

// add takes in a cell, which unless plain is set may be an amount.
func (e *evidence) add(cell sampleCell, plain bool) {
	var a, b cells.Value
	text := cell.text
	number, unit := cells.SplitAmount(nil, text)
	if unit != nil && !plain && cells.IsNumber(number) {
		text, e.amounts = number, e.amounts+1
	}
	point := cells.Notation{Mark: '.', Grouped: true}.Parse(&a, text, array.Float64)
	comma := cells.Notation{Mark: ',', Grouped: true}.Parse(&b, text, array.Float64)
	if (string(unit) == "$" || string(unit) == "£") && point && bytes.IndexByte(text, ',') >= 0 {
		comma = false // nobody means 1.2 by $1,200
	}
	switch {
	case !point && !comma:
		if e.texts++; len(e.distinct) < manyTexts {
			if e.distinct == nil {
				e.distinct = map[string]bool{}
			}
			e.distinct[string(cell.text)] = true
		}
		return
	case point != comma:
		e.point, e.comma = e.point || point, e.comma || comma
	case e.withPoint == nil && bytes.IndexByte(cell.text, '.') >= 0:
		e.withPoint = &cell
	case e.withComma == nil && bytes.IndexByte(cell.text, ',') >= 0:
		e.withComma = &cell
	}
	if e.numbers++; e.texts == 0 {
		e.leading++
	}
}

// numeric reports whether to start reading the column as one of numbers.
func (e *evidence) numeric() bool {
	return e.leading >= earlyTexts || meantAsNumbers(int64(e.numbers), int64(e.texts), len(e.distinct))
}

// isText reports a sample that has values, and is not numeric.
func (e *evidence) isText() bool { return e.numbers+e.texts > 0 && !e.numeric() }

// meantAsNumbers reports whether text among a column's numbers is a fault. Among
// codes such as "113803" and "A/5 21171" it is not.
func meantAsNumbers(numbers, texts int64, distinct int) bool {
	varied := distinct >= manyTexts && 10*texts >= numbers+texts
	return numbers > 0 && numbers >= texts && !varied
}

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

func (e *evidence) add(cell sampleCell) {
	var a, b cells.Value
	point := cells.Notation{Mark: '.', Grouped: true}.Parse(&a, cell.text, array.Float64)
	comma := cells.Notation{Mark: ',', Grouped: true}.Parse(&b, cell.text, array.Float64)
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

// numeric reports whether the cells are meant as numbers, so that text among
// them is a fault. Codes such as "113803" and "A/5 21171" are not.
func (e *evidence) numeric() bool {
	varied := len(e.distinct) >= manyTexts && 10*e.texts >= e.numbers+e.texts
	return e.leading >= earlyTexts || e.numbers > 0 && e.numbers >= e.texts && !varied
}

package data

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/array"
)

// notation is a way to write numbers.
type notation struct {
	Mark byte // '.' or ','
	// Grouped lets the other of the two part thousands. Spaces and apostrophes
	// always may.
	Grouped bool
}

const groupMarks = " '’\u00a0\u202f\u2009"

func (n notation) other() rune { return rune('.' + ',' - n.Mark) }

// parse reads a whole cell as a number.
func (n notation) parse(v *value, cell []byte, dtype array.DType) bool {
	if v.parseWhole(cell, n.Mark, dtype) {
		return true
	}
	var buffer [40]byte
	plain := buffer[:0]
	for _, sign := range [...]struct{ written, plain string }{{"−", "-"}, {"-", "-"}, {"+", ""}} {
		if rest, ok := bytes.CutPrefix(cell, []byte(sign.written)); ok {
			cell, plain = rest, append(plain, sign.plain...)
			break
		}
	}
	digits := countDigits(cell)
	if digits == 0 {
		return false
	}
	grouped := digits <= 3 && cell[0] != '0'
	plain, cell = append(plain, cell[:digits]...), cell[digits:]
	mark, size := utf8.DecodeRune(cell)
	if grouped && (n.Grouped && mark == n.other() || strings.ContainsRune(groupMarks, mark)) {
		// Groups have three digits, except that in India all but the last have two.
		for separator := cell[:size]; bytes.HasPrefix(cell, separator); cell = cell[size+digits:] {
			digits = countDigits(cell[size:])
			if digits != 3 && (digits != 2 || mark != ',' || !bytes.HasPrefix(cell[size+digits:], separator)) {
				return false
			}
			plain = append(plain, cell[size:size+digits]...)
		}
	}
	return v.parseWhole(append(plain, cell...), n.Mark, dtype)
}

func countDigits(text []byte) int {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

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
	var a, b value
	point := notation{'.', true}.parse(&a, cell.text, array.Float64)
	comma := notation{',', true}.parse(&b, cell.text, array.Float64)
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

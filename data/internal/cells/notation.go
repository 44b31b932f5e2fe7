package cells

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/array"
)

// Notation is a way to write numbers.
type Notation struct {
	Mark byte // '.' or ','
	// Grouped lets the other of the two part thousands. Spaces and apostrophes
	// always may.
	Grouped bool
}

const groupMarks = " '’\u00a0\u202f\u2009"

func (n Notation) other() rune { return rune('.' + ',' - n.Mark) }

// Parse reads a whole cell as a number.
func (n Notation) Parse(v *Value, cell []byte, dtype array.DType) bool {
	if v.ParseWhole(cell, n.Mark, dtype) {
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
	return v.ParseWhole(append(plain, cell...), n.Mark, dtype)
}

func countDigits(text []byte) int {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// IsNumber reports whether a cell is a number in either notation.
func IsNumber(cell []byte) bool {
	var v Value
	return Notation{'.', true}.Parse(&v, cell, array.Float64) || Notation{',', true}.Parse(&v, cell, array.Float64)
}

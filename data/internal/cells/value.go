// Package cells turns the cells of a text file into the elements of arrays: how
// numbers are written, what counts as missing, and what each takes once decoded.
package cells

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/decimal"
)

// Kind is what a value holds.
type Kind uint8

// The kinds of value. None is one that is missing.
const (
	None Kind = iota
	Number
	Text
	Bool
)

func (k Kind) String() string {
	return [...]string{"missing", "a number", "text", "true or false"}[k]
}

// Value is a parsed cell of a text file.
type Value struct {
	decimal.Number // of a number or a bool
	Kind           Kind
	Text           []byte // of a text, or of a number that may have to stay one
}

// OfBool returns b as a value, which is also the number 0 or 1.
func OfBool(b bool) Value {
	v := Value{Kind: Bool}
	if v.IsInt = true; b {
		v.Float, v.Int = 1, 1
	}
	return v
}

// ParseNumber reads the number that text starts with, rounded for dtype, and
// returns its length. It returns 0 if there is none, or it is out of range.
func (v *Value) ParseNumber(text []byte, mark byte, dtype array.DType) int {
	n := v.Parse(text, mark)
	if n > 0 && dtype == array.Float32 {
		v.Float = float64(v.Float32(text[:n], mark))
	}
	if math.Abs(v.Float) > math.MaxFloat64 {
		return 0
	}
	v.Kind = Number
	return n
}

// ParseWhole is ParseNumber for all of text, which may also be "nan" or "inf".
func (v *Value) ParseWhole(text []byte, mark byte, dtype array.DType) bool {
	if len(text) > 0 && v.ParseNumber(text, mark, dtype) == len(text) {
		return true
	}
	f, ok := decimal.Special(text)
	v.Number, v.Kind = decimal.Number{Float: f}, Number
	return ok
}

// NotANumber returns the error for text that ParseWhole refused.
func NotANumber(text []byte, mark byte) error {
	if n := new(decimal.Number).Parse(text, mark); n > 0 && n == len(text) {
		return errors.Errorf("%.40q is out of range", text)
	}
	return errors.Errorf("%.40q is not a number", text)
}

// Size returns the bytes that the value takes once decoded.
func (v *Value) Size() int64 {
	if v.Kind == Text {
		return stringBytes + int64(len(v.Text))
	}
	return NumberBytes
}

// The decoded sizes that decide where chunks end. They are the same on all machines.
const (
	NumberBytes = 8
	stringBytes = 16
)

// SampleBytes returns the size of a dense sample, not counting the text of strings.
func SampleBytes(dtype array.DType, shape array.Shape) int64 {
	if dtype == array.String {
		return int64(shape.Size()) * stringBytes
	}
	return int64(shape.Size()) * int64(dtype.Size())
}

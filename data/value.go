package data

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/decimal"
)

type valueKind uint8

const (
	missingValue valueKind = iota
	numberValue
	textValue
	boolValue
)

func (k valueKind) String() string {
	return [...]string{"missing", "a number", "text", "true or false"}[k]
}

// value is a parsed cell of a text file.
type value struct {
	decimal.Number // of a number or a bool
	kind           valueKind
	text           []byte
}

func boolOf(b bool) value {
	v := value{kind: boolValue}
	if v.IsInt = true; b {
		v.Float, v.Int = 1, 1
	}
	return v
}

// parseNumber reads the number that text starts with, rounded for dtype, and
// returns its length. It returns 0 if there is none, or it is out of range.
func (v *value) parseNumber(text []byte, mark byte, dtype array.DType) int {
	n := v.Parse(text, mark)
	if n > 0 && dtype == array.Float32 {
		v.Float = float64(v.Float32(text[:n], mark))
	}
	if math.Abs(v.Float) > math.MaxFloat64 {
		return 0
	}
	v.kind = numberValue
	return n
}

// parseWhole is parseNumber for all of text, which may also be "nan" or "inf".
func (v *value) parseWhole(text []byte, mark byte, dtype array.DType) bool {
	if len(text) > 0 && v.parseNumber(text, mark, dtype) == len(text) {
		return true
	}
	f, ok := decimal.Special(text)
	v.Number, v.kind = decimal.Number{Float: f}, numberValue
	return ok
}

// notANumber returns the error for text that parseWhole refused.
func notANumber(text []byte, mark byte) error {
	if n := new(decimal.Number).Parse(text, mark); n > 0 && n == len(text) {
		return errors.Errorf("%.40q is out of range", text)
	}
	return errors.Errorf("%.40q is not a number", text)
}

// size returns the bytes that the value takes once decoded.
func (v *value) size() int64 {
	if v.kind == textValue {
		return stringBytes + int64(len(v.text))
	}
	return numberBytes
}

// The decoded sizes that decide where chunks end. They are the same on all machines.
const (
	numberBytes = 8
	stringBytes = 16
)

// filler writes values one after another into a new array.
type filler struct {
	array    *array.Array
	float64s []float64
	float32s []float32
	int64s   []int64
	bools    []bool
	strings  []string
	at       int
	missing  float64 // what a missing number becomes
}

func newFiller(s Stream, rows int, missing *Missing) filler {
	shape := []int{rows}
	if !s.Sparse {
		shape = append(shape, s.Shape...)
	}
	f := filler{array: array.Zeros(s.DType, shape...), missing: missing.number()}
	switch s.DType {
	case array.Float64:
		f.float64s = array.Data[float64](f.array)
	case array.Float32:
		f.float32s = array.Data[float32](f.array)
	case array.Int64:
		f.int64s = array.Data[int64](f.array)
	case array.Bool:
		f.bools = array.Data[bool](f.array)
	default:
		f.strings = array.Data[string](f.array)
	}
	return f
}

func (f *filler) add(v *value) {
	number, whole := v.Float, v.Int
	if v.kind == missingValue {
		number, whole = f.missing, int64(f.missing)
	}
	switch {
	case f.float64s != nil:
		f.float64s[f.at] = number
	case f.float32s != nil:
		f.float32s[f.at] = float32(number)
	case f.int64s != nil:
		f.int64s[f.at] = whole
	case f.bools != nil:
		f.bools[f.at] = number != 0
	case v.kind == textValue:
		f.strings[f.at] = string(v.text)
	}
	f.at++
}

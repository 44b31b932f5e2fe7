package cells

import (
	"bytes"
	"math"
	"strconv"

	"github.com/reprise-ml/reprise/array"
)

// Precision is what it takes to hold some numbers as they were written.
type Precision struct {
	Fractions bool
	long      bool // an integer is past int64
	rounded   bool // float64 would change an integer
}

// Add takes in a number. One past int64 must have its Text.
func (p *Precision) Add(v *Value) {
	if math.Abs(v.Float) >= 1<<53 {
		p.addLarge(v)
	} else if !v.IsInt {
		p.Fractions = true
	}
}

func (p *Precision) addLarge(v *Value) {
	size := math.Abs(v.Float)
	if v.IsInt {
		p.rounded = p.rounded || v.Float >= 1<<63 || int64(v.Float) != v.Int
	} else if digits := bytes.TrimLeft(v.Text, "+-0"); size >= 1<<63 && countDigits(digits) == len(digits) {
		p.long, p.rounded = true, p.rounded || strconv.FormatFloat(size, 'f', -1, 64) != string(digits)
	} else {
		p.Fractions = true
	}
}

// Merge takes in the numbers of q.
func (p *Precision) Merge(q Precision) {
	p.Fractions, p.long, p.rounded = p.Fractions || q.Fractions, p.long || q.long, p.rounded || q.rounded
}

// DType returns the type for the numbers, with or without NaNs among them. Integers
// that no type of number holds, which are mostly ids, stay text.
func (p *Precision) DType(nans bool) array.DType {
	switch {
	case p.Fractions:
		return array.Float64
	case !nans && !p.long:
		return array.Int64
	case p.rounded:
		return array.String
	}
	return array.Float64
}

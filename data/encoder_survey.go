package data

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
)

// A survey is what one pass learns of a column.
type survey struct {
	Stream
	place  int
	role   Role // as the user gave it
	listed bool // in Features, so it is never left out
	hint   nameHint

	rows     int64
	moments  moments     // of numbers
	counts   tokenCounts // of categories or classes, until there are more than limit
	limit    int
	readings []*dateReading // those that still fit
	integers *integers      // nil once a value is not whole
	trend    trend
}

func (s *survey) add(values *array.Array) error {
	s.rows += int64(values.Shape()[0])
	if s.DType == array.Int64 && len(s.Shape) == 0 {
		s.trend.add(array.Data[int64](values))
	}
	if s.counts != nil {
		s.counts.add(values, s.limit)
	}
	s.readings = slices.DeleteFunc(s.readings, func(r *dateReading) bool { return !r.add(s.Stream, values) })
	if s.moments == nil {
		return nil
	}
	numbers, err := numbersIn(values)
	s.moments.add(numbers)
	if s.integers != nil && !s.integers.add(numbers) {
		s.integers = nil
	}
	return errors.Wrapf(err, "column %q", s.Name)
}

// numbersIn is floats for a column that may hold its numbers as text.
func numbersIn(values *array.Array) ([]float64, error) {
	if values.DType() != array.String {
		return floats(values), nil
	}
	numbers := make([]float64, values.Size())
	for i, text := range array.Data[string](values) {
		var v cells.Value
		switch cell := []byte(text); {
		case new(cells.Missing).Spells(cell, true):
			numbers[i] = math.NaN()
		case v.ParseWhole(cell, '.', array.Float64):
			numbers[i] = v.Float
		default:
			return nil, errors.Errorf("%.40q is not a number", text)
		}
	}
	return numbers, nil
}

// integers describes a column of whole numbers, without its gaps.
type integers struct {
	n, rises, falls       int64
	least, greatest, last float64
	head                  []float64 // the first values, which show whether values repeat
}

const headValues = 256

// add reports whether the numbers are all whole.
func (w *integers) add(numbers []float64) bool {
	for _, v := range numbers {
		switch {
		case math.IsNaN(v):
			continue
		case v != math.Trunc(v):
			return false
		case w.n == 0:
			w.least, w.greatest = v, v
		case v > w.last:
			w.rises, w.greatest = w.rises+1, max(w.greatest, v)
		case v < w.last:
			w.falls, w.least = w.falls+1, min(w.least, v)
		}
		if w.n, w.last = w.n+1, v; len(w.head) < headValues {
			w.head = append(w.head, v)
		}
	}
	return true
}

// sorted reports whether each value is above the last, or each below.
func (w *integers) sorted() bool { return w.n >= minRowNumbers && max(w.rises, w.falls) == w.n-1 }

// dense reports whether the values could be a count of the rows, of which a split left some out.
func (w *integers) dense() bool {
	span := w.greatest - w.least + 1
	return float64(w.n) <= span && span <= 3*float64(w.n)
}

// different returns how many of the first values differ.
func (w *integers) different() int { return len(slices.Compact(slices.Sorted(slices.Values(w.head)))) }

// digits returns how many digits the values have, or 0 if that varies.
func (w *integers) digits() int {
	if w.least < 1 || int(math.Log10(w.least+0.5)) != int(math.Log10(w.greatest+0.5)) {
		return 0
	}
	return int(math.Log10(w.least+0.5)) + 1
}

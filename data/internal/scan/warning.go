package scan

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// Warn records a reading that could be wrong, with the option that settles it.
func (x *Indexer) Warn(fix advice.Fix, format string, args ...any) {
	x.Doubts = append(x.Doubts, newBadLine(0, "", advice.With(errors.Errorf(format, args...), fix)))
}

// LongIntegers returns the type of a column of integers that float64 would round, and says why.
func (x *Indexer) LongIntegers(column string) array.DType {
	if x.Revised = true; x.FirstRules {
		return array.Float64
	}
	x.Warn(advice.FillGaps, "column %.40q is read as text, since float64 would round its integers above 2^53", column)
	return array.String
}

// Warnings returns what Warn recorded.
func (t *Index) Warnings() (warnings []error) {
	for _, doubt := range t.Doubts {
		warnings = append(warnings, doubt.err())
	}
	return warnings
}

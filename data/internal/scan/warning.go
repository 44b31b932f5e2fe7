package scan

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// Warn records a reading that could be wrong, with the option that settles it.
func (x *Indexer) Warn(fix advice.Fix, format string, args ...any) {
	x.Doubts = append(x.Doubts, newBadLine(0, "", advice.With(errors.Errorf(format, args...), fix)))
}

// WarnOfLongIntegers says why a column of integers is text.
func (x *Indexer) WarnOfLongIntegers(column string) {
	x.Warn(advice.FillGaps, "column %.40q is read as text, since float64 would round its integers above 2^53", column)
}

// Warnings returns what Warn recorded.
func (t *Index) Warnings() (warnings []error) {
	for _, doubt := range t.Doubts {
		warnings = append(warnings, doubt.err())
	}
	return warnings
}

package datafile

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// The defaults of data.Limits, which the readers in other packages share.
const (
	DefaultLineBytes    = 16 << 20
	DefaultDimension    = 1 << 26
	DefaultStreams      = 1 << 17
	DefaultDecodedBytes = 1 << 30
	DefaultSpoolBytes   = 256 << 30
)

// MaxDecodedBytes is the most that a chunk may take, whatever the limits say.
const MaxDecodedBytes = 1 << 32

// Limits is data.Limits with its defaults filled in.
type Limits struct {
	LineBytes, Dimension, Streams int
	DecodedBytes, SpoolBytes      int64
}

// CheckDimension refuses a sample of too many elements.
func (l Limits) CheckDimension(n int64) error {
	if n > int64(l.Dimension) {
		return PastLimit(advice.RaiseDimension, "a sample has %d elements, more than %d", n, l.Dimension)
	}
	return nil
}

// CheckStreams refuses too many streams.
func (l Limits) CheckStreams(n int) error {
	if n > l.Streams {
		return PastLimit(advice.RaiseStreams, "there are more than %d columns or streams", l.Streams)
	}
	return nil
}

// CheckDecoded refuses a chunk of too many bytes.
func (l Limits) CheckDecoded(n int64) error {
	if n > l.DecodedBytes {
		return PastLimit(advice.RaiseDecodedBytes, "a chunk would take %d bytes, more than %d", n, l.DecodedBytes)
	}
	return nil
}

// LongLine returns the error for a line of more than limit bytes.
func LongLine(limit int, hint string) error {
	return PastLimit(advice.RaiseLineBytes, "a line has more than %d bytes%s", limit, hint)
}

// PastLimit returns an error that matches ErrLimit, and says which limit to raise.
func PastLimit(fix advice.Fix, format string, args ...any) error {
	return advice.With(errors.Wrapf(ErrLimit, format, args...), fix)
}

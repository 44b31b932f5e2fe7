package data

import (
	"cmp"

	"github.com/reprise-ml/reprise/internal/files/datafile"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// ErrLimit is the error for input past one of the [Limits].
var ErrLimit = datafile.ErrLimit

// Limits bounds what a file can make a reader allocate. A field that is 0 has
// its default.
type Limits struct {
	_ sealed.Growable

	// LineBytes bounds a line, or a CSV row. The default is 16 MiB.
	LineBytes int
	// Dimension bounds the elements of a sample. The default is 2²⁶.
	Dimension int
	// Streams bounds the columns or streams of a file. The default is 2¹⁷.
	Streams int
	// DecodedBytes bounds a decoded chunk, and so a sequence. The default is 1 GiB,
	// and the most 4 GiB.
	DecodedBytes int64
	// SpoolBytes bounds what a gzip file unpacks to. The default is 256 GiB.
	SpoolBytes int64
}

// orDefaults also holds the limits to what a chunk can address.
func (l Limits) orDefaults() datafile.Limits {
	return datafile.Limits{
		LineBytes:    min(cmp.Or(l.LineBytes, datafile.DefaultLineBytes), maxSetting),
		Dimension:    min(cmp.Or(l.Dimension, datafile.DefaultDimension), maxChunkItems),
		Streams:      cmp.Or(l.Streams, datafile.DefaultStreams),
		DecodedBytes: min(cmp.Or(l.DecodedBytes, datafile.DefaultDecodedBytes), datafile.MaxDecodedBytes),
		SpoolBytes:   cmp.Or(l.SpoolBytes, datafile.DefaultSpoolBytes),
	}
}

package data

import (
	"cmp"
	"context"
	"fmt"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/ctf"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// CTFOptions says how to read CNTK Text Format.
type CTFOptions struct {
	_ sealed.Growable

	FileOptions
	// Streams declares the streams to read, which every sequence must have. If
	// it is empty, all are read, and their formats and dimensions inferred.
	Streams []CTFStream
	// DType is Float32, the default, or Float64.
	DType array.DType
}

// CTFStream declares a stream of a CTF file.
type CTFStream struct {
	_ sealed.Growable

	Name string
	// Alias is the stream's name in the file, if that differs.
	Alias  string
	Sparse bool
	// Dim is the dimension of a sample. If it is 0, it is inferred.
	Dim int
	// Timed gives the stream a time axis even if every sequence has one sample of it.
	Timed bool
}

// OpenCTF opens a file in CNTK Text Format. It reads and checks the whole file
// once; a fault in it is a [*ParseError].
//
//	0 |word 17:1 |pitch 0.5 0.25 |label 1 |# a comment
//	0 |word 4:1  |pitch .75
//
// Lines with one id form a sequence, and a line with no id continues it. If the file
// starts with a pipe, each line is a sequence. Short dense samples are padded with
// zeros. A stream has a time axis unless every sequence has exactly one sample of it.
//
// A bad number, too many values, an index past the dimension, a stream twice on a line,
// an id that comes back and a declared stream absent from a sequence are faults. Under
// BadLines, the last of these leaves out the whole sequence.
func OpenCTF(ctx context.Context, path string, options CTFOptions) (*File, error) {
	if options.DType = cmp.Or(options.DType, array.Float32); !options.DType.IsFloat() {
		return nil, here.Errorf("CTFOptions.DType is %v, not float32 or float64", options.DType)
	}
	format, taken := ctf.Options{DType: options.DType}, map[string]bool{}
	for _, s := range options.Streams {
		alias := cmp.Or(s.Alias, s.Name)
		if s.Name == "" || s.Dim < 0 || taken[alias] {
			return nil, here.Errorf("CTFOptions: stream %+v needs a name of its own and a Dim of 0 or more", s)
		}
		if err := options.Limits.orDefaults().CheckDimension(int64(s.Dim)); err != nil {
			return nil, here.Wrapf(err, "CTFOptions: stream %q", s.Name)
		}
		taken[alias] = true
		format.Streams = append(format.Streams, ctf.Stream{Name: s.Name, Alias: alias, Dim: s.Dim, Sparse: s.Sparse, Timed: s.Timed})
	}
	file, _, err := scanFile(ctx, path, options.FileOptions, textKind{settings: fmt.Sprintf("%#v", options)},
		func() scan.Format { return ctf.New(format) })
	return file, err
}

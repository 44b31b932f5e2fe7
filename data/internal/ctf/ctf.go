// Package ctf is CNTK Text Format. data.OpenCTF has the rules.
package ctf

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/scan"
)

// Options are those of data.CTFOptions that are about the format, checked.
type Options struct {
	Streams []Stream // none to infer them
	DType   array.DType
}

// Stream declares a stream.
type Stream struct {
	Name          string
	Alias         string // its name in the file
	Dim           int    // 0 to infer it
	Sparse, Timed bool
}

// New returns the format, for one attempt at a file.
func New(options Options) scan.Format {
	f := &format{options: options, declared: map[string]bool{}}
	for _, s := range options.Streams {
		f.declared[s.Alias] = true
	}
	return f
}

// format is a [scan.Format].
type format struct {
	Places   map[string]int // of the streams, by their names in the file
	OwnLines bool           // each line is a sequence
	Chunks   []chunkFacts

	options  Options
	declared map[string]bool // by alias
}

type chunkFacts struct {
	FirstID uint64
	Counts  []count // for the streams known by the chunk's end
}

type count struct{ Samples, Values int }

// Package plaintext is the format of a text for a language model: lines, or
// windows, of characters or bytes. data.OpenText has the rules.
package plaintext

import (
	"unicode/utf8"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/schema"
)

// tokenBytes is what a token takes in the two streams.
const tokenBytes = 16

// Options are those of data.TextOptions that cut a text, checked.
type Options struct {
	Length       int // of a window, or 0 for lines
	Timed, Bytes bool
}

// New returns the format, for one attempt at a file.
func New(options Options) *Format {
	f := &Format{options: options, FirstLines: map[rune]int64{}}
	if options.Bytes {
		for b := range f.narrow {
			f.narrow[b] = int64(b)
		}
	}
	return f
}

// Format is a [scan.Format]. Characters need [Format.Number] before they are decoded.
type Format struct {
	FirstLines map[rune]int64 // where each character first comes
	Followers  []rune         // for each chunk of windows but the last, the first token of the next

	options Options
	narrow  [256]int64
	wide    map[rune]int64
	tokens  int64 // so far
}

func (o *Options) streams() []schema.Stream {
	s := schema.Stream{Name: "input", DType: array.Int64, Timed: o.Timed || o.Length == 0}
	if !s.Timed {
		s.Shape = array.Shape{o.Length}
	}
	target := s
	target.Name = "target"
	return []schema.Stream{s, target}
}

// next returns the first token of text and its size.
func (f *Format) next(text []byte) (rune, int) {
	switch {
	case f.options.Bytes:
		return rune(text[0]), 1
	case text[0] == '\r' && len(text) > 1 && text[1] == '\n':
		return '\n', 2
	}
	return utf8.DecodeRune(text)
}

package text

import (
	"slices"

	"github.com/pkg/errors"
)

// A behavior says what becomes of the delimiters at which a piece is cut.
type behavior int

const (
	removed behavior = iota
	isolated
	mergedWithPrevious
	mergedWithNext
	contiguous
)

func behaviorNamed(name string) (behavior, error) {
	b := slices.Index([]string{"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"}, name)
	if b < 0 {
		return 0, errors.Errorf("the behavior %q is not supported", name)
	}
	return behavior(b), nil
}

// joins reports whether two neighbouring parts stay together, given which are delimiters.
func (b behavior) joins(left, right bool) bool {
	return b == mergedWithPrevious && !left && right || b == mergedWithNext && left && !right || b == contiguous && left == right
}

// split cuts at the matches of a pattern or, inverted, at what lies between them.
func split(pattern Pattern, b behavior, invert bool) stage {
	return func(next WordSink) Sink {
		s := &splitter{behavior: b, invert: invert}
		found := s.match
		return func(in Piece) {
			s.words, s.start, s.end, s.begun = s.words[:0], 0, 0, false
			pattern(in.Bytes, found)
			if s.end < len(in.Bytes) {
				s.part(len(in.Bytes), invert)
			}
			s.flush()
			next(in, s.words)
		}
	}
}

// A splitter holds back the word from start to end, which the next part may yet join.
type splitter struct {
	behavior         behavior
	invert           bool
	words            []Span
	start, end       int
	begun, delimiter bool // whether there is a last part, and whether it is a delimiter
}

func (s *splitter) match(start, end int) {
	if s.end < start {
		s.part(start, s.invert)
	}
	s.part(end, !s.invert)
}

func (s *splitter) part(end int, delimiter bool) {
	if s.begun && !s.behavior.joins(s.delimiter, delimiter) {
		s.flush()
	}
	s.end, s.delimiter, s.begun = end, delimiter, true
}

func (s *splitter) flush() {
	if s.start < s.end && (s.behavior != removed || !s.delimiter) {
		s.words = append(s.words, Span{int32(s.start), int32(s.end)})
	}
	s.start = s.end
}

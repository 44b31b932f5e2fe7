package model

import (
	"slices"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/tokenizer/internal/text"
)

// Seams are the places between two characters that no token reaches across, told by the byte on each
// side. The parts between seams have the same tokens alone as in the word.
type Seams struct {
	open    [256][256 / 8]uint8 // a bit for each pair of bytes
	lacking [256]bool           // a byte without a token moves those after it, so its word has no seam
}

// newSeams returns one before each character.
func newSeams() *Seams {
	s := new(Seams)
	for b := range 256 {
		if utf8.RuneStart(byte(b)) {
			s.open[0][b/8] |= 1 << (b % 8)
		}
	}
	for b := range s.open {
		s.open[b] = s.open[0]
	}
	return s
}

func (s *Seams) bridge(last, first byte) { s.open[last][first/8] &^= 1 << (first % 8) }

// Parts returns the parts of a word, in the memory of buffer. With nil seams, the word is one part.
func (s *Seams) Parts(buffer []text.Span, word []byte) []text.Span {
	whole := text.Span{End: int32(len(word))}
	if s == nil || s.lacking[word[0]] {
		return append(buffer[:0], whole)
	}
	parts, last := slices.Grow(buffer[:0], len(word))[:len(word)], 0
	for at := 1; at < len(word); at++ {
		b := word[at]
		if s.lacking[b] {
			return append(parts[:0], whole)
		}
		parts[last].End = int32(at)
		last += int(s.open[word[at-1]][b/8] >> (b % 8) & 1)
	}
	parts[0].Start, parts[last].End = 0, whole.End
	for i := range last {
		parts[i+1].Start = parts[i].End
	}
	return parts[:last+1]
}

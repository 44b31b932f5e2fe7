package text

import (
	"slices"
	"unicode/utf8"
)

// A window is the kinds of four characters in a row, the last in the lowest bits. In most text
// they tell whether the third starts a word.
type window uint

const (
	kindBits = 3
	windows  = 1 << (4 * kindBits)
)

// Further kinds, for windows.
const (
	blank     = symbol + 1 + iota // ' ' alone, which may lead the word after it
	outside                       // before the first character, where a word has been started already
	stopsScan                     // a byte that the scanner leaves to its caller
)

func firstWindow(k kind) window { return window(outside).then(outside).then(k) }

func (w window) then(k kind) window { return w<<kindBits | window(k) }

// A scanner finds the starts of words in ASCII.
type scanner struct {
	kinds  [256]kind
	starts [windows]uint8 // 1 or 0
}

// newScanner takes the kind of each byte, and the rule for whether the character at a place starts a word.
func newScanner(kindOf func(byte) kind, starts func(earlier, before, at, after kind) bool) *scanner {
	s := new(scanner)
	for b := range s.kinds {
		if s.kinds[b] = stopsScan; b < utf8.RuneSelf {
			s.kinds[b] = kindOf(byte(b))
		}
	}
	for w := range s.starts {
		k := func(back int) kind { return kind(w >> (back * kindBits) % (1 << kindBits)) }
		if k(2) != outside && starts(k(3), k(2), k(1), k(0)) {
			s.starts[w] = 1
		}
	}
	return s
}

// scan moves a window on from the byte at, for a stretch, and appends words that have only a start.
// It notes each byte as one, and counts those that are: a branch would be mispredicted for nearly every word.
func (s *scanner) scan(words []Span, text []byte, w window, at int) (_ []Span, _ window, stop int) {
	const stretch = 1 << 12
	text = text[:min(len(text), at+stretch)]
	words = slices.Grow(words, len(text)-at)
	room, count := words[:cap(words)], len(words)
	for ; at < len(text) && s.kinds[text[at]] != stopsScan; at++ {
		w = w.then(s.kinds[text[at]])
		room[count].Start = int32(at - 1)
		count += int(s.starts[w%windows])
	}
	return room[:count], w, at
}

// setEnds ends each word where the next starts.
func setEnds(words []Span, end int) {
	for i, next := len(words)-1, int32(end); i >= 0; i-- {
		words[i].End, next = next, words[i].Start
	}
}

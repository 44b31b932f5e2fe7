package text

import (
	"unicode"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
)

// A kind is a class of characters, whose runs the built-in patterns match.
type kind uint8

const (
	space kind = iota
	letter
	number
	symbol
)

// kinds sorts characters, with a table for ASCII.
type kinds struct {
	ascii              [utf8.RuneSelf]kind
	isLetter, isNumber func(rune) bool
}

func newKinds(isLetter, isNumber func(rune) bool) *kinds {
	k := &kinds{isLetter: isLetter, isNumber: isNumber}
	for r := range k.ascii {
		k.ascii[r] = k.of(rune(r))
	}
	return k
}

func (k *kinds) of(r rune) kind {
	switch {
	case k.isLetter(r):
		return letter
	case k.isNumber(r):
		return number
	case unicode.IsSpace(r):
		return space
	}
	return symbol
}

// run returns the kind of the character at a byte, and where the run of its like ends.
func (k *kinds) run(text []byte, start int) (first kind, end int) {
	if start == len(text) {
		return space, start
	}
	r, size := utf8.DecodeRune(text[start:])
	if size == 1 {
		first = k.ascii[r]
	} else {
		first = k.of(r)
	}
	for end = start + size; end < len(text); end += size {
		if b := text[end]; b < utf8.RuneSelf {
			if size = 1; k.ascii[b] != first {
				break
			}
		} else if r, size = utf8.DecodeRune(text[end:]); k.of(r) != first {
			break
		}
	}
	return first, end
}

// bertWords drops spaces, and makes a word of each punctuation mark.
func bertWords() stage {
	punctuation := chars.Punctuation()
	k := newKinds(func(r rune) bool { return !punctuation.Has(r) && !unicode.IsSpace(r) }, func(rune) bool { return false })
	return func(next Sink) Sink {
		return func(in Piece) {
			for at := 0; at < len(in.Bytes); {
				r, size := utf8.DecodeRune(in.Bytes[at:])
				kind, end := symbol, at+size
				if !punctuation.Has(r) {
					kind, end = k.run(in.Bytes, at)
				}
				if kind != space {
					next(in.Slice(at, end))
				}
				at = end
			}
		}
	}
}

// wordsAndSymbols is the pattern \w+|[^\w\s]+.
func wordsAndSymbols() Pattern {
	k := newKinds(chars.Word().Has, chars.Word().Has)
	return func(text []byte, found func(start, end int)) {
		for at := 0; at < len(text); {
			kind, end := k.run(text, at)
			if kind != space {
				found(at, end)
			}
			at = end
		}
	}
}

// gpt2Words cuts by the pattern 's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+, which leaves no gaps.
func gpt2Words() stage {
	k := newKinds(chars.Letter().Has, chars.Number().Has)
	return func(next Sink) Sink {
		return func(in Piece) {
			for at := 0; at < len(in.Bytes); {
				end := at + gpt2WordSize(k, in.Bytes[at:])
				next(in.Slice(at, end))
				at = end
			}
		}
	}
}

func gpt2WordSize(k *kinds, text []byte) int {
	start := 0
	switch text[0] {
	case '\'':
		for _, ending := range [...]string{"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"} {
			if len(text) >= len(ending) && string(text[:len(ending)]) == ending {
				return len(ending)
			}
		}
	case ' ':
		start = 1
	}
	kind, end := k.run(text, start)
	if kind == space && end < len(text) { // the last of several spaces is left for what follows
		if _, last := utf8.DecodeLastRune(text[:end]); last < end {
			return end - last
		}
	}
	return end
}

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

// kinds sorts characters, with a table for those of up to three bytes.
type kinds struct {
	common             [1 << 16]kind
	isLetter, isNumber func(rune) bool
}

func newKinds(isLetter, isNumber func(rune) bool) *kinds {
	k := &kinds{isLetter: isLetter, isNumber: isNumber}
	for r := range k.common {
		k.common[r] = k.of(rune(r))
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

// at returns the kind of the character at a byte, and where it ends. The text's end counts as a space.
func (k *kinds) at(text []byte, start int) (_ kind, end int) {
	if start == len(text) {
		return space, start
	}
	if b := text[start]; b < utf8.RuneSelf {
		return k.common[b], start + 1
	}
	r, size := utf8.DecodeRune(text[start:])
	if int(r) < len(k.common) {
		return k.common[r], start + size
	}
	return k.of(r), start + size
}

// run returns the kind of the character at a byte, and where the run of its like ends.
func (k *kinds) run(text []byte, start int) (first kind, end int) {
	if first, end = k.at(text, start); first == letter {
		end = skipLetters(text, end)
	}
	for end < len(text) {
		if b := text[end]; b < utf8.RuneSelf {
			if k.common[b] != first {
				break
			}
			end++
		} else if kind, next := k.at(text, end); kind == first {
			end = next
		} else {
			break
		}
	}
	return first, end
}

// bertWords drops spaces, and makes a word of each punctuation mark.
func bertWords() stage {
	punctuation := chars.Punctuation()
	k := newKinds(func(r rune) bool { return !punctuation.Has(r) && !unicode.IsSpace(r) }, func(rune) bool { return false })
	return cutting(func(words []Span, text []byte) []Span {
		for at := 0; at < len(text); {
			if text[at] == ' ' {
				at++
				continue
			}
			kind, end := k.at(text, at)
			if kind != symbol {
				kind, end = k.run(text, at)
			}
			if kind != space {
				words = append(words, Span{int32(at), int32(end)})
			}
			at = end
		}
		return words
	})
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

package text

import (
	"unicode"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
)

// A kind is a class of characters, whose runs the two built-in patterns match.
type kind uint8

const (
	space kind = iota
	letter
	number
	symbol
)

// kinds sorts characters, with a table for ASCII.
type kinds struct {
	ascii            [utf8.RuneSelf]kind
	letters, numbers *chars.Class
}

func newKinds(letters, numbers *chars.Class) *kinds {
	k := &kinds{letters: letters, numbers: numbers}
	for r := range k.ascii {
		k.ascii[r] = k.of(rune(r))
	}
	return k
}

func (k *kinds) of(r rune) kind {
	switch {
	case k.letters.Has(r):
		return letter
	case k.numbers.Has(r):
		return number
	case unicode.IsSpace(r):
		return space
	}
	return symbol
}

// run returns the kind of the character at a byte, and where the run of its like ends.
func (k *kinds) run(text []byte, start int) (first kind, end int) {
	for end = start; end < len(text); {
		var this kind
		size := 1
		if b := text[end]; b < utf8.RuneSelf {
			this = k.ascii[b]
		} else {
			var r rune
			r, size = utf8.DecodeRune(text[end:])
			this = k.of(r)
		}
		if end > start && this != first {
			break
		}
		first, end = this, end+size
	}
	return first, end
}

// wordsAndSymbols is the pattern \w+|[^\w\s]+.
func wordsAndSymbols() Pattern {
	k := newKinds(chars.Word(), chars.Word())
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

// gpt2Words is the pattern 's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+.
func gpt2Words() Pattern {
	k := newKinds(chars.Letter(), chars.Number())
	return func(text []byte, found func(start, end int)) {
		for at := 0; at < len(text); {
			end := at + gpt2WordSize(k, text[at:])
			found(at, end)
			at = end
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

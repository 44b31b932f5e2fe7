package text

import (
	"bytes"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
)

// spacesSize leaves the last of several spaces, which reach to end, for what follows.
func spacesSize(text []byte, end int) int {
	if _, last := utf8.DecodeLastRune(text[:end]); last < end && end < len(text) {
		return end - last
	}
	return end
}

// llamaPattern is the pattern of Llama 3 and, with single digits, of Qwen2.
func llamaPattern(number string) string {
	return `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|` + number + `| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
}

// Qwen2Pattern finds the words of that model.
var Qwen2Pattern = llamaPattern(`\p{N}`)

// llamaDigits has the most digits in a word, for each form of that pattern.
var llamaDigits = map[string]int{llamaPattern(`\p{N}{1,3}`): 3, Qwen2Pattern: 1}

// llamaWords cuts by llamaPattern, which leaves no gaps.
func llamaWords(digits int) stage {
	k := newKinds(chars.Letter().Has, chars.Number().Has)
	s := newScanner(func(b byte) kind {
		switch {
		case b == ' ':
			return blank
		case b == '\'' || k.common[b] == space || k.common[b] == number:
			return stopsScan
		}
		return k.common[b]
	}, llamaStarts)
	return cutting(func(words []Span, text []byte) []Span {
		before := len(words)
		for at := 0; at < len(text); {
			words = append(words, Span{Start: int32(at)})
			if first := s.kinds[text[at]]; first != stopsScan {
				words, _, _ = s.scan(words, text, firstWindow(first), at+1)
				at = int(words[len(words)-1].Start) // That word may go on past the scan.
			}
			at += llamaWordSize(k, text[at:], digits)
		}
		setEnds(words[before:], len(text))
		return words
	})
}

// llamaStarts is the pattern for letters, blanks, and symbols other than the apostrophe.
func llamaStarts(earlier, before, at, after kind) bool {
	switch at {
	case letter:
		return before == symbol && (earlier == symbol || earlier == blank)
	case symbol:
		return before == letter
	}
	return before != blank || after != blank
}

func llamaWordSize(k *kinds, text []byte, digits int) int {
	if text[0] == '\'' {
		for _, ending := range [...]string{"'s", "'ſ", "'t", "'re", "'ve", "'m", "'ll", "'d"} {
			if len(text) >= len(ending) && bytes.EqualFold(text[:len(ending)], []byte(ending)) {
				return len(ending)
			}
		}
	}
	isBreak := func(r rune) bool { return r == '\r' || r == '\n' }
	first, start := k.at(text, 0)
	if first == number {
		for next, end := k.at(text, start); next == number && digits > 1; next, end = k.at(text, end) {
			start, digits = end, digits-1
		}
		return start
	}
	// One other character may lead letters, and a space may lead symbols.
	second, _ := k.at(text, start)
	if leads := second == letter && !isBreak(rune(text[0])) || second == symbol && text[0] == ' '; !leads {
		start = 0
	}
	switch kind, end := k.run(text, start); kind {
	case letter:
		return end
	case symbol:
		return runOf(text, end, isBreak)
	default:
		if at := bytes.LastIndexAny(text[:end], "\r\n"); at >= 0 {
			return at + 1
		}
		return spacesSize(text, end)
	}
}

package text

import (
	"bytes"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
)

// gpt2Words cuts by the pattern 's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+.
func gpt2Words() stage {
	k := newKinds(chars.Letter().Has, chars.Number().Has)
	k.common[' '] = blank
	s := newScanner(func(b byte) kind { return k.common[b] }, gpt2Starts)
	return cutting(func(words []Span, text []byte) []Span {
		for at := 0; at < len(text); {
			start, end := nextContraction(k, text, at)
			if at < start {
				words = appendRuns(words, k, s, text, at, start)
			}
			if start < end {
				words = append(words, Span{int32(start), int32(end)})
			}
			at = end
		}
		return words
	})
}

// gpt2Starts is the pattern without its contractions.
func gpt2Starts(_, before, at, after kind) bool {
	isSpace := func(k kind) bool { return k == space || k == blank }
	if isSpace(before) && isSpace(at) {
		return !isSpace(after)
	}
	return before != at && before != blank
}

// nextContraction finds the first word such as 're, given where some word starts. If there is none, it returns the text's end.
func nextContraction(k *kinds, text []byte, from int) (start, end int) {
	for start = from; ; start++ {
		skipped := bytes.IndexByte(text[start:], '\'')
		if skipped < 0 {
			return len(text), len(text)
		}
		start += skipped
		if before, size := utf8.DecodeLastRune(text[from:start]); size > 0 && (before == ' ' || k.of(before) == symbol) {
			continue
		}
		for _, ending := range [...]string{"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"} {
			if end = start + len(ending); end <= len(text) && string(text[start:end]) == ending {
				return start, end
			}
		}
	}
}

// appendRuns appends the words of a part of the text that has no contraction.
func appendRuns(words []Span, k *kinds, s *scanner, text []byte, start, end int) []Span {
	first, at := k.at(text, start)
	w, undecided, before := firstWindow(first), start, len(words)
	words = append(words, Span{Start: int32(start)})
	for undecided < end {
		if at < end && text[at] < utf8.RuneSelf && at == undecided+1 {
			words, w, at = s.scan(words, text[:end], w, at)
			undecided = at - 1
			continue
		}
		next, after := k.at(text, at)
		if w = w.then(next); s.starts[w%windows] != 0 {
			words = append(words, Span{Start: int32(undecided)})
		}
		undecided, at = at, after
	}
	setEnds(words[before:], end)
	return words
}

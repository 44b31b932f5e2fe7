package text

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
)

// blank is the kind of ' ' alone, which in GPT-2's pattern leads the word after it.
const blank = symbol + 1

// none is the kind before the first character, where a word has been started already.
const none = blank + 1

// A window is the kinds of three characters in a row, the last in the lowest bits.
type window uint

const (
	kindBits = 3
	windows  = 1 << (3 * kindBits)
)

func (w window) then(k kind) window { return w<<kindBits | window(k) }

// startsWord has a 1 for each window whose middle character starts a word.
var startsWord = func() (table [windows]uint8) {
	isSpace := func(k kind) bool { return k == space || k == blank }
	for w := range table {
		const mask = 1<<kindBits - 1
		before, middle, after := kind(w>>(2*kindBits)), kind(w>>kindBits&mask), kind(w&mask)
		starts := before != middle && before != blank
		if isSpace(before) && isSpace(middle) {
			starts = !isSpace(after)
		}
		if starts && before != none {
			table[w] = 1
		}
	}
	return table
}()

// gpt2Words cuts by the pattern 's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+.
func gpt2Words() stage {
	k := newKinds(chars.Letter().Has, chars.Number().Has)
	k.common[' '] = blank
	return cutting(func(words []Span, text []byte) []Span {
		for at := 0; at < len(text); {
			start, end := nextContraction(k, text, at)
			if at < start {
				words = appendRuns(words, k, text, at, start)
			}
			if start < end {
				words = append(words, Span{int32(start), int32(end)})
			}
			at = end
		}
		return words
	})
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
func appendRuns(words []Span, k *kinds, text []byte, start, end int) []Span {
	first, at := k.at(text, start)
	w, middle, before := window(none).then(first), start, len(words)
	words = append(words, Span{Start: int32(start)})
	for middle < end {
		if at < end && text[at] < utf8.RuneSelf && at == middle+1 {
			const stretch = 1 << 10
			stop := min(end, at+stretch)
			words, w, at = appendStarts(slices.Grow(words, stretch), k, text[:stop], w, at)
			middle = at - 1
			continue
		}
		next, after := k.at(text, at)
		if w = w.then(next); startsWord[w%windows] != 0 {
			words = append(words, Span{Start: int32(middle)})
		}
		middle, at = at, after
	}
	for i := len(words) - 1; i >= before; i-- {
		words[i].End, end = int32(end), int(words[i].Start)
	}
	return words
}

// appendStarts moves the window on through ASCII, and needs room for a word at each byte. It notes each
// as a start, and counts those that are: a branch on that would be mispredicted for nearly every word.
func appendStarts(words []Span, k *kinds, text []byte, w window, at int) (_ []Span, _ window, stop int) {
	room, count := words[:cap(words)], len(words)
	for ; at < len(text) && text[at] < utf8.RuneSelf; at++ {
		w = w.then(k.common[text[at]])
		room[count].Start = int32(at - 1)
		count += int(startsWord[w%windows])
	}
	return room[:count], w, at
}

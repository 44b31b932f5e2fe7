package text

import (
	"bytes"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
	"github.com/pkg/errors"
)

// A Pattern calls found with the range of each match in a text, from left to right.
type Pattern func(text []byte, found func(start, end int))

// A PatternSpec is a pattern as tokenizer.json has it.
type PatternSpec struct {
	String, Regex string
}

// Compile returns the pattern.
func (s PatternSpec) Compile() (Pattern, error) {
	switch {
	case s.String != "":
		return literal(s.String), nil
	case s.Regex == "":
		return nil, errors.New("an empty pattern is not supported")
	}
	translated, err := translate(s.Regex)
	if err != nil {
		return nil, errors.Wrapf(err, "the pattern %q", s.Regex)
	}
	re, err := regexp2.Compile(translated, regexp2.Multiline, regexp2.OptionMaxBacktrackingStackSize(-1))
	if err != nil {
		return nil, errors.Errorf("the pattern %q is malformed, or has syntax that is not supported", s.Regex)
	}
	return regular(re), nil
}

func literal(s string) Pattern {
	sought := []byte(s)
	return func(text []byte, found func(start, end int)) {
		for at := 0; ; at += len(sought) {
			skipped := bytes.Index(text[at:], sought)
			if skipped < 0 {
				return
			}
			at += skipped
			found(at, at+len(sought))
		}
	}
}

func regular(re *regexp2.Regexp) Pattern {
	return func(text []byte, found func(start, end int)) {
		runes := bytes.Runes(text)
		index, at, lastEnd := 0, 0, -1
		seek := func(to int) int {
			for ; index < to; index++ {
				at += utf8.RuneLen(runes[index])
			}
			return at
		}
		// Matching fails only at a limit of time or stack, and neither is set.
		_ = re.FindRunesMatches(runes, -1, func(match regexp2.MatchView) bool {
			first, length, _ := match.GroupRange(0)
			start := seek(first)
			if end := seek(first + length); end != lastEnd { // Oniguruma skips an empty match that touches the last
				found(start, end)
				lastEnd = end
			}
			return true
		})
	}
}

// eachOf matches single characters.
func eachOf(is func(rune) bool) Pattern {
	var stops [256]uint8
	for r := range stops {
		if r >= utf8.RuneSelf || is(rune(r)) {
			stops[r] = 1
		}
	}
	return func(text []byte, found func(start, end int)) {
		for at := 0; at < len(text); {
			if at += passed(text[at:], &stops); at == len(text) {
				return
			}
			r, size := utf8.DecodeRune(text[at:])
			if size == 1 || is(r) {
				found(at, at+size)
			}
			at += size
		}
	}
}

// passed counts the first bytes that are no stops, eight at a time.
func passed(text []byte, stops *[256]uint8) int {
	t := text
	for len(t) >= 8 && stops[t[0]]|stops[t[1]]|stops[t[2]]|stops[t[3]]|stops[t[4]]|stops[t[5]]|stops[t[6]]|stops[t[7]] == 0 {
		t = t[8:]
	}
	for len(t) > 0 && stops[t[0]] == 0 {
		t = t[1:]
	}
	return len(text) - len(t)
}

// runOf returns where the run of characters ends that starts at a byte.
func runOf(text []byte, at int, is func(rune) bool) int {
	for at < len(text) {
		r, size := utf8.DecodeRune(text[at:])
		if !is(r) {
			break
		}
		at += size
	}
	return at
}

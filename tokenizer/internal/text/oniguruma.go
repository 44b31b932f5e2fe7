package text

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
)

var (
	// lexeme is the next unit of a pattern: an escape, the start of a set, a count, flags or a character.
	lexeme = regexp.MustCompile(`(?s)\\[pPx]\{[^}]*\}|\\.|\[[:^]?|&&|\{\d*,?\d*\}[+?]?|\(\?[a-z-]+[:)]|.`)
	// These mean one thing to Oniguruma and another to regexp2.
	foreignInSet   = regexp.MustCompile(`^(\[[:^]|&&)$`)
	foreignOutside = regexp.MustCompile(`^(\\[hHQ]|\{.*\}\+|\{,.*|\{\d+\}\?|\(\?.*m.*)$`)
)

// translate turns a pattern for Oniguruma, which tokenizers uses, into one for regexp2. It spells
// out the classes of characters, and flattens sets within sets.
func translate(pattern string) (string, error) {
	var out strings.Builder
	depth := 0
	for _, unit := range lexeme.FindAllString(pattern, -1) {
		switch members := spell(unit); {
		case depth > 0 && foreignInSet.MatchString(unit), depth == 0 && foreignOutside.MatchString(unit):
			return "", errors.Errorf("%s is not supported", unit)
		case unit[0] == '[':
			if depth++; depth == 1 {
				out.WriteString(unit)
			}
		case unit == "]" && depth > 0:
			if depth--; depth == 0 {
				out.WriteString(unit)
			}
		case members == "":
			out.WriteString(unit)
		case depth > 0:
			out.WriteString(members)
		default:
			out.WriteString("[" + members + "]")
		}
	}
	return out.String(), nil
}

// spell returns the ranges of an escape such as \p{L} or \W as the inside of a set, or "".
func spell(escape string) string {
	if len(escape) < 2 || escape[0] != '\\' {
		return ""
	}
	positive := strings.ToLower(escape[:2]) + escape[2:]
	ranges := chars.Ranges(positive)
	if ranges != nil && positive != escape {
		ranges = complement(ranges)
	}
	var members strings.Builder
	for _, run := range ranges {
		fmt.Fprintf(&members, `\x{%x}-\x{%x}`, run[0], run[1])
	}
	return members.String()
}

// complement returns the gaps of a class that has neither the first nor the last code point.
func complement(ranges [][2]rune) (gaps [][2]rune) {
	next := rune(0)
	for _, run := range ranges {
		gaps, next = append(gaps, [2]rune{next, run[0] - 1}), run[1]+1
	}
	return append(gaps, [2]rune{next, unicode.MaxRune})
}

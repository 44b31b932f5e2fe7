// Package dot puts users' text into Graphviz files.
package dot

import (
	"strings"
	"unicode"
)

// maxLine is the most characters of a line that are shown. Graphviz refuses very long strings.
const maxLine = 120

// Label returns a quoted DOT string that Graphviz shows as the given lines, letter for letter.
// It is not for the labels of records. Control characters show as U+FFFD, and a long line is cut.
func Label(lines ...string) string {
	var b strings.Builder
	b.WriteByte('"')
	for i, line := range lines {
		if i > 0 {
			b.WriteString(`\n`)
		}
		shown := 0
		for _, r := range line {
			if shown++; shown > maxLine {
				b.WriteRune('…')
				break
			}
			switch {
			case r == '"', r == '\\':
				b.WriteByte('\\')
				b.WriteRune(r)
			case r == '&': // Graphviz expands HTML entities even in plain labels.
				b.WriteString("&amp;")
			case !unicode.IsGraphic(r):
				b.WriteRune(unicode.ReplacementChar)
			default:
				b.WriteRune(r)
			}
		}
	}
	b.WriteByte('"')
	return b.String()
}

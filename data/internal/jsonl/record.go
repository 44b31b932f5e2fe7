package jsonl

import (
	"bytes"
	"regexp"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/scan"
)

// arrayStart matches an array of objects, and captures up to its bracket.
var arrayStart = regexp.MustCompile(`^(\s*\[)\s*\{`)

var errOpenArray = errors.New("the array never ends, so the file may be truncated")

// record is the text of one object: a line, or an item of an array.
type record struct {
	text   []byte // empty if there is only space
	at     int
	ending byte // of an item: a comma, a bracket, or 0 for neither
}

// next returns the record at that place in text, and the place of the one after.
func (f *format) next(text []byte, at int) (r record, next int) {
	if !f.Array {
		line, next := scan.NextLine(text, at)
		if len(bytes.TrimSpace(line)) == 0 {
			line = nil
		}
		return record{text: line, at: at}, next
	}
	at = skipSpaces(text, at)
	end := itemEnd(text, at)
	if end == len(text) {
		return record{text: text[at:], at: at}, end
	}
	return record{text[at:end], at, text[end]}, end + 1
}

// cut returns the length of the whole records that text starts with.
func (f *format) cut(text []byte) int {
	if !f.Array {
		return scan.CutAtLine(text)
	}
	for whole := 0; ; {
		end := itemEnd(text, whole)
		if end == len(text) {
			return whole
		}
		whole = end + 1
	}
}

// itemEnd returns the place of the comma or bracket after the item at that place, or len(text).
func itemEnd(text []byte, at int) int {
	for depth := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return at
			}
		case ',':
			if depth == 0 {
				return at
			}
		}
	}
	return len(text)
}

func skipSpaces(text []byte, at int) int {
	for at < len(text) && isSpace(text[at]) {
		at++
	}
	return at
}

func isSpace(c byte) bool { return scan.IsSpace(c) || c == '\n' }

package trace

import (
	"bytes"
	"encoding/json"
	"iter"
)

// A span is one value of a JSON text that is known to be valid. Splitting such a text takes little
// code, keeps each value's place for errors, and is several times faster than a json.Decoder.
type span struct {
	text   []byte
	offset int // in the file
}

func (s span) isObject() bool { return s.text[0] == '{' }
func (s span) isList() bool   { return s.text[0] == '[' }
func (s span) isString() bool { return s.text[0] == '"' }
func (s span) isNull() bool   { return s.text[0] == 'n' }

// unquoted returns the value of a string.
func (s span) unquoted() string {
	var unescaped string
	if bytes.ContainsRune(s.text, '\\') && json.Unmarshal(s.text, &unescaped) == nil {
		return unescaped
	}
	return string(s.text[1 : len(s.text)-1])
}

// slice returns the value in text[start:end], without the white space around it.
func (s span) slice(start, end int) span {
	isSpace := func(c byte) bool { return c <= ' ' }
	for start < end && isSpace(s.text[start]) {
		start++
	}
	for start < end && isSpace(s.text[end-1]) {
		end--
	}
	return span{s.text[start:end], s.offset + start}
}

// parts yields the items of a list, or the names and values of an object by turns.
func (s span) parts() iter.Seq[span] {
	return func(yield func(span) bool) {
		start, depth, last := 1, 0, len(s.text)-1
		for at := 1; at < last; at++ {
			switch s.text[at] {
			case '"':
				at = closingQuote(s.text, at)
			case '{', '[':
				depth++
			case '}', ']':
				depth--
			case ',', ':':
				if depth > 0 {
					continue
				}
				if !yield(s.slice(start, at)) {
					return
				}
				start = at + 1
			}
		}
		if part := s.slice(start, last); len(part.text) > 0 {
			yield(part)
		}
	}
}

func closingQuote(text []byte, opening int) int {
	at := opening + 1
	for ; text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at
}

// fields yields the names and values of an object.
func (s span) fields() iter.Seq2[string, span] {
	return func(yield func(string, span) bool) {
		name, named := "", false
		for part := range s.parts() {
			if named = !named; named {
				name = part.unquoted()
			} else if !yield(name, part) {
				return
			}
		}
	}
}

package csv

import (
	"bytes"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/scan"
)

var (
	errOpenQuote  = errors.New("a quoted field never ends, so the file may be truncated")
	errAfterQuote = errors.New("a quoted field goes on after its closing quote")
)

// dialect says how the text of a table is cut into fields.
type dialect struct {
	Delimiter byte // a space stands for any run of spaces
	NoQuotes  bool
}

// field is a cell's text, without quotes and the spaces around it.
type field struct {
	text   []byte
	quoted bool
	last   bool // in its row
	err    error
}

// isPadding reports whether c may come before a field's opening quote.
func (d dialect) isPadding(c byte) bool { return c == ' ' || c == '\t' && d.Delimiter != '\t' }

// field returns the field at that place in text, and the place of the next one.
func (d dialect) field(text []byte, at int) (f field, next int) {
	for at < len(text) && d.isPadding(text[at]) {
		at++
	}
	if f.quoted = at < len(text) && text[at] == '"' && !d.NoQuotes; f.quoted {
		end := closingQuote(text, at)
		if end < 0 {
			return field{last: true, err: errOpenQuote}, len(text)
		}
		f.text, at = unquote(text[at+1:end]), end+1
	}
	end := at
	for end < len(text) && text[end] != d.Delimiter && text[end] != '\n' {
		end++
	}
	if rest := bytes.TrimSpace(text[at:end]); !f.quoted {
		f.text = rest
	} else if len(rest) > 0 {
		f.err = errAfterQuote
	}
	f.last = end == len(text) || text[end] == '\n'
	return f, min(end+1, len(text))
}

// closingQuote returns the place of the quote that ends the one at open, or -1.
func closingQuote(text []byte, open int) int {
	for at := open + 1; ; at += 2 {
		i := bytes.IndexByte(text[at:], '"')
		if i < 0 {
			return -1
		}
		if at += i; at+1 == len(text) || text[at+1] != '"' {
			return at
		}
	}
}

func unquote(text []byte) []byte {
	if bytes.ContainsAny(text, "\"\r") {
		text = bytes.ReplaceAll(text, []byte(`""`), []byte(`"`))
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return text
}

// cut returns the length of the whole rows that text starts with. It agrees
// with field on which quotes open a field, but looks at the quotes alone.
func (d dialect) cut(text []byte) int {
	whole := 0
	for at := 0; ; {
		quote := bytes.IndexByte(text[at:], '"')
		if quote < 0 || d.NoQuotes {
			quote = len(text) - at
		}
		quote += at
		if n := scan.CutAtLine(text[at:quote]); n > 0 {
			whole = at + n
		}
		if quote == len(text) {
			return whole
		}
		if d.opensField(text, quote) {
			if quote = closingQuote(text, quote); quote < 0 {
				return whole
			}
		}
		at = quote + 1
	}
}

func (d dialect) opensField(text []byte, quote int) bool {
	i := quote - 1
	for i >= 0 && text[i] != d.Delimiter && d.isPadding(text[i]) {
		i--
	}
	return i < 0 || text[i] == d.Delimiter || text[i] == '\n'
}

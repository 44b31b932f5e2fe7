package ctf

import (
	"bytes"
	"strconv"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/scan"
)

// field is one sample of one stream, not yet parsed.
type field struct {
	name, text []byte
}

// split cuts a line into its id, if it has one, and its fields apart from comments.
func split(line []byte, fields []field) (id uint64, hasID bool, _ []field, err error) {
	prefix, rest, more := bytes.Cut(line, []byte{'|'})
	if prefix = bytes.TrimSpace(prefix); len(prefix) > 0 {
		if id, err = strconv.ParseUint(string(prefix), 10, 64); err != nil {
			return 0, false, fields, errors.Errorf("the line starts with %.40q, not with a sequence id or a pipe", prefix)
		}
		if hasID = true; !more {
			return id, true, fields, errors.New("the line has an id and no field: it may be truncated")
		}
	}
	for more {
		var text []byte
		if text, rest, more = bytes.Cut(rest, []byte{'|'}); len(text) > 0 && text[0] == '#' {
			continue
		}
		end := wordEnd(text, 0)
		if end == 0 {
			return id, hasID, fields, errors.New("a pipe is not followed by a name")
		}
		fields = append(fields, field{text[:end], text[end:]})
	}
	return id, hasID, fields, nil
}

func wordEnd(text []byte, at int) int {
	for at < len(text) && !scan.IsSpace(text[at]) {
		at++
	}
	return at
}

// sample describes a parsed field.
type sample struct {
	values int
	dim    int64 // the least that holds it
	sparse bool  // false also if there are no values
}

// parse checks the field's values, and adds them to a column if there is one.
func (f field) parse(dtype array.DType, to *column) (s sample, err error) {
	text := f.text
	s.sparse = bytes.IndexByte(text, ':') >= 0
	var v cells.Value
	for at := scan.SkipSpaces(text, 0); at < len(text); at = scan.SkipSpaces(text, at) {
		index := int64(s.values)
		if s.sparse {
			word := at
			for index = 0; at < len(text) && text[at]-'0' <= 9; at++ {
				index = min(10*index+int64(text[at]-'0'), 1<<53)
			}
			if at == word || at == len(text) || text[at] != ':' {
				return s, errors.Errorf("%.40q is not index:value, as the rest of the sample is", text[word:wordEnd(text, word)])
			}
			at++
		}
		end := at + v.ParseNumber(text[at:], '.', dtype)
		if end == at || end < len(text) && !scan.IsSpace(text[end]) {
			if end = wordEnd(text, at); !v.ParseWhole(text[at:end], '.', dtype) {
				return s, cells.NotANumber(text[at:end], '.')
			}
		}
		if to != nil {
			if to.values.Add(&v); s.sparse {
				to.IDs = append(to.IDs, int32(index))
			}
		}
		s.values, s.dim, at = s.values+1, max(s.dim, index+1), end
	}
	return s, nil
}

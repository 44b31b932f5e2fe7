package jsonl

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/internal/errs/advice"
)

const maxDepth = 32

// field is the value of one key. Those of nested objects are named "a.b".
type field struct {
	name     string
	shape    array.Shape // the lengths of the nested lists
	from, to int         // its leaves among the parser's values
}

// parser parses a line of JSON Lines. Unlike encoding/json, it keeps all
// the digits of an integer, allocates little, and accepts Python's NaN and Infinity.
type parser struct {
	// wanted reports whether a key is read. Others may hold any JSON.
	wanted func(name string) bool
	names  map[string]string // interned
	fields []field
	values []cells.Value

	text []byte
	at   int
	path []byte
	rank int // of the current field, once a leaf has been seen; else -1
}

func newParser(wanted func(name string) bool) *parser {
	return &parser{wanted: wanted, names: map[string]string{}}
}

// parse sets fields and values from a line.
func (p *parser) parse(line []byte) error {
	p.text, p.at, p.path, p.fields, p.values = line, 0, p.path[:0], p.fields[:0], p.values[:0]
	if p.peek() != '{' {
		return errors.Errorf("found %.20q, but there must be one object on each line, or one array of objects", line)
	}
	if err := p.object(0, true); err != nil {
		return err
	}
	if p.peek(); p.at < len(line) {
		return p.unexpected("the end of the line")
	}
	return nil
}

// peek skips spaces and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	if p.at = skipSpaces(p.text, p.at); p.at == len(p.text) {
		return 0
	}
	return p.text[p.at]
}

func (p *parser) accept(c byte) bool {
	found := p.peek() == c
	if found {
		p.at++
	}
	return found
}

func (p *parser) unexpected(want string) error {
	if p.at == len(p.text) {
		return errors.Errorf("the line ends where %s should be: it is truncated, or an object takes several lines", want)
	}
	return errors.Errorf("found %.20q at byte %d, where %s should be", p.text[p.at:], p.at+1, want)
}

// items parses the items of a list or an object, from its opening bracket on.
func (p *parser) items(depth int, closing byte, item func() error) (n int, err error) {
	if depth > maxDepth {
		return 0, errors.Errorf("values are nested more than %d deep", maxDepth)
	}
	if p.at++; p.accept(closing) {
		return 0, nil
	}
	for {
		if err := item(); err != nil {
			return 0, err
		}
		if n++; p.accept(closing) {
			return n, nil
		}
		if !p.accept(',') {
			return 0, p.unexpected("a comma or " + string(closing))
		}
	}
}

func (p *parser) object(depth int, keep bool) error {
	prefix := len(p.path)
	_, err := p.items(depth, '}', func() error {
		if p.peek() != '"' {
			return p.unexpected("a key in double quotes")
		}
		key, err := p.quoted()
		if err != nil {
			return err
		}
		if !p.accept(':') {
			return p.unexpected("a colon")
		}
		p.path = append(p.path[:prefix], bytes.TrimSpace(key)...)
		switch {
		case !keep:
			return p.skip(depth + 1)
		case p.peek() == '{':
			p.path = append(p.path, '.')
			return p.object(depth+1, true)
		}
		return p.field(depth + 1)
	})
	return err
}

func (p *parser) field(depth int) error {
	name, ok := p.names[string(p.path)]
	if !ok {
		name = string(p.path)
		p.names[name] = name
	}
	if !p.wanted(name) {
		return p.skip(depth)
	}
	f := field{name: name, from: len(p.values)}
	p.rank = -1
	err := p.tensor(&f, depth, 0)
	if err == nil && (name == "" || p.rank >= 0 && p.rank != len(f.shape)) {
		err = errors.New("the key is empty, or its lists are nested unevenly")
	}
	if err != nil {
		return scan.InColumn(name, err)
	}
	f.to = len(p.values)
	p.fields = append(p.fields, f)
	return nil
}

// tensor parses a leaf, or lists of them whose lengths agree along each axis.
func (p *parser) tensor(f *field, depth, axis int) error {
	switch p.peek() {
	case '{':
		return advice.With(errors.New("the key holds a list of objects, which cannot be a stream"), advice.ChooseColumns)
	case '[':
		if axis == len(f.shape) {
			f.shape = append(f.shape, -1)
		}
		n, err := p.items(depth+axis, ']', func() error { return p.tensor(f, depth, axis+1) })
		if err == nil && f.shape[axis] >= 0 && f.shape[axis] != n {
			err = errors.Errorf("inner lists have %d and %d items, but the samples of a stream have one shape", f.shape[axis], n)
		}
		f.shape[axis] = n
		return err
	}
	if p.rank >= 0 && p.rank != axis {
		return errors.New("the lists are nested unevenly")
	}
	v, err := p.leaf()
	p.rank, p.values = axis, append(p.values, v)
	return err
}

func (p *parser) skip(depth int) (err error) {
	switch p.peek() {
	case '{':
		return p.object(depth, false)
	case '[':
		_, err = p.items(depth, ']', func() error { return p.skip(depth + 1) })
	default:
		_, err = p.leaf()
	}
	return err
}

func (p *parser) leaf() (v cells.Value, err error) {
	if p.peek() == '"' {
		v.Kind = cells.Text
		v.Text, err = p.quoted()
		return v, err
	}
	end := p.at
	for end < len(p.text) && !isSpace(p.text[end]) && !slices.Contains([]byte(",]}"), p.text[end]) {
		end++
	}
	switch word := p.text[p.at:end]; string(word) {
	case "":
		return v, p.unexpected("a value")
	case "null":
	case "true", "false":
		v = cells.OfBool(word[0] == 't')
	default:
		if !v.ParseWhole(word, '.', array.Float64) {
			return v, cells.NotANumber(word, '.')
		}
		if v.Text = word; math.IsNaN(v.Float) {
			v.Kind = cells.None
		}
	}
	p.at = end
	return v, nil
}

// quoted parses a string.
func (p *parser) quoted() ([]byte, error) {
	escaped := false
	for end := p.at + 1; end < len(p.text); end++ {
		switch p.text[end] {
		case '\\':
			escaped = true
			end++
		case '"':
			raw := p.text[p.at : end+1]
			if p.at = end + 1; !escaped {
				return raw[1 : len(raw)-1], nil
			}
			var text string
			err := json.Unmarshal(raw, &text)
			return []byte(text), errors.WithStack(err)
		}
	}
	p.at = len(p.text)
	return nil, p.unexpected("a closing quote")
}

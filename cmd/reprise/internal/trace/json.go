package trace

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const expectedForm = `a trace looks like {"ops": [{"kind": "relu", "inputs": [-1]}]}`

// Parse reads a trace from JSON in UTF-8, or in UTF-16 with a byte order mark. It also returns
// the names of the fields that it does not know and ignored, sorted. An error in the text starts
// with its line and column.
func Parse(ctx context.Context, data []byte) (t *Trace, ignored []string, err error) {
	text, err := checkedText(data)
	if err != nil {
		return nil, nil, err
	}
	p := parser{text: text, decoder: json.NewDecoder(bytes.NewReader(text)), ignored: map[string]bool{}}
	if err := p.parseFile(ctx); err != nil {
		return nil, nil, err
	}
	if err := p.checkInputs(); err != nil {
		return nil, nil, err
	}
	return &Trace{Ops: p.ops}, slices.Sorted(maps.Keys(p.ignored)), nil
}

// checkedText returns the data as valid JSON in UTF-8.
func checkedText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, errors.Wrap(err, "decoding the text")
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("the file is empty; " + expectedForm)
	}
	// The JSON decoder would replace bad bytes, and so make different kinds alike.
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			return nil, errors.Errorf("%s: the text is not UTF-8; save the trace as JSON in UTF-8", place(text, at))
		}
		at += size
	}
	var syntax *json.SyntaxError
	if !json.Valid(text) && errors.As(json.Unmarshal(text, new(json.RawMessage)), &syntax) {
		return nil, errors.Wrapf(syntax, "%s: not valid JSON", place(text, max(0, int(syntax.Offset)-1)))
	}
	return text, nil
}

// place returns the line and column of an offset.
func place(text []byte, offset int) string {
	before := text[:offset]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return fmt.Sprintf("line %d, column %d", bytes.Count(before, []byte("\n"))+1, column+1)
}

// A parser reads a trace from valid JSON. It walks the decoder's tokens, since decoding into a
// struct would lose the places, take "Kind" for "kind", and hide a field that comes twice.
type parser struct {
	text    []byte
	decoder *json.Decoder
	ops     []Op
	offsets []int // of each op in text
	ignored map[string]bool
}

// next returns the offset of the value that the decoder comes to next.
func (p *parser) next() int {
	return len(p.text) - len(bytes.TrimLeft(p.text[p.decoder.InputOffset():], " \t\r\n,:"))
}

// items calls read for each item of the list or object that comes next.
func (p *parser) items(read func() error) error {
	if _, err := p.decoder.Token(); err != nil {
		return errors.WithStack(err)
	}
	for p.decoder.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := p.decoder.Token()
	return errors.WithStack(err)
}

// fields calls read with each name in the object that comes next, for it to read the value.
func (p *parser) fields(read func(name string) error) error {
	return p.items(func() error {
		name, err := p.decoder.Token()
		if err != nil {
			return errors.WithStack(err)
		}
		return read(name.(string))
	})
}

func (p *parser) ignore(name string) error {
	p.ignored[name] = true
	return errors.WithStack(p.decoder.Decode(new(json.RawMessage)))
}

func (p *parser) parseFile(ctx context.Context) error {
	if at := p.next(); p.text[at] != '{' {
		return errors.Errorf("%s: want an object; %s", place(p.text, at), expectedForm)
	}
	found := false
	err := p.fields(func(name string) error {
		switch at := p.next(); {
		case name != "ops":
			return p.ignore(name)
		case found:
			return errors.Errorf(`%s: "ops" appears twice`, place(p.text, at))
		case p.text[at] != '[':
			return errors.Errorf("%s: want a list of ops; %s", place(p.text, at), expectedForm)
		}
		found = true
		return p.parseOps(ctx)
	})
	if err == nil && !found {
		return errors.New(`there is no "ops" field; ` + expectedForm)
	}
	return err
}

func (p *parser) parseOps(ctx context.Context) error {
	return p.items(func() error {
		if err := ctx.Err(); err != nil {
			return errors.WithStack(err)
		}
		p.offsets = append(p.offsets, p.next())
		op, err := p.parseOp()
		if err != nil {
			return p.opError(len(p.ops), err)
		}
		p.ops = append(p.ops, op)
		return nil
	})
}

func (p *parser) opError(op int, err error) error {
	return errors.Wrapf(err, "%s: op %d", place(p.text, p.offsets[op]), op)
}

func (p *parser) parseOp() (Op, error) {
	if p.text[p.next()] != '{' {
		return Op{}, errors.New("want an object; " + expectedForm)
	}
	op := Op{Bytes: []int64{1}, Cost: 1}
	seen := make([]string, 0, len(opFields))
	var value json.RawMessage
	err := p.fields(func(name string) error {
		set, known := opFields[name]
		if !known {
			return p.ignore(name)
		}
		if slices.Contains(seen, name) {
			return errors.Errorf("%q appears twice", name)
		}
		if err := p.decoder.Decode(&value); err != nil || string(value) == "null" {
			return errors.WithStack(err)
		}
		seen = append(seen, name)
		return set(&op, value)
	})
	if err == nil && !slices.Contains(seen, "kind") {
		err = errors.New(`there is no "kind"`)
	}
	return op, err
}

func (p *parser) checkInputs() error {
	for i, op := range p.ops {
		for slot, v := range op.Inputs {
			if v.Op >= len(p.ops) {
				return p.opError(i, errors.Errorf("input %d is op %d, but the ops are numbered 0 to %d", slot, v.Op, len(p.ops)-1))
			}
		}
	}
	return nil
}

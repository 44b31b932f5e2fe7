package trace

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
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
	if errors.As(json.Unmarshal(text, new(anyJSON)), &syntax) {
		return nil, errors.Wrapf(syntax, "%s: not valid JSON", place(text, max(0, int(syntax.Offset)-1)))
	}
	return text, nil
}

// anyJSON accepts every JSON value, and keeps nothing.
type anyJSON struct{}

func (*anyJSON) UnmarshalJSON([]byte) error { return nil }

// place returns the line and column of an offset.
func place(text []byte, offset int) string {
	before := text[:offset]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return fmt.Sprintf("line %d, column %d", bytes.Count(before, []byte("\n"))+1, column+1)
}

// A parser reads valid JSON one op at a time, so that it knows where each is.
type parser struct {
	text    []byte
	decoder *json.Decoder
	ops     []Op
	offsets []int // of each op in text
	ignored map[string]bool
}

// offset returns where the next value starts.
func (p *parser) offset() int {
	return len(p.text) - len(bytes.TrimLeft(p.text[p.decoder.InputOffset():], " \t\r\n,:"))
}

// expect consumes a bracket, or says that something else is in its place.
func (p *parser) expect(bracket json.Delim, want string) error {
	at := p.offset()
	if token, err := p.decoder.Token(); err != nil || token != bracket {
		return errors.Errorf("%s: want %s; %s", place(p.text, at), want, expectedForm)
	}
	return nil
}

func (p *parser) parseFile(ctx context.Context) error {
	if err := p.expect('{', "an object"); err != nil {
		return err
	}
	found := false
	for p.decoder.More() {
		at := p.offset()
		key, err := p.decoder.Token()
		switch {
		case err != nil:
		case key != "ops":
			p.ignored[fmt.Sprint(key)] = true
			err = p.decoder.Decode(new(anyJSON))
		case found:
			err = errors.Errorf(`%s: "ops" appears twice`, place(p.text, at))
		default:
			found, err = true, p.parseOps(ctx)
		}
		if err != nil {
			return errors.WithStack(err)
		}
	}
	if !found {
		return errors.New(`there is no "ops" field; ` + expectedForm)
	}
	return nil
}

func (p *parser) parseOps(ctx context.Context) error {
	if err := p.expect('[', "a list of ops"); err != nil {
		return err
	}
	fields := map[string]json.RawMessage{}
	for p.decoder.More() {
		if err := ctx.Err(); err != nil {
			return err
		}
		at := p.offset()
		p.offsets = append(p.offsets, at)
		clear(fields)
		if p.text[at] != '{' || p.decoder.Decode(&fields) != nil {
			return p.opError(len(p.ops), errors.New("want an object; "+expectedForm))
		}
		op, err := p.parseOp(fields)
		if err != nil {
			return p.opError(len(p.ops), err)
		}
		p.ops = append(p.ops, op)
	}
	return p.expect(']', "the end of the ops")
}

func (p *parser) opError(op int, err error) error {
	return errors.Wrapf(err, "%s: op %d", place(p.text, p.offsets[op]), op)
}

func (p *parser) parseOp(fields map[string]json.RawMessage) (Op, error) {
	// take removes a field. One that is null counts as absent.
	take := func(name string) (json.RawMessage, bool) {
		raw, present := fields[name]
		delete(fields, name)
		return raw, present && string(raw) != "null"
	}
	op := Op{Bytes: []int64{1}, Cost: 1}
	raw, present := take("kind")
	if !present {
		return Op{}, errors.New(`there is no "kind"`)
	}
	if json.Unmarshal(raw, &op.Kind) != nil {
		return Op{}, badField(`"kind"`, raw, "a string")
	}
	var err error
	if raw, present := take("inputs"); present {
		if op.Inputs, err = parseInputs(raw); err != nil {
			return Op{}, err
		}
	}
	if raw, present := take("bytes"); present {
		size, ok := wholeNumber(raw)
		if !ok || size < 0 {
			return Op{}, badField(`"bytes"`, raw, "a whole number from 0 to 2^63-1")
		}
		op.Bytes[0] = size
	}
	if raw, present := take("cost"); present {
		if op.Cost, err = strconv.ParseFloat(string(raw), 64); err != nil || op.Cost < 0 {
			return Op{}, badField(`"cost"`, raw, "a finite number, 0 or more")
		}
	}
	for name := range fields {
		p.ignored[name] = true
	}
	return op, nil
}

func parseInputs(raw json.RawMessage) ([]Value, error) {
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		return nil, badField(`"inputs"`, raw, "a list of whole numbers")
	}
	inputs := make([]Value, len(items))
	for i, item := range items {
		op, ok := wholeNumber(item)
		if !ok {
			return nil, badField(fmt.Sprintf("input %d", i), item, "the index of an op, or a negative number for an outside value")
		}
		inputs[i].Op = int(op)
	}
	return inputs, nil
}

// wholeNumber parses an integer, also when it is written as 4096.0 or 4e3.
func wholeNumber(raw json.RawMessage) (int64, bool) {
	if n, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return n, true
	}
	const maxExact = 1 << 53
	x, err := strconv.ParseFloat(string(raw), 64)
	return int64(x), err == nil && x == math.Trunc(x) && math.Abs(x) < maxExact
}

func badField(name string, raw json.RawMessage, want string) error {
	return errors.Errorf("%s is %.40s; want %s", name, bytes.Join(bytes.Fields(raw), []byte(" ")), want)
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

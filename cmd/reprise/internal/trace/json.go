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
	p := parser{text: text, ignored: map[string]bool{}}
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

// A parser reads a trace from valid JSON.
type parser struct {
	text    []byte
	ops     []Op
	offsets []int // of each op in text
	ignored map[string]bool
}

func (p *parser) parseFile(ctx context.Context) error {
	file := span{text: p.text}.slice(0, len(p.text))
	if !file.isObject() {
		return errors.Errorf("%s: want an object; %s", place(p.text, file.offset), expectedForm)
	}
	var list span
	for name, value := range file.fields() {
		switch {
		case name != "ops":
			p.ignored[name] = true
		case list.text != nil:
			return errors.Errorf(`%s: "ops" appears twice`, place(p.text, value.offset))
		case !value.isList():
			return errors.Errorf("%s: want a list of ops; %s", place(p.text, value.offset), expectedForm)
		default:
			list = value
		}
	}
	if list.text == nil {
		return errors.New(`there is no "ops" field; ` + expectedForm)
	}
	for item := range list.parts() {
		if err := ctx.Err(); err != nil {
			return errors.WithStack(err)
		}
		p.offsets = append(p.offsets, item.offset)
		op, err := p.parseOp(item)
		if err != nil {
			return p.opError(len(p.ops), err)
		}
		p.ops = append(p.ops, op)
	}
	return nil
}

func (p *parser) opError(op int, err error) error {
	return errors.Wrapf(err, "%s: op %d", place(p.text, p.offsets[op]), op)
}

// opFields are the fields of an op, each with the function that sets it.
var opFields = map[string]func(*Op, span) error{
	"kind": setKind, "inputs": setInputs, "bytes": setBytes, "cost": setCost,
}

func (p *parser) parseOp(item span) (Op, error) {
	if !item.isObject() {
		return Op{}, errors.New("want an object; " + expectedForm)
	}
	op := Op{Bytes: []int64{1}, Cost: 1}
	seen := make([]string, 0, 4)
	for name, value := range item.fields() {
		switch set, known := opFields[name]; {
		case !known:
			p.ignored[name] = true
		case slices.Contains(seen, name):
			return Op{}, errors.Errorf("%q appears twice", name)
		case !value.isNull():
			if err := set(&op, value); err != nil {
				return Op{}, err
			}
			seen = append(seen, name)
		}
	}
	if !slices.Contains(seen, "kind") {
		return Op{}, errors.New(`there is no "kind"`)
	}
	return op, nil
}

func setKind(op *Op, value span) error {
	if !value.isString() {
		return badField(`"kind"`, value, "a string")
	}
	op.Kind = value.unquoted()
	return nil
}

func setInputs(op *Op, value span) error {
	if !value.isList() {
		return badField(`"inputs"`, value, "a list of whole numbers")
	}
	for item := range value.parts() {
		input, ok := wholeNumber(item)
		if !ok {
			return badField(fmt.Sprintf("input %d", len(op.Inputs)), item, "the index of an op, or a negative number for an outside value")
		}
		op.Inputs = append(op.Inputs, Value{Op: int(input)})
	}
	return nil
}

func setBytes(op *Op, value span) error {
	size, ok := wholeNumber(value)
	if !ok || size < 0 {
		return badField(`"bytes"`, value, "a whole number from 0 to 2^63-1")
	}
	op.Bytes[0] = size
	return nil
}

func setCost(op *Op, value span) error {
	cost, err := strconv.ParseFloat(string(value.text), 64)
	if err != nil || cost < 0 {
		return badField(`"cost"`, value, "a finite number, 0 or more")
	}
	op.Cost = cost
	return nil
}

// wholeNumber parses an integer, also when it is written as 4096.0 or 4e3.
func wholeNumber(value span) (int64, bool) {
	if n, err := strconv.ParseInt(string(value.text), 10, 64); err == nil {
		return n, true
	}
	const maxExact = 1 << 53
	x, err := strconv.ParseFloat(string(value.text), 64)
	return int64(x), err == nil && x == math.Trunc(x) && math.Abs(x) < maxExact
}

func badField(name string, value span, want string) error {
	return errors.Errorf("%s is %.40s; want %s", name, bytes.Join(bytes.Fields(value.text), []byte(" ")), want)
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

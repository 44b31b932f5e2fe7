// Package proto decodes the messages of onnx.proto that an importer needs, and
// skips the rest. A Tensor shares memory with the encoded message.
package proto

import (
	"fmt"
	"io"
	"iter"
	"math"

	"github.com/pkg/errors"
	"google.golang.org/protobuf/encoding/protowire"
)

var (
	// ErrFormat is the error for a message that is damaged.
	ErrFormat = errors.New("not a valid ONNX model")
	// ErrLimit is the error for a model that is past a limit.
	ErrLimit = errors.New("the model is too large")
)

// Invalidf returns an error that matches ErrFormat.
func Invalidf(format string, args ...any) error {
	return errors.WithStack(fmt.Errorf("%w: %s", ErrFormat, fmt.Sprintf(format, args...)))
}

// TooLargef returns an error that matches ErrLimit.
func TooLargef(format string, args ...any) error {
	return errors.WithStack(fmt.Errorf("%w: %s", ErrLimit, fmt.Sprintf(format, args...)))
}

// The limits keep a small file from taking much memory or stack.
const (
	// MaxFileBytes is the limit of protocol buffers.
	MaxFileBytes = math.MaxInt32
	// MaxRank bounds the axes of a tensor.
	MaxRank = 32
	// maxEntries bounds the nodes, names, attributes and other entries of lists, the elements of tensors aside.
	maxEntries = 1 << 23
	// maxNesting bounds the graphs within attributes within graphs.
	maxNesting = 32
)

// A decoder keeps the first fault that it meets, and reads nothing afterwards.
type decoder struct {
	err              error
	entries, nesting int
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// A field is one entry of a message. It has bits or bytes, as its wire type says.
type field struct {
	number protowire.Number
	wire   protowire.Type
	bits   uint64
	bytes  []byte
}

func (d *decoder) fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for rest := message; len(rest) > 0 && d.err == nil; {
			var f field
			var length int
			if f.number, f.wire, length = protowire.ConsumeTag(rest); !d.consumed(length) {
				return
			}
			if rest = d.value(&f, rest[length:]); d.err != nil || !yield(f) {
				return
			}
		}
	}
}

// value reads a value of f's wire type into f, and returns what follows it.
func (d *decoder) value(f *field, data []byte) (rest []byte) {
	var length int
	switch f.wire {
	case protowire.VarintType:
		f.bits, length = protowire.ConsumeVarint(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, length = protowire.ConsumeFixed32(data)
		f.bits = uint64(bits)
	case protowire.Fixed64Type:
		f.bits, length = protowire.ConsumeFixed64(data)
	case protowire.BytesType:
		f.bytes, length = protowire.ConsumeBytes(data)
	default:
		length = -1
		d.fail(Invalidf("the file is damaged, or of another format"))
	}
	if !d.consumed(length) {
		return nil
	}
	return data[length:]
}

// consumed reports whether a result of protowire is a length, and not a fault.
func (d *decoder) consumed(length int) bool {
	switch {
	case length >= 0:
		return true
	case errors.Is(protowire.ParseError(length), io.ErrUnexpectedEOF):
		d.fail(Invalidf("a field reaches past the end: the file is truncated, or of another format"))
	default:
		d.fail(Invalidf("the file is damaged, or of another format"))
	}
	return false
}

func (d *decoder) expect(f field, wire protowire.Type) field {
	if f.wire != wire {
		d.fail(Invalidf("field %d has the wrong encoding: the file is damaged, or of another format", f.number))
	}
	return f
}

func (d *decoder) int(f field) int { return int(d.expect(f, protowire.VarintType).bits) }

// bytes returns a string or a message, and counts it as an entry.
func (d *decoder) bytes(f field) []byte {
	d.count()
	return d.expect(f, protowire.BytesType).bytes
}

func (d *decoder) text(f field) string { return string(d.bytes(f)) }

func (d *decoder) message(f field) iter.Seq[field] { return d.fields(d.bytes(f)) }

func (d *decoder) count() {
	if d.entries++; d.entries == maxEntries {
		d.fail(TooLargef("it has more than %d nodes, names and attributes", maxEntries))
	}
}

// numbers yields the bits of each number in one entry of a repeated field, which may be packed.
func (d *decoder) numbers(f field, wire protowire.Type) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if f.wire != protowire.BytesType {
			yield(d.expect(f, wire).bits)
			return
		}
		for rest, element := f.bytes, (field{wire: wire}); len(rest) > 0; {
			if rest = d.value(&element, rest); d.err != nil || !yield(element.bits) {
				return
			}
		}
	}
}

func (d *decoder) appendInts(list []int, f field) []int {
	for bits := range d.numbers(f, protowire.VarintType) {
		d.count()
		list = append(list, int(bits))
	}
	return list
}

func (d *decoder) appendFloats(list []float64, f field) []float64 {
	for bits := range d.numbers(f, protowire.Fixed32Type) {
		d.count()
		list = append(list, float32Of(bits))
	}
	return list
}

func float32Of(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) }

// entry reads a StringStringEntryProto into entries.
func (d *decoder) entry(entries map[string]string, message field) {
	var key, value string
	for f := range d.message(message) {
		switch f.number {
		case 1:
			key = d.text(f)
		case 2:
			value = d.text(f)
		}
	}
	entries[key] = value
}

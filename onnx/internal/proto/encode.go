package proto

import (
	"io"
	"math"
	"strconv"

	"github.com/pkg/errors"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/reprise-ml/reprise/array"
)

// Message is an encoded message, in pieces, so that the elements of tensors are never copied.
// Its methods append a field, by its number in onnx.proto.
type Message struct {
	pieces [][]byte
	tail   []byte
	closed int64 // the length of the pieces
}

// Len returns the number of bytes.
func (m *Message) Len() int64 { return m.closed + int64(len(m.tail)) }

// WriteTo implements io.WriterTo.
func (m *Message) WriteTo(w io.Writer) (int64, error) {
	written := int64(0)
	for _, piece := range append(m.pieces, m.tail) {
		n, err := w.Write(piece)
		if written += int64(n); err != nil {
			return written, errors.WithStack(err)
		}
	}
	return written, nil
}

// Equal reports whether two messages that hold no tensors are the same.
func (m *Message) Equal(other *Message) bool { return string(m.tail) == string(other.tail) }

func (m *Message) append(data []byte) {
	const longestCopied = 1 << 16
	if len(data) <= longestCopied {
		m.tail = append(m.tail, data...)
		return
	}
	m.closed += int64(len(m.tail) + len(data))
	m.pieces, m.tail = append(m.pieces, m.tail, data), nil
}

func (m *Message) open(number protowire.Number, length int64) {
	m.tail = protowire.AppendVarint(protowire.AppendTag(m.tail, number, protowire.BytesType), uint64(length))
}

func (m *Message) ints(number protowire.Number, values ...int) *Message {
	for _, v := range values {
		m.tail = protowire.AppendVarint(protowire.AppendTag(m.tail, number, protowire.VarintType), uint64(v))
	}
	return m
}

func (m *Message) texts(number protowire.Number, texts ...string) *Message {
	for _, text := range texts {
		m.open(number, int64(len(text)))
		m.tail = append(m.tail, text...)
	}
	return m
}

func (m *Message) messages(number protowire.Number, inner ...*Message) *Message {
	for _, in := range inner {
		m.open(number, in.Len())
		for _, piece := range in.pieces {
			m.append(piece)
		}
		m.append(in.tail)
	}
	return m
}

func entry(key, value string) *Message { return new(Message).texts(1, key).texts(2, value) }

func attributeOf(name string, kind int) *Message { return new(Message).texts(1, name).ints(20, kind) }

// FloatAttribute encodes an attribute.
func FloatAttribute(name string, value float64) *Message {
	m := attributeOf(name, floatAttribute)
	m.tail = protowire.AppendFixed32(protowire.AppendTag(m.tail, 2, protowire.Fixed32Type), math.Float32bits(float32(value)))
	return m
}

// IntAttribute encodes an attribute.
func IntAttribute(name string, value int) *Message {
	return attributeOf(name, intAttribute).ints(3, value)
}

// TextAttribute encodes an attribute.
func TextAttribute(name, value string) *Message {
	return attributeOf(name, textAttribute).texts(4, value)
}

// TensorAttribute encodes an attribute.
func TensorAttribute(name string, tensor *Message) *Message {
	return attributeOf(name, 4).messages(5, tensor)
}

// GraphAttribute encodes an attribute.
func GraphAttribute(name string, graph *Message) *Message {
	return attributeOf(name, 5).messages(6, graph)
}

// IntsAttribute encodes an attribute.
func IntsAttribute(name string, values []int) *Message {
	return attributeOf(name, 7).ints(8, values...)
}

// TextsAttribute encodes an attribute.
func TextsAttribute(name string, values []string) *Message {
	return attributeOf(name, 8).texts(9, values...)
}

func tensorHeader(name string, a *array.Array) *Message {
	return new(Message).ints(1, a.Shape()...).ints(2, int(TypeOf(a.DType()))).texts(8, name)
}

// EncodeTensor encodes a TensorProto that shares the memory of a.
func EncodeTensor(name string, a *array.Array) *Message {
	m := tensorHeader(name, a)
	if a.DType() == array.String {
		return m.texts(6, array.Data[string](a)...)
	}
	m.open(9, int64(len(a.Bytes())))
	m.append(a.Bytes())
	return m
}

// A DataFile holds the elements of tensors beside a model.
type DataFile struct {
	Message
	Name string
}

// EncodeTensor encodes a TensorProto whose elements, unless they are few or strings, it adds to the file.
func (f *DataFile) EncodeTensor(name string, a *array.Array) *Message {
	// Runtimes infer shapes only from tensors within the model, and map the others into memory by pages.
	const longestWithin, page = 1024, 4096
	if a.DType() == array.String || len(a.Bytes()) <= longestWithin {
		return EncodeTensor(name, a)
	}
	f.append(make([]byte, -f.Len()&(page-1)))
	offset := strconv.FormatInt(f.Len(), 10)
	f.append(a.Bytes())
	return tensorHeader(name, a).ints(14, 1).
		messages(13, entry("location", f.Name), entry("offset", offset), entry("length", strconv.Itoa(len(a.Bytes()))))
}

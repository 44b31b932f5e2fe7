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

func (m *Message) floats(number protowire.Number, values ...float64) *Message {
	for _, v := range values {
		m.tail = protowire.AppendFixed32(protowire.AppendTag(m.tail, number, protowire.Fixed32Type), math.Float32bits(float32(v)))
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

// Encode encodes an attribute that has neither a tensor nor a graph, under a name.
func (a *Attribute) Encode(name string) *Message {
	m := attributeOf(name, a.kind)
	switch {
	case a.typeProto != nil:
		return m.messages(14, &Message{tail: a.typeProto})
	case a.kind <= textAttribute:
		return m.floats(2, a.Floats...).ints(3, a.Ints...).texts(4, a.Texts...)
	}
	return m.floats(7, a.Floats...).ints(8, a.Ints...).texts(9, a.Texts...)
}

// FloatAttribute encodes an attribute.
func FloatAttribute(name string, value float64) *Message {
	return attributeOf(name, floatAttribute).floats(2, value)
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

func tensorHeader(name string, shape array.Shape, t DataType) *Message {
	return new(Message).ints(1, shape...).ints(2, int(t)).texts(8, name)
}

// A TensorEncoder encodes an array as a TensorProto of some type, which is no float of 8 bits or fewer.
type TensorEncoder func(name string, a *array.Array, t DataType) *Message

// EncodeTensor is the TensorEncoder that shares the memory of a, if that has the type.
func EncodeTensor(name string, a *array.Array, t DataType) *Message {
	m := tensorHeader(name, a.Shape(), t)
	if a.DType() == array.String {
		return m.texts(6, array.Data[string](a)...)
	}
	elements := t.encodeElements(a)
	m.open(9, int64(len(elements)))
	m.append(elements)
	return m
}

// A DataFile holds the elements of tensors beside a model.
type DataFile struct {
	Message
	Name string
}

// EncodeTensor is the TensorEncoder that adds the elements to the file, unless they are few or strings.
func (f *DataFile) EncodeTensor(name string, a *array.Array, t DataType) *Message {
	// Runtimes infer shapes only from tensors within the model, and map the others into memory by pages.
	const longestWithin, page = 1024, 4096
	if a.DType() == array.String || len(a.Bytes()) <= longestWithin {
		return EncodeTensor(name, a, t)
	}
	f.append(make([]byte, -f.Len()&(page-1)))
	offset, elements := strconv.FormatInt(f.Len(), 10), t.encodeElements(a)
	f.append(elements)
	return tensorHeader(name, a.Shape(), t).ints(14, 1).
		messages(13, entry("location", f.Name), entry("offset", offset), entry("length", strconv.Itoa(len(elements))))
}

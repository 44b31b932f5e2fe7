package proto

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// EncodeNode encodes a NodeProto.
func EncodeNode(op Operator, inputs, outputs []string, attributes ...*Message) *Message {
	m := new(Message).texts(1, inputs...).texts(2, outputs...).texts(4, op.Type).messages(5, attributes...)
	if op.Domain != "" {
		m.texts(7, op.Domain)
	}
	return m
}

// encodeValue leaves out a type that is unknown.
func encodeValue(v Value) *Message {
	m := new(Message).texts(1, v.Name)
	if v.Type == 0 {
		return m
	}
	tensor := new(Message).ints(1, int(v.Type))
	if v.HasShape {
		tensor.messages(2, encodeShape(v.Shape))
	}
	typed := new(Message).messages(1, tensor)
	if container := map[string]protowire.Number{"sequence": 4, "optional": 9}[v.Kind]; container != 0 {
		typed = new(Message).messages(container, new(Message).messages(1, typed))
	}
	return m.messages(2, typed)
}

func encodeShape(dims []Dim) *Message {
	shape := new(Message)
	for _, dim := range dims {
		switch encoded := new(Message); {
		case dim.Length >= 0:
			shape.messages(1, encoded.ints(1, dim.Length))
		case dim.Symbol != "":
			shape.messages(1, encoded.texts(2, dim.Symbol))
		default:
			shape.messages(1, encoded)
		}
	}
	return shape
}

// EncodeGraph encodes a GraphProto.
func EncodeGraph(name string, inputs, outputs []Value, initializers, nodes []*Message) *Message {
	m := new(Message).messages(1, nodes...).texts(2, name).messages(5, initializers...)
	for _, v := range inputs {
		m.messages(11, encodeValue(v))
	}
	for _, v := range outputs {
		m.messages(12, encodeValue(v))
	}
	return m
}

func (m *Message) opsets(number protowire.Number, opsets Opsets) *Message {
	for _, domain := range slices.Sorted(maps.Keys(opsets)) {
		m.messages(number, new(Message).texts(1, domain).ints(2, opsets[domain]))
	}
	return m
}

// EncodeFunction encodes a FunctionProto.
func EncodeFunction(op Operator, inputs, outputs []string, nodes []*Message, opsets Opsets) *Message {
	return new(Message).texts(1, op.Type).texts(4, inputs...).texts(5, outputs...).messages(7, nodes...).opsets(9, opsets).texts(10, op.Domain)
}

// EncodeModel encodes a ModelProto.
func EncodeModel(irVersion int, graph *Message, functions []*Message, opsets Opsets, metadata map[string]string) *Message {
	m := new(Message).ints(1, irVersion).texts(2, "Reprise").messages(7, graph).opsets(8, opsets)
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		m.messages(14, entry(key, metadata[key]))
	}
	return m.messages(25, functions...)
}

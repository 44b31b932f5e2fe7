package onnx_test

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// These functions write the fields of onnx.proto, by their numbers there.

type fields = []byte

func message(number protowire.Number, parts ...fields) fields {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func text(number protowire.Number, s string) fields { return message(number, []byte(s)) }

func integer(number protowire.Number, values ...int) (all fields) {
	for _, v := range values {
		all = protowire.AppendVarint(protowire.AppendTag(all, number, protowire.VarintType), uint64(v))
	}
	return all
}

func words(number protowire.Number, list string) (all fields) {
	for word := range strings.FieldsSeq(list) {
		all = append(all, text(number, word)...)
	}
	return all
}

// The values of TensorProto.DataType.
const (
	floatType   = 1
	uint8Type   = 2
	int8Type    = 3
	int64Type   = 7
	boolType    = 9
	doubleType  = 11
	complexType = 14
)

// modelOf is a ModelProto of opset 18, from the fields of its graph.
func modelOf(graph ...fields) fields {
	return slices.Concat(message(7, graph...), message(8, integer(2, 18)))
}

// call is the inside of a NodeProto, from a line such as "y z = my.Op a b".
func call(line string, attributes ...fields) fields {
	outputs, rest, _ := strings.Cut(line, " = ")
	operator, inputs, _ := strings.Cut(rest, " ")
	dot := strings.LastIndex(operator, ".")
	return slices.Concat(words(1, inputs), words(2, outputs), text(4, operator[dot+1:]), text(7, operator[:max(dot, 0)]), slices.Concat(attributes...))
}

func node(line string, attributes ...fields) fields { return message(1, call(line, attributes...)) }

func attribute(name string, value fields) fields { return message(5, text(1, name), value) }

func float(v float32) fields {
	return protowire.AppendFixed32(protowire.AppendTag(nil, 2, protowire.Fixed32Type), math.Float32bits(v))
}

// input declares an input. Its axes are numbers or symbols.
func input(name string, dataType int, axes string) fields {
	var dims fields
	for axis := range strings.FieldsSeq(axes) {
		if length, err := strconv.Atoi(axis); err == nil {
			dims = append(dims, message(1, integer(1, length))...)
		} else {
			dims = append(dims, message(1, text(2, axis))...)
		}
	}
	return message(11, text(1, name), message(2, message(1, integer(1, dataType), message(2, dims))))
}

func output(name string) fields { return message(12, text(1, name)) }

// header is the inside of a TensorProto, without its elements.
func header(name string, dataType int, shape ...int) fields {
	return slices.Concat(integer(1, shape...), integer(2, dataType), text(8, name))
}

func tensor(name string, a *array.Array) fields {
	return slices.Concat(header(name, int(proto.TypeOf(a.DType())), a.Shape()...), message(9, a.Bytes()))
}

func initializer(name string, a *array.Array) fields { return message(5, tensor(name, a)) }

// function is a field of a model: a function of the domain "f", from a line such as "y = Name a b".
func function(line string, body ...fields) fields {
	outputs, rest, _ := strings.Cut(line, " = ")
	name, inputs, _ := strings.Cut(rest, " ")
	return message(25, text(1, name), text(10, "f"), words(4, inputs), words(5, outputs), message(9, integer(2, 18)), slices.Concat(body...))
}

func statement(line string, attributes ...fields) fields {
	return message(7, call(line, attributes...))
}

func floats(values ...float32) *array.Array { return array.Vector(values...) }

func ints(values ...int64) *array.Array { return array.Vector(values...) }

package hlo

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/reprise-ml/reprise/array"
)

// Elem is an element type, by its name in MLIR.
type Elem string

// The element types.
const (
	Bool Elem = "i1"
	I8   Elem = "i8"
	I32  Elem = "i32"
	I64  Elem = "i64"
	U8   Elem = "ui8"
	U32  Elem = "ui32"
	U64  Elem = "ui64"
	F16  Elem = "f16"
	BF16 Elem = "bf16"
	F32  Elem = "f32"
	F64  Elem = "f64"
)

var elems = map[array.DType]Elem{
	array.Bool: Bool, array.Int8: I8, array.Int32: I32, array.Int64: I64, array.Uint8: U8,
	array.Float16: F16, array.BFloat16: BF16, array.Float32: F32, array.Float64: F64,
}

// ElemOf returns the element type for a dtype, and "" for strings, which have none.
func ElemOf(dtype array.DType) Elem { return elems[dtype] }

// IsFloat reports whether e holds floats of any width.
func (e Elem) IsFloat() bool { return e == F16 || e == BF16 || e == F32 || e == F64 }

// Type is that of a tensor.
type Type struct {
	Elem  Elem
	Shape array.Shape
}

// Rank returns the number of axes.
func (t Type) Rank() int { return len(t.Shape) }

// Dim returns the length of an axis; a negative one counts from the end.
func (t Type) Dim(axis int) int { return t.Shape[(axis+t.Rank())%t.Rank()] }

func (t Type) String() string {
	text := []byte("tensor<")
	for _, length := range t.Shape {
		text = append(strconv.AppendInt(text, int64(length), 10), 'x')
	}
	return string(text) + string(t.Elem) + ">"
}

// Constant returns the value of an array.
func (m *Module) Constant(a *array.Array) Value {
	t := Type{ElemOf(a.DType()), a.Shape()}
	if t.Elem == Bool { // How bools are packed in hexadecimal depends on the version of MLIR.
		return m.literal(Type{U8, t.Shape}, a.Bytes()).Convert(Bool)
	}
	return m.literal(t, a.Bytes())
}

func (m *Module) literal(t Type, data []byte) Value {
	if len(data) == 0 {
		return m.op("constant", t, "value = dense<> : "+t.String())
	}
	return m.op("constant", t, fmt.Sprintf(`value = dense<"0x%X"> : %v`, data, t))
}

// Scalar returns the number v, rounded as Go does.
func (m *Module) Scalar(e Elem, v float64) Value {
	for dtype, known := range elems {
		if known == e && e.IsFloat() {
			a := array.Zeros(dtype)
			a.SetFloat(0, v)
			return m.Constant(a)
		}
	}
	if e == Bool {
		return m.op("constant", Type{Elem: e}, fmt.Sprintf("value = dense<%t> : tensor<i1>", v != 0))
	}
	return m.Integer(e, int64(v))
}

// Integer returns the low bits of v as a scalar.
func (m *Module) Integer(e Elem, v int64) Value {
	bits, _ := strconv.Atoi(strings.TrimLeft(string(e), "ui"))
	return m.literal(Type{Elem: e}, binary.LittleEndian.AppendUint64(nil, uint64(v))[:bits/8])
}

// Full returns a tensor with v in every element.
func (m *Module) Full(t Type, v float64) Value { return m.Scalar(t.Elem, v).Broadcast(t.Shape) }

// Like returns the scalar x in the element type of v.
func (v Value) Like(x float64) Value { return v.m.Scalar(v.Elem, x) }

// Iota returns a tensor in which each element is its position along an axis.
func (m *Module) Iota(t Type, axis int) Value {
	return m.op("iota", t, fmt.Sprintf("iota_dimension = %d : i64", axis))
}

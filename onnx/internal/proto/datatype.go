package proto

import (
	"math"
	"slices"
	"strconv"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/narrow"
)

// DataType is TensorProto.DataType. Zero means that none was given.
type DataType int

// The types that code speaks of by name.
const (
	Uint8      DataType = 2
	Int8       DataType = 3
	Float16    DataType = 10
	Uint64     DataType = 13
	BFloat16   DataType = 16
	Float8E5M2 DataType = 19
	Float4E2M1 DataType = 23
	Float8E8M0 DataType = 24
)

// A format describes a DataType.
type format struct {
	name      string
	dtype     array.DType
	bits      int
	signed    bool               // of an integer
	minifloat func(byte) float64 // decodes a float of 8 bits or fewer
}

var formats = []format{
	{name: "undefined"},
	{name: "float32", dtype: array.Float32, bits: 32},
	{name: "uint8", dtype: array.Uint8, bits: 8},
	{name: "int8", dtype: array.Int32, bits: 8, signed: true},
	{name: "uint16", dtype: array.Int32, bits: 16},
	{name: "int16", dtype: array.Int32, bits: 16, signed: true},
	{name: "int32", dtype: array.Int32, bits: 32, signed: true},
	{name: "int64", dtype: array.Int64, bits: 64, signed: true},
	{name: "string", dtype: array.String},
	{name: "bool", dtype: array.Bool, bits: 8},
	{name: "float16", dtype: array.Float32, bits: 16},
	{name: "float64", dtype: array.Float64, bits: 64},
	{name: "uint32", dtype: array.Int64, bits: 32},
	{name: "uint64", dtype: array.Int64, bits: 64},
	{name: "complex64"},
	{name: "complex128"},
	{name: "bfloat16", dtype: array.Float32, bits: 16},
	{name: "float8e4m3fn", dtype: array.Float32, bits: 8, minifloat: narrow.FromE4M3},
	{name: "float8e4m3fnuz", dtype: array.Float32, bits: 8, minifloat: narrow.FromE4M3UZ},
	{name: "float8e5m2", dtype: array.Float32, bits: 8, minifloat: narrow.FromE5M2},
	{name: "float8e5m2fnuz", dtype: array.Float32, bits: 8, minifloat: narrow.FromE5M2UZ},
	{name: "uint4", dtype: array.Int32, bits: 4},
	{name: "int4", dtype: array.Int32, bits: 4, signed: true},
	{name: "float4e2m1", dtype: array.Float32, bits: 4, minifloat: narrow.FromE2M1},
	{name: "float8e8m0", dtype: array.Float32, bits: 8, minifloat: narrow.FromE8M0},
	{name: "uint2", dtype: array.Int32, bits: 2},
	{name: "int2", dtype: array.Int32, bits: 2, signed: true},
}

func (t DataType) format() format {
	if t < 0 || int(t) >= len(formats) {
		return format{name: strconv.Itoa(int(t))}
	}
	return formats[t]
}

// TypeNamed returns the type that has this name, or 0.
func TypeNamed(name string) DataType {
	return DataType(max(slices.IndexFunc(formats, func(f format) bool { return f.name == name }), 0))
}

// TypeOf returns the type that an element type of arrays is.
func TypeOf(dtype array.DType) DataType { return TypeNamed(dtype.String()) }

// String returns the name of the type, or its number if it is unknown.
func (t DataType) String() string { return t.format().name }

// DType returns the element type in which values of type t are computed, or array.Invalid.
// It holds them all, except that int64 has only the bits of a uint64.
func (t DataType) DType() array.DType { return t.format().dtype }

// IsWidened reports whether t is computed in another type than itself.
func (t DataType) IsWidened() bool {
	return t.DType() != array.Invalid && t.DType().String() != t.String()
}

// Bits returns what an element takes in a file, or 0 for a string.
func (t DataType) Bits() int { return t.format().bits }

// Range returns the least and the greatest value of an integer type of up to 32 bits, or of
// the finite floats of 8 bits or fewer.
func (t DataType) Range() (low, high float64) {
	switch f := t.format(); {
	case f.minifloat != nil:
		high = slices.Max(t.Magnitudes())
		return -high, high
	case f.signed:
		return -math.Ldexp(1, f.bits-1), math.Ldexp(1, f.bits-1) - 1
	default:
		return 0, math.Ldexp(1, f.bits) - 1
	}
}

// Magnitudes lists, from code 0 upward, the finite values without a sign of a float of
// 8 bits or fewer. For other types it returns nil.
func (t DataType) Magnitudes() []float64 {
	var values []float64
	for code, decode := 0, t.format().minifloat; decode != nil; code++ {
		v := decode(byte(code))
		if math.IsNaN(v) || math.IsInf(v, 0) || math.Signbit(v) {
			break
		}
		values = append(values, v)
	}
	return values
}

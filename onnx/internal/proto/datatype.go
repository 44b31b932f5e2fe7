package proto

import (
	"strconv"

	"github.com/reprise-ml/reprise/array"
)

// DataType is TensorProto.DataType. Zero means that none was given.
type DataType int

var dataTypeNames = []string{
	"undefined", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool",
	"float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
	"float8e5m2fnuz", "uint4", "int4", "float4e2m1", "float8e8m0", "uint2", "int2",
}

var dtypes = map[DataType]array.DType{
	1: array.Float32, 2: array.Uint8, 6: array.Int32, 7: array.Int64, 8: array.String, 9: array.Bool, 11: array.Float64,
}

// DType returns the element type of arrays that t is, or array.Invalid.
func (t DataType) DType() array.DType { return dtypes[t] }

// String returns the name of the type, or its number if it is unknown.
func (t DataType) String() string {
	if t < 0 || int(t) >= len(dataTypeNames) {
		return strconv.Itoa(int(t))
	}
	return dataTypeNames[t]
}

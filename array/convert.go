package array

import (
	"unsafe"

	"github.com/reprise-ml/reprise/internal/narrow"
)

// Float64s returns a copy of the elements as float64, with true as 1. It
// returns nil for strings.
func (a *Array) Float64s() []float64 {
	if a.dtype == String {
		return nil
	}
	out := make([]float64, a.size)
	for i := range out {
		out[i] = a.Float(i)
	}
	return out
}

// Float returns element i, counted in row-major order, as a float64, with true
// as 1. It panics for strings, and if i is out of range.
func (a *Array) Float(i int) float64 {
	switch a.dtype {
	case Float32:
		return float64(Data[float32](a)[i])
	case Int32:
		return float64(Data[int32](a)[i])
	case Int64:
		return float64(Data[int64](a)[i])
	case Uint8:
		return float64(Data[uint8](a)[i])
	case Bool:
		if Data[bool](a)[i] {
			return 1
		}
		return 0
	case BFloat16:
		return float64(narrow.FromBFloat16(a.halves()[i]))
	case Float16:
		return float64(narrow.FromFloat16(a.halves()[i]))
	case Int8:
		return float64(int8(a.Bytes()[i]))
	default:
		return Data[float64](a)[i]
	}
}

// SetFloat sets element i, counted in row-major order, to v converted as Go
// does, with any v but 0 as true. It panics for strings, and if i is out of range.
func (a *Array) SetFloat(i int, v float64) {
	switch a.dtype {
	case Float32:
		Data[float32](a)[i] = float32(v)
	case Int32:
		Data[int32](a)[i] = int32(v)
	case Int64:
		Data[int64](a)[i] = int64(v)
	case Uint8:
		Data[uint8](a)[i] = uint8(v)
	case Bool:
		Data[bool](a)[i] = v != 0
	case BFloat16:
		a.halves()[i] = narrow.ToBFloat16(float32(v))
	case Float16:
		a.halves()[i] = narrow.ToFloat16(float32(v))
	case Int8:
		a.Bytes()[i] = byte(int8(v))
	default:
		Data[float64](a)[i] = v
	}
}

func (a *Array) halves() []uint16 { return unsafe.Slice((*uint16)(a.data), a.size) }

// As returns a copy of a in another type, with each element converted as by
// Float and SetFloat. It panics for strings.
func (a *Array) As(dtype DType) *Array {
	if dtype == a.dtype {
		return a.Clone()
	}
	converted := Zeros(dtype, a.shape...)
	for i := range a.size {
		converted.SetFloat(i, a.Float(i))
	}
	return converted
}

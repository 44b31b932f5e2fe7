package weights

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/narrow"
)

// An encoding is a way in which safetensors stores elements.
type encoding struct {
	size  int
	dtype array.DType
	// widen returns the value of one stored element. It is nil if the array takes the bytes as they are.
	widen func(b []byte) float64
	// unsigned marks uint64, which is read as int64.
	unsigned bool
}

var encodings = map[string]encoding{
	"F64":  {size: 8, dtype: array.Float64},
	"F32":  {size: 4, dtype: array.Float32},
	"I64":  {size: 8, dtype: array.Int64},
	"I32":  {size: 4, dtype: array.Int32},
	"U8":   {size: 1, dtype: array.Uint8},
	"BOOL": {size: 1, dtype: array.Bool},
	"F16":  {size: 2, dtype: array.Float32, widen: func(b []byte) float64 { return float64(narrow.FromFloat16(binary.LittleEndian.Uint16(b))) }},
	"BF16": {size: 2, dtype: array.Float32, widen: func(b []byte) float64 { return float64(narrow.FromBFloat16(binary.LittleEndian.Uint16(b))) }},
	"I8":   {size: 1, dtype: array.Int32, widen: func(b []byte) float64 { return float64(int8(b[0])) }},
	"I16":  {size: 2, dtype: array.Int32, widen: func(b []byte) float64 { return float64(int16(binary.LittleEndian.Uint16(b))) }},
	"U16":  {size: 2, dtype: array.Int32, widen: func(b []byte) float64 { return float64(binary.LittleEndian.Uint16(b)) }},
	"U32":  {size: 4, dtype: array.Int64, widen: func(b []byte) float64 { return float64(binary.LittleEndian.Uint32(b)) }},
	"U64":  {size: 8, dtype: array.Int64, unsigned: true},

	"F8_E5M2":     float8(narrow.FromE5M2),
	"F8_E4M3":     float8(narrow.FromE4M3),
	"F8_E4M3FNUZ": float8(narrow.FromE4M3UZ),
	"F8_E5M2FNUZ": float8(narrow.FromE5M2UZ),
	"F8_E8M0":     float8(narrow.FromE8M0),
}

func float8(decode func(byte) float64) encoding {
	return encoding{size: 1, dtype: array.Float32, widen: func(b []byte) float64 { return decode(b[0]) }}
}

var dtypeNames = map[array.DType]string{
	array.Float64: "F64", array.Float32: "F32", array.Int64: "I64", array.Int32: "I32", array.Uint8: "U8", array.Bool: "BOOL",
	array.BFloat16: "BF16", array.Float16: "F16", array.Int8: "I8",
}

// narrowEncoding is the encoding of a dtype for a reader that keeps the storage types.
func narrowEncoding(name string) encoding {
	for dtype, known := range dtypeNames {
		if known == name {
			return encoding{size: dtype.Size(), dtype: dtype}
		}
	}
	return encodings[name]
}

func wideEncoding(name string) encoding { return encodings[name] }

// widenedAtOnce is how many elements are read before they are widened.
const widenedAtOnce = 1 << 14

func (e encoding) read(r io.Reader, shape []int) (*array.Array, error) {
	a, err := array.New(e.dtype, shape...)
	if err != nil {
		return nil, err
	}
	if e.widen != nil {
		return a, e.readWidened(r, a)
	}
	if err := readFull(r, a.Bytes()); err != nil {
		return nil, err
	}
	if e.dtype == array.Bool && slices.ContainsFunc(a.Bytes(), func(b byte) bool { return b > 1 }) {
		return nil, malformed("a bool is neither 0 nor 1")
	}
	if e.unsigned && slices.ContainsFunc(array.Data[int64](a), func(v int64) bool { return v < 0 }) {
		return nil, errors.New("it holds a uint64 of 2⁶³ or more, which int64 cannot")
	}
	return a, nil
}

func (e encoding) readWidened(r io.Reader, a *array.Array) error {
	stored := make([]byte, min(a.Size(), widenedAtOnce)*e.size)
	for first := 0; first < a.Size(); first += widenedAtOnce {
		n := min(a.Size()-first, widenedAtOnce)
		if err := readFull(r, stored[:n*e.size]); err != nil {
			return err
		}
		for i := range n {
			a.SetFloat(first+i, e.widen(stored[i*e.size:]))
		}
	}
	return nil
}

// checkByteOrder refuses machines on which an array's memory is not as the format has it.
func checkByteOrder() error {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		return errors.New("big-endian machines are not supported")
	}
	return nil
}

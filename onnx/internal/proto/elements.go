package proto

import (
	"encoding/binary"
	"io"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/narrow"
	"github.com/reprise-ml/reprise/internal/raw"
)

// widenedAtOnce is how many elements are read before they are widened. They fill whole bytes.
const widenedAtOnce = 1 << 14

// fileBytes returns what some elements take in a file. Those of fewer than 8 bits share bytes.
func (t DataType) fileBytes(elements int) int64 { return (int64(elements)*int64(t.Bits()) + 7) / 8 }

// readElements reads numbers or bools as a file holds them.
func (t *Tensor) readElements(r io.Reader) (*array.Array, error) {
	a := array.Zeros(t.arrayType(), t.Shape...)
	raw.PreferHuge(a)
	if t.Type.Bits() == 8*a.DType().Size() {
		_, err := io.ReadFull(r, a.Bytes())
		return normalized(a), err
	}
	stored, set := make([]byte, t.Type.fileBytes(min(a.Size(), widenedAtOnce))), t.Type.setter(a)
	for first, bits := 0, t.Type.Bits(); first < a.Size(); first += widenedAtOnce {
		count := min(a.Size()-first, widenedAtOnce)
		if _, err := io.ReadFull(r, stored[:t.Type.fileBytes(count)]); err != nil {
			return nil, err
		}
		for i := range count {
			set(first+i, codeAt(stored, i, bits))
		}
	}
	return a, nil
}

// codeAt returns the bits of element i. The first element of a byte is in its lowest bits.
func codeAt(stored []byte, i, bits int) uint32 {
	switch bits {
	case 32:
		return binary.LittleEndian.Uint32(stored[4*i:])
	case 16:
		return uint32(binary.LittleEndian.Uint16(stored[2*i:]))
	default:
		return uint32(stored[i*bits/8]) >> (i * bits % 8) & (1<<bits - 1)
	}
}

// setter returns a function that sets an element of a to the value that some bits have in type t.
func (t DataType) setter(a *array.Array) func(i int, code uint32) {
	switch f := t.format(); {
	case t == Float16:
		values := array.Data[float32](a)
		return func(i int, code uint32) { values[i] = narrow.FromFloat16(uint16(code)) }
	case t == BFloat16:
		values := array.Data[float32](a)
		return func(i int, code uint32) { values[i] = narrow.FromBFloat16(uint16(code)) }
	case f.minifloat != nil:
		return func(i int, code uint32) { a.SetFloat(i, f.minifloat(byte(code))) }
	case f.signed:
		return func(i int, code uint32) { a.SetFloat(i, float64(int32(code<<(32-f.bits))>>(32-f.bits))) }
	default:
		return func(i int, code uint32) { a.SetFloat(i, float64(code)) }
	}
}

// encodeElements undoes readElements.
func (t DataType) encodeElements(a *array.Array) []byte {
	switch bits := t.Bits(); {
	case t == TypeOf(a.DType()) || t == Uint64:
		return a.Bytes()
	case t == Float16:
		return a.As(array.Float16).Bytes()
	case t == BFloat16:
		return a.As(array.BFloat16).Bytes()
	case !t.IsWidened():
		return a.As(t.DType()).Bytes()
	default:
		stored := make([]byte, t.fileBytes(a.Size()))
		for i := range a.Size() {
			code := uint64(int64(a.Float(i))) & (1<<bits - 1) << (i * bits % 8)
			for k := range max(bits/8, 1) {
				stored[i*bits/8+k] |= byte(code >> (8 * k))
			}
		}
		return stored
	}
}

// normalized makes every bool 0 or 1. Other elements need nothing: ONNX is
// little-endian, as is every architecture that the module builds for.
func normalized(a *array.Array) *array.Array {
	if a.DType() == array.Bool {
		for i, b := range a.Bytes() {
			a.Bytes()[i] = min(b, 1)
		}
	}
	return a
}

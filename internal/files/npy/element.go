package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/narrow"
)

const (
	maxStringBytes = 1 << 22
	runeBytes      = 4
)

var hostIsBig = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// Element is how a file stores one element.
type Element struct {
	Kind byte // NumPy's: 'f', 'i', 'u', 'b', or 'S' and 'U' for strings
	Size int  // in bytes
	Big  bool // big-endian
}

func parseElement(descr string) (Element, error) {
	e := Element{Big: strings.HasPrefix(descr, ">")}
	code := strings.TrimLeft(descr, "<>|=")
	if strings.HasPrefix(code, "O") {
		return e, errors.New("the array holds pickled Python objects: convert it with astype before saving")
	}
	if len(code) > 1 {
		e.Kind = code[0]
		e.Size, _ = strconv.Atoi(code[1:])
	}
	if e.Kind == 'U' && e.Size > 0 && e.Size <= maxStringBytes {
		e.Size *= runeBytes
	}
	if e.DType() == array.Invalid {
		return e, errors.Errorf("the element type %.20q is not supported", descr)
	}
	return e, nil
}

// String returns NumPy's name for the element, such as "<f4".
func (e Element) String() string {
	order, count := '<', e.Size
	if e.Size == 1 || e.Kind == 'S' {
		order = '|'
	} else if e.Big {
		order = '>'
	}
	if e.Kind == 'U' {
		count /= runeBytes
	}
	return fmt.Sprintf("%c%c%d", order, e.Kind, count)
}

// DType returns the narrowest of our types that holds the element, or Invalid.
func (e Element) DType() array.DType {
	if (e.Kind == 'S' || e.Kind == 'U') && e.Size > 0 && e.Size <= maxStringBytes {
		return array.String
	}
	switch string(rune(e.Kind)) + strconv.Itoa(e.Size) {
	case "f2", "f4":
		return array.Float32
	case "f8":
		return array.Float64
	case "i1", "i2", "u2", "i4":
		return array.Int32
	case "u4", "i8", "u8":
		return array.Int64
	case "u1":
		return array.Uint8
	case "b1":
		return array.Bool
	}
	return array.Invalid
}

// Decode returns the array whose elements raw holds in C order.
func (e Element) Decode(raw []byte, shape array.Shape) (*array.Array, error) {
	a, err := array.New(e.DType(), shape...)
	if err != nil {
		return nil, err
	}
	switch {
	case e.Kind == 'S' || e.Kind == 'U':
		err = e.decodeStrings(array.Data[string](a), raw)
	case e.Kind == 'b':
		for i, b := range raw {
			array.Data[bool](a)[i] = b != 0
		}
	case e.Size < a.DType().Size():
		for i := range a.Size() {
			a.SetFloat(i, e.widen(raw[i*e.Size:]))
		}
	default:
		copy(a.Bytes(), raw)
		for b := a.Bytes(); e.Big != hostIsBig && e.Size > 1 && len(b) > 0; b = b[e.Size:] {
			slices.Reverse(b[:e.Size])
		}
		if e.Kind == 'u' && e.Size == 8 && slices.ContainsFunc(array.Data[int64](a), func(v int64) bool { return v < 0 }) {
			err = errors.New("a uint64 is too large for int64")
		}
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}

func (e Element) order() binary.ByteOrder {
	if e.Big {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// widen returns the value of an element that is narrower than its DType.
func (e Element) widen(raw []byte) float64 {
	switch {
	case e.Size == 1:
		return float64(int8(raw[0]))
	case e.Size == 4:
		return float64(e.order().Uint32(raw))
	case e.Kind == 'i':
		return float64(int16(e.order().Uint16(raw)))
	case e.Kind == 'u':
		return float64(e.order().Uint16(raw))
	}
	return float64(narrow.FromFloat16(e.order().Uint16(raw)))
}

func (e Element) decodeStrings(out []string, raw []byte) error {
	var text []byte
	for i := range out {
		item := raw[i*e.Size:][:e.Size]
		if e.Kind == 'U' {
			for text = text[:0]; len(item) > 0; item = item[runeBytes:] {
				r := rune(e.order().Uint32(item))
				if !utf8.ValidRune(r) {
					return errors.Errorf("string %d has the invalid character %#x", i, uint32(r))
				}
				text = utf8.AppendRune(text, r)
			}
			item = text
		}
		out[i] = string(bytes.TrimRight(item, "\x00"))
	}
	return nil
}

// Encode returns the elements of a as a file holds them. The bytes may be a's own.
func Encode(a *array.Array) (Element, []byte, error) {
	e := Element{Kind: 'i', Size: a.DType().Size(), Big: hostIsBig}
	switch a.DType() {
	case array.String:
		return encodeStrings(array.Data[string](a))
	case array.BFloat16:
		return e, nil, errors.New("a .npy file cannot hold bfloat16; convert it to float32, or use safetensors")
	case array.Float32, array.Float64, array.Float16:
		e.Kind = 'f'
	case array.Uint8:
		e.Kind = 'u'
	case array.Bool:
		e.Kind = 'b'
	}
	return e, a.Bytes(), nil
}

func encodeStrings(texts []string) (Element, []byte, error) {
	e := Element{Kind: 'U', Size: runeBytes}
	for i, text := range texts {
		if !utf8.ValidString(text) || strings.HasSuffix(text, "\x00") {
			return e, nil, errors.Errorf("string %d is not UTF-8 or ends in NUL, which a .npy file cannot hold", i)
		}
		e.Size = max(e.Size, runeBytes*utf8.RuneCountInString(text))
	}
	if e.Size > maxStringBytes {
		return e, nil, errors.Errorf("a string has more than %d characters", maxStringBytes/runeBytes)
	}
	raw := make([]byte, len(texts)*e.Size)
	for i, text := range texts {
		for j, r := range []rune(text) {
			binary.LittleEndian.PutUint32(raw[i*e.Size+j*runeBytes:], uint32(r))
		}
	}
	return e, raw, nil
}

// ToC returns, in C order, the elements that raw holds in Fortran order.
func (e Element) ToC(raw []byte, shape array.Shape) []byte {
	out := make([]byte, len(raw))
	strides, index, to := shape.Strides(), make([]int, len(shape)), 0
	for ; len(raw) > 0; raw = raw[e.Size:] {
		copy(out[to*e.Size:], raw[:e.Size])
		for axis := range shape {
			index[axis]++
			if to += strides[axis]; index[axis] < shape[axis] {
				break
			}
			index[axis], to = 0, to-shape[axis]*strides[axis]
		}
	}
	return out
}

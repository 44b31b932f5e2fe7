package proto

import (
	"bytes"
	"encoding/binary"
	"io/fs"

	"github.com/pkg/errors"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/reprise-ml/reprise/array"
)

// Tensor is a TensorProto or a SparseTensorProto. Its elements stay encoded until Array is called.
type Tensor struct {
	Name  string
	Type  DataType
	Shape array.Shape
	// KeepNarrow has Array return dense floats of 16 bits as they are.
	KeepNarrow bool

	encoded         []byte
	raw             []byte
	external        map[string]string // nil unless the elements are in another file
	values, indices *Tensor           // of a sparse tensor
}

// DecodeTensor decodes a TensorProto.
func DecodeTensor(data []byte) (*Tensor, error) {
	var d decoder
	t := d.tensor(data)
	return t, d.err
}

func (d *decoder) tensor(message []byte) *Tensor {
	t := &Tensor{encoded: message}
	isExternal, place := false, map[string]string{}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			t.Shape = d.appendInts(t.Shape, f)
		case 2:
			t.Type = DataType(d.int(f))
		case 3:
			d.fail(Invalidf("a tensor is stored in segments"))
		case 8:
			t.Name = d.text(f)
		case 9:
			t.raw = d.bytes(f)
		case 13:
			d.entry(place, f)
		case 14:
			isExternal = d.int(f) == 1
		}
	}
	if isExternal {
		t.external = place
	}
	d.checkShape(t)
	return t
}

func (d *decoder) sparseTensor(message field) *Tensor {
	t := &Tensor{values: &Tensor{}, indices: &Tensor{}}
	for f := range d.message(message) {
		switch f.number {
		case 1:
			t.values = d.tensor(d.bytes(f))
		case 2:
			t.indices = d.tensor(d.bytes(f))
		case 3:
			t.Shape = d.appendInts(t.Shape, f)
		}
	}
	t.Name, t.Type = t.values.Name, t.values.Type
	d.checkShape(t)
	return t
}

func (d *decoder) checkShape(t *Tensor) {
	if len(t.Shape) > MaxRank {
		d.fail(TooLargef("tensor %.100q has %d axes, and the limit is %d", t.Name, len(t.Shape), MaxRank))
	} else if err := t.Shape.Check(); err != nil {
		d.fail(Invalidf("tensor %.100q: %v", t.Name, err))
	}
}

// arrayType is the type that the elements are computed in, but for weights that would grow in it.
func (t *Tensor) arrayType() array.DType {
	switch narrow := t.KeepNarrow && t.values == nil; {
	case narrow && t.Type == Float16:
		return array.Float16
	case narrow && t.Type == BFloat16:
		return array.BFloat16
	case t.Type.DType() == array.Int32 && t.Type.Bits() <= 8:
		return array.Int8
	}
	return t.Type.DType()
}

// Bytes returns the memory that Array needs.
func (t *Tensor) Bytes() int64 {
	size := int64(t.Shape.Size()) * int64(t.arrayType().Size())
	if t.values != nil {
		size += t.values.Bytes() + t.indices.Bytes()
	}
	return size
}

// Array returns the elements, in the type that they are computed in, except that integers
// of up to 8 bits other than uint8 are int8. It finds external data in folder, which may be nil.
// A dense tensor's shape is checked against its data before anything is allocated.
func (t *Tensor) Array(folder fs.FS) (a *array.Array, err error) {
	switch dtype := t.Type.DType(); {
	case dtype == array.Invalid:
		err = Invalidf("its element type is %v", t.Type)
	case t.values != nil:
		a, err = t.densify(folder)
	case dtype == array.String:
		a, err = t.readTexts()
	case t.external != nil:
		a, err = t.readExternal(folder)
	case len(t.raw) > 0:
		a, err = t.readRaw()
	default:
		a, err = t.readNumbers()
	}
	return a, errors.WithMessagef(err, "tensor %.100q", t.Name)
}

// Release drops the encoded elements, so that t no longer holds on to the message.
func (t *Tensor) Release() { *t = Tensor{Name: t.Name, Type: t.Type, Shape: t.Shape} }

func (t *Tensor) mismatch(count int64, unit string) error {
	return Invalidf("%d %s do not make %v%v", count, unit, t.Type, t.Shape)
}

// fileBytes returns what the elements take as raw or external data.
func (t *Tensor) fileBytes() int64 { return t.Type.fileBytes(t.Shape.Size()) }

func (t *Tensor) readRaw() (*array.Array, error) {
	if int64(len(t.raw)) != t.fileBytes() {
		return nil, t.mismatch(int64(len(t.raw)), "bytes")
	}
	return t.readElements(bytes.NewReader(t.raw))
}

// listOf returns the field that lists elements of a type, and their encoding.
func listOf(t DataType) (protowire.Number, protowire.Type) {
	switch t.String() {
	case "float32":
		return 4, protowire.Fixed32Type
	case "float64":
		return 10, protowire.Fixed64Type
	case "int64":
		return 7, protowire.VarintType
	case "uint32", "uint64":
		return 11, protowire.VarintType
	default:
		return 5, protowire.VarintType
	}
}

// readNumbers reads a list, each of whose numbers holds an element, or a byte of smaller ones.
func (t *Tensor) readNumbers() (*array.Array, error) {
	size := max(t.Type.Bits()/8, 1)
	if t.fileBytes()/int64(size) > int64(len(t.encoded)) {
		return nil, t.mismatch(int64(len(t.encoded)), "bytes")
	}
	var d decoder
	number, wire := listOf(t.Type)
	count, stored := 0, make([]byte, t.fileBytes())
	for f := range d.fields(t.encoded) {
		if f.number != number {
			continue
		}
		for bits := range d.numbers(f, wire) {
			if count*size < len(stored) {
				var element [8]byte
				binary.LittleEndian.PutUint64(element[:], bits)
				copy(stored[count*size:], element[:size])
			}
			count++
		}
	}
	if count*size != len(stored) {
		d.fail(t.mismatch(int64(count), "elements"))
	}
	if d.err != nil {
		return nil, d.err
	}
	return t.readElements(bytes.NewReader(stored))
}

func (t *Tensor) readTexts() (*array.Array, error) {
	var d decoder
	var texts []string
	for f := range d.fields(t.encoded) {
		if f.number == 6 {
			texts = append(texts, d.text(f))
		}
	}
	if len(texts) != t.Shape.Size() {
		d.fail(t.mismatch(int64(len(texts)), "strings"))
	}
	if d.err != nil {
		return nil, d.err
	}
	return array.FromSlice(texts, t.Shape...)
}

// densify reads a sparse tensor, whose indices are either positions in row-major order or coordinates.
func (t *Tensor) densify(folder fs.FS) (*array.Array, error) {
	values, err := t.values.Array(folder)
	if err != nil {
		return nil, err
	}
	indices, err := t.indices.Array(folder)
	if err != nil {
		return nil, err
	}
	axes := t.Shape
	if indices.Rank() == 1 {
		axes = array.Shape{t.Shape.Size()}
	}
	if indices.DType() != array.Int64 || indices.Size() != values.Size()*len(axes) {
		return nil, Invalidf("the indices %v%v do not fit %d values", indices.DType(), indices.Shape(), values.Size())
	}
	dense, size := array.Zeros(values.DType(), t.Shape...), values.DType().Size()
	for i := range values.Size() {
		at := 0
		for axis, index := range array.Data[int64](indices)[i*len(axes):][:len(axes)] {
			if index < 0 || int(index) >= axes[axis] {
				return nil, Invalidf("the index %d is outside %v", index, axes)
			}
			at = at*axes[axis] + int(index)
		}
		if dense.DType() == array.String {
			array.Data[string](dense)[at] = array.Data[string](values)[i]
		} else {
			copy(dense.Bytes()[at*size:], values.Bytes()[i*size:][:size])
		}
	}
	return dense, nil
}

// Package array holds values: an element type, a shape, and contiguous
// row-major data. It has no arithmetic; graphs do that.
//
// An Array's type and shape never change, but its elements can. FromSlice,
// Data, Bytes, Reshape and Rows share memory with their argument; every other
// function copies. An Array has no lock: goroutines may share one as long as
// none writes it.
package array

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/room"
)

const stringSize = int(unsafe.Sizeof(""))

// Array is an n-dimensional array.
type Array struct {
	dtype DType
	shape Shape
	size  int
	data  unsafe.Pointer
}

// Map holds arrays by name: the inputs of a run, or the streams of a batch.
type Map map[string]*Array

// New returns an array of zero values. Use it for a type or shape that comes
// from outside the program. An array that could never fit in the memory of the
// machine, or of its container, is an error.
func New(dtype DType, shape ...int) (*Array, error) {
	if dtype.Size() == 0 {
		return nil, errors.Errorf("array: %v is not an element type", dtype)
	}
	a := &Array{dtype: dtype, shape: slices.Clone(shape)}
	if err := a.shape.Check(); err != nil {
		return nil, errors.Wrap(err, "array")
	}
	a.size = a.shape.Size()
	if err := room.Check(a.size * dtype.Size()); err != nil {
		return nil, errors.Wrapf(err, "array: %v%v", dtype, a.shape)
	}
	if dtype == String {
		a.data = unsafe.Pointer(unsafe.SliceData(make([]string, a.size)))
	} else {
		// Words, so that the data is aligned for every element type.
		a.data = unsafe.Pointer(unsafe.SliceData(make([]uint64, (a.size*dtype.Size()+7)/8)))
	}
	return a, nil
}

// Zeros is New for a shape known to be valid. Like make, it panics otherwise.
func Zeros(dtype DType, shape ...int) *Array { return Must(New(dtype, shape...)) }

// FromSlice returns an array that shares data, which must have exactly as many
// elements as the shape. One axis may be -1, and takes the length that is left.
// No shape at all is that of a scalar.
func FromSlice[T Element](data []T, shape ...int) (*Array, error) {
	s, err := Shape(shape).Fit(len(data))
	if err != nil {
		return nil, errors.Wrap(err, "array")
	}
	return &Array{DTypeOf[T](), s, len(data), unsafe.Pointer(unsafe.SliceData(data))}, nil
}

// Must returns a, or panics if err is not nil. It is for literals.
func Must(a *Array, err error) *Array {
	if err != nil {
		panic(err)
	}
	return a
}

// Scalar returns an array with no axes that holds v.
func Scalar[T Element](v T) *Array { return Must(FromSlice([]T{v})) }

// Vector returns an array with one axis that holds a copy of values.
func Vector[T Element](values ...T) *Array {
	return Must(FromSlice(slices.Clone(values), len(values)))
}

// Data returns the elements of a, in row-major order and without a copy. Like
// a type assertion, it panics if they are not of type T.
func Data[T Element](a *Array) []T {
	if want := DTypeOf[T](); a.dtype != want {
		panic(fmt.Sprintf("array: Data[%v] of an array of %v", want, a.dtype))
	}
	return unsafe.Slice((*T)(a.data), a.size)
}

// DType returns the type of the elements.
func (a *Array) DType() DType { return a.dtype }

// Shape returns the lengths of the axes.
func (a *Array) Shape() Shape { return a.shape }

// Rank returns the number of axes.
func (a *Array) Rank() int { return len(a.shape) }

// Size returns the number of elements.
func (a *Array) Size() int { return a.size }

// Bytes returns the memory of the elements, in the machine's byte order and
// without a copy. It returns nil for strings. A bool must stay 0 or 1.
func (a *Array) Bytes() []byte {
	if a.dtype == String {
		return nil
	}
	return unsafe.Slice((*byte)(a.data), a.size*a.dtype.Size())
}

// Clone returns a copy of a.
func (a *Array) Clone() *Array {
	c := Zeros(a.dtype, a.shape...)
	c.copyElements(a)
	return c
}

// CopyFrom overwrites the elements of a with those of src, which must have the
// same type and shape.
func (a *Array) CopyFrom(src *Array) error {
	if src == nil {
		return errors.New("array: cannot copy a nil array")
	}
	if a.dtype != src.dtype || !a.shape.Equal(src.shape) {
		return errors.Errorf("array: cannot copy %v%v into %v%v", src.dtype, src.shape, a.dtype, a.shape)
	}
	a.copyElements(src)
	return nil
}

func (a *Array) copyElements(src *Array) {
	if a.dtype == String {
		copy(Data[string](a), Data[string](src))
		return
	}
	copy(a.Bytes(), src.Bytes())
}

// Reshape returns the same elements under another shape, without a copy. One
// axis may be -1, and takes the length that is left.
func (a *Array) Reshape(shape ...int) (*Array, error) {
	s, err := Shape(shape).Fit(a.size)
	if err != nil {
		return nil, errors.Wrapf(err, "array: cannot reshape %v", a.shape)
	}
	return &Array{a.dtype, s, a.size, a.data}, nil
}

// Rows returns the part [from, to) of the first axis, without a copy.
func (a *Array) Rows(from, to int) (*Array, error) {
	if a.Rank() == 0 || from < 0 || to < from || to > a.shape[0] {
		return nil, errors.Errorf("array: shape %v has no rows [%d, %d)", a.shape, from, to)
	}
	part := &Array{dtype: a.dtype, shape: slices.Clone(a.shape)}
	part.shape[0] = to - from
	if part.size = part.shape.Size(); part.size > 0 {
		part.data = unsafe.Add(a.data, from*a.shape[1:].Size()*a.dtype.Size())
	}
	return part, nil
}

// Equal reports whether a and b have the same type, shape and bits. So a NaN
// equals itself, and 0 differs from -0.
func (a *Array) Equal(b *Array) bool {
	if a == nil || b == nil {
		return a == b
	}
	if a.dtype != b.dtype || !a.shape.Equal(b.shape) {
		return false
	}
	if a.dtype == String {
		return slices.Equal(Data[string](a), Data[string](b))
	}
	return string(a.Bytes()) == string(b.Bytes())
}

package graph

import (
	"fmt"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/raw"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Call is what a Forward function is given. Nothing in it may be kept after
// the function returns.
type Call struct {
	_ sealed.Growable

	In, Out []View
	Attrs   Attrs
	Worker  *Worker
}

// View is an operand or an output in memory. Data returns its elements.
type View struct {
	_ sealed.Growable

	Type
	Strides []int          // in elements; never negative, and 0 along a broadcast axis
	Base    unsafe.Pointer // the first element
}

// ViewOf returns a view of the elements of a.
func ViewOf(a *array.Array) View {
	return View{Type: TypeOf(a), Strides: a.Shape().Strides(), Base: raw.Base(a)}
}

// Data returns the memory of v from its first element to its last. For a
// contiguous view that is its elements in row-major order. It panics if they
// are not of type T.
func Data[T array.Element](v View) []T {
	if want := array.DTypeOf[T](); v.DType != want {
		panic(fmt.Sprintf("graph: Data[%v] of a view of %v", want, v.DType))
	}
	span := 1
	for i, length := range v.Shape {
		if length == 0 {
			return nil
		}
		span += (length - 1) * v.Strides[i]
	}
	return unsafe.Slice((*T)(v.Base), span)
}

package graph

import (
	"fmt"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// Call is what a Forward function is given. Nothing in it may be kept after
// the function returns.
type Call struct {
	In, Out []View
	Attrs   Attrs
	Worker  *Worker
}

// View is an operand or an output in memory. Data returns its elements.
type View struct {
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

// Worker is the thread that runs an op or one of its tasks.
type Worker = parallel.Worker

// Task is work that is cut into numbered parts.
type Task interface{ Run(w *Worker, part int) }

// TaskFunc makes a Task of a function. A closure costs an allocation per call;
// a struct with a Run method costs none.
type TaskFunc func(w *Worker, part int)

// Run calls f.
func (f TaskFunc) Run(w *Worker, part int) { f(w, part) }

// Parallel runs parts 0 to parts-1 of a task on the worker pool, and waits for
// them. Cut work by its shape, never by the number of threads, so that results
// do not depend on that number.
func Parallel[T Task](w *Worker, parts int, task T) { parallel.For(w, parts, task) }

// Scratch returns n elements of uninitialized memory, which last until the
// Forward function or the part of a task that asked for them returns.
func Scratch[T array.Number | bool](w *Worker, n int) []T { return parallel.Scratch[T](w, n) }

// Matrix is a strided matrix: element (i, j) is Data[i*RowStride+j*ColStride].
type Matrix[T array.Number] struct {
	Data                             []T
	Rows, Cols, RowStride, ColStride int
}

// Product sets c to the matrix product of a and b, or adds that to c.
func Product[T array.Number](w *Worker, c, a, b Matrix[T], accumulate bool) {
	kernel.Gemm(w, kernel.Matrix[T](c), kernel.Matrix[T](a), kernel.Matrix[T](b), accumulate)
}

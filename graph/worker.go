package graph

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// Worker is the thread that runs an op or one of its tasks. It is opaque: pass
// it to [Parallel], [Scratch] and [Product].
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

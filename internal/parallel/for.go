// Package parallel runs loops on one process-wide pool of goroutines, and gives
// each of them scratch memory.
//
// Which worker runs which index is not fixed. For results that repeat at any
// thread count, a task's arithmetic must depend on its index alone, and sums
// must be cut into tasks by shape, never by [Threads].
package parallel

import "reflect"

// A Worker is a goroutine's handle on the pool and the owner of its scratch
// memory. One goroutine may use it at a time.
type Worker struct {
	scratch []byte
	top     int  // the bytes of scratch in use
	alone   bool // whether a Pace keeps its loops off the pool
	job     Job
	inPool  bool // whether a loop that holds the pool is running on this worker
}

// NewWorker returns a handle for a caller. Each concurrent run needs its own.
func NewWorker() *Worker { return new(Worker) }

// A Task is the body of a loop. It is usually a struct value that holds slices.
type Task interface {
	// Run does turn i of the loop, on the worker w.
	Run(w *Worker, i int)
}

// For calls task.Run for each i in [0, n) and returns when all calls have.
// Worker k starts on the k-th contiguous share of the indices and then takes
// unstarted work from the others; the caller is worker 0.
//
// The loop runs on the caller alone if n is 1, or if the pool is held by an
// enclosing For or another caller. If a task panics, unstarted ones are
// dropped, and the panic is raised on the caller once the rest have stopped.
// For allocates only the first time that it meets a type T.
func For[T Task](w *Worker, n int, task T) {
	if n > 1 && n <= maxTasks {
		if width := min(n, Width(w)); width > 1 && shared.acquire() {
			forInPool(w, n, width, task)
			return
		}
	}
	mark := w.top
	defer Release(w, mark)
	for i := range n {
		Poll(w)
		task.Run(w, i)
		w.top = mark
	}
}

// A box holds a task on the heap, so that passing it to the pool as an
// interface does not allocate.
type box[T Task] struct{ task T }

func (b *box[T]) Run(w *Worker, i int) { b.task.Run(w, i) }

// forInPool runs a loop on the pool, which the caller has acquired.
func forInPool[T Task](w *Worker, n, width int, task T) {
	b, ok := shared.boxes[reflect.TypeFor[T]()].(*box[T])
	if !ok {
		b = new(box[T])
		shared.boxes[reflect.TypeFor[T]()] = b
	}
	defer func() {
		*b = box[T]{} // Let go of the caller's data.
		shared.release()
	}()
	b.task = task
	if census != nil {
		census.run(w, reflect.TypeFor[T]().String(), n, b)
		return
	}
	shared.run(w, n, width, b)
}

package parallel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
)

const cacheLine = 64

// Scratch returns n uninitialised elements, aligned to 64 bytes, from the
// worker's stack of scratch memory. They are valid until the task that took
// them returns, or until [Release] is called with an earlier mark. Scratch
// allocates only when the stack grows past its greatest height so far.
func Scratch[T array.Number | bool](w *Worker, n int) []T {
	if n == 0 {
		return nil
	}
	var element T
	start := w.top
	end := start + (n*int(unsafe.Sizeof(element))+cacheLine-1)&^(cacheLine-1)
	if end > len(w.scratch) {
		// Slices taken earlier keep the old block alive, so nothing is copied.
		w.scratch = alignedBytes(end + end/4)
	}
	taken := unsafe.Slice((*T)(unsafe.Pointer(&w.scratch[start])), n)
	w.top = end
	return taken
}

// Mark returns the height of the worker's scratch stack.
func Mark(w *Worker) int { return w.top }

// Release frees the scratch memory taken since [Mark] returned mark.
func Release(w *Worker, mark int) { w.top = mark }

func alignedBytes(n int) []byte {
	block := make([]byte, n+cacheLine)
	skip := int(-uintptr(unsafe.Pointer(&block[0])) % cacheLine)
	return block[skip : skip+n]
}

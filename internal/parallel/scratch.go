package parallel

import (
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/raw"
	"github.com/reprise-ml/reprise/internal/room"
)

const cacheLine = raw.CacheLine

// maxSlack bounds what the stack takes beyond its need.
const maxSlack = 16 << 20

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
		if err := room.Check(end); err != nil {
			panic(errors.WithMessage(err, "the op's scratch memory"))
		}
		w.scratch = raw.Aligned(end + min(end/4, maxSlack))
	}
	taken := unsafe.Slice((*T)(unsafe.Pointer(&w.scratch[start])), n)
	w.top = end
	return taken
}

// Mark returns the height of the worker's scratch stack.
func Mark(w *Worker) int { return w.top }

// Release frees the scratch memory taken since [Mark] returned mark.
func Release(w *Worker, mark int) { w.top = mark }

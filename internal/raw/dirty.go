package raw

import (
	"strings"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/room"
)

// Dirty returns a new array for a caller that writes all its elements. A large one of float32 may hold anything:
// Go would clear it on a single thread, which takes as long as filling it on several.
func Dirty(dtype array.DType, shape array.Shape) *array.Array {
	bytes := shape.Size() * dtype.Size()
	if dtype != array.Float32 || bytes < large || room.Check(bytes) != nil {
		return array.Zeros(dtype, shape...)
	}
	var b strings.Builder // Nothing else in the standard library hands out memory uncleared.
	b.Grow(bytes)
	b.WriteByte(0)
	return array.Must(array.FromSlice(As[float32](unsafe.Slice(unsafe.StringData(b.String()), bytes)), shape...))
}

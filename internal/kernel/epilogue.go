package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// An Epilogue is work on the result of a product, which is done piece by piece
// while each is in the cache. The rows of the result must be contiguous.
type Epilogue struct {
	Finisher Finisher       // nil for none
	Call     unsafe.Pointer // for the Finisher
	Cost     float64        // of an element, in additions
}

// A Finisher is given each element of a result once, on any of the threads.
type Finisher interface {
	Finish(w *parallel.Worker, call unsafe.Pointer, done Piece)

	// Touched lists other matrices of the result's shape whose pieces Finish reads
	// or writes, so that they can be fetched beforehand. It returns their number.
	Touched(call unsafe.Pointer, matrices *[MaxTouched]Operand) int
}

// MaxTouched is the most matrices that are fetched for an epilogue.
const MaxTouched = 3

// A Piece is a rectangle of a matrix. Its rows start at Data, Stride elements apart.
type Piece struct {
	Row, Col, Rows, Cols int
	Data                 unsafe.Pointer
	Stride               int
}

// A Sequel is an Epilogue for a result that is written in stretches of its memory, as a convolution's is.
type Sequel struct {
	Follower Follower       // nil for none
	Call     unsafe.Pointer // for the Follower

	// Ceiling, unless it is 0, does all that the Follower would. A kernel may apply it instead.
	Ceiling Ceiling
}

// A Ceiling clips a result to between 0 and itself while that is in registers, which
// is ReLU if it is infinite. NaN stays NaN. A Ceiling of 0 changes nothing.
type Ceiling float64

// ceilingBits holds a Ceiling as an element, in its first bytes.
type ceilingBits uint64

func ceilingFor[T array.Number](c Ceiling) (bits ceilingBits) {
	*(*T)(unsafe.Pointer(&bits)) = T(c)
	return bits
}

func rectifyGo[T array.Number](x []T, bits ceilingBits) {
	if bits != 0 {
		top := *(*T)(unsafe.Pointer(&bits))
		for i, v := range x {
			x[i] = clip(v, 0, top)
		}
	}
}

// A Follower is given each element of a result once, on any of the threads.
type Follower interface {
	Follow(w *parallel.Worker, call unsafe.Pointer, from, to int)
}

// Run says that the elements [from, to) are done.
func (s Sequel) Run(w *parallel.Worker, from, to int) {
	if s.Follower != nil {
		s.Follower.Follow(w, s.Call, from, to)
	}
}

func finish[T array.Number](w *parallel.Worker, e *Epilogue, c *Matrix[T], rows, cols span) {
	if e.Finisher != nil && cols.n > 0 {
		data := unsafe.Pointer(address(&c.Data[rows.start*c.RowStride+cols.start]))
		e.Finisher.Finish(w, e.Call, Piece{rows.start, cols.start, rows.n, cols.n, data, c.RowStride})
	}
}

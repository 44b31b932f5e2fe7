package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
)

// Rows are equally spaced runs of neighbouring elements: row i starts at
// Data[i*Stride]. A stride of zero repeats one row, which in a destination
// makes it the total of all. Loops over rows do many short rows in one call.
type Rows[T array.Number] struct {
	Data   []T
	Stride int
}

// RowsOf returns the rows that start stride apart in data.
func RowsOf[T array.Number](data []T, stride int) Rows[T] { return Rows[T]{data, stride} }

// At returns row i, which has cols elements.
func (r Rows[T]) At(i, cols int) []T { return r.Data[i*r.Stride:][:cols] }

func (r Rows[T]) from(row int) Rows[T] { return Rows[T]{r.Data[row*r.Stride:], r.Stride} }

// A sheet is the argument of a row loop. Distances are in bytes.
type sheet struct {
	operands   [7]operand
	rows, cols int

	dstDown, dstAcross, srcDown, srcAcross int // between the cells of a Grid

	taps     *Tap
	tapCount int
	ceiling  ceilingBits

	// A filter prefetches from ahead on, aheadRuns times as much as it writes.
	ahead     uintptr
	aheadRuns int
}

type operand struct {
	start  unsafe.Pointer
	stride int
}

// sheetLen bounds the elements of one call, since assembly cannot be preempted.
// Longer rows go to the twins.
const sheetLen = 1 << 15

// rowLoop returns the assembly for rows of this size, or nil.
func rowLoop[T array.Number](op, rows, cols int) func(*sheet) {
	if rows == 0 || cols == 0 || cols > sheetLen {
		return nil
	}
	return engineFor[T]().rowLoops[op]
}

// operand panics unless r holds the rows. The assembly relies on it.
func (r Rows[T]) operand(rows, cols int) operand {
	_, _ = r.Data[(rows-1)*r.Stride], r.Data[(rows-1)*r.Stride+cols-1]
	return operand{unsafe.Pointer(first(r.Data)), r.Stride * sizeOf[T]()}
}

// run calls f on the rows, a bounded number at a time.
func (s *sheet) run(f func(*sheet), rows, cols int) {
	s.cols = cols
	for rows*cols > sheetLen {
		s.rows = sheetLen / cols
		f(noEscape(s))
		rows -= s.rows
		for i, o := range s.operands {
			s.operands[i].start = unsafe.Add(o.start, s.rows*o.stride)
		}
	}
	s.rows = rows
	f(noEscape(s))
}

func runRows[T array.Number](f func(*sheet), rows, cols int, operands ...Rows[T]) {
	var s sheet
	for i, r := range operands {
		s.operands[i] = r.operand(rows, cols)
	}
	s.run(f, rows, cols)
}

// CopyRows sets dst = x.
func CopyRows[T array.Number](dst, x Rows[T], rows, cols int) {
	switch f := rowLoop[T](opCopyRows, rows, cols); {
	case dst.Stride == cols && x.Stride == cols:
		copy(dst.Data[:rows*cols], x.Data[:rows*cols])
	case cols == 1:
		for i := range rows {
			dst.Data[i*dst.Stride] = x.Data[i*x.Stride]
		}
	case f != nil:
		runRows(f, rows, cols, dst, x)
	default:
		for i := range rows {
			copy(dst.At(i, cols), x.At(i, cols))
		}
	}
}

// AddRows adds x to dst.
func AddRows[T array.Number](dst, x Rows[T], rows, cols int) {
	switch f := rowLoop[T](opAddRows, rows, cols); {
	case dst.Stride == cols && x.Stride == cols:
		Add(dst.Data[:rows*cols], dst.Data, x.Data)
	case cols == 1:
		for i := range rows {
			dst.Data[i*dst.Stride] += x.Data[i*x.Stride]
		}
	case f != nil:
		runRows(f, rows, cols, dst, x)
	default:
		for i := range rows {
			Add(dst.At(i, cols), dst.At(i, cols), x.At(i, cols))
		}
	}
}

// MaxRows raises dst to x where that is greater or NaN.
func MaxRows[T array.Number](dst, x Rows[T], rows, cols int) {
	if f := rowLoop[T](opMaxRows, rows, cols); f != nil {
		runRows(f, rows, cols, dst, x)
		return
	}
	for i := range rows {
		Max(dst.At(i, cols), dst.At(i, cols), x.At(i, cols))
	}
}

// MulAddRows adds a·b to dst.
func MulAddRows[T array.Float](dst, a, b Rows[T], rows, cols int) {
	if f := rowLoop[T](opMulAddRows, rows, cols); f != nil {
		runRows(f, rows, cols, dst, a, b)
		return
	}
	for i := range rows {
		MulAdd(dst.At(i, cols), a.At(i, cols), b.At(i, cols), dst.At(i, cols))
	}
}

// A Tap is one term of a filter: the offsets of its input and of its weights, which are not negative.
type Tap struct{ Input, Weights int }

// Upcoming says which part of x a later filter reads: from Offset on, Times as many elements as this one writes.
type Upcoming struct{ Offset, Times int }

// FilterRows sets dst to start plus, for each tap in turn, the product of x and the weights
// at its offsets, and applies the ceiling. start may be dst.
func FilterRows[T array.Float](dst, start, x Rows[T], weights []T, taps []Tap, ceiling Ceiling, next Upcoming, rows, cols int) {
	f := rowLoop[T](opFilterRows, rows, cols)
	if f == nil || len(taps) == 0 {
		CopyRows(dst, start, rows, cols)
		for _, tap := range taps {
			MulAddRows(dst, RowsOf(x.Data[tap.Input:], x.Stride), RowsOf(weights[tap.Weights:], 0), rows, cols)
		}
		for i := range rows {
			rectifyGo(dst.At(i, cols), ceilingFor[T](ceiling))
		}
		return
	}
	var input, weight uint // the greatest offsets, among which a negative one would be
	for _, tap := range taps {
		input, weight = max(input, uint(tap.Input)), max(weight, uint(tap.Weights))
	}
	_, _ = x.Data[input:][(rows-1)*x.Stride+cols-1], weights[weight:][cols-1]
	s := sheet{taps: noEscape(&taps[0]), tapCount: len(taps), ceiling: ceilingFor[T](ceiling)}
	s.operands = [7]operand{dst.operand(rows, cols), start.operand(rows, cols), x.operand(rows, cols), RowsOf(weights, 0).operand(rows, cols)}
	s.ahead, s.aheadRuns = uintptr(s.operands[2].start)+uintptr(next.Offset*sizeOf[T]()), next.Times
	s.run(f, rows, cols)
}

// RouteRows moves what is in left to dst, by adding, wherever x is NaN or
// equals greatest. Called on each candidate of a maximum in turn, it hands the
// gradient to the first that attains it.
func RouteRows[T array.Float](dst, left, x, greatest Rows[T], rows, cols int) {
	if f := rowLoop[T](opRouteRows, rows, cols); f != nil {
		runRows(f, rows, cols, dst, left, x, greatest)
		return
	}
	for i := range rows {
		dst, left, greatest := dst.At(i, cols), left.At(i, cols), greatest.At(i, cols)
		for j, v := range x.At(i, cols) {
			if v == greatest[j] || isNaN(v) {
				dst[j], left[j] = dst[j]+left[j], 0
			}
		}
	}
}

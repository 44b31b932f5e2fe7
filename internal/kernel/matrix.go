package kernel

import (
	"fmt"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
)

// A Matrix is a view in which element (i, j) is Data[i*RowStride+j*ColStride].
// Strides are never negative, and may be zero.
type Matrix[T array.Number] struct {
	Data                 []T
	Rows, Cols           int
	RowStride, ColStride int
}

// T returns the transpose of m, which shares its data.
func (m Matrix[T]) T() Matrix[T] {
	return Matrix[T]{m.Data, m.Cols, m.Rows, m.ColStride, m.RowStride}
}

func rowMajor[T array.Number](data []T, rows, cols int) Matrix[T] {
	return Matrix[T]{data, rows, cols, cols, 1}
}

// A span is the n indices from start on.
type span struct{ start, n int }

func (s span) end() int { return s.start + s.n }

// from returns the part of s that begins at start, cut to at most n indices.
func (s span) from(start, n int) span { return span{start, min(n, s.end()-start)} }

// view returns a part of m that is not empty.
func (m *Matrix[T]) view(rows, cols span) Matrix[T] {
	return Matrix[T]{m.Data[rows.start*m.RowStride+cols.start*m.ColStride:], rows.n, cols.n, m.RowStride, m.ColStride}
}

func (m *Matrix[T]) address(i, j int) unsafe.Pointer {
	return unsafe.Pointer(&m.Data[i*m.RowStride+j*m.ColStride])
}

// check panics unless m has the given shape and lies within its data. The
// assembly relies on it.
func (m *Matrix[T]) check(rows, cols int) {
	last := (rows-1)*m.RowStride + (cols-1)*m.ColStride
	if m.Rows != rows || m.Cols != cols || rows|cols|m.RowStride|m.ColStride < 0 ||
		rows > 0 && cols > 0 && uint(last) >= uint(len(m.Data)) {
		panic(fmt.Sprintf("kernel: want a %d×%d matrix, got %d×%d with strides %d and %d in %d elements",
			rows, cols, m.Rows, m.Cols, m.RowStride, m.ColStride, len(m.Data)))
	}
}

// copyFrom copies the elements of src, which is not empty, to the same places in m.
func (m *Matrix[T]) copyFrom(src *Matrix[T]) {
	switch {
	case m.ColStride == 1 && src.ColStride == 1:
		CopyRows(RowsOf(m.Data, m.RowStride), RowsOf(src.Data, src.RowStride), src.Rows, src.Cols)
	case m.ColStride == 1 && src.RowStride == 1:
		Transpose(m.Data, src.Data, src.Cols, src.Rows, m.RowStride, src.ColStride)
	case m.RowStride == 1 && src.ColStride == 1:
		Transpose(m.Data, src.Data, src.Rows, src.Cols, m.ColStride, src.RowStride)
	default:
		for i := range src.Rows {
			for j := range src.Cols {
				m.Data[i*m.RowStride+j*m.ColStride] = src.Data[i*src.RowStride+j*src.ColStride]
			}
		}
	}
}

// Copy sets dst to src, which has the same shape and is not empty.
func Copy[T array.Number](dst, src Matrix[T]) { dst.copyFrom(&src) }

package kernel

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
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

// Gemm sets c = a·b, or adds a·b to c. c must not overlap a or b.
func Gemm[T array.Number](_ *parallel.Worker, c, a, b Matrix[T], accumulate bool) {
	for i := range c.Rows {
		for j := range c.Cols {
			var sum T
			for p := range a.Cols {
				sum += a.Data[i*a.RowStride+p*a.ColStride] * b.Data[p*b.RowStride+j*b.ColStride]
			}
			if accumulate {
				sum += c.Data[i*c.RowStride+j*c.ColStride]
			}
			c.Data[i*c.RowStride+j*c.ColStride] = sum
		}
	}
}

// PackedLen returns the length of a packed k×n matrix.
func PackedLen[T array.Float](k, n int) int { return k * n }

// Pack copies b into dst in the layout that GemmPacked reads.
func Pack[T array.Float](_ *parallel.Worker, dst []T, b Matrix[T]) {
	for p := range b.Rows {
		for j := range b.Cols {
			dst[j*b.Rows+p] = b.Data[p*b.RowStride+j*b.ColStride]
		}
	}
}

// GemmPacked is Gemm with a b that Pack has prepared.
func GemmPacked[T array.Float](w *parallel.Worker, c, a Matrix[T], packed []T, accumulate bool) {
	Gemm(w, c, a, Matrix[T]{packed, a.Cols, c.Cols, 1, a.Cols}, accumulate)
}

// Transpose sets dst[j*dstStride+i] = src[i*srcStride+j] for i < rows and j < cols.
func Transpose[T array.Element](dst, src []T, rows, cols, dstStride, srcStride int) {
	for i := range rows {
		for j := range cols {
			dst[j*dstStride+i] = src[i*srcStride+j]
		}
	}
}

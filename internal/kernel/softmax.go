package kernel

import (
	"math"

	"github.com/reprise-ml/reprise/array"
)

// ExpRows sets each row of dst to exp(x − peak), and records the peaks and the
// rows' sums, which have one element per row. A peak is the row's greatest
// element. A row of −Inf gets zeros, the peak 0 or another finite one, and the
// sum 1. dst may be x.
func ExpRows[T array.Float](dst, x Rows[T], peaks, sums []T, cols int) {
	rows := len(sums)
	if f := rowLoop[T](opExpRows, rows, cols); f != nil && cols <= callLen {
		s := sheet{operands: [7]operand{
			dst.operand(rows, cols), x.operand(rows, cols), RowsOf(peaks, 1).operand(rows, 1), RowsOf(sums, 1).operand(rows, 1),
		}}
		s.run(f, rows, cols)
		return
	}
	for i := range rows {
		peaks[i], sums[i] = expRow(dst.At(i, cols), x.At(i, cols))
	}
}

// expRow also serves long rows, which it sums pairwise.
func expRow[T array.Float](dst, x []T) (peak, sum T) {
	if peak = MaxOf(x); math.IsInf(float64(peak), -1) {
		peak = 0
	}
	return peak, max(ExpSum(dst, x, peak), 1)
}

// SoftmaxRows sets each row of dst to exp(x) divided by its sum, or to zeros
// for a row of −Inf. dst may be x.
func SoftmaxRows[T array.Float](dst, x Rows[T], rows, cols int) {
	if f := rowLoop[T](opSoftmaxRows, rows, cols); f != nil && cols <= callLen {
		runRows(f, rows, cols, dst, x)
		return
	}
	for i := range rows {
		row := dst.At(i, cols)
		_, sum := expRow(row, x.At(i, cols))
		Scale(row, row, 1/sum)
	}
}

// SoftmaxGradRows sets each row of dst to y·(g − Σ g·y). dst may be g.
func SoftmaxGradRows[T array.Float](dst, g, y Rows[T], rows, cols int) {
	if f := rowLoop[T](opSoftmaxGradRows, rows, cols); f != nil && cols <= callLen {
		runRows(f, rows, cols, dst, g, y)
		return
	}
	for i := range rows {
		dst, g, y := dst.At(i, cols), g.At(i, cols), y.At(i, cols)
		Affine(dst, g, 1, -Dot(g, y))
		Mul(dst, dst, y)
	}
}

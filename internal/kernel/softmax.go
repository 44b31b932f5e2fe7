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
		// Each step does all rows, since a short row alone is one chain of dependent instructions.
		s := sheet{operands: [7]operand{column(peaks, rows), x.operand(rows, cols)}}
		s.run(rowLoop[T](opPeakRows, rows, cols), rows, cols)
		s = sheet{operands: [7]operand{dst.operand(rows, cols), x.operand(rows, cols), column(peaks, rows), column(sums, rows)}}
		s.run(f, rows, cols)
		return
	}
	for i := range rows {
		peaks[i], sums[i] = expRow(dst.At(i, cols), x.At(i, cols))
	}
}

func column[T array.Float](x []T, rows int) operand { return RowsOf(x, 1).operand(rows, 1) }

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
	const mostRows, cachedLen = 32, 1 << 12
	var peaks, sums [mostRows]T
	height := min(max(cachedLen/max(cols, 1), 1), mostRows)
	for first := 0; first < rows; first += height {
		count, block := min(height, rows-first), dst.from(first)
		ExpRows(block, x.from(first), peaks[:count], sums[:count], cols)
		divideRows(block, sums[:count], cols)
	}
}

func divideRows[T array.Float](dst Rows[T], divisors []T, cols int) {
	rows := len(divisors)
	if f := rowLoop[T](opDivideRows, rows, cols); f != nil {
		s := sheet{operands: [7]operand{dst.operand(rows, cols), column(divisors, rows)}}
		s.run(f, rows, cols)
		return
	}
	for i, divisor := range divisors {
		Scale(dst.At(i, cols), dst.At(i, cols), 1/divisor)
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

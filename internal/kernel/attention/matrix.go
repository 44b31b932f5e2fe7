package attention

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// rowsOf returns count rows of m.
func rowsOf[T array.Float](m kernel.Matrix[T], from, count int) kernel.Matrix[T] {
	m.Data, m.Rows = m.Data[from*m.RowStride:], count
	return m
}

func firstRows(o kernel.Operand, count int) kernel.Operand    { return o.Part(0, 0, count, o.Cols) }
func firstColumns(o kernel.Operand, count int) kernel.Operand { return o.Part(0, 0, o.Rows, count) }

func asRows[T array.Float](m kernel.Matrix[T]) kernel.Rows[T] {
	return kernel.RowsOf(m.Data, m.RowStride)
}

func scratchMatrix[T array.Float](w *parallel.Worker, rows, cols int) kernel.Matrix[T] {
	return kernel.Matrix[T]{Data: parallel.Scratch[T](w, rows*cols), Rows: rows, Cols: cols, RowStride: cols, ColStride: 1}
}

// plain returns o where it lies, or widened if it is narrow.
func plain[T array.Float](w *parallel.Worker, o kernel.Operand) kernel.Matrix[T] {
	if o.DType.IsFloat() {
		return kernel.MatrixOf[T](o)
	}
	wide := scratchMatrix[T](w, o.Rows, o.Cols)
	kernel.Widen(w, raw.As[float32](wide.Data), o)
	return wide
}

// compact returns a contiguous copy of o.
func compact[T array.Float](w *parallel.Worker, o kernel.Operand) kernel.Matrix[T] {
	c := scratchMatrix[T](w, o.Rows, o.Cols)
	kernel.Copy(c, plain[T](w, o))
	return c
}

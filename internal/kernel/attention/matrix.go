package attention

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// rowsOf returns count rows of m.
func rowsOf[T array.Float](m kernel.Matrix[T], from, count int) kernel.Matrix[T] {
	m.Data, m.Rows = m.Data[from*m.RowStride:], count
	return m
}

// columnsOf returns the first columns of m.
func columnsOf[T array.Float](m kernel.Matrix[T], count int) kernel.Matrix[T] {
	m.Cols = count
	return m
}

func asRows[T array.Float](m kernel.Matrix[T]) kernel.Rows[T] {
	return kernel.RowsOf(m.Data, m.RowStride)
}

func scratchMatrix[T array.Float](w *parallel.Worker, rows, cols int) kernel.Matrix[T] {
	return kernel.Matrix[T]{Data: parallel.Scratch[T](w, rows*cols), Rows: rows, Cols: cols, RowStride: cols, ColStride: 1}
}

// compact returns a contiguous copy of m, which products can read without packing it.
func compact[T array.Float](w *parallel.Worker, m kernel.Matrix[T]) kernel.Matrix[T] {
	c := scratchMatrix[T](w, m.Rows, m.Cols)
	kernel.Copy(c, m)
	return c
}

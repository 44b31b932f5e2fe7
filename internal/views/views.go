// Package views hands the operands of an op to package kernel.
package views

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// Matrix returns the i-th matrix of a view, counting the leading axes in row-major order.
func Matrix[T array.Number](v graph.View, i int) kernel.Matrix[T] {
	row := len(v.Shape) - 2
	m := kernel.Matrix[T]{Data: graph.Data[T](v), Rows: v.Shape[row], Cols: v.Shape[row+1], RowStride: v.Strides[row], ColStride: v.Strides[row+1]}
	if m.Data != nil {
		m.Data = m.Data[offset(v, i):]
	}
	return m
}

// Operand is Matrix for an operand of a product, which may have a storage type.
func Operand(v graph.View, i int) kernel.Operand {
	row := len(v.Shape) - 2
	o := kernel.Operand{Base: v.Base, DType: v.DType, Rows: v.Shape[row], Cols: v.Shape[row+1], RowStride: v.Strides[row], ColStride: v.Strides[row+1]}
	if row > 0 && o.Rows*o.Cols > 0 {
		o.Base = unsafe.Add(o.Base, offset(v, i)*v.DType.Size())
	}
	return o
}

func offset(v graph.View, i int) (elements int) {
	for axis := len(v.Shape) - 3; axis >= 0; axis-- {
		elements, i = elements+i%v.Shape[axis]*v.Strides[axis], i/v.Shape[axis]
	}
	return elements
}

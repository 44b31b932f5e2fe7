package window

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// An Input is the elements of an operand: either Data or, for a convolution that rounds, BFloat16.
type Input[T array.Float] struct {
	Data     []T
	BFloat16 []uint16
}

func (x Input[T]) isNarrow() bool { return x.BFloat16 != nil }

// slice returns n elements.
func (x Input[T]) slice(start, n int) Input[T] {
	if x.isNarrow() {
		return Input[T]{BFloat16: x.BFloat16[start:][:n]}
	}
	return Input[T]{Data: x.Data[start:][:n]}
}

// copyTo fills dst with the elements from start on.
func (x Input[T]) copyTo(dst []T, start int) {
	if x.isNarrow() {
		kernel.FromBFloat16(raw.As[float32](dst), x.BFloat16[start:])
	} else {
		copy(dst, x.Data[start:][:len(dst)])
	}
}

// matrix returns the rows that start stride apart, from start on.
func (x Input[T]) matrix(start, rows, cols, stride int) kernel.Operand {
	if x = x.slice(start, (rows-1)*stride+cols); x.isNarrow() {
		return kernel.Operand{Base: unsafe.Pointer(&x.BFloat16[0]), DType: array.BFloat16, Rows: rows, Cols: cols, RowStride: stride, ColStride: 1}
	}
	return dense(x.Data, rows, cols, stride).Operand()
}

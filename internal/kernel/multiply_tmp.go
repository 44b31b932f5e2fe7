package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/narrow"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

type Arithmetic uint8

const (
	Exact Arithmetic = iota
	BFloat16
	Int8
)

type Method struct {
	Arithmetic Arithmetic
	Accumulate bool
	Epilogue   Epilogue
}

type Epilogue struct {
	Finisher   Finisher
	Call       unsafe.Pointer
	Cost       float64
	OnlyReader bool
}

type Finisher interface {
	Finish(w *parallel.Worker, call unsafe.Pointer, done Piece)
}

type Piece struct {
	Row, Col, Rows, Cols int
	Data                 unsafe.Pointer
	Stride               int
}

func Widen(w *parallel.Worker, dst []float32, o Operand) {
	for i := range o.Rows {
		for j := range o.Cols {
			dst[i*o.Cols+j] = o.at(i, j)
		}
	}
}

func Multiply[T array.Number](w *parallel.Worker, c Matrix[T], a, b Operand, m Method) {
	wide := func(o Operand) Matrix[T] {
		if o.DType == dtypeOf[T]() && m.Arithmetic != BFloat16 {
			n := 0
			if o.Rows*o.Cols > 0 {
				n = (o.Rows-1)*o.RowStride + (o.Cols-1)*o.ColStride + 1
			}
			return Matrix[T]{unsafe.Slice((*T)(o.Base), n), o.Rows, o.Cols, o.RowStride, o.ColStride}
		}
		d := parallel.Scratch[float32](w, o.Rows*o.Cols)
		Widen(w, d, o)
		for i := range d {
			if m.Arithmetic == BFloat16 {
				d[i] = narrow.FromBFloat16(narrow.ToBFloat16(d[i]))
			}
		}
		return rowMajor(raw.As[T](d), o.Rows, o.Cols)
	}
	defer parallel.Release(w, parallel.Mark(w))
	Gemm(w, c, wide(a), wide(b), m.Accumulate)
	if f := m.Epilogue.Finisher; f != nil {
		for j := 0; j < c.Cols; j += 80 {
			f.Finish(w, m.Epilogue.Call, Piece{0, j, c.Rows, min(80, c.Cols-j), c.address(0, j), c.RowStride})
		}
	}
}

func Packed(base unsafe.Pointer, dtype array.DType, k, n int) Operand {
	return Operand{Base: base, DType: dtype, Rows: k, Cols: n, RowStride: n, ColStride: 1}
}

func TmpLen(k, n int, _ Arithmetic) int { return k * n }

func TmpPack[T array.Float](w *parallel.Worker, dst []T, b Operand, _ Arithmetic) {
	Copy(rowMajor(dst, b.Rows, b.Cols), Matrix[T]{unsafe.Slice((*T)(b.Base), (b.Rows-1)*b.RowStride+(b.Cols-1)*b.ColStride+1), b.Rows, b.Cols, b.RowStride, b.ColStride})
}

// FastBFloat16 reports whether this CPU has instructions for products of bfloat16.
func FastBFloat16() bool { return false }

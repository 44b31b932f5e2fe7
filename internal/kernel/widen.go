package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// Widen sets the row-major dst to the values of o.
func Widen(w *parallel.Worker, dst []float32, o Operand) {
	if o.Rows*o.Cols > 0 {
		const maxParts = 256
		cut := parallel.CutOf(o.Rows, o.Cols, maxParts)
		parallel.For(w, cut.Parts, widenTask{rowMajor(dst, o.Rows, o.Cols), o, cut})
	}
}

type widenTask struct {
	dst Matrix[float32]
	src Operand
	cut parallel.Cut
}

func (t widenTask) Run(_ *parallel.Worker, part int) {
	for i, end := t.cut.Part(part); i < end; i++ {
		t.src.ReadRow(t.dst.row(i), i, 0)
	}
}

// ReadRow fills dst with the values of row i from column j on.
func (o *Operand) ReadRow(dst []float32, i, j int) {
	if x := o.floats(dst, i, j); len(x) > 0 && &x[0] != &dst[0] {
		copy(dst, x)
	}
}

// floats is ReadRow, except that it returns the values where they lie if it can.
func (o *Operand) floats(dst []float32, i, j int) []float32 {
	switch p, n := o.address(i, j), len(dst); {
	case o.ColStride != 1 || o.group == 1: // A transposed column is contiguous, but has many scales.
		for k := range dst {
			dst[k] = o.at(i, j+k)
		}
	case o.DType == array.Float32:
		return unsafe.Slice((*float32)(p), n)
	case o.DType == array.BFloat16:
		FromBFloat16(dst, unsafe.Slice((*uint16)(p), n))
	case o.DType == array.Float16:
		FromFloat16(dst, unsafe.Slice((*uint16)(p), n))
	case o.DType == array.Int8:
		FromInt8(dst, unsafe.Slice((*int8)(p), n))
		Scale(dst, dst, *o.scale(i*o.RowStride + j))
	default:
		o.widenNibbles(dst, i*o.RowStride+j)
	}
	return dst
}

// copyFloats sets the first rows of dst, which are contiguous, to a part of o.
func (o *Operand) copyFloats(dst Matrix[float32], rows, cols span) {
	if o.DType == array.Float32 {
		dst.Rows = rows.n
		Copy(dst, partOf[float32](o, rows, cols))
		return
	}
	for i := range rows.n {
		o.ReadRow(dst.row(i), rows.start+i, cols.start)
	}
}

// widenNibbles fills dst from an index of the storage on.
func (o *Operand) widenNibbles(dst []float32, index int) {
	for len(dst) > 0 {
		n := min(len(dst), o.group-index%o.group) &^ (NibbleBlock - 1)
		if skip := index % NibbleBlock; skip != 0 || n == 0 {
			var block [NibbleBlock]float32
			o.widenBlocks(hidden(block[:]), index-skip)
			n = copy(dst, block[skip:])
		} else {
			if n == o.group {
				n *= max(min(len(dst), sheetLen)/n, 1)
			}
			o.widenBlocks(dst[:n], index)
		}
		dst, index = dst[n:], index+n
	}
}

// widenBlocks takes whole groups, or whole blocks of one.
func (o *Operand) widenBlocks(dst []float32, index int) {
	routine, length := active.float32.widenNibbles, min(len(dst), o.group)
	if routine == nil {
		for k := range dst {
			dst[k] = o.nibble(index + k)
		}
		return
	}
	routine(noEscape(&storedTile{
		c: unsafe.Pointer(&dst[0]), b: unsafe.Add(o.Base, index/2), scales: o.scale(index),
		groups: len(dst) / length, blocks: length / NibbleBlock,
	}))
}

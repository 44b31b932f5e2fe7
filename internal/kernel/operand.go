package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/narrow"
)

// An Operand is a matrix that a product reads, in any type that it may be stored in.
// Its maker vouches that the strides, in elements, stay inside the memory.
type Operand struct {
	Base                 unsafe.Pointer
	DType                array.DType
	Rows, Cols           int
	RowStride, ColStride int

	scales *float32 // of a quantized matrix, by line and then by group
	group  int      // the elements that share a scale
	packed bool     // Base is in the layout of Pack, and the strides mean nothing
}

// Operand returns m as an operand. It panics unless m lies within its data.
func (m Matrix[T]) Operand() Operand {
	m.check(m.Rows, m.Cols)
	return Operand{Base: unsafe.Pointer(unsafe.SliceData(m.Data)), DType: dtypeOf[T](), Rows: m.Rows, Cols: m.Cols, RowStride: m.RowStride, ColStride: m.ColStride}
}

func dtypeOf[T array.Number]() array.DType { return array.DTypeOf[T]() }

// NibbleBlock is how many 4-bit numbers are stored together: byte i of a block
// has number i in its low half, and number i+16 in its high half, each plus 8.
const NibbleBlock = 32

// Quantized returns the row-major matrix whose elements are integers times
// scales. Int8 data has a scale for each row. Uint8 data is blocks of 4-bit
// numbers, and has a scale for each of some equal groups of blocks in a row.
func Quantized(dtype array.DType, data []byte, scales []float32, rows, cols int) Operand {
	o := Operand{Base: unsafe.Pointer(unsafe.SliceData(data)), DType: dtype, Rows: rows, Cols: cols, RowStride: cols, ColStride: 1}
	if rows*cols > 0 {
		o.scales, o.group = &scales[0], rows*cols/len(scales)
		_ = data[o.offset(rows*cols)-1]
	}
	return o
}

// T returns the transpose of o, which shares its data.
func (o Operand) T() Operand {
	o.Rows, o.Cols, o.RowStride, o.ColStride = o.Cols, o.Rows, o.ColStride, o.RowStride
	return o
}

// Part returns a rectangle of an operand that is neither quantized nor packed.
func (o Operand) Part(top, left, rows, cols int) Operand {
	if top|left|rows|cols < 0 || top+rows > o.Rows || left+cols > o.Cols {
		panic("kernel: the part lies outside its matrix")
	}
	o.Base, o.Rows, o.Cols = o.address(top, left), rows, cols
	return o
}

// MatrixOf returns an operand whose elements have type T, and that is not empty.
func MatrixOf[T array.Number](o Operand) Matrix[T] {
	if o.DType != dtypeOf[T]() || o.packed {
		panic("kernel: the operand is no plain matrix of " + dtypeOf[T]().String())
	}
	return partOf[T](&o, span{0, o.Rows}, span{0, o.Cols})
}

func partOf[T array.Number](o *Operand, rows, cols span) Matrix[T] {
	start := unsafe.Add(o.Base, (rows.start*o.RowStride+cols.start*o.ColStride)*sizeOf[T]())
	return Matrix[T]{unsafe.Slice((*T)(start), (rows.n-1)*o.RowStride+(cols.n-1)*o.ColStride+1), rows.n, cols.n, o.RowStride, o.ColStride}
}

// element is address for an operand whose elements have type T.
func element[T array.Number](o *Operand, i, j int) unsafe.Pointer {
	return unsafe.Add(o.Base, (i*o.RowStride+j*o.ColStride)*sizeOf[T]())
}

func (o *Operand) address(i, j int) unsafe.Pointer {
	return unsafe.Add(o.Base, o.offset(i*o.RowStride+j*o.ColStride))
}

func (o *Operand) inNibbles() bool { return o.scales != nil && o.DType == array.Uint8 }

// offset turns elements into bytes.
func (o *Operand) offset(elements int) int {
	if o.inNibbles() {
		return elements / 2
	}
	return elements * o.DType.Size()
}

// at returns an element of an operand that float32 can hold.
func (o *Operand) at(i, j int) float32 {
	index := i*o.RowStride + j*o.ColStride
	switch p := unsafe.Add(o.Base, o.offset(index)); o.DType {
	case array.Float32:
		return *(*float32)(p)
	case array.BFloat16:
		return narrow.FromBFloat16(*(*uint16)(p))
	case array.Float16:
		return narrow.FromFloat16(*(*uint16)(p))
	case array.Int8:
		return float32(*(*int8)(p)) * *o.scale(index)
	default:
		return o.nibble(index)
	}
}

func (o *Operand) nibble(index int) float32 {
	const half = NibbleBlock / 2
	both := *(*uint8)(unsafe.Add(o.Base, index/NibbleBlock*half+index%half))
	return float32(int(both>>(index/half%2*4)&15)-8) * *o.scale(index)
}

// scale returns that of the element at an index of the storage.
func (o *Operand) scale(index int) *float32 {
	return (*float32)(unsafe.Add(unsafe.Pointer(o.scales), index/o.group*4))
}

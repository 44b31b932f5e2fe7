package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
)

// A loop is an assembly routine over n elements. Its operands are slices and
// then scalars, in the order of the Go function's; a reduction writes to c.
type loop func(dst, a, b, c *byte, n int)

// The indices of an engine's loops.
const (
	opAdd = iota
	opSub
	opMul
	opDiv
	opMax
	opMin
	opNeg
	opAbs
	opSqrt
	opReLU
	opReLUGrad
	opSigmoidGrad
	opTanhGrad
	opFill
	opScale
	opAffine
	opAxpy
	opMulAdd
	opSubProduct
	opAddThree
	opDivRoot
	opBlend
	opBlendSquare
	opSelect
	opExp
	opLog
	opTanh
	opSigmoid
	opErf
	opGELU
	opGELUTanh
	opGELUGrad
	opGELUTanhGrad
	opSum
	opDot
	opMaxOf
	opExpSum
	opCount
)

// callLen bounds the elements of one call, since assembly cannot be preempted.
const callLen = 2048

// address returns p as an operand of a loop.
func address[T array.Number](p *T) *byte { return noEscape((*byte)(unsafe.Pointer(p))) }

func first[T array.Number](x []T) *byte { return address(unsafe.SliceData(x)) }

// start returns x as an operand of a loop over like. It panics if x is shorter.
func start[T array.Number](x, like []T) *byte {
	return address(unsafe.SliceData(x[:len(like):len(x)]))
}

// sweep runs an elementwise loop, of whose operands the first few are slices.
func sweep[T array.Number](f loop, dst []T, slices int, a, b, c *byte) {
	if len(dst) <= callLen {
		f(first(dst), a, b, c, len(dst))
		return
	}
	for done := 0; done < len(dst); done += callLen {
		operands := [...]*byte{a, b, c}
		for i := range slices {
			operands[i] = (*byte)(unsafe.Add(unsafe.Pointer(operands[i]), done*sizeOf[T]()))
		}
		f(first(dst[done:]), operands[0], operands[1], operands[2], min(callLen, len(dst)-done))
	}
}

package kernel

import (
	"math"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
)

// Bytes returns the memory of x, in which false is 0 and true is 1, so that loops on numbers can take it.
func Bytes(x []bool) []uint8 {
	return unsafe.Slice((*uint8)(unsafe.Pointer(unsafe.SliceData(x))), len(x))
}

// Equal sets dst to a == b.
func Equal[T array.Number](dst []bool, a, b []T) { binary(opEqual, EqualGo, dst, a, b) }

// Less sets dst to a < b.
func Less[T array.Number](dst []bool, a, b []T) { binary(opLess, lessGo, dst, a, b) }

// LessEqual sets dst to a <= b.
func LessEqual[T array.Number](dst []bool, a, b []T) { binary(opLessEqual, lessEqualGo, dst, a, b) }

// IsNaN reports where x is not a number.
func IsNaN[T array.Float](dst []bool, x []T) { unary(opIsNaN, isNaNGo, dst, x) }

// IsInf reports where x is an infinity of either sign.
func IsInf[T array.Float](dst []bool, x []T) { unary(opIsInf, isInfGo, dst, x) }

// IsFinite reports where x is neither NaN nor infinite.
func IsFinite[T array.Float](dst []bool, x []T) { unary(opIsFinite, isFiniteGo, dst, x) }

// ToBool sets dst to x != 0.
func ToBool[T array.Number](dst []bool, x []T) { unary(opToBool, toBoolGo, dst, x) }

// And sets dst to a && b.
func And(dst, a, b []bool) { binary(opAnd, andGo, Bytes(dst), Bytes(a), Bytes(b)) }

// Or sets dst to a || b.
func Or(dst, a, b []bool) { binary(opOr, orGo, Bytes(dst), Bytes(a), Bytes(b)) }

// Xor sets dst to a != b.
func Xor(dst, a, b []bool) { binary(opXor, xorGo, Bytes(dst), Bytes(a), Bytes(b)) }

// Not sets dst to !x.
func Not(dst, x []bool) { unary(opNot, notGo, Bytes(dst), Bytes(x)) }

// Select sets dst to a where cond is true, and to b elsewhere.
func Select[T array.Number](dst []T, cond []bool, a, b []T) {
	ternary(opSelect, func(dst, a, b []T, cond []bool) { SelectGo(dst, cond, a, b) }, dst, a, b, cond)
}

// SelectGo is Select in plain Go, for every element type.
func SelectGo[T array.Element](dst []T, cond []bool, a, b []T) {
	for i := range dst {
		side := 0
		if cond[i] {
			side = 1
		}
		dst[i] = [2]T{b[i], a[i]}[side] // an index, unlike a branch, cannot be mispredicted
	}
}

// EqualGo is Equal in plain Go, for every element type.
func EqualGo[T array.Element](dst []bool, a, b []T) {
	for i := range dst {
		dst[i] = a[i] == b[i]
	}
}

func lessGo[T array.Number](dst []bool, a, b []T) {
	for i := range dst {
		dst[i] = a[i] < b[i]
	}
}

func lessEqualGo[T array.Number](dst []bool, a, b []T) {
	for i := range dst {
		dst[i] = a[i] <= b[i]
	}
}

func isNaNGo[T array.Float](dst []bool, x []T) {
	for i := range dst {
		dst[i] = isNaN(x[i])
	}
}

func isInfGo[T array.Float](dst []bool, x []T) {
	for i := range dst {
		dst[i] = math.IsInf(float64(x[i]), 0)
	}
}

func isFiniteGo[T array.Float](dst []bool, x []T) {
	for i := range dst {
		dst[i] = math.Abs(float64(x[i])) <= math.MaxFloat64
	}
}

func toBoolGo[T array.Number](dst []bool, x []T) {
	for i := range dst {
		dst[i] = x[i] != 0
	}
}

func andGo(dst, a, b []uint8) {
	for i := range dst {
		dst[i] = a[i] & b[i]
	}
}

func orGo(dst, a, b []uint8) {
	for i := range dst {
		dst[i] = a[i] | b[i]
	}
}

func xorGo(dst, a, b []uint8) {
	for i := range dst {
		dst[i] = a[i] ^ b[i]
	}
}

func notGo(dst, x []uint8) {
	for i := range dst {
		dst[i] = x[i] ^ 1
	}
}

package kernel

import "github.com/reprise-ml/reprise/internal/narrow"

// Conversions between float32 and narrower formats. Each gives the same bits on
// every instruction set, and all that round go to the nearest, or the even one.

// ToBFloat16 rounds x to bfloat16 as the instruction VCVTNE2PS2BF16 does: a
// subnormal number becomes a zero of its sign, and a NaN a quiet one.
func ToBFloat16(dst []uint16, x []float32) { unary(opToBFloat16, toBFloat16Go, dst, x) }

// FromBFloat16 widens x, which is exact.
func FromBFloat16(dst []float32, x []uint16) { unary(opFromBFloat16, fromBFloat16Go, dst, x) }

// RoundToBFloat16 does the work of [ToBFloat16] and then [FromBFloat16].
func RoundToBFloat16(dst, x []float32) { unary(opRoundToBFloat16, roundToBFloat16Go, dst, x) }

// ToFloat16 rounds x to IEEE 754's binary16, with gradual underflow. A NaN becomes a quiet one.
func ToFloat16(dst []uint16, x []float32) { unary(opToFloat16, toFloat16Go, dst, x) }

// FromFloat16 widens x, which is exact. A NaN becomes a quiet one.
func FromFloat16(dst []float32, x []uint16) { unary(opFromFloat16, fromFloat16Go, dst, x) }

// FromInt8 widens x.
func FromInt8(dst []float32, x []int8) { unary(opFromInt8, fromInt8Go, dst, x) }

// add128 turns int8 into uint8.
func add128(dst, x []uint8) { unary(opAdd128, add128Go, dst, x) }

func toBFloat16Go(dst []uint16, x []float32) {
	for i := range dst {
		dst[i] = narrow.ToBFloat16(x[i])
	}
}

func fromBFloat16Go(dst []float32, x []uint16) {
	for i := range dst {
		dst[i] = narrow.FromBFloat16(x[i])
	}
}

func roundToBFloat16Go(dst, x []float32) {
	for i := range dst {
		dst[i] = narrow.FromBFloat16(narrow.ToBFloat16(x[i]))
	}
}

func toFloat16Go(dst []uint16, x []float32) {
	for i := range dst {
		dst[i] = narrow.ToFloat16(x[i])
	}
}

func fromFloat16Go(dst []float32, x []uint16) {
	for i := range dst {
		dst[i] = narrow.FromFloat16(x[i])
	}
}

func add128Go(dst, x []uint8) {
	for i := range dst {
		dst[i] = x[i] + 128
	}
}

func fromInt8Go(dst []float32, x []int8) {
	for i := range dst {
		dst[i] = float32(x[i])
	}
}

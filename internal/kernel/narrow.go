package kernel

import "math"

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

// ToInt8 rounds the float32 product x·factor to an integer, and clips that to ±127. NaN becomes 0.
func ToInt8(dst []int8, x []float32, factor float32) {
	withScalars(opToInt8, toInt8Go, dst, x, x, factor, 0)
}

// FromInt8 widens x.
func FromInt8(dst []float32, x []int8) { unary(opFromInt8, fromInt8Go, dst, x) }

// The fields of a float32, and of a float16.
const (
	signBit, exponentMask, quietBit       = 1 << 31, 0xff << 23, 1 << 22
	halfSignBit, halfExponentMask         = 1 << 15, 0x1f << 10
	halfDroppedBits, halfBiasGap          = 23 - 10, (127 - 15) << 23
	leastNormalHalf, leastHalf, halfLimit = 0x1p-14, 0x1p-24, 0x1p16
)

// shiftRounding drops the low bits of x, and rounds.
func shiftRounding(x uint32, bits int) uint32 { return (x + 1<<(bits-1) - 1 + x>>bits&1) >> bits }

func bfloat16(x float32) uint16 {
	switch bits := math.Float32bits(x); {
	case bits&^signBit > exponentMask:
		return uint16((bits | quietBit) >> 16)
	case bits&exponentMask == 0:
		return uint16(bits & signBit >> 16)
	default:
		return uint16(shiftRounding(bits, 16))
	}
}

func widenBFloat16(x uint16) float32 { return math.Float32frombits(uint32(x) << 16) }

// float16Magnitude takes the bits of a float32 without its sign.
func float16Magnitude(bits uint32) uint16 {
	switch x := math.Float32frombits(bits); {
	case bits > exponentMask:
		return uint16((bits|quietBit)>>halfDroppedBits) &^ halfSignBit
	case x >= halfLimit:
		return halfExponentMask
	case x < leastNormalHalf:
		return uint16(math.RoundToEven(float64(x) / leastHalf))
	default:
		return uint16(shiftRounding(bits-halfBiasGap, halfDroppedBits))
	}
}

// widenMagnitude returns the bits of the float32 that equals a float16 without a sign.
func widenMagnitude(half uint16) uint32 {
	switch moved := uint32(half) << halfDroppedBits; {
	case half > halfExponentMask:
		return moved | exponentMask | quietBit
	case half == halfExponentMask:
		return exponentMask
	case half&halfExponentMask == 0:
		return math.Float32bits(float32(half) * leastHalf)
	default:
		return moved + halfBiasGap
	}
}

func toBFloat16Go(dst []uint16, x []float32) {
	for i := range dst {
		dst[i] = bfloat16(x[i])
	}
}

func fromBFloat16Go(dst []float32, x []uint16) {
	for i := range dst {
		dst[i] = widenBFloat16(x[i])
	}
}

func roundToBFloat16Go(dst, x []float32) {
	for i := range dst {
		dst[i] = widenBFloat16(bfloat16(x[i]))
	}
}

func toFloat16Go(dst []uint16, x []float32) {
	for i := range dst {
		bits := math.Float32bits(x[i])
		dst[i] = uint16(bits&signBit>>16) | float16Magnitude(bits&^signBit)
	}
}

func fromFloat16Go(dst []float32, x []uint16) {
	for i := range dst {
		dst[i] = math.Float32frombits(uint32(x[i]&halfSignBit)<<16 | widenMagnitude(x[i]&^halfSignBit))
	}
}

func toInt8Go(dst []int8, x, _ []float32, factor, _ float32) {
	for i := range dst {
		if product := float64(x[i] * factor); math.IsNaN(product) {
			dst[i] = 0
		} else {
			dst[i] = int8(math.RoundToEven(min(max(product, -math.MaxInt8), math.MaxInt8)))
		}
	}
}

func fromInt8Go(dst []float32, x []int8) {
	for i := range dst {
		dst[i] = float32(x[i])
	}
}

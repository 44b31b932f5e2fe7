// Package narrow converts single numbers to and from the storage types. The
// vector loops of package kernel give the same bits.
package narrow

import "math"

const (
	signBit      = 1 << 31
	exponentBits = 0x7f800000
	quietBit     = 1 << 22
)

// ToBFloat16 rounds to the nearest, and ties to even. A subnormal number becomes
// zero, as in the instructions that multiply such numbers.
func ToBFloat16(x float32) uint16 {
	bits := math.Float32bits(x)
	switch {
	case bits&^signBit > exponentBits:
		return uint16((bits | quietBit) >> 16)
	case bits&exponentBits == 0:
		return uint16(bits & signBit >> 16)
	default:
		return uint16((bits + 0x7fff + bits>>16&1) >> 16)
	}
}

// FromBFloat16 is exact: a bfloat16 is the upper half of a float32.
func FromBFloat16(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) }

// ToFloat16 rounds to the nearest IEEE half-precision number, and ties to even.
func ToFloat16(x float32) uint16 {
	const infinity, leastNormal, overflow = 0x7c00, 0x1p-14, 65520
	bits := math.Float32bits(x)
	sign, magnitude := uint16(bits&signBit>>16), bits&^signBit
	switch size := math.Float32frombits(magnitude); {
	case magnitude > exponentBits:
		return sign | infinity | uint16((magnitude|quietBit)>>13&0x3ff)
	case size >= overflow:
		return sign | infinity
	case size < leastNormal:
		return sign | uint16(math.RoundToEven(float64(size)*0x1p24))
	default:
		const rebias = (127 - 15) << 23
		return sign | uint16((magnitude-rebias+0xfff+magnitude>>13&1)>>13)
	}
}

// FromFloat16 is exact. A NaN becomes a quiet one.
func FromFloat16(bits uint16) float32 {
	sign, rest := uint32(bits>>15)<<31, uint32(bits&0x7fff)<<13
	switch {
	case bits&0x7fff > 0x7c00:
		return math.Float32frombits(sign | exponentBits | quietBit | rest)
	case bits&0x7fff == 0x7c00:
		return math.Float32frombits(sign | exponentBits)
	}
	// The product moves the exponent's bias, and normalizes subnormal numbers.
	return math.Float32frombits(sign|rest) * 0x1p112
}

package narrow

import "math"

// These functions decode the floats of 8 bits and fewer. Their names count the bits of the
// exponent and of the fraction. Only E5M2 has infinities, and in the UZ formats −0 stands for NaN.

// FromE5M2 is exact: such a number is the upper half of a float16.
func FromE5M2(b byte) float64 { return float64(FromFloat16(uint16(b) << 8)) }

// FromE4M3 is exact.
func FromE4M3(b byte) float64 { return finiteFloat8(b, 3, 7, b&0x7f == 0x7f) }

// FromE4M3UZ is exact.
func FromE4M3UZ(b byte) float64 { return finiteFloat8(b, 3, 8, b == 0x80) }

// FromE5M2UZ is exact.
func FromE5M2UZ(b byte) float64 { return finiteFloat8(b, 2, 16, b == 0x80) }

// FromE2M1 decodes the low four bits.
func FromE2M1(b byte) float64 { return finiteFloat8(b&8<<4|b&7, 1, 1, false) }

// FromE8M0 gives a power of two, or NaN.
func FromE8M0(b byte) float64 {
	if b == 0xff {
		return math.NaN()
	}
	return math.Ldexp(1, int(b)-127)
}

// finiteFloat8 decodes a sign, an exponent and a fraction, of a format that has no infinities.
func finiteFloat8(b byte, fractionBits, bias int, isNaN bool) float64 {
	exponent, digits := int(b&0x7f)>>fractionBits, int(b)&(1<<fractionBits-1)
	switch {
	case isNaN:
		return math.NaN()
	case exponent > 0:
		digits += 1 << fractionBits
	}
	return math.Copysign(math.Ldexp(float64(digits), max(exponent, 1)-bias-fractionBits), float64(int8(b)))
}

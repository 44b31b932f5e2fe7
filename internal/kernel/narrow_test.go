package kernel

import (
	"math"
	"testing"
)

func everyUint16() []uint16 {
	x := make([]uint16, 1<<16)
	for i := range x {
		x[i] = uint16(i)
	}
	return x
}

// A narrowFormat is a float of 16 bits.
type narrowFormat struct {
	name         string
	to           func([]uint16, []float32)
	from         func([]float32, []uint16)
	fractionBits int
	least        uint16 // the least positive one that rounding gives
}

// value follows the definition of the format, and takes infinity for the next power of two.
func (f narrowFormat) value(bits uint16) float64 {
	bias, exponent, fraction := 1<<(14-f.fractionBits)-1, int(bits>>f.fractionBits), int(bits&(1<<f.fractionBits-1))
	return math.Ldexp(float64(fraction+min(exponent, 1)<<f.fractionBits), max(exponent, 1)-bias-f.fractionBits)
}

func TestNarrowFloatsRoundToTheNearestEven(t *testing.T) {
	for _, f := range []narrowFormat{{"bfloat16", ToBFloat16, FromBFloat16, 7, 1 << 7}, {"float16", ToFloat16, FromFloat16, 10, 0}} {
		infinity := uint16(math.MaxInt16) &^ (1<<f.fractionBits - 1)
		var x, exact []float32
		var want []uint16
		for bits := range infinity {
			exact = append(exact, float32(f.value(bits)))
			if bits >= f.least {
				middle := float32((f.value(bits) + f.value(bits+1)) / 2)
				x = append(x, exact[bits], math.Nextafter32(middle, 0), middle, math.Nextafter32(middle, math.MaxFloat32), -middle)
				want = append(want, bits, bits, bits+bits&1, bits+1, bits+bits&1|1<<15)
			}
		}
		eachISA(t, func(t *testing.T) {
			got, wide := make([]uint16, len(x)), make([]float32, infinity)
			f.to(got, x)
			f.from(wide, everyUint16())
			requireSame(t, got, want, "to", f.name)
			requireSame(t, wide, exact, "from", f.name)
		})
	}
}

func TestNarrowFormatsOfSpecialValues(t *testing.T) {
	// The infinities, NaNs that rounding would carry out of or cut down to infinity, subnormals, and the greatest.
	x := reinterpret[float32]([]uint32{0x7f800000, 0xff800000, 0x7f800001, 0xffffffff, 0x007fffff, 0x80400000, 0x7f7fffff})
	eachISA(t, func(t *testing.T) {
		halves := make([]uint16, len(x))
		ToBFloat16(halves, x)
		requireSame(t, halves, []uint16{0x7f80, 0xff80, 0x7fc0, 0xffff, 0, 0x8000, 0x7f80}, "bfloat16")
		ToFloat16(halves, x)
		requireSame(t, halves, []uint16{0x7c00, 0xfc00, 0x7e00, 0xffff, 0, 0x8000, 0x7c00}, "float16")
	})
}

func TestNarrowLoopsMatchTheirTwinsOnAllPatterns(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for _, l := range narrowLoops {
			if l.inputSize < 4 {
				l.compare(t, reinterpret[byte](everyUint16()), reinterpret[byte](everyUint16()), nil)
				continue
			}
			for x := range float32Patterns {
				t.Run("", func(t *testing.T) { l.compare(t, reinterpret[byte](x), nil, nil) })
			}
		}
	})
}

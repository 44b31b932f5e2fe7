// Package decimal parses decimal numbers, correctly rounded, in the middle of a
// text and with either decimal mark. strconv is its twin: it serves the rare
// cases, and the tests compare the two.
package decimal

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
)

const (
	maxDigits = 19 // that a uint64 always holds
	// 10²² is the largest power of ten that a float64 holds exactly, and 5²⁷
	// the largest power of five that a uint64 does.
	maxExactTen  = 22
	maxExactFive = 27
)

var (
	tens  [maxExactTen + 1]float64
	fives [maxExactFive + 1]uint64
)

func init() {
	for i := range tens {
		tens[i] = math.Pow10(i)
	}
	fives[0] = 1
	for i := 1; i < len(fives); i++ {
		fives[i] = 5 * fives[i-1]
	}
}

// Number is a parsed number.
type Number struct {
	// Float is the nearest float64, or an infinity past the largest.
	Float float64
	// Int is the value if IsInt, which means digits alone that fit an int64.
	Int   int64
	IsInt bool
}

// Parse reads the number that text starts with, and returns its length, or 0 if
// there is none. A number is a sign, digits with perhaps one mark among or
// around them, and an exponent; the sign and the exponent are optional.
func (n *Number) Parse(text []byte, mark byte) int {
	if len(text) == 0 {
		return 0
	}
	// No branch on the sign, which is as good as random in data.
	var negative uint64
	if text[0] == '-' {
		negative = 1
	}
	i := int(negative)
	if text[0] == '+' {
		i = 1
	}
	first := i
	var mantissa uint64
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		mantissa = 10*mantissa + uint64(text[i]-'0')
	}
	digits, exponent, whole := i-first, 0, true
	if i < len(text) && text[i] == mark {
		i++
		point := i
		for ; i < len(text) && text[i]-'0' <= 9; i++ {
			mantissa = 10*mantissa + uint64(text[i]-'0')
		}
		digits, exponent, whole = digits+i-point, point-i, false
	}
	if digits == 0 {
		return 0
	}
	if digits > maxDigits {
		digits -= leadingZeros(text[first:i], mark)
	}
	if i < len(text) && text[i]|0x20 == 'e' {
		if e, size := parseExponent(text[i:]); size > 0 {
			exponent, i, whole = exponent+e, i+size, false
		}
	}
	n.IsInt = whole && digits <= maxDigits && mantissa <= math.MaxInt64+negative
	n.Int = int64((mantissa ^ -negative) + negative)
	var f float64
	switch {
	case digits > maxDigits || exponent < -maxExactFive || exponent > maxExactTen:
		f = slow(text[first:i], mark, 64)
	case mantissa < 1<<53 && exponent <= 0 && exponent >= -maxExactTen:
		f = float64(int64(mantissa)) / tens[-exponent] // both exact, so one rounding
	case mantissa < 1<<53 && exponent > 0:
		f = float64(int64(mantissa)) * tens[exponent]
	case exponent <= 0:
		f = divide(mantissa, -exponent)
	default:
		f = slow(text[first:i], mark, 64)
	}
	n.Float = math.Float64frombits(math.Float64bits(f) | negative<<63)
	return i
}

func leadingZeros(digits []byte, mark byte) (n int) {
	for _, c := range digits {
		if c == '0' {
			n++
		} else if c != mark {
			break
		}
	}
	return n
}

// parseExponent reads an "e" and what follows. A huge exponent is clamped far
// enough out that no run of digits in a text can bring it back in range.
func parseExponent(text []byte) (exponent, size int) {
	i, sign := 1, 1
	if i < len(text) && (text[i] == '-' || text[i] == '+') {
		if text[i] == '-' {
			sign = -1
		}
		i++
	}
	first := i
	var e int64
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		e = min(10*e+int64(text[i]-'0'), 1<<30+1<<20)
	}
	if i == first {
		return 0, 0
	}
	return sign * int(e), i
}

// divide returns mantissa / 10ᵏ. It divides by 5ᵏ to at least 63 bits, keeps
// any remainder as a sticky bit, and lets the conversion round once.
func divide(mantissa uint64, k int) float64 {
	if mantissa == 0 {
		return 0
	}
	up, down := bits.LeadingZeros64(mantissa), bits.LeadingZeros64(fives[k])
	m := mantissa << up
	quotient, remainder := bits.Div64(m>>1, m<<63, fives[k]<<down)
	if remainder != 0 {
		quotient |= 1
	}
	return float64(quotient) * math.Float64frombits(uint64(1023+down-up-63-k)<<52)
}

func slow(text []byte, mark byte, bitSize int) float64 {
	if mark != '.' {
		text = bytes.Replace(text, []byte{mark}, []byte{'.'}, 1)
	}
	f, _ := strconv.ParseFloat(string(text), bitSize) // the only error is one of range, with ±Inf
	return f
}

// Float32 returns the float32 nearest to text, of which n is the result.
func (n *Number) Float32(text []byte, mark byte) float32 {
	// Rounding twice goes wrong only from exactly halfway between two float32s.
	const dropped, halfway = 1<<29 - 1, 1 << 28
	if math.Float64bits(n.Float)&dropped == halfway || n.Float != 0 && math.Abs(n.Float) < 0x1p-126 {
		return float32(slow(text, mark, 32))
	}
	return float32(n.Float)
}

// Special returns the value of "nan", "inf" or "infinity", in any letter case
// and perhaps signed.
func Special(text []byte) (float64, bool) {
	sign := 1
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			sign = -1
		}
		text = text[1:]
	}
	switch {
	case bytes.EqualFold(text, []byte("nan")):
		return math.NaN(), true
	case bytes.EqualFold(text, []byte("inf")), bytes.EqualFold(text, []byte("infinity")):
		return math.Inf(sign), true
	}
	return 0, false
}

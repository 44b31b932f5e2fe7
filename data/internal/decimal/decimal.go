// Package decimal parses decimal numbers, correctly rounded, in the middle of a
// text and with either decimal mark. It exists because a whole shuffled sweep
// of a 400 MB CSV file (go run ./bench/reader -case csv -mb 400) runs at 2.6 times
// the speed of the same reader on strconv, on two Zen 5 cores. strconv is its twin:
// it serves the rare cases, and the tests compare the two.
package decimal

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

const (
	maxDigits      = 19 // that a uint64 always holds
	maxExactDigits = 15 // that a float64 does
	// 10²² is the largest power of ten that a float64 holds exactly, and 5²⁷
	// the largest power of five that a uint64 does.
	maxExactTen  = 22
	maxExactFive = 27

	eachByte = 0x0101010101010101
)

var (
	smallTens = [8]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}
	tens      [maxExactTen + 1]float64
	fives     [maxExactFive + 1]uint64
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
	// Nothing branches on a minus sign, which is as good as random in data.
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
	for ; uint(i) < uint(len(text)) && text[i]-'0' <= 9; i++ {
		mantissa = 10*mantissa + uint64(text[i]-'0')
	}
	digits, fraction := i-first, 0
	if n.IsInt = uint(i) >= uint(len(text)) || text[i] != mark; n.IsInt {
		n.Int = int64((mantissa ^ -negative) + negative)
	} else {
		// A fraction tends to be long, so it is read a word at a time.
		point := i + 1
		for i = point; ; i += 8 {
			word := wordAt(text, i) ^ ('0' * eachByte)
			if others := notDigits(word); others != 0 {
				count := uint(bits.TrailingZeros64(others)) / 8 & 7
				mantissa, i = mantissa*smallTens[count]+joinDigits(word<<8<<((56-8*count)&63)), i+int(count)
				break
			}
			mantissa = 1e8*mantissa + joinDigits(word)
		}
		fraction = i - point
	}
	if digits += fraction; uint(digits-1) >= maxExactDigits || uint(i) < uint(len(text)) && text[i]|0x20 == 'e' {
		return n.finish(text, mark, i, mantissa, digits, -fraction)
	}
	// Both operands are exact, so this rounds once.
	n.Float = math.Float64frombits(math.Float64bits(float64(int64(mantissa))/tens[fraction&15]) | negative<<63)
	return i
}

// wordAt returns the eight bytes of text from i on, with zeros past its end.
func wordAt(text []byte, i int) uint64 {
	if i+8 <= len(text) {
		return binary.LittleEndian.Uint64(text[i : i+8])
	}
	var padded [8]byte
	copy(padded[:], text[i:])
	return binary.LittleEndian.Uint64(padded[:])
}

// notDigits sets the top bit of the lowest byte of a word that is above 9, and of none below it.
func notDigits(word uint64) uint64 { return ((word + 0x76*eachByte) | word) & (0x80 * eachByte) }

// joinDigits returns the number whose digits are the bytes of a word, lowest
// first. It joins them in pairs, then in fours, then all eight.
func joinDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// finish is the rest of Parse for a number with an exponent, or with many
// digits or none. Those end at end, and the mantissa may have overflowed.
func (n *Number) finish(text []byte, mark byte, end int, mantissa uint64, digits, exponent int) int {
	if digits == 0 {
		return 0
	}
	var negative uint64
	first := 0
	switch text[0] {
	case '-':
		negative, first = 1, 1
	case '+':
		first = 1
	}
	if digits > maxDigits {
		digits -= leadingZeros(text[first:end], mark)
	}
	if end < len(text) && text[end]|0x20 == 'e' {
		if e, size := parseExponent(text[end:]); size > 0 {
			exponent, end, n.IsInt = exponent+e, end+size, false
		}
	}
	n.IsInt = n.IsInt && digits <= maxDigits && mantissa <= math.MaxInt64+negative
	switch {
	case digits > maxDigits || exponent < -maxExactFive || exponent > maxExactTen || exponent > 0 && mantissa >= 1<<53:
		n.Float = slow(text[first:end], mark, 64)
	case exponent > 0:
		n.Float = float64(int64(mantissa)) * tens[exponent]
	case mantissa < 1<<53 && exponent >= -maxExactTen:
		n.Float = float64(int64(mantissa)) / tens[-exponent]
	default:
		n.Float = divide(mantissa, -exponent)
	}
	n.Float = math.Float64frombits(math.Float64bits(n.Float) | negative<<63)
	return end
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

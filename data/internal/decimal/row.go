package decimal

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// window is how far ParseRow looks ahead, so that no access needs a check of its own.
const window = 32

// ParseRow reads a line of exactly len(values) numbers, parted by delimiter, and
// returns its length with its line break. Each fractional[i] becomes 0 if
// number i is an integer, and otherwise 1. It is a faster loop over Parse, and
// returns 0 for any other line, for numbers that values cannot hold exactly
// enough (long integers, infinities), and near the end of text.
func ParseRow(text []byte, delimiter, mark byte, values []float64, fractional []byte) int {
	at := 0
	fractional = fractional[:len(values)]
	for column := range values {
		if len(text)-at < window {
			return 0
		}
		w := (*[window]byte)(text[at:])
		var negative uint64
		if w[0] == '-' {
			negative = 1
		}
		// Up to seven digits on each side of the mark. The masks spare bounds checks.
		i, mantissa := negative, uint64(w[negative&1]-'0')
		short := mantissa <= 9
		for i++; i < 7 && w[i]-'0' <= 9; i++ {
			mantissa = 10*mantissa + uint64(w[i]-'0')
		}
		var count uint64
		if fractional[column] = 0; w[i&7] == mark {
			word := binary.LittleEndian.Uint64(w[i&7+1:]) ^ ('0' * eachByte)
			count = uint64(bits.TrailingZeros64(notDigits(word)|1<<63)) / 8 & 7
			mantissa = mantissa*smallTens[count] + joinDigits(word<<8<<((56-8*count)&63))
			i, fractional[column] = i+1+count, 1
		}
		values[column] = math.Float64frombits(math.Float64bits(float64(int64(mantissa))/tens[count]) | negative<<63)
		if short && w[i&(window-1)] == delimiter {
			at += int(i) + 1
			continue
		}
		if !short || w[i&(window-1)] != '\n' {
			var n Number
			size := n.Parse(text[at:], mark)
			if size == 0 || at+size+2 > len(text) || math.IsInf(n.Float, 0) || n.IsInt && math.Abs(n.Float) >= 1<<53 {
				return 0
			}
			if i, values[column], fractional[column] = uint64(size), n.Float, 1; n.IsInt {
				fractional[column] = 0
			}
		}
		at += int(i)
		if text[at] == delimiter {
			at++
			continue
		}
		if text[at] == '\r' {
			at++
		}
		if text[at] != '\n' || column < len(values)-1 {
			return 0
		}
		return at + 1
	}
	return 0
}

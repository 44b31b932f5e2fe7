package text

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// eachByte has a 1 in each of eight bytes.
const eachByte = 0x0101010101010101

func isASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, b := range text {
		all |= uint64(b)
	}
	return all&(utf8.RuneSelf*eachByte) == 0
}

// skipLetters passes the letters a to z, of either case, as long as eight bytes can be read at once.
func skipLetters(text []byte, at int) int {
	const top = 0x80 * eachByte
	for ; at+8 <= len(text); at += 8 {
		eight := binary.LittleEndian.Uint64(text[at:])
		small := eight&^top | 0x20*eachByte
		fromA, pastZ := small+(0x80-'a')*eachByte, small+(0x80-'z'-1)*eachByte
		if others := (eight | ^fromA | pastZ) & top; others != 0 {
			return at + bits.TrailingZeros64(others)/8
		}
	}
	return at
}

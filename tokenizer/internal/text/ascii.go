package text

import (
	"encoding/binary"
	"math/bits"
	"slices"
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

// A byteMap has the character that a normalizer makes of each ASCII one, or notMapped.
type byteMap [256]byte

const notMapped = 0xFF

// newByteMap is for a normalizer that treats each ASCII character without regard to its neighbours.
func newByteMap(n Normalizer) *byteMap {
	var original Original
	var buffers [2]Piece
	m := new(byteMap)
	for b := range m {
		if m[b] = notMapped; b < utf8.RuneSelf {
			if made := n.Apply(original.Piece(string(rune(b))), &buffers).Bytes; len(made) == 1 {
				m[b] = made[0]
			}
		}
	}
	return m
}

// apply returns the mapped text in the memory of out, and whether all of it could be mapped.
func (m *byteMap) apply(out, text []byte) ([]byte, bool) {
	out = slices.Grow(out[:0], len(text))[:len(text)]
	for i, b := range text {
		out[i] = m[b]
	}
	return out, isASCII(out)
}

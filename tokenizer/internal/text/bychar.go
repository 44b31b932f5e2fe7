package text

import (
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A charNormalizer remembers what a normalizer makes of single characters. That is all it takes for
// most text: only marks and the like depend on their neighbours.
type charNormalizer struct {
	plain  func(Piece) Piece
	ascii  [256]byte // the one character that each becomes, or notMapped
	recent *[1 << 13]normalChar
	one    Original
	out    Piece
}

const notMapped = 0xFF

// A normalChar is what a character becomes. The size is 0 if the text cannot be cut before it.
type normalChar struct {
	of    rune
	size  uint8
	bytes [11]byte
}

func newCharNormalizer(plain func(Piece) Piece) *charNormalizer {
	n := &charNormalizer{plain: plain}
	for b := range n.ascii {
		if n.ascii[b] = notMapped; b < utf8.RuneSelf {
			if made := n.alone(rune(b)); made.size == 1 {
				n.ascii[b] = made.bytes[0]
			}
		}
	}
	return n
}

func (n *charNormalizer) alone(r rune) normalChar {
	c, in := normalChar{of: r}, n.one.Piece(string(r), false)
	if made := n.plain(in).Bytes; len(made) > 0 && len(made) <= len(c.bytes) && startsAfresh(in.Bytes) && startsAfresh(made) {
		c.size = uint8(copy(c.bytes[:], made))
	}
	return c
}

// startsAfresh reports whether no normal form joins the first character to one before, or moves it.
func startsAfresh(text []byte) bool {
	if parts := norm.NFKD.Properties(text).Decomposition(); len(parts) > 0 {
		text = parts
	}
	return norm.NFC.Properties(text).BoundaryBefore()
}

func (n *charNormalizer) lookUp(r rune) *normalChar {
	if n.recent == nil {
		n.recent = new([1 << 13]normalChar)
	}
	c := &n.recent[uint(r)%uint(len(n.recent))]
	if c.of != r {
		*c = n.alone(r)
	}
	return c
}

func (n *charNormalizer) normalize(in Piece) Piece {
	out := &n.out
	out.clear()
	if n.addASCII(in.Bytes) == len(in.Bytes) {
		return Piece{out.Bytes, in.From}
	}
	out.clear()
	lastIn, lastOut := 0, 0 // where the character before starts
	for at := 0; at < len(in.Bytes); {
		if n.ascii[in.Bytes[at]] != notMapped {
			size := n.addASCII(in.Bytes[at:])
			out.From = append(out.From, in.Slice(at, at+size).From...)
			at += size
			lastIn, lastOut = at-1, len(out.Bytes)-1
			continue
		}
		r, size := utf8.DecodeRune(in.Bytes[at:])
		if c := n.lookUp(r); c.size > 0 {
			lastIn, lastOut = at, len(out.Bytes)
			out.Bytes = slices.Grow(out.Bytes, len(c.bytes))[:lastOut+int(c.size)]
			*(*[len(c.bytes)]byte)(out.Bytes[lastOut:cap(out.Bytes)]) = c.bytes
			out.fill(in.originAt(at))
			at += size
			continue
		}
		for at < len(in.Bytes) && n.ascii[in.Bytes[at]] == notMapped {
			at++
		}
		*out = out.Slice(0, lastOut)
		out.add(n.plain(in.Slice(lastIn, at)))
	}
	return *out
}

// addASCII adds the bytes for the start of a text, as far as they are mapped, and returns how many.
func (n *charNormalizer) addASCII(text []byte) (size int) {
	before := len(n.out.Bytes)
	n.out.Bytes = slices.Grow(n.out.Bytes, len(text)+Padding)
	to := n.out.Bytes[before:][:len(text)]
	for ; size < len(text) && n.ascii[text[size]] != notMapped; size++ {
		to[size] = n.ascii[text[size]]
	}
	n.out.Bytes = n.out.Bytes[:before+size]
	return size
}

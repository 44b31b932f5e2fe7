package text

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"github.com/pkg/errors"
	"github.com/rivo/uniseg"
)

// A charsMap is SentencePiece's compiled table of replacements: a double-array trie in the layout
// of darts-clone, whose values point into a list of strings that each end in a zero.
type charsMap struct {
	units        []uint32
	replacements []byte
	stays        [256]bool // the ASCII characters that are no key, and no start of a grapheme with another
}

func parseCharsMap(data []byte) (*charsMap, error) {
	const unit = 4
	if len(data) < unit || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-unit) {
		return nil, errors.New("the precompiled_charsmap of the normalizer Precompiled is cut short")
	}
	size := int(binary.LittleEndian.Uint32(data))
	m := &charsMap{units: make([]uint32, size/unit), replacements: data[unit+size:]}
	for i := range m.units {
		m.units[i] = binary.LittleEndian.Uint32(data[unit*(i+1):])
	}
	if len(m.units) == 0 || !utf8.Valid(m.replacements) {
		return nil, errors.New("the precompiled_charsmap of the normalizer Precompiled is damaged")
	}
	for b := range byte(utf8.RuneSelf) {
		_, found := m.lookUp([]byte{b})
		m.stays[b] = !found && b != '\r'
	}
	return m, nil
}

// lookUp returns the replacement of the shortest key with which the text starts.
func (m *charsMap) lookUp(text []byte) (replacement []byte, found bool) {
	const isValue, hasLeaf = 1 << 31, 1 << 8
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & (1 << 9) >> 6) }
	size := uint32(len(m.units))
	at := offset(m.units[0])
	for _, b := range text {
		if at ^= uint32(b); b == 0 || at >= size || m.units[at]&(isValue|0xFF) != uint32(b) {
			break
		}
		unit := m.units[at]
		if at ^= offset(unit); unit&hasLeaf != 0 && at < size {
			start := min(int(m.units[at]&^isValue), len(m.replacements))
			replacement, _, _ = bytes.Cut(m.replacements[start:], []byte{0})
			return replacement, true
		}
	}
	return nil, false
}

// rewrite follows tokenizers rather than SentencePiece: a short grapheme is replaced as a whole,
// even if only its start is a key, and any other one character by character.
func (m *charsMap) rewrite(out *Piece, in Piece) {
	const shortGrapheme = 5
	kept := 0
	replaced := func(start, end int) bool {
		replacement, found := m.lookUp(in.Bytes[start:end])
		if found {
			out.add(in.Slice(kept, start))
			addInPlaceOf(out, replacement, in.Slice(start, end))
			kept = end
		}
		return found
	}
	for at := 0; at < len(in.Bytes); {
		for at+1 < len(in.Bytes) && m.stays[in.Bytes[at]] && in.Bytes[at+1] < utf8.RuneSelf {
			at++
		}
		end := at + graphemeSize(in.Bytes[at:])
		if end-at <= shortGrapheme && (replaced(at, end) || end-at == 1) {
			at = end
		}
		for at < end {
			_, size := utf8.DecodeRune(in.Bytes[at:])
			replaced(at, at+size)
			at += size
		}
	}
	out.add(in.Slice(kept, len(in.Bytes)))
	if len(out.From) > 0 { // Metaspace must still see that this is the start of the text
		_, size := utf8.DecodeRune(out.Bytes)
		for i := range size {
			out.From[i].Start = in.originAt(0).Start
		}
	}
}

func graphemeSize(text []byte) int {
	if len(text) == 1 || text[0]|text[1] < utf8.RuneSelf && text[0] != '\r' {
		return 1
	}
	grapheme, _, _, _ := uniseg.FirstGraphemeCluster(text, -1)
	return len(grapheme)
}

// addInPlaceOf gives each new character the origin of the old one in its place, or of the last.
func addInPlaceOf(out *Piece, replacement []byte, old Piece) {
	at := 0
	for _, r := range string(replacement) {
		out.addRune(r, old.originAt(min(at, len(old.Bytes)-1)))
		_, size := utf8.DecodeRune(old.Bytes[at:])
		at += size
	}
}

package scan

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"github.com/pkg/errors"
)

// errWindows1252 restarts the indexing of a file that turned out not to be UTF-8.
var errWindows1252 = errors.New("the text is not UTF-8")

// checkEncoding returns an error if the block has an invalid byte.
func (x *Indexer) checkEncoding(b *Block, invalid int, wide bool) error {
	x.wide = x.wide || wide
	switch {
	case invalid < 0:
		return nil
	case b.Text[invalid] == 0:
		return x.Fault(b.LineAt(invalid), "", errors.New("a NUL byte: the file is corrupt, or is not text"))
	case !x.wide && !hasWideRune(b.Text[invalid:]):
		return errWindows1252
	}
	return x.Fault(b.LineAt(invalid), "", errors.Errorf(
		"byte %#x is not UTF-8, though other text is: the file is corrupt, or mixes encodings", b.Text[invalid]))
}

// hasWideRune reports UTF-8 beyond ASCII, which Windows-1252 almost never resembles.
func hasWideRune(text []byte) bool {
	return bytes.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError })
}

func isASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, b := range text {
		all |= uint64(b)
	}
	return all&0x8080808080808080 == 0
}

// firstInvalid returns the place of the first byte that is NUL or not UTF-8,
// or -1, and whether any character before it is beyond ASCII.
func firstInvalid(text []byte) (at int, wide bool) {
	at = bytes.IndexByte(text, 0)
	if at >= 0 {
		text = text[:at]
	}
	if isASCII(text) {
		return at, false
	}
	if utf8.Valid(text) {
		return at, true
	}
	for i := 0; ; {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			return i, wide
		}
		wide, i = wide || size > 1, i+size
	}
}

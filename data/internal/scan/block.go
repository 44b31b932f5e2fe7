package scan

import "bytes"

// Block is a run of whole records of a text file.
type Block struct {
	Text   []byte
	Offset int64 // in the file
	line   int64 // of its first byte

	// The last answer of lineAt, from which the next one goes on.
	counted, breaks int
}

// LineAt returns the line of the byte at that place in the block.
func (b *Block) LineAt(at int) int64 {
	if at < b.counted {
		b.counted, b.breaks = 0, 0
	}
	b.breaks += bytes.Count(b.Text[b.counted:at], []byte{'\n'})
	b.counted = at
	return b.line + int64(b.breaks)
}

// CutAtLine returns the length of the whole lines that text starts with.
func CutAtLine(text []byte) int { return bytes.LastIndexByte(text, '\n') + 1 }

// NextLine returns the line at that place in text without its line break, and
// the place of the next one.
func NextLine(text []byte, at int) (line []byte, next int) {
	line, next = text[at:], len(text)
	if i := bytes.IndexByte(line, '\n'); i >= 0 {
		line, next = line[:i], at+i+1
	}
	return bytes.TrimRight(line, "\r"), next
}

// IsSpace reports white space within a line.
func IsSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }

// SkipSpaces returns the first place from at on that is not a space.
func SkipSpaces(text []byte, at int) int {
	for at < len(text) && IsSpace(text[at]) {
		at++
	}
	return at
}

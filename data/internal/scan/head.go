package scan

import (
	"bytes"

	"github.com/reprise-ml/reprise/internal/files/datafile"
)

// Head returns whole lines from the start of the file, for a format to infer its
// form from: those in size bytes, or more until they number over lines. It also
// reports whether that is all of the file.
func (x *Indexer) Head(size int64, lines int) (head *Block, whole bool, _ error) {
	head = &Block{Offset: x.offset, line: x.line}
	left, limit := x.file.Size-x.offset, x.Limits.LineBytes
	for ; ; size *= 2 {
		head.Text, whole = make([]byte, min(size, left)), size >= left
		if _, err := x.file.ReadAt(head.Text, x.offset); err != nil {
			return nil, false, err
		}
		if whole || bytes.Count(head.Text, []byte{'\n'}) > lines || size > 2*int64(limit) {
			break
		}
	}
	if line, _ := NextLine(head.Text, 0); len(line) > limit {
		return nil, false, x.Fault(x.line, "", datafile.LongLine(limit, ""))
	}
	if !whole {
		head.Text = head.Text[:CutAtLine(head.Text)]
	}
	invalid, wide := firstInvalid(head.Text)
	return head, whole, x.checkEncoding(head, invalid, wide)
}

// Peek returns up to size bytes from the start of the file, unchecked.
func (x *Indexer) Peek(size int64) (*Block, error) {
	head := &Block{Text: make([]byte, min(size, x.file.Size-x.offset)), Offset: x.offset, line: x.line}
	_, err := x.file.ReadAt(head.Text, x.offset)
	return head, err
}

// StartAt makes passes start at that place in the head.
func (x *Indexer) StartAt(head *Block, at int) {
	x.offset, x.line = head.Offset+int64(at), head.LineAt(at)
}

package scan

import (
	"fmt"
	"slices"

	"github.com/reprise-ml/reprise/data/internal/digest"
	"github.com/reprise-ml/reprise/data/internal/schema"
	"github.com/reprise-ml/reprise/internal/files/datafile"
)

// A chunk also ends when its text is maxTextFactor times ChunkBytes, or times
// leastChunkBytes if that is more, as happens when most of the text is not
// decoded. Saved positions rest on both.
const (
	maxTextFactor   = 16
	leastChunkBytes = 1 << 20
)

// Indexer cuts a text file into chunks during its indexing pass. It cuts by
// decoded size, so that one table gets the same chunks however it was saved.
type Indexer struct {
	Index
	Options
	file *datafile.File

	offset, line int64 // where a pass starts
	wide         bool  // UTF-8 beyond ASCII has been seen
}

// Path returns the name of the file, for messages.
func (x *Indexer) Path() string { return x.file.Path }

// Restart forgets the records of an earlier pass.
func (x *Indexer) Restart() { x.Chunks, x.Spans, x.Skipped, x.Bad = nil, nil, nil, nil }

// Begin starts a sequence at that place in b.
func (x *Indexer) Begin(b *Block, at int) {
	offset, last := b.Offset+int64(at), len(x.Chunks)-1
	if size := int64(x.ChunkBytes); last < 0 || x.Chunks[last].Bytes >= size ||
		offset-x.Spans[last].Offset >= maxTextFactor*max(size, leastChunkBytes) {
		x.sumUpTo(b, at)
		x.Spans = append(x.Spans, span{Offset: offset, Line: b.LineAt(at)})
		x.Chunks = append(x.Chunks, schema.Chunk{})
		last++
	}
	c := &x.Chunks[last]
	c.Sequences++
	if c.Lengths != nil {
		c.Lengths = append(c.Lengths, 1)
	}
}

// Grow sets the length of the current sequence, and adds to its decoded size.
func (x *Indexer) Grow(length int, size int64) {
	c := &x.Chunks[len(x.Chunks)-1]
	c.Bytes += size
	if c.Lengths == nil && length != 1 {
		c.Lengths = slices.Repeat([]int32{1}, c.Sequences)
	}
	if c.Lengths != nil {
		c.Lengths[c.Sequences-1] = int32(length)
	}
}

// Retract takes back the current sequence.
func (x *Indexer) Retract() {
	c := &x.Chunks[len(x.Chunks)-1]
	if c.Sequences--; c.Lengths != nil {
		c.Lengths = c.Lengths[:c.Sequences]
	}
}

// DropEmptyChunk takes back the last chunk, if Retract has left it no sequence.
func (x *Indexer) DropEmptyChunk() {
	if last := len(x.Chunks) - 1; x.Chunks[last].Sequences == 0 {
		x.Chunks, x.Spans = x.Chunks[:last], x.Spans[:last]
	}
}

// Skip leaves out the record at that place in b.
func (x *Indexer) Skip(b *Block, at int) { x.Skipped = append(x.Skipped, b.Offset+int64(at)) }

// NoteDropped tells the user of the rows that were skipped for their missing values.
func (x *Indexer) NoteDropped(rows int) {
	if rows > 0 {
		x.Notes = append(x.Notes, fmt.Sprintf("%d rows with missing values are left out", rows))
	}
}

// sumUpTo extends the current chunk's span to that place in b.
func (x *Indexer) sumUpTo(b *Block, at int) {
	if len(x.Spans) == 0 {
		return
	}
	s := &x.Spans[len(x.Spans)-1]
	text := b.Text[s.Offset+s.Size-b.Offset : at]
	s.Sum, s.Size = digest.Extend(s.Sum, text), s.Size+int64(len(text))
}

package order

import (
	"sort"

	"github.com/reprise-ml/reprise/data/internal/schema"
)

// Ref locates a sequence: its chunk, and its place there.
type Ref struct{ Chunk, Index int32 }

// Numbering gives each sequence an id, counted from 0 through all the chunks.
type Numbering struct {
	chunks  []schema.Chunk
	firstID []int64 // of each chunk, and last the number of sequences
}

// NewNumbering numbers the sequences of the chunks.
func NewNumbering(chunks []schema.Chunk) Numbering {
	firstID := make([]int64, len(chunks)+1)
	for i, c := range chunks {
		firstID[i+1] = firstID[i] + int64(c.Sequences)
	}
	return Numbering{chunks, firstID}
}

// Sequences returns the number of sequences.
func (n *Numbering) Sequences() int64 { return n.firstID[len(n.chunks)] }

// FirstID returns the number of sequences before a chunk.
func (n *Numbering) FirstID(chunk int) int64 { return n.firstID[chunk] }

// Length returns the samples of a sequence.
func (n *Numbering) Length(r Ref) int { return n.chunks[r.Chunk].Length(int(r.Index)) }

// ID returns the id of a sequence.
func (n *Numbering) ID(r Ref) int64 { return n.firstID[r.Chunk] + int64(r.Index) }

// Locate is the inverse of ID.
func (n *Numbering) Locate(id int64) Ref {
	chunk := sort.Search(len(n.chunks), func(i int) bool { return n.firstID[i+1] > id })
	return Ref{int32(chunk), int32(id - n.firstID[chunk])}
}

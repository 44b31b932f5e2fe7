package data

import "github.com/reprise-ml/reprise/data/internal/schema"

// The internal packages speak in the types of package schema. These convert, once
// for a file or a chunk, and share the memory of the slices.

func (c ChunkInfo) plain() schema.Chunk {
	return schema.Chunk{Sequences: c.Sequences, Lengths: c.Lengths, Bytes: c.Bytes}
}

func (c ChunkInfo) length(i int) int { return c.plain().Length(i) }
func (c ChunkInfo) samples() int64   { return c.plain().Samples() }
func (c ChunkInfo) starts() []int32  { return c.plain().Starts() }

func (x *Index) plainChunks() []schema.Chunk {
	chunks := make([]schema.Chunk, len(x.Chunks))
	for i, c := range x.Chunks {
		chunks[i] = c.plain()
	}
	return chunks
}

func newIndex(streams []schema.Stream, chunks []schema.Chunk, fingerprint string) *Index {
	x := &Index{Fingerprint: fingerprint}
	for _, s := range streams {
		x.Streams = append(x.Streams, Stream{Name: s.Name, DType: s.DType, Shape: s.Shape, Timed: s.Timed, Sparse: s.Sparse, Untyped: s.Empty})
	}
	for _, c := range chunks {
		x.Chunks = append(x.Chunks, ChunkInfo{Sequences: c.Sequences, Lengths: c.Lengths, Bytes: c.Bytes})
	}
	return x
}

func newChunk(columns []schema.Column) Chunk {
	chunk := make(Chunk, len(columns))
	for i, c := range columns {
		chunk[i] = Column{Values: c.Values, Starts: c.Starts, Entries: c.Entries, IDs: c.IDs}
	}
	return chunk
}

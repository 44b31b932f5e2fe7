package scan

import (
	"fmt"
	"slices"
	"sync"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/digest"
	"github.com/reprise-ml/reprise/data/internal/schema"
	"github.com/reprise-ml/reprise/internal/files/datafile"
)

// Index is the result of the indexing pass over a text file. All its fields are
// exported, for the cache.
type Index struct {
	Streams     []schema.Stream
	Chunks      []schema.Chunk
	Spans       []span  // of the chunks
	Skipped     []int64 // offsets of the records that are left out, rising
	Bad         []badLine
	Doubts      []badLine // with no line
	Missing     map[string]int64
	Notes       []string
	Windows1252 bool
	Revised     bool // Options.FirstRules may give another result
}

// Sequences returns the number of sequences in all the chunks.
func (t *Index) Sequences() (n int64) {
	for _, c := range t.Chunks {
		n += int64(c.Sequences)
	}
	return n
}

// Skips reports whether the record at that place in b is left out.
func (t *Index) Skips(b *Block, at int) bool {
	if len(t.Skipped) == 0 {
		return false
	}
	_, found := slices.BinarySearch(t.Skipped, b.Offset+int64(at))
	return found
}

// Fingerprint identifies a text by the checksums of its chunks, and the records left out.
func (t *Index) Fingerprint() string {
	var spans []byte
	for _, s := range t.Spans {
		spans = fmt.Appendf(spans, "%d %d %08x,", s.Offset, s.Size, s.Sum)
	}
	return digest.Of("%s %d", spans, t.Skipped)
}

// span is the part of a text file that holds a chunk.
type span struct {
	Offset, Size int64
	Line         int64
	Sum          uint32
}

var spanBuffers = sync.Pool{New: func() any { return new([]byte) }}

// read calls use with the span's text, which it must not keep.
func (s span) read(f *datafile.File, use func(b *Block) ([]schema.Column, error)) ([]schema.Column, error) {
	buffer := spanBuffers.Get().(*[]byte)
	defer spanBuffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], int(s.Size))[:s.Size]
	if _, err := f.ReadAt(*buffer, s.Offset); err != nil {
		return nil, err
	}
	if digest.Extend(0, *buffer) != s.Sum {
		return nil, errors.Wrap(datafile.ErrChanged, f.Path)
	}
	return use(&Block{Text: *buffer, Offset: s.Offset, line: s.Line})
}

package data

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/internal/sealed"
)

const (
	// defaultChunkBytes is part of the order of every shuffled sweep, and so
	// of every saved position. It must never change.
	defaultChunkBytes = 1 << 20

	maxChunkItems = math.MaxInt32
	maxChunkBytes = 1 << 40
)

// Chunk is a loaded chunk: one Column for each stream, in the index's order.
type Chunk []Column

// Column holds one stream's samples for all the sequences of a chunk.
type Column struct {
	_ sealed.Growable

	// Values has the samples along its first axis. For a sparse stream it has
	// one axis, with the entries of all the samples.
	Values *array.Array
	// Starts is for timed streams: sequence i has the samples from Starts[i]
	// up to Starts[i+1].
	Starts []int32
	// Entries and IDs are for sparse streams: sample j has the entries from
	// Entries[j] up to Entries[j+1], and entry k is at index IDs[k].
	Entries []int32
	IDs     []int32
}

// span returns the first sample of sequence i, and how many it has.
func (c *Column) span(i int) (first, n int) {
	if c.Starts == nil {
		return i, 1
	}
	return int(c.Starts[i]), int(c.Starts[i+1] - c.Starts[i])
}

// load is src.Load for a source that may be the user's own: a panic, or a
// chunk that differs from its description, becomes an error.
func load(ctx context.Context, src Source, x *Index, chunk int) (c Chunk, err error) {
	defer func() {
		if p := recover(); p != nil {
			c, err = nil, errors.Errorf("loading chunk %d panicked: %v", chunk, p)
		}
	}()
	if c, err = src.Load(ctx, chunk); err != nil {
		return nil, err
	}
	if len(c) != len(x.Streams) {
		return nil, errors.Errorf("chunk %d has %d columns for %d streams", chunk, len(c), len(x.Streams))
	}
	for i, s := range x.Streams {
		if err := c[i].check(s, x.Chunks[chunk]); err != nil {
			return nil, errors.Wrapf(err, "chunk %d does not match the index: stream %q", chunk, s.Name)
		}
	}
	return c, nil
}

func (c *Column) check(s Stream, info ChunkInfo) error {
	if c.Values == nil || c.Values.DType() != s.DType {
		return errors.Errorf("Values must be an array of %v", s.DType)
	}
	samples := info.Sequences
	switch {
	case s.Timed && !areOffsets(c.Starts, info.Sequences):
		return errors.Errorf("Starts must be %d offsets that rise from 0", info.Sequences+1)
	case s.Timed:
		samples = int(c.Starts[info.Sequences])
	case c.Starts != nil:
		return errors.New("it has Starts but is not timed")
	}
	if !s.Sparse && c.Entries != nil {
		return errors.New("it has Entries but is not sparse")
	}
	if s.Timed || info.Lengths != nil {
		for i := range info.Sequences {
			if _, n := c.span(i); n > info.length(i) {
				return errors.Errorf("sequence %d has %d samples, but its length is given as %d", i, n, info.length(i))
			}
		}
	}
	if s.Sparse {
		return c.checkSparse(samples, s.Shape[0])
	}
	if got := c.Values.Shape(); len(got) == 0 || got[0] != samples || !got[1:].Equal(s.Shape) {
		return errors.Errorf("Values has shape %v, want %d samples of shape %v", got, samples, s.Shape)
	}
	return nil
}

func (c *Column) checkSparse(samples, dim int) error {
	if !areOffsets(c.Entries, samples) {
		return errors.Errorf("Entries must be %d offsets that rise from 0", samples+1)
	}
	if n := int(c.Entries[samples]); len(c.IDs) != n || c.Values.Rank() != 1 || c.Values.Size() != n {
		return errors.Errorf("%d entries have %d ids and values of shape %v", n, len(c.IDs), c.Values.Shape())
	}
	for _, id := range c.IDs {
		if id < 0 || int(id) >= dim {
			return errors.Errorf("id %d is outside the dimension %d", id, dim)
		}
	}
	return nil
}

func areOffsets(offsets []int32, n int) bool {
	return len(offsets) == n+1 && offsets[0] == 0 && slices.IsSorted(offsets)
}

// take returns a copy of the listed sequences.
func (c Chunk) take(sequences []int32) Chunk {
	out := make(Chunk, len(c))
	for i := range c {
		if c[i].Values != nil {
			out[i] = c[i].take(sequences)
		}
	}
	return out
}

func (c *Column) take(sequences []int32) Column {
	var out Column
	rows := sequences
	if c.Starts != nil {
		out.Starts, rows = expand(c.Starts, rows)
	}
	if c.Entries != nil {
		out.Entries, rows = expand(c.Entries, rows)
		out.IDs = make([]int32, len(rows))
		for i, k := range rows {
			out.IDs[i] = c.IDs[k]
		}
	}
	shape := slices.Clone(c.Values.Shape())
	shape[0] = len(rows)
	out.Values = array.Zeros(c.Values.DType(), shape...)
	width := shape[1:].Size()
	for i, row := range rows {
		copyElements(out.Values, i*width, c.Values, int(row)*width, width)
	}
	return out
}

// expand lists the items of the chosen ranges of offsets, with their new offsets.
func expand(offsets, chosen []int32) (newOffsets, items []int32) {
	newOffsets = make([]int32, 1, len(chosen)+1)
	for _, i := range chosen {
		for item := offsets[i]; item < offsets[i+1]; item++ {
			items = append(items, item)
		}
		newOffsets = append(newOffsets, int32(len(items)))
	}
	return newOffsets, items
}

// copyElements copies n elements between arrays of one type.
func copyElements(dst *array.Array, at int, src *array.Array, from, n int) {
	if dst.DType() == array.String {
		copy(array.Data[string](dst)[at:at+n], array.Data[string](src)[from:])
		return
	}
	size := dst.DType().Size()
	copy(dst.Bytes()[at*size:(at+n)*size], src.Bytes()[from*size:])
}

// sampleBytes returns the size of a dense sample, not counting the text of strings.
func (s Stream) sampleBytes() int64 {
	return cells.SampleBytes(s.DType, s.Shape)
}

// floats returns the elements of a as float64, which the caller must not change.
func floats(a *array.Array) []float64 {
	if a.DType() == array.Float64 {
		return array.Data[float64](a)
	}
	return a.Float64s()
}

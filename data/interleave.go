package data

import (
	"slices"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
)

// minInterleaved is how many columns make interleaving worth its copy.
const minInterleaved = 4

// interleaving lists the streams of single 8-byte numbers, such as a table's
// columns, that the reader holds row by row in one more column. A shuffled row
// then costs one cache miss rather than one for each of them.
type interleaving []int

func newInterleaving(streams []Stream, cfg *Config) (places interleaving) {
	for i, s := range streams {
		if !s.Timed && !s.Sparse && s.Shape.Size() == 1 && (s.DType == array.Float64 || s.DType == array.Int64) {
			places = append(places, i)
		}
	}
	if len(places) < minInterleaved || cfg.Layout != Padded || cfg.Transform.Func != nil {
		return nil
	}
	return places
}

// words returns the bits of an array of 8-byte numbers.
func words(a *array.Array) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(a.Bytes()))), a.Size())
}

// pack returns c with the listed columns empty, and their values in a last one.
func (places interleaving) pack(c Chunk) Chunk {
	if places == nil {
		return c
	}
	const tile = 256 // rows that stay in the cache while all columns are written
	rows, width := c[places[0]].Values.Size(), len(places)
	packed := array.Zeros(array.Int64, rows, width)
	for first := 0; first < rows; first += tile {
		for i, place := range places {
			to := words(packed)[first*width+i:]
			for row, w := range words(c[place].Values)[first:min(first+tile, rows)] {
				to[row*width] = w
			}
		}
	}
	out := append(slices.Clone(c), Column{Values: packed})
	for _, place := range places {
		out[place] = Column{}
	}
	return out
}

// fillInterleaved adds the arrays of the interleaved streams to a padded batch.
func (m *maker) fillInterleaved(b *Batch) {
	places := m.r.interleaved
	if places == nil {
		return
	}
	m.rows = m.rows[:0]
	for _, seq := range m.sequences {
		m.rows = append(m.rows, words(seq.chunk[len(m.r.streams)].Values)[seq.index*len(places):][:len(places)])
	}
	for i, place := range places {
		s := &m.r.streams[place]
		m.shape = append(append(m.shape[:0], m.plan.Rows), s.Shape...)
		to := words(b.zeros(s.Name, s.DType, m.shape))
		for row, values := range m.rows {
			to[row] = values[i]
		}
	}
	clear(m.rows)
}

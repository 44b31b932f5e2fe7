package data

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/layout"
)

// Batch is one worker's share of a global batch. It belongs to the caller, who
// may change it and keep it. A caller that is done with it can Release it.
//
// With B rows and T steps, a stream x whose samples have the shape S gives:
//
//	x            [B, S...]       if it is not timed
//	x            [B, T, S...]    if it is timed, padded with zeros, and also
//	x.mask       bool [B, T]     true at the real steps
//	x.lengths    int64 [B]       the steps of each row, up to its last real one
//
// The Packed and Truncated layouts repeat a stream that is not timed at each
// step of its sequence. To each timed stream they add:
//
//	x.starts     bool [B, T]     true at the first step of a sequence
//	x.positions  int64 [B, T]    the step's number in its sequence, from 0
//	x.segments   int64 [B, T]    the sequence's number in its row, from 1; 0 in padding
//
// A sparse stream has, in place of x, its entries padded with zeros to a
// capacity K of 4, 16, 64 and so on:
//
//	x.ids        int64 [B, K]    or [B, T, K]
//	x.values     [B, K]          or [B, T, K]
//	x.counts     int64 [B]       or [B, T]: the entries of each sample
type Batch struct {
	// Arrays holds the arrays by name.
	Arrays array.Map
	// IDs lists the sequences, row by row, by their position in the source.
	IDs []int64
	// Rows is the length of the arrays' first axis. It may be 0 for one of
	// several workers.
	Rows int
	// Samples counts the real steps of the rows.
	Samples int

	position positionState
	progress float64
	window   []int
	buffers  array.Map // what Arrays held, whatever the caller did to it
	home     chan<- *Batch
}

// Position returns the position after this batch. Batches that were made
// ahead do not count.
func (b *Batch) Position() Position {
	p := Position{b.position}
	p.state.Waiting = append([]layout.Waiting(nil), p.state.Waiting...)
	return p
}

// Progress returns the fraction of the sweep's samples that this global batch
// and those before it hold.
func (b *Batch) Progress() float64 { return b.progress }

// Window returns the numbers of the chunks that were in the shuffling window
// when this batch was cut, oldest first.
func (b *Batch) Window() []int { return slices.Clone(b.window) }

// Release lets the reader reuse the batch and its arrays, which the caller must
// not touch again. It is optional: a loop that calls it makes no garbage.
func (b *Batch) Release() {
	home := b.home
	b.home = nil
	select {
	case home <- b:
	default:
	}
}

func (r *Reader) newBatch() *Batch {
	var b *Batch
	select {
	case b = <-r.released:
		clear(b.Arrays)
	default:
		b = &Batch{buffers: array.Map{}}
	}
	if b.Arrays == nil {
		b.Arrays = array.Map{}
	}
	b.IDs, b.Samples, b.home = b.IDs[:0], 0, r.released
	return b
}

// zeros adds an array of zeros to the batch, in old memory if that fits.
func (b *Batch) zeros(name string, dtype array.DType, shape []int) *array.Array {
	a := b.buffers[name]
	switch {
	case a == nil || !a.Shape().Equal(shape):
		a = array.Zeros(dtype, shape...)
		b.buffers[name] = a
	case dtype == array.String:
		clear(array.Data[string](a))
	default:
		clear(a.Bytes())
	}
	b.Arrays[name] = a
	return a
}

// arrayNames holds the names of a stream's arrays, joined once.
type arrayNames struct {
	mask, lengths, starts, positions, segments string
	ids, values, counts                        string
}

func nameArrays(streams []Stream) ([]arrayNames, error) {
	taken := map[string]bool{}
	for _, s := range streams {
		taken[s.Name] = true
	}
	var err error
	names := make([]arrayNames, len(streams))
	for i, s := range streams {
		name := func(part string) string {
			full := s.Name + "." + part
			if taken[full] {
				err = errors.Errorf("stream %q has the name of an array that stream %q brings: rename it", full, s.Name)
			}
			return full
		}
		n := &names[i]
		if s.Timed {
			n.mask, n.lengths = name("mask"), name("lengths")
			n.starts, n.positions, n.segments = name("starts"), name("positions"), name("segments")
		}
		if s.Sparse {
			n.ids, n.values, n.counts = name("ids"), name("values"), name("counts")
		}
	}
	return names, err
}

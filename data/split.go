package data

import (
	"context"
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/digest"
	"github.com/reprise-ml/reprise/data/internal/order"
)

// Split holds out a fraction of the sequences of src, chosen at random by
// seed. Each part keeps the order of src and numbers its sequences from 0.
func Split(src Source, fraction float64, seed uint64) (train, validation Source) {
	return split(src, fraction, digest.Of("seed %d", seed), order.Ranking(seed))
}

// SplitTail holds out the last fraction of the sequences of src. It suits text
// and time series, whose neighbouring sequences are alike.
func SplitTail(src Source, fraction float64) (train, validation Source) {
	return split(src, fraction, "tail", func(id, _ int64) int64 { return id })
}

// split holds out the sequences that rank last among the n of src.
func split(src Source, fraction float64, name string, rank func(id, n int64) int64) (train, validation Source) {
	part := func(heldOut bool) Source {
		return step(src, func(src Source) Source { return splitPart(src, fraction, name, rank, heldOut) })
	}
	return part(false), part(true)
}

func splitPart(src Source, fraction float64, name string, rank func(id, n int64) int64, heldOut bool) Source {
	x, err := indexOf(src)
	if err != nil {
		return broken(err)
	}
	n := x.Sequences()
	cut := n - int64(math.Round(fraction*float64(n)))
	if !(fraction > 0 && fraction < 1) || cut <= 0 || cut >= n {
		return broken(errors.Errorf("holding out a fraction of %v of %d sequences leaves one part empty: a fraction lies between 0 and 1", fraction, n))
	}
	side := "before"
	if heldOut {
		side = "from"
	}
	return subset(src, x, digest.Of("%s %s %d", name, side, cut), func(id int64) bool { return rank(id, n) >= cut == heldOut })
}

// subset returns the sequences of src whose ids pass keep. It stores no list
// of them, so it takes no more memory than an index.
func subset(src Source, x *Index, name string, keep func(id int64) bool) Source {
	type origin struct {
		chunk   int
		firstID int64
	}
	members := func(o origin) (kept []int32) {
		for i := range x.Chunks[o.chunk].Sequences {
			if keep(o.firstID + int64(i)) {
				kept = append(kept, int32(i))
			}
		}
		return kept
	}
	index := &Index{Streams: x.Streams, Fingerprint: digest.Of("%s %s", x.Fingerprint, name)}
	var origins []origin
	var firstID int64
	for chunk, whole := range x.Chunks {
		o := origin{chunk, firstID}
		firstID += int64(whole.Sequences)
		if kept := members(o); len(kept) > 0 {
			index.Chunks, origins = append(index.Chunks, whole.part(kept)), append(origins, o)
		}
	}
	return &derived{index: index, load: func(ctx context.Context, chunk int) (Chunk, error) {
		o := origins[chunk]
		whole, err := load(ctx, src, x, o.chunk)
		if err != nil || index.Chunks[chunk].Sequences == x.Chunks[o.chunk].Sequences {
			return whole, err
		}
		return whole.take(members(o)), nil
	}}
}

// part describes the listed sequences of the chunk.
func (c ChunkInfo) part(sequences []int32) ChunkInfo {
	part := ChunkInfo{Sequences: len(sequences)}
	if c.Lengths != nil {
		part.Lengths = make([]int32, len(sequences))
		for i, j := range sequences {
			part.Lengths[i] = c.Lengths[j]
		}
	}
	part.Bytes = int64(float64(c.Bytes) * float64(part.samples()) / float64(max(c.samples(), 1)))
	return part
}

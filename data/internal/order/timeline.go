// Package order is the randomizer. It says which sequence of a sweep comes next,
// and which chunks must be in memory for it, from the index alone. Saved positions
// rest on every result here, so none may change.
package order

import (
	"github.com/reprise-ml/reprise/data/internal/digest"
	"github.com/reprise-ml/reprise/data/internal/schema"
)

// entryBytes is what a sequence costs the randomizer. It counts towards a
// window in bytes, or narrow rows would take several times the window.
const entryBytes = 16

// Config is all that an order depends on, besides the chunks.
type Config struct {
	Seed    uint64
	Shuffle bool
	// The size of the window, in one of these units.
	Chunks, Samples, Bytes int64
}

// Timeline holds what all the sweeps over a source have in common.
type Timeline struct {
	Numbering
	samples []int64  // in each chunk
	total   int64    // samples in a sweep
	weights []uint64 // of each chunk, in the window's unit
	weight  uint64   // of all of them
	window  uint64
	seed    uint64
	shuffle bool
}

// NewTimeline returns the timeline of a source with those chunks.
func NewTimeline(chunks []schema.Chunk, cfg Config) *Timeline {
	t := &Timeline{
		Numbering: NewNumbering(chunks), seed: cfg.Seed, shuffle: cfg.Shuffle,
		samples: make([]int64, len(chunks)), weights: make([]uint64, len(chunks)),
		window: uint64(max(cfg.Chunks, cfg.Samples, cfg.Bytes)),
	}
	for i, c := range chunks {
		t.samples[i] = c.Samples()
		t.total += t.samples[i]
		weight := int64(1)
		if cfg.Samples > 0 {
			weight = t.samples[i]
		} else if cfg.Bytes > 0 {
			weight = c.Bytes + entryBytes*int64(c.Sequences)
		}
		t.weights[i] = uint64(max(weight, 1))
		t.weight += t.weights[i]
	}
	return t
}

// Samples returns the number of samples in a sweep.
func (t *Timeline) Samples() int64 { return t.total }

// Covered reports whether the window holds all the data.
func (t *Timeline) Covered() bool { return t.window >= t.weight }

// Identity returns a checksum that is equal for timelines that order the same chunks alike.
func (t *Timeline) Identity() string {
	switch {
	case !t.shuffle:
		return digest.Of("in order")
	case t.Covered():
		return digest.Of("%d", t.seed)
	}
	return digest.Of("%d %d %d", t.seed, t.window, t.weights)
}

package data

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/layout"
	"github.com/reprise-ml/reprise/data/internal/order"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Config says how a [Reader] orders and batches its source. The zero value
// gives shuffled, padded batches of 32.
type Config struct {
	_ sealed.Growable

	// BatchSize is the most rows in a global batch: sequences when padded,
	// else packed rows or lanes. It is 32 if it and Budget are both 0.
	BatchSize int
	// Budget is the most samples in a padded batch, not counting the padding.
	// A sequence over the budget comes alone.
	Budget int
	// DropLast leaves out the batches at the end of a sweep that are short.
	DropLast bool

	// Layout arranges timed streams in a batch.
	Layout Layout
	// Steps is the length of the time axis of packed and truncated batches.
	Steps int
	// Buckets, in rising order, are the lengths to which a padded time axis is
	// rounded up. Each batch then holds sequences of one bucket. Sequences past
	// the last bucket share one more, rounded up to a multiple of the last.
	Buckets []int

	// Seed chooses the order, and the random numbers of Transform.
	Seed uint64
	// InOrder turns shuffling off.
	InOrder bool
	// Window is how much data is in memory and mixed at a time. The default
	// is 256 MiB.
	Window Window

	// Prefetch is how many batches are made ahead of the caller. The default is 2.
	Prefetch int
	// Transform changes each sequence on its way into a batch.
	Transform Transform
}

// Window is the size of the rolling window within which sequences are
// shuffled. Set one field. A window that covers the data gives a uniform
// shuffle, and keeps the chunks in memory from one sweep to the next.
type Window struct {
	_ sealed.Growable

	Chunks  int
	Samples int64
	Bytes   int64 // decoded
}

// Layout is a way to arrange sequences of uneven length in a batch. See
// [Batch] for the arrays that each one gives.
type Layout int

const (
	// Padded gives each sequence a row, filled up with zeros.
	Padded Layout = iota
	// Packed puts each sequence in the first row of Steps that has room for it.
	Packed
	// Truncated runs sequences end to end through BatchSize lanes, Steps at a
	// time. A long sequence goes on in its lane in the next batch.
	Truncated
)

const (
	defaultBatchSize   = 32
	defaultPrefetch    = 2
	defaultWindowBytes = 256 << 20

	// maxSetting keeps products of settings inside an int64.
	maxSetting = 1 << 30
	// maxHeld bounds lanes and prefetched batches, which cost memory even while empty.
	maxHeld = 1 << 20
)

func (c *Config) setDefaults() {
	c.Buckets = slices.Clone(c.Buckets)
	if c.BatchSize == 0 && c.Budget == 0 {
		c.BatchSize = defaultBatchSize
	}
	if c.Prefetch == 0 {
		c.Prefetch = defaultPrefetch
	}
	if w := c.Window; w.Chunks == 0 && w.Samples == 0 && w.Bytes == 0 {
		c.Window.Bytes = defaultWindowBytes
	}
}

func (c *Config) check() error {
	w := c.Window
	switch {
	case min(c.BatchSize, c.Budget, c.Steps, c.Prefetch) < 0:
		return errors.New("BatchSize, Budget, Steps and Prefetch cannot be negative")
	case c.Steps > maxSetting || c.Prefetch > maxHeld || c.Layout != Padded && c.BatchSize > maxHeld:
		return errors.Errorf("Steps is limited to %d, and Prefetch, packed rows and lanes to %d", maxSetting, maxHeld)
	case min(int64(w.Chunks), w.Samples, w.Bytes) < 0,
		int64(w.Chunks)+w.Samples+w.Bytes != max(int64(w.Chunks), w.Samples, w.Bytes):
		return errors.Errorf("Window has %d Chunks, %d Samples and %d Bytes: give one positive size", w.Chunks, w.Samples, w.Bytes)
	case c.Layout < Padded || c.Layout > Truncated:
		return errors.Errorf("%d is not a Layout", c.Layout)
	case c.Layout == Padded && c.Steps > 0:
		return errors.New("Steps is for the Packed and Truncated layouts; to pad to a fixed length, use Buckets")
	case c.Layout != Padded && c.Steps == 0:
		return errors.New("the Packed and Truncated layouts need Steps")
	case c.Layout != Padded && (c.Budget > 0 || len(c.Buckets) > 0):
		return errors.New("Budget and Buckets are for the Padded layout")
	}
	for i, b := range c.Buckets {
		if b <= 0 || b > maxSetting || i > 0 && b <= c.Buckets[i-1] {
			return errors.Errorf("Buckets is %v: give rising lengths from 1 to %d", c.Buckets, maxSetting)
		}
	}
	return nil
}

func (c *Config) order() order.Config {
	return order.Config{Seed: c.Seed, Shuffle: !c.InOrder, Chunks: int64(c.Window.Chunks), Samples: c.Window.Samples, Bytes: c.Window.Bytes}
}

func (c *Config) layout() layout.Config {
	return layout.Config{
		Kind: layout.Kind(c.Layout), BatchSize: c.BatchSize, Budget: c.Budget, Steps: c.Steps, Buckets: c.Buckets, DropLast: c.DropLast,
	}
}

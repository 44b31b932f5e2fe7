package data

import (
	"context"
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/layout"
	"github.com/reprise-ml/reprise/data/internal/order"
)

// Reader makes batches from a source. It has no position of its own: each
// loop says where to start. So a Reader is safe to share, and any sweep can be
// read again.
//
// # Order
//
// Each sweep shuffles the chunks and lays them end to end, which gives each a place.
// Sequences then come in the order of
//
//	the place of their chunk + window × hash(seed, sweep, id)
//
// where the hash is in [0, 1). A window that covers the data drops the first term.
//
// # Memory
//
// Memory holds the window, and up to two more chunks for each of at most eight
// processors. A sequence that waits in a bucket, row or lane is copied out when its
// chunk leaves the window; the [Packed] layout keeps twice BatchSize rows open. [Zip]
// and [GroupBy] load a chunk of a file again where two of their own chunks share it,
// except for IDX, .npy and short overlaps.
type Reader struct {
	src      Source
	index    *Index
	cfg      Config
	streams  []Stream     // after the transform
	names    []arrayNames // of each stream's arrays
	timeline *order.Timeline
	identity identity
	former   func() (*Reader, error) // of the source's past
	resident []atomic.Pointer[Chunk] // nil unless the window covers the data

	interleaved interleaving
	separate    []int // the other streams

	rank, workers int
	released      chan *Batch
}

// NewReader returns a reader of src. It loads nothing yet.
func NewReader(src Source, cfg Config) (*Reader, error) {
	r, err := newReader(src, cfg)
	return r, here.Wrap(err)
}

func newReader(src Source, cfg Config) (*Reader, error) {
	cfg.setDefaults()
	if err := cfg.check(); err != nil {
		return nil, errors.Wrap(err, "Config")
	}
	index, err := indexOf(src)
	if err != nil {
		return nil, blamePresent(src, err)
	}
	r := &Reader{src: src, index: index, cfg: cfg, workers: 1, timeline: order.NewTimeline(index.plainChunks(), cfg.order())}
	if r.streams, err = cfg.Transform.result(index.Streams); err != nil {
		return nil, err
	}
	if r.names, err = nameArrays(r.streams); err != nil {
		return nil, err
	}
	if err := r.checkLayout(); err != nil {
		return nil, err
	}
	r.interleaved = newInterleaving(r.streams, &cfg)
	r.separate = placesBut(len(r.streams), r.interleaved)
	r.identity = newIdentity(index, r.timeline, &cfg)
	r.identity.Revised = pastOf(src) != nil
	r.former = sync.OnceValues(r.openFormer)
	r.released = make(chan *Batch, cfg.Prefetch+2)
	if r.timeline.Covered() {
		r.resident = make([]atomic.Pointer[Chunk], len(index.Chunks))
	}
	return r, nil
}

func (r *Reader) checkLayout() error {
	if r.timeline.Sequences() == 0 {
		return errors.New("the source has no sequences")
	}
	if r.cfg.Layout != Padded && !slices.ContainsFunc(r.streams, func(s Stream) bool { return s.Timed }) {
		return errors.New("the Packed and Truncated layouts need a timed stream, and the source has none")
	}
	if r.cfg.Layout != Packed {
		return nil
	}
	for chunk, c := range r.index.Chunks {
		if i := slices.IndexFunc(c.Lengths, func(n int32) bool { return int(n) > r.cfg.Steps }); i >= 0 {
			return errors.Errorf("sequence %d has %d samples, and a packed row has room for %d: raise Steps, or use the Truncated layout",
				r.timeline.FirstID(chunk)+int64(i), c.Lengths[i], r.cfg.Steps)
		}
	}
	return nil
}

// Shard returns the reader for one of several workers, whose rank counts from
// 0. It gets its share of the rows of each global batch. The share may have no
// rows; every worker still gets the same number of batches.
func (r *Reader) Shard(rank, workers int) (*Reader, error) {
	if rank < 0 || rank >= workers || workers > maxSetting {
		return nil, here.Errorf("there is no rank %d among %d workers", rank, workers)
	}
	if r.workers > 1 {
		return nil, here.Errorf("the reader is already that of rank %d among %d workers", r.rank, r.workers)
	}
	return r.share(rank, workers), nil
}

func (r *Reader) share(rank, workers int) *Reader {
	shard := *r
	shard.rank, shard.workers, shard.released = rank, workers, make(chan *Batch, cap(r.released))
	return &shard
}

// Streams describes the streams of the batches.
func (r *Reader) Streams() []Stream { return slices.Clone(r.streams) }

// Sequences returns the number of sequences in a sweep, for all workers together.
func (r *Reader) Sequences() int64 { return r.timeline.Sequences() }

// Samples returns the number of samples in a sweep, for all workers together.
func (r *Reader) Samples() int64 { return r.timeline.Samples() }

// Count returns the number of batches in a sweep. It loads nothing.
func (r *Reader) Count(sweep int) int64 {
	var n int64
	if cfg := &r.cfg; cfg.Layout == Padded && cfg.Budget == 0 && len(cfg.Buckets) == 0 {
		n = r.Sequences() / int64(cfg.BatchSize)
		if !cfg.DropLast && r.Sequences()%int64(cfg.BatchSize) > 0 {
			n++
		}
		return n
	}
	c := layout.NewCutter(r.timeline, r.cfg.layout())
	for c.Start(r.timeline.Sweep(sweep)); c.Next(); {
		n++
	}
	return n
}

// PositionAt seeks: it returns the position at an offset, in samples, on the
// timeline where the sweeps lie end to end. An offset inside a sequence moves
// to that sequence's end, and the offset reached is returned too. A new batch
// starts there. It loads nothing.
func (r *Reader) PositionAt(offset int64) (Position, int64, error) {
	total := max(r.Samples(), 1)
	if offset < 0 || offset/total >= math.MaxInt32 {
		return Position{}, 0, here.Errorf("offset %d is not on the timeline", offset)
	}
	sweep := int(offset / total)
	s := r.timeline.Sweep(sweep)
	s.SkipTo(0, offset%total)
	sequences, samples := s.Drawn()
	p := Position{positionState{Sweep: sweep, Drawn: sequences, identity: r.identity}}
	return p, int64(sweep)*total + samples, nil
}

// Sweep returns the batches of one sweep, counted from 0. It is short for
// Resume from [StartOf] that sweep.
func (r *Reader) Sweep(ctx context.Context, sweep int) iter.Seq2[*Batch, error] {
	return r.Resume(ctx, StartOf(sweep))
}

// Resume returns the batches from a position to the end of its sweep. They are
// made ahead in the background, which has stopped by the time the loop ends,
// however it ends. An error, that of a cancelled ctx included, comes last and
// with a nil batch.
func (r *Reader) Resume(ctx context.Context, from Position) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		background, stop := context.WithCancel(ctx)
		batches := make(chan *Batch, r.cfg.Prefetch-1)
		var err error
		go func() {
			defer close(batches)
			err = r.produce(background, from, batches)
		}()
		defer func() {
			stop()
			for b := range batches {
				b.Release()
			}
		}()
		for b := range batches {
			if ctx.Err() != nil {
				yield(nil, here.Wrap(ctx.Err()))
				return
			}
			if !yield(b, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, here.Wrap(err))
		}
	}
}

// Cycle is Resume, but goes on through one sweep after another until the loop
// breaks or fails. It suits a loop that counts steps rather than sweeps.
func (r *Reader) Cycle(ctx context.Context, from Position) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		for position, whole := from, false; ; position, whole = StartOf(position.Sweep()+1), true {
			empty := true
			for b, err := range r.Resume(ctx, position) {
				if empty = false; !yield(b, err) || err != nil {
					return
				}
			}
			if empty && whole {
				yield(nil, here.Errorf("a sweep has no batches: is the BatchSize more than the data, with DropLast?"))
				return
			}
		}
	}
}

// produce sends the batches from a position to the end of its sweep.
func (r *Reader) produce(ctx context.Context, from Position, batches chan<- *Batch) error {
	r, err := r.readerFor(from)
	if err != nil {
		return err
	}
	c, err := r.cutterAt(from)
	if err != nil {
		return err
	}
	sweep := r.timeline.Sweep(from.Sweep())
	sweep.SkipTo(from.state.Drawn, 0)
	c.Start(sweep)
	ctx, stop := context.WithCancel(ctx)
	m := &maker{r: r, number: from.Sweep(), sweep: sweep, cutter: c, store: newStore(r, sweep)}
	defer m.store.loaders.Wait()
	defer stop()
	for c.Next() {
		b, err := m.makeBatch(ctx)
		if err != nil {
			return err
		}
		select {
		case batches <- b:
		case <-ctx.Done():
			return errors.WithStack(ctx.Err())
		}
	}
	return nil
}

func (r *Reader) loadChunk(ctx context.Context, chunk int) (Chunk, error) {
	if r.resident != nil {
		if c := r.resident[chunk].Load(); c != nil {
			return *c, nil
		}
	}
	c, err := load(ctx, r.src, r.index, chunk)
	if err != nil {
		return nil, err
	}
	if c = r.interleaved.pack(c); r.resident != nil {
		r.resident[chunk].Store(&c)
	}
	return c, nil
}

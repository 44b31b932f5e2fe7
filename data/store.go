package data

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/layout"
	"github.com/reprise-ml/reprise/data/internal/order"
)

// maxLoaders bounds the chunks that load at once. Twice as many are asked for ahead of the window.
const maxLoaders = 8

// held is a chunk that is loading or loaded.
type held struct {
	ready chan struct{}
	seen  bool // ready, so that the channel need not be asked again
	chunk Chunk
	err   error
	// kept, if not nil, lists the only sequences that chunk still has.
	kept []int32
}

// store holds the chunks of one sweep's window, and loads the next ones in the
// background. One goroutine uses it.
type store struct {
	r       *Reader
	sweep   *order.Sweep
	held    []*held // by chunk number
	started int     // the shuffled chunks before this one have been asked for
	retired int     // those before this one have left the window
	strays  []int32 // chunks outside the window whose sequences wait for a batch
	turns   chan struct{}
	// queued is closed when the latest chunk asked for has got its turn. Turns go
	// in that order, so that no batch waits for chunks that are only prefetched.
	queued  chan struct{}
	loaders sync.WaitGroup
}

func newStore(r *Reader, sweep *order.Sweep) *store {
	low, _ := sweep.Window()
	return &store{
		r: r, sweep: sweep, held: make([]*held, len(sweep.Chunks())), started: low, retired: low,
		turns: make(chan struct{}, min(runtime.GOMAXPROCS(0), maxLoaders)),
	}
}

// prefetch starts to load the window and the chunks just after it.
func (s *store) prefetch(ctx context.Context) {
	_, high := s.sweep.Window()
	shuffled := s.sweep.Chunks()
	for end := min(high+2*cap(s.turns), len(shuffled)); s.started < end; s.started++ {
		if chunk := shuffled[s.started]; s.held[chunk] == nil {
			s.start(ctx, chunk)
		}
	}
}

func (s *store) start(ctx context.Context, chunk int) *held {
	h := &held{ready: make(chan struct{})}
	s.held[chunk] = h
	ahead, queued := s.queued, make(chan struct{})
	s.queued = queued
	s.loaders.Go(func() {
		defer close(h.ready)
		if ahead != nil {
			<-ahead
		}
		select {
		case s.turns <- struct{}{}:
			close(queued)
			h.chunk, h.err = s.r.loadChunk(ctx, chunk)
			<-s.turns
		case <-ctx.Done():
			close(queued)
			h.err = errors.WithStack(ctx.Err())
		}
	})
	return h
}

// sequence returns the chunk that holds r, and r's place in it.
func (s *store) sequence(ctx context.Context, r order.Ref) (Chunk, int, error) {
	h := s.held[r.Chunk]
	if h == nil { // it waited in a saved position
		h = s.start(ctx, int(r.Chunk))
		s.strays = append(s.strays, r.Chunk)
	}
	if !h.seen {
		<-h.ready
		h.seen = true
	}
	if h.kept == nil {
		return h.chunk, int(r.Index), h.err
	}
	i, _ := slices.BinarySearch(h.kept, r.Index)
	return h.chunk, i, h.err
}

// retire lets go of the chunks that have left the window. Of those with
// sequences still in the cutter's groups, it keeps a copy of just these.
func (s *store) retire(c *layout.Cutter) {
	low, _ := s.sweep.Window()
	fresh := s.retired < low || len(s.strays) > 0 && s.held[s.strays[len(s.strays)-1]].kept == nil
	if !fresh {
		return
	}
	for ; s.retired < low; s.retired++ {
		s.strays = append(s.strays, int32(s.sweep.Chunks()[s.retired]))
	}
	needed := c.WaitingByChunk()
	s.strays = slices.DeleteFunc(s.strays, func(chunk int32) bool {
		h := s.held[chunk]
		<-h.ready // or loads could pile up behind a worker that needs none of them
		if needed[chunk] == nil {
			s.held[chunk] = nil
			return true
		}
		if h.kept == nil && h.err == nil {
			h.kept = slices.Sorted(slices.Values(needed[chunk]))
			h.chunk = h.chunk.take(h.kept)
		}
		return false
	})
}

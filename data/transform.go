package data

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/order"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Transform changes each sequence on its way into a batch, as in augmentation.
type Transform struct {
	_ sealed.Growable

	// Func gets a copy of a sequence's dense streams, timed ones with their
	// time axis first, and changes, replaces or adds arrays. It may shorten a
	// sequence but not lengthen it. It runs on several sequences at once. The
	// numbers from rng depend only on the seed, the sweep and the sequence.
	Func func(sequence array.Map, rng *rand.Rand) error
	// Streams describes the dense streams that Func adds, or whose type or
	// shape it changes.
	Streams []Stream
}

// result returns the streams after the transform. The source's keep their places.
func (t Transform) result(streams []Stream) ([]Stream, error) {
	if t.Func == nil && len(t.Streams) > 0 {
		return nil, errors.New("Transform has Streams but no Func")
	}
	streams = slices.Clone(streams)
	for _, s := range t.Streams {
		i := slices.IndexFunc(streams, func(old Stream) bool { return old.Name == s.Name })
		switch {
		case s.Sparse:
			return nil, errors.Errorf("Transform cannot make the sparse stream %q", s.Name)
		case i < 0:
			streams = append(streams, s)
		default:
			streams[i] = s
		}
	}
	return streams, errors.Wrap(checkStreams(streams), "Transform")
}

// transformAll replaces the batch's sequences with transformed ones. A sequence
// that goes on in the next batch is carried there, not transformed again.
func (m *maker) transformAll(ctx context.Context) error {
	err := inParallel(ctx, len(m.sequences), func(i int) (err error) {
		r := m.plan.Pieces[i].Ref
		if seq, ok := m.carried[r]; ok {
			m.sequences[i] = seq
			return nil
		}
		m.sequences[i], err = m.transform(m.sequences[i], r)
		return errors.Wrapf(err, "transforming sequence %d", m.r.timeline.ID(r))
	})
	m.carried = map[order.Ref]loaded{}
	for i, p := range m.plan.Pieces {
		if p.From+p.N < m.r.timeline.Length(p.Ref) {
			m.carried[p.Ref] = m.sequences[i]
		}
	}
	return err
}

func (m *maker) transform(seq loaded, r order.Ref) (_ loaded, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = errors.Errorf("panic: %v", p)
		}
	}()
	chunk := seq.chunk.take([]int32{int32(seq.index)})
	arrays := array.Map{}
	for i, s := range m.r.index.Streams {
		if !s.Sparse && s.Timed {
			arrays[s.Name] = chunk[i].Values
		} else if !s.Sparse {
			arrays[s.Name] = array.Must(chunk[i].Values.Reshape(s.Shape...))
		}
	}
	if err := m.r.cfg.Transform.Func(arrays, order.Rand(m.r.cfg.Seed, m.number, m.r.timeline.ID(r))); err != nil {
		return loaded{}, err
	}
	chunk = append(chunk, make(Chunk, len(m.r.streams)-len(chunk))...)
	for i, s := range m.r.streams {
		if s.Sparse {
			continue
		}
		n, err := s.samplesIn(arrays[s.Name])
		if err != nil {
			return loaded{}, errors.Wrap(err, "the result differs from Transform.Streams")
		}
		chunk[i] = Column{Values: arrays[s.Name]}
		if s.Timed {
			if n > m.r.timeline.Length(r) {
				return loaded{}, errors.Errorf("%q has %d samples, but the sequence had %d and cannot grow", s.Name, n, m.r.timeline.Length(r))
			}
			chunk[i].Starts = []int32{0, int32(n)}
		}
		delete(arrays, s.Name)
	}
	for name := range arrays {
		return loaded{}, errors.Errorf("the new array %q must be described in Transform.Streams", name)
	}
	return loaded{chunk: chunk}, nil
}

// inParallel calls do for 0 to n-1 on all processors, and returns the error of
// the lowest number that failed.
func inParallel(ctx context.Context, n int, do func(i int) error) error {
	var (
		next   atomic.Int64
		failed atomic.Bool
		group  sync.WaitGroup
	)
	errs := make([]error, n)
	for range min(runtime.GOMAXPROCS(0), n) {
		group.Go(func() {
			for !failed.Load() && ctx.Err() == nil {
				i := int(next.Add(1) - 1)
				if i >= n {
					return
				}
				if errs[i] = do(i); errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	group.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return errors.WithStack(ctx.Err())
}

package data

import (
	"context"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/layout"
	"github.com/reprise-ml/reprise/data/internal/order"
)

const (
	// Sparse capacities grow by this factor, so that a run meets few of them.
	capacityStep = 4
	// maxBatchElements turns an absurd batch into an error rather than a crash.
	maxBatchElements = 1<<31 - 1
)

// loaded is a sequence in memory.
type loaded struct {
	chunk Chunk
	index int
}

// run says which samples of a column go where in a batch's [B, T] grid.
type run struct {
	column    *Column
	first, n  int // samples of the column
	cell      int // row*T + step
	repeating bool
}

func (r run) sample(i int) int {
	if r.repeating {
		return r.first
	}
	return r.first + i
}

// maker fills the batches of one sweep.
type maker struct {
	r      *Reader
	number int // of the sweep
	sweep  *order.Sweep
	cutter *layout.Cutter
	store  *store

	plan      layout.Plan // this worker's share
	sequences []loaded    // one for each piece
	carried   map[order.Ref]loaded
	runs      []run
	shape     []int
	rows      [][]int64 // of the interleaved streams
}

// makeBatch fills a batch from the cutter's current plan.
func (m *maker) makeBatch(ctx context.Context) (*Batch, error) {
	m.plan = m.cutter.Plan().Share(m.r.rank, m.r.workers)
	if err := m.fetch(ctx); err != nil {
		return nil, err
	}
	b := m.r.newBatch()
	b.Rows = m.plan.Rows
	for _, p := range m.plan.Pieces {
		b.IDs = append(b.IDs, m.r.timeline.ID(p.Ref))
		b.Samples += p.N
	}
	m.fillInterleaved(b)
	for _, i := range m.r.separate {
		if err := m.fillStream(b, i); err != nil {
			return nil, errors.Wrapf(err, "stream %q", m.r.streams[i].Name)
		}
	}
	b.position.Sweep, b.position.identity = m.number, m.r.identity
	b.position.Drawn, _ = m.sweep.Drawn()
	b.position.Waiting = m.cutter.AppendWaiting(b.position.Waiting[:0])
	b.progress = float64(m.cutter.Delivered()) / float64(max(m.r.Samples(), 1))
	low, high := m.sweep.Window()
	b.window = m.sweep.Chunks()[low:high]
	clear(m.sequences)
	m.store.retire(m.cutter)
	return b, nil
}

func (m *maker) fetch(ctx context.Context) error {
	m.store.prefetch(ctx)
	m.sequences = m.sequences[:0]
	for _, p := range m.plan.Pieces {
		chunk, index, err := m.store.sequence(ctx, p.Ref)
		if err != nil {
			return err
		}
		m.sequences = append(m.sequences, loaded{chunk, index})
	}
	if m.r.cfg.Transform.Func == nil {
		return nil
	}
	return m.transformAll(ctx)
}

func (m *maker) fillStream(b *Batch, i int) error {
	s, names := m.r.streams[i], &m.r.names[i]
	m.shape = append(m.shape[:0], m.plan.Rows)
	steps := 1
	if s.Timed || m.r.cfg.Layout != Padded {
		steps = m.plan.Steps
		m.shape = append(m.shape, steps)
	}
	m.findRuns(i, steps)
	sample := s.Shape
	if s.Sparse {
		sample = array.Shape{m.capacity()}
	}
	grid := len(m.shape)
	m.shape = append(m.shape, sample...)
	if float64(m.plan.Rows)*float64(steps)*float64(max(sample.Size(), 1)) > maxBatchElements {
		return errors.Errorf("a batch of shape %v is past the limit of %d elements: lower BatchSize or Steps, or set a Budget", m.shape, maxBatchElements)
	}
	if s.Sparse {
		m.fillSparse(b.zeros(names.ids, array.Int64, m.shape), b.zeros(names.values, s.DType, m.shape),
			b.zeros(names.counts, array.Int64, m.shape[:grid]))
	} else {
		m.fillDense(b.zeros(s.Name, s.DType, m.shape), sample.Size())
	}
	if s.Timed {
		m.markSteps(b, names)
	}
	return nil
}

// findRuns sets one run for each piece. A stream may be shorter than its sequence.
func (m *maker) findRuns(stream, steps int) {
	timed := m.r.streams[stream].Timed
	m.runs = m.runs[:0]
	for i := range m.plan.Pieces {
		p, seq := &m.plan.Pieces[i], &m.sequences[i]
		r := run{column: &seq.chunk[stream], first: seq.index, n: 1, cell: p.Row*steps + p.At}
		if timed {
			first, n := r.column.span(seq.index)
			r.first, r.n = first+min(p.From, n), min(max(n-p.From, 0), p.N)
		} else if m.r.cfg.Layout != Padded {
			r.n, r.repeating = p.N, true
		}
		m.runs = append(m.runs, r)
	}
}

func (m *maker) fillDense(dst *array.Array, width int) {
	for i := range m.runs {
		r := &m.runs[i]
		if !r.repeating {
			copyElements(dst, r.cell*width, r.column.Values, r.first*width, r.n*width)
			continue
		}
		for step := range r.n {
			copyElements(dst, (r.cell+step)*width, r.column.Values, r.first*width, width)
		}
	}
}

func (m *maker) capacity() int {
	capacity := capacityStep
	for _, r := range m.runs {
		for i := range r.n {
			j := r.sample(i)
			for int(r.column.Entries[j+1]-r.column.Entries[j]) > capacity {
				capacity *= capacityStep
			}
		}
	}
	return capacity
}

func (m *maker) fillSparse(idArray, values, countArray *array.Array) {
	ids, counts := array.Data[int64](idArray), array.Data[int64](countArray)
	capacity := m.shape[len(m.shape)-1]
	for _, r := range m.runs {
		for i := range r.n {
			j, at := r.sample(i), (r.cell+i)*capacity
			from, to := int(r.column.Entries[j]), int(r.column.Entries[j+1])
			for k, id := range r.column.IDs[from:to] {
				ids[at+k] = int64(id)
			}
			copyElements(values, at, r.column.Values, from, to-from)
			counts[r.cell+i] = int64(to - from)
		}
	}
}

// markSteps adds the arrays that say where a timed stream's sequences lie.
func (m *maker) markSteps(b *Batch, names *arrayNames) {
	grid := m.shape[:2]
	mask := array.Data[bool](b.zeros(names.mask, array.Bool, grid))
	lengths := array.Data[int64](b.zeros(names.lengths, array.Int64, grid[:1]))
	for i, r := range m.runs {
		for step := range r.n {
			mask[r.cell+step] = true
		}
		if p := m.plan.Pieces[i]; r.n > 0 {
			lengths[p.Row] = int64(p.At + r.n)
		}
	}
	if m.r.cfg.Layout == Padded {
		return
	}
	starts := array.Data[bool](b.zeros(names.starts, array.Bool, grid))
	positions := array.Data[int64](b.zeros(names.positions, array.Int64, grid))
	segments := array.Data[int64](b.zeros(names.segments, array.Int64, grid))
	var segment int64
	for i, r := range m.runs {
		p := m.plan.Pieces[i]
		if p.At == 0 {
			segment = 0
		}
		if p.N > 0 {
			segment++
		}
		for step := range r.n {
			starts[r.cell+step] = p.From+step == 0
			positions[r.cell+step] = int64(p.From + step)
			segments[r.cell+step] = segment
		}
	}
}

package window

import (
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// A blockTask works on the items [from, to), on behalf of a part.
type blockTask interface {
	block(w *parallel.Worker, part, from, to int)
}

// A schedule deals items out to parts in units, and hands them over in blocks.
type schedule struct {
	items, unit, block int
	cut                parallel.Cut
}

const maxParts = 256

// newSchedule takes the cost of an item in elements of a simple loop.
func newSchedule(items, unit, block, cost, limit int) schedule {
	return schedule{items, unit, block, parallel.CutOf(mathx.CeilDiv(items, unit), unit*cost, limit)}
}

func (s schedule) share(part int) (from, to int) {
	from, to = s.cut.Part(part)
	return from * s.unit, min(to*s.unit, s.items)
}

type scheduled[B blockTask] struct {
	schedule schedule
	task     B
}

func execute[B blockTask](w *parallel.Worker, s schedule, task B) {
	parallel.For(w, s.cut.Parts, scheduled[B]{s, task})
}

func (s scheduled[B]) Run(w *parallel.Worker, part int) {
	mark := parallel.Mark(w)
	for from, end := s.schedule.share(part); from < end; from += s.schedule.block {
		s.task.block(w, part, from, min(from+s.schedule.block, end))
		parallel.Release(w, mark)
	}
}

// gathering schedules work that writes output positions.
func (w *Window) gathering(images, block, cost int) schedule {
	return newSchedule(images*w.out, block, block, cost, maxParts)
}

// scattering schedules work that adds to input positions. Windows overlap, so a part has whole images.
func (w *Window) scattering(images, block, cost int) schedule {
	return newSchedule(images*w.out, w.out, block, cost, maxParts)
}

// begun returns the input positions of the images that start in the output positions [from, to).
func (w *Window) begun(from, to int) (first, end int) {
	return mathx.CeilDiv(from, w.out) * w.in, mathx.CeilDiv(to, w.out) * w.in
}

// evenly cuts a schedule of few blocks, whose results do not depend on the cut, into equal
// shares for the threads. If those would be too short for a product, one part has all threads.
func (s schedule) evenly(w *parallel.Worker) schedule {
	const leastShare, enoughRounds = 24, 8
	threads := parallel.Width(w)
	switch parts := mathx.CeilDiv(s.cut.Parts, threads) * threads; {
	case s.cut.Parts < s.cut.N || s.cut.N > enoughRounds*threads:
	case s.items >= leastShare*parts:
		s.unit, s.cut = 1, parallel.Cut{N: s.items, Parts: parts}
	default:
		s.cut.Parts, s.block = 1, s.items
	}
	return s
}

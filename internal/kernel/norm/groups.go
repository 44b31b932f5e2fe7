package norm

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// Groups normalizes a [sets, Rows, channels] array over the rows of one set
// and the channels of one group. Group norm has a set for each sample, and
// batch norm has one set, and a group for each channel.
type Groups[T array.Float] struct {
	X, Weight    []T
	Rows, Groups int
	Epsilon      float64

	// Narrow is for an input that was kept in bfloat16. It is widened a block at a time, and X then only gives the length.
	Narrow []uint16
}

// Forward computes the result, and the [sets, Groups] means and variances.
func (n Groups[T]) Forward(w *parallel.Worker, dst, means, variances, bias []T) {
	p := n.newPass(w, dst, nil)
	size := p.channels / n.Groups
	for group := range p.sets * n.Groups {
		all := p.total(group*size, size)
		means[group], variances[group] = T(all.mean), T(all.squares/all.count)
		scale, residue := n.scale(all), all.mean-float64(means[group])
		for i := group * size; i < (group+1)*size; i++ {
			slope := scale * float64(n.Weight[i%p.channels])
			p.centre[i], p.slope[i], p.shift[i] = means[group], T(slope), bias[i%p.channels]-T(residue*slope)
		}
	}
	parallel.For(w, p.sets*p.cut.Parts, applyTask[T](p))
}

// Grad computes the gradients of Forward, given g for its result.
func (n Groups[T]) Grad(w *parallel.Worker, d Gradients[T], g []T) {
	p := n.newPass(w, d.X, g)
	size := p.channels / n.Groups
	for first := 0; first < p.sets*p.channels; first += size {
		all := p.total(first, size)
		scale := n.scale(all)
		var level, tilt float64 // the sums of g·weight, and of that times the standardized x
		for i := first; i < first+size; i++ {
			m, weight := p.moments[i], float64(n.Weight[i%p.channels])
			dWeight := (m.products + (m.mean-all.mean)*m.grads) * scale
			d.Weight[i], d.Bias[i], p.gain[i] = T(dWeight), T(m.grads), T(weight*scale)
			level, tilt = level+weight*m.grads, tilt+weight*dWeight
		}
		centre, slope := T(all.mean), -tilt/all.count*scale*scale
		shift := -level/all.count*scale - slope*(all.mean-float64(centre))
		for i := first; i < first+size; i++ {
			p.centre[i], p.slope[i], p.shift[i] = centre, T(slope), T(shift)
		}
	}
	parallel.For(w, p.sets*p.cut.Parts, applyTask[T](p))
}

func (n Groups[T]) scale(m moments) float64 { return 1 / math.Sqrt(m.squares/m.count+n.Epsilon) }

// A pass ends by setting dst = (x − centre)·slope + shift + g·gain, where the
// factors, like the moments, are [sets, channels].
type pass[T array.Float] struct {
	dst, x, g                  []T
	narrow                     []uint16
	sets, channels             int
	cut                        parallel.Cut // of one set's rows
	moments                    []moments
	centre, slope, shift, gain []T
}

// newPass computes the moments.
func (n Groups[T]) newPass(w *parallel.Worker, dst, g []T) pass[T] {
	// Fewer rows would cost less than their moments, and so few are worth it only to keep some threads busy.
	const leastRows, ampleRows, someThreads = 96, 512, 16
	channels := len(n.Weight)
	p := pass[T]{dst: dst, x: n.X, g: g, narrow: n.Narrow, sets: len(n.X) / channels / n.Rows, channels: channels}
	p.cut = parallel.CutOf(n.Rows, channels, min(n.Rows/leastRows, max(n.Rows/ampleRows, someThreads), maxParts/p.sets))
	cells, parts := p.sets*channels, p.cut.Parts
	p.centre, p.slope = parallel.Scratch[T](w, cells), parallel.Scratch[T](w, cells)
	p.shift, p.gain = parallel.Scratch[T](w, cells), parallel.Scratch[T](w, cells)
	p.moments = newTable(w, parts*cells)
	parallel.For(w, p.sets*parts, summaryTask[T](p))
	const mergeCost = 32
	merging := mergeTask{p.moments, parts, parallel.CutOf(cells, (parts-1)*mergeCost, maxParts)}
	parallel.For(w, merging.cut.Parts, merging)
	return p
}

// A mergeTask merges the moments of all parts into those of the first, in order.
type mergeTask struct {
	moments []moments
	parts   int
	cut     parallel.Cut // of a part's cells
}

func (t mergeTask) Run(_ *parallel.Worker, task int) {
	from, to := t.cut.Part(task)
	for part := 1; part < t.parts; part++ {
		for i := from; i < to; i++ {
			t.moments[i].merge(t.moments[part*t.cut.N+i])
		}
	}
}

// total merges the moments of count neighbouring channels.
func (p *pass[T]) total(first, count int) (all moments) {
	for i := range count {
		all.merge(p.moments[first+i])
	}
	return all
}

// share returns the set of a task, its part of that, and its elements of x.
func (p *pass[T]) share(task int) (set, part, from, to int) {
	set, part = task/p.cut.Parts, task%p.cut.Parts
	from, to = p.cut.Part(part)
	return set, part, (set*p.cut.N + from) * p.channels, (set*p.cut.N + to) * p.channels
}

type summaryTask[T array.Float] pass[T]

func (t summaryTask[T]) Run(w *parallel.Worker, task int) {
	set, part, from, to := (*pass[T])(&t).share(task)
	const blockStrips = 128 // Sums in T have at most this many terms.
	dst, mark, block := t.moments[(part*t.sets+set)*t.channels:][:t.channels], parallel.Mark(w), blockStrips*stripOf(t.channels)
	clear(dst)
	for ; from < to; from += block {
		x, g := (*pass[T])(&t).inputs(w, from, min(from+block, to))
		mergeBlock(w, dst, x, g, t.channels)
		parallel.Release(w, mark)
	}
}

// inputs returns some elements of x, which may take scratch memory, and of g, which may be empty.
func (p *pass[T]) inputs(w *parallel.Worker, from, to int) (x, g []T) {
	if x = p.x[from:to]; p.narrow != nil {
		x = parallel.Scratch[T](w, to-from)
		kernel.FromBFloat16(raw.As[float32](x), p.narrow[from:to])
	}
	return x, p.g[min(from, len(p.g)):min(to, len(p.g))]
}

type applyTask[T array.Float] pass[T]

func (t applyTask[T]) Run(w *parallel.Worker, task int) {
	set, _, from, to := (*pass[T])(&t).share(task)
	width := min(stripOf(t.channels), to-from)
	stripFor := func(factors []T) []T {
		strip := parallel.Scratch[T](w, width)
		copy(strip, factors[set*t.channels:][:t.channels])
		repeat(strip, t.channels)
		return strip
	}
	r := kernel.Rescaling[T]{Centre: stripFor(t.centre), Slope: stripFor(t.slope), Shift: stripFor(t.shift), Gain: stripFor(t.gain)}
	const blockStrips = 16 // A widened block stays in the first-level cache.
	for mark := parallel.Mark(w); from < to; parallel.Release(w, mark) {
		count := min((to-from)/width, blockStrips) * width
		if count == 0 {
			count, r.Centre = to-from, r.Centre[:to-from]
		}
		x, g := (*pass[T])(&t).inputs(w, from, from+count)
		r.Apply(t.dst[from:][:count], x, g)
		from += count
	}
}

// after returns the elements of g from i on. g may be empty.
func after[T array.Float](g []T, i int) []T { return g[min(i, len(g)):] }

package window

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// A depthwise convolution has a group for each channel, and so is a pooling with a weight for each tap.

// Depthwise reports whether c is such a one. It has no products, and so takes no Arithmetic.
func (c Conv[T]) Depthwise() bool { return c.Groups > 1 && c.Groups == c.In && c.Groups == c.Out }

func (c Conv[T]) channelwise() Pool[T] { return Pool[T]{c.Window, c.Images, c.In} }

// tapOf repeats the weights of a run's tap.
func (c Conv[T]) tapOf(weight []T, r run) kernel.Rows[T] {
	return kernel.RowsOf(weight[r.tap*c.In:], 0)
}

// filterPositions is how many output positions are still in the cache for what follows.
func (c Conv[T]) filterPositions() int {
	const blockLen, least = 6 << 10, 32
	return max(blockLen/c.In, least)
}

type depthwiseTask[T array.Float] convolving[T]

func (t depthwiseTask[T]) block(w *parallel.Worker, _, from, to int) {
	c := &t.conv
	if t.bias == nil {
		t.bias = parallel.Scratch[T](w, c.In)
		clear(t.bias)
	}
	for line := from / c.last.Out; line*c.last.Out < to; line++ {
		start := line * c.last.Out
		for _, s := range c.stretches {
			if s.from, s.to = max(s.from, from-start), min(s.to, to-start); s.from < s.to {
				t.filter(line, s)
			}
		}
	}
	if t.then.Ceiling == 0 {
		t.then.Run(w, from*c.In, to*c.In)
	}
}

// upcoming returns a span's share of the input lines from a position on, unless the input is likely to be in the cache.
func (t *depthwiseTask[T]) upcoming(position int, s span) kernel.Upcoming {
	c := &t.conv
	const cachedLen, mostTimes = 1 << 21, 4
	if len(t.x.Data) <= cachedLen {
		return kernel.Upcoming{}
	}
	times := min(max(c.in/c.out, 1), mostTimes)
	return kernel.Upcoming{Offset: (position + s.from*times) * c.In, Times: times}
}

// filter computes a span of an output line, with all of its taps.
func (t *depthwiseTask[T]) filter(line int, s span) {
	c := &t.conv
	var room [32]kernel.Tap
	a, count, taps := c.last, s.to-s.from, room[:0]
	dst, start := kernel.RowsOf(t.dst[(line*a.Out+s.from)*c.In:], c.In), kernel.RowsOf(t.bias, 0)
	image, sources := c.sourcesOf(line)
	next := t.upcoming(image*c.in+(slices.Max(sources)+1)*a.In, s)
	flush := func(ceiling kernel.Ceiling) {
		kernel.FilterRows(dst, start, kernel.RowsOf(t.x.Data, a.Stride*c.In), t.weight, taps, ceiling, next, count, c.In)
		start, taps = dst, room[:0]
	}
	for outer, source := range sources {
		for tap := s.tap; source >= 0 && tap < s.tap+s.taps; tap++ {
			if len(taps) == len(room) {
				flush(0)
			}
			in := image*c.in + source*a.In + s.from*a.Stride + tap*a.Dilation - a.Pad
			taps = append(taps, kernel.Tap{Input: in * c.In, Weights: (outer*a.Size + tap) * c.In})
		}
	}
	flush(t.then.Ceiling)
}

type depthwiseTransposedTask[T array.Float] convolving[T]

func (t depthwiseTransposedTask[T]) block(_ *parallel.Worker, _, from, to int) {
	c := &t.conv
	p := c.channelwise()
	first, end := c.begun(from, to)
	startWithBias(p.positions(t.dst, first, end), t.bias)
	g := p.positions(t.g.Data, from, to)
	c.walk(from, to, func(r run) {
		kernel.MulAddRows(p.inputs(t.dst, r), p.outputs(g, r), c.tapOf(t.weight, r), r.count, c.In)
	})
}

type depthwiseGradTask[T array.Float] summing[T]

func (t depthwiseGradTask[T]) block(w *parallel.Worker, part, from, to int) {
	c := &t.conv
	p := c.channelwise()
	dWeight, dBias, started := t.sums.of(part, from)
	// The block has a sum of its own, so that rounding errors grow only slowly.
	g, own := p.positions(t.g.Data, from, to), parallel.Scratch[T](w, len(dWeight))
	clear(own)
	c.walk(from, to, func(r run) {
		kernel.MulAddRows(c.tapOf(own, r), p.inputs(t.x.Data, r), p.outputs(g, r), r.count, c.In)
	})
	if started {
		kernel.Add(dWeight, dWeight, own)
	} else {
		copy(dWeight, own)
	}
	sumPositions(w, dBias, t.g.matrix(from*c.Out, to-from, c.Out, c.Out), started)
}

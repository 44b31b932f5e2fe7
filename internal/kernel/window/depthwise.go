package window

import (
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

type depthwiseTask[T array.Float] convolving[T]

func (t depthwiseTask[T]) block(_ *parallel.Worker, _, from, to int) {
	p := t.channelwise()
	dst := p.positions(t.dst, from, to)
	startWithBias(dst, t.bias)
	t.walk(from, to, func(r run) {
		kernel.MulAddRows(p.outputs(dst, r), p.inputs(t.x.Data, r), t.tapOf(t.weight, r), r.count, t.In)
	})
}

type depthwiseTransposedTask[T array.Float] convolving[T]

func (t depthwiseTransposedTask[T]) block(_ *parallel.Worker, _, from, to int) {
	p := t.channelwise()
	first, end := t.begun(from, to)
	startWithBias(p.positions(t.dst, first, end), t.bias)
	g := p.positions(t.g.Data, from, to)
	t.walk(from, to, func(r run) {
		kernel.MulAddRows(p.inputs(t.dst, r), p.outputs(g, r), t.tapOf(t.weight, r), r.count, t.In)
	})
}

type depthwiseGradTask[T array.Float] summing[T]

func (t depthwiseGradTask[T]) block(w *parallel.Worker, part, from, to int) {
	p := t.channelwise()
	dWeight, dBias, started := t.sums.of(part, from)
	// The block has a sum of its own, so that rounding errors grow only slowly.
	g, own := p.positions(t.g.Data, from, to), parallel.Scratch[T](w, len(dWeight))
	clear(own)
	t.walk(from, to, func(r run) { kernel.MulAddRows(t.tapOf(own, r), p.inputs(t.x.Data, r), p.outputs(g, r), r.count, t.In) })
	if started {
		kernel.Add(dWeight, dWeight, own)
	} else {
		copy(dWeight, own)
	}
	sumPositions(w, dBias, t.g.matrix(from*t.Out, to-from, t.Out, t.Out), started)
}

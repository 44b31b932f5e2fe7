package window

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// The general convolution. For each group, it copies the windows of a block of
// positions into the rows of a matrix that stays in the cache, and multiplies.

func (c Conv[T]) patchLen() int { return c.taps * (c.In / c.Groups) }

func (c Conv[T]) blockPositions() int {
	if c.patchLen() <= 32 {
		return 192
	}
	return 96
}

// neighbouringTaps reports whether the taps of a line read one stretch of memory.
func (c Conv[T]) neighbouringTaps() bool { return c.Groups == 1 && c.last.Dilation == 1 }

// byTap reports whether the stretches that a position reads are too short for a
// vector. Patches are then stored transposed, so that copies run along the positions.
func (c Conv[T]) byTap() bool {
	const shortStretch = 4
	if c.neighbouringTaps() {
		return c.last.Size*c.In <= shortStretch
	}
	return c.In/c.Groups <= shortStretch
}

// newPatches returns a matrix for the windows of count positions.
func (c Conv[T]) newPatches(w *parallel.Worker, count int) kernel.Matrix[T] {
	data := parallel.Scratch[T](w, count*c.patchLen())
	if c.byTap() {
		return dense(data, c.patchLen(), count, count).T()
	}
	return dense(data, count, c.patchLen(), c.patchLen())
}

// move copies a group's channels of x into the patches or, if back is set, adds the patches to them.
func (c Conv[T]) move(x []T, patches kernel.Matrix[T], group, from int, back bool) {
	channels, step, to := c.In/c.Groups, c.last.Stride*c.In, from+patches.Rows
	spans, byTap := c.spans, c.byTap()
	if byTap && step == 1 && !back { // One channel: each run is a plain copy, too short for more than that.
		c.walk(from, to, func(r run) { copy(patches.Data[r.tap*patches.ColStride+r.out:][:r.count], x[r.in:]) })
		return
	}
	if c.neighbouringTaps() && !byTap {
		spans = c.joined
	}
	c.walkSpans(spans, from, to, func(r run) {
		pieces, width := 1, r.taps*channels
		if byTap {
			pieces, width = channels, 1
		}
		for i := range pieces {
			input := kernel.RowsOf(x[r.in*c.In+group*channels+i:], step)
			patch := kernel.RowsOf(patches.Data[r.out*patches.RowStride+(r.tap*channels+i)*patches.ColStride:], patches.RowStride)
			if back {
				kernel.AddRows(input, patch, r.count, width)
			} else {
				kernel.CopyRows(patch, input, r.count, width)
			}
		}
	})
}

// patches returns the windows of the positions [from, to) of x, for one group.
func (c Conv[T]) patches(w *parallel.Worker, x []T, group, from, to int) kernel.Matrix[T] {
	if c.pointwise() {
		return c.groupOf(x, c.In, group, from, to)
	}
	patches := c.newPatches(w, to-from)
	if c.padded {
		clear(patches.Data)
	}
	c.move(x, patches, group, from, false)
	return patches
}

// groupOf returns one group's columns of the rows [from, to) of a matrix.
func (c Conv[T]) groupOf(data []T, cols, group, from, to int) kernel.Matrix[T] {
	width := cols / c.Groups
	return dense(data[from*cols+group*width:], to-from, width, cols)
}

// packGroups packs the weights of each group, or their transposes, one after the other.
func (c Conv[T]) packGroups(w *parallel.Worker, weight []T, transposed bool) []T {
	matrix := func(group int) kernel.Matrix[T] {
		m := c.groupOf(weight, c.Out, group, 0, c.patchLen())
		if transposed {
			return m.T()
		}
		return m
	}
	size := kernel.PackedLen[T](matrix(0).Rows, matrix(0).Cols)
	packed := parallel.Scratch[T](w, c.Groups*size)
	for group := range c.Groups {
		kernel.Pack(w, packed[group*size:][:size], matrix(group))
	}
	return packed
}

// nth returns one of count equal parts of x.
func nth[T array.Float](x []T, i, count int) []T { return x[len(x)/count*i:][:len(x)/count] }

type patchTask[T array.Float] convolving[T]

func (t patchTask[T]) block(w *parallel.Worker, _, from, to int) {
	mark := parallel.Mark(w)
	for group := range t.Groups {
		patches := t.patches(w, t.x, group, from, to)
		kernel.GemmPacked(w, t.groupOf(t.dst, t.Out, group, from, to), patches, nth(t.weight, group, t.Groups), false)
		parallel.Release(w, mark)
	}
	addBias(t.dst[from*t.Out:to*t.Out], t.bias)
}

type patchTransposedTask[T array.Float] convolving[T]

func (t patchTransposedTask[T]) block(w *parallel.Worker, _, from, to int) {
	if t.pointwise() {
		for group := range t.Groups {
			dx, g := t.groupOf(t.dst, t.In, group, from, to), t.groupOf(t.g, t.Out, group, from, to)
			kernel.GemmPacked(w, dx, g, nth(t.weight, group, t.Groups), false)
		}
		addBias(t.dst[from*t.In:to*t.In], t.bias)
		return
	}
	first, end := t.begun(from, to)
	startWithBias(t.dst[first*t.In:end*t.In], t.bias)
	patches := t.newPatches(w, to-from)
	for group := range t.Groups {
		kernel.GemmPacked(w, patches, t.groupOf(t.g, t.Out, group, from, to), nth(t.weight, group, t.Groups), false)
		t.move(t.dst, patches, group, from, true)
	}
}

type patchGradTask[T array.Float] summing[T]

func (t patchGradTask[T]) block(w *parallel.Worker, part, from, to int) {
	dWeight, dBias, started := t.sums.of(part, from)
	mark := parallel.Mark(w)
	for group := range t.Groups {
		patches := t.patches(w, t.x, group, from, to)
		kernel.Gemm(w, t.groupOf(dWeight, t.Out, group, 0, t.patchLen()), patches.T(), t.groupOf(t.g, t.Out, group, from, to), started)
		parallel.Release(w, mark)
	}
	sumPositions(w, dBias, t.g[from*t.Out:to*t.Out], started)
}

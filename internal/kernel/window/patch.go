package window

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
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

// byTap reports whether the stretches that a position reads are too short for a
// vector. Patches are then stored transposed, so that copies run along the positions.
func (c Conv[T]) byTap() bool {
	const shortStretch = 4
	if c.Groups == 1 && c.last.Dilation == 1 { // The taps of a line read one stretch.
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

// A move copies a group's channels of x into the patches or, if back is set, adds the patches to them.
type move[E array.Number] struct {
	x           []E
	patches     kernel.Matrix[E]
	in, groups  int // the elements at a position of x, and their groups
	byTap, back bool
}

func (m move[E]) run(w *Window, group, from int) {
	channels, step, to, patches := m.in/m.groups, w.last.Stride*m.in, from+m.patches.Rows, m.patches
	if m.byTap && step == 1 && !m.back { // One channel: each run is a plain copy, too short for more than that.
		w.walk(from, to, func(r run) { copy(patches.Data[r.tap*patches.ColStride+r.out:][:r.count], m.x[r.in:]) })
		return
	}
	spans := w.spans
	if m.groups == 1 && !m.byTap {
		spans = w.joined
	}
	w.walkSpans(spans, from, to, func(r run) {
		pieces, width := 1, r.taps*channels
		if m.byTap {
			pieces, width = channels, 1
		}
		for i := range pieces {
			input := kernel.RowsOf(m.x[r.in*m.in+group*channels+i:], step)
			patch := kernel.RowsOf(patches.Data[r.out*patches.RowStride+(r.tap*channels+i)*patches.ColStride:], patches.RowStride)
			if m.back {
				kernel.AddRows(input, patch, r.count, width)
			} else {
				kernel.CopyRows(patch, input, r.count, width)
			}
		}
	})
}

// patches returns the windows of the positions [from, to) of x, for one group.
func (c Conv[T]) patches(w *parallel.Worker, x Input[T], group, from, to int) kernel.Operand {
	switch rows, cols := to-from, c.patchLen(); {
	case c.pointwise():
		return c.inputGroup(x, c.In, group, from, to)
	case x.isNarrow(): // It moves as bytes.
		data := parallel.Scratch[uint8](w, 2*rows*cols)
		if c.padded {
			clear(data)
		}
		patches := kernel.Matrix[uint8]{Data: data, Rows: rows, Cols: 2 * cols, RowStride: 2 * cols, ColStride: 1}
		move[uint8]{x: raw.As[uint8](x.BFloat16), patches: patches, in: 2 * c.In, groups: c.Groups}.run(c.Window, group, from)
		return Input[T]{BFloat16: raw.As[uint16](data)}.matrix(0, rows, cols, cols)
	default:
		patches := c.newPatches(w, rows)
		if c.padded {
			clear(patches.Data)
		}
		move[T]{x.Data, patches, c.In, c.Groups, c.byTap(), false}.run(c.Window, group, from)
		return patches.Operand()
	}
}

// groupOf returns one group's columns of the rows [from, to) of a matrix.
func (c Conv[T]) groupOf(data []T, cols, group, from, to int) kernel.Matrix[T] {
	width := cols / c.Groups
	return dense(data[from*cols+group*width:], to-from, width, cols)
}

func (c Conv[T]) inputGroup(x Input[T], cols, group, from, to int) kernel.Operand {
	width := cols / c.Groups
	return x.matrix(from*cols+group*width, to-from, width, cols)
}

func (c Conv[T]) method(accumulate bool) kernel.Method {
	return kernel.Method{Arithmetic: c.Arithmetic, Accumulate: accumulate, AnyCut: true}
}

// nth returns one of count equal parts of x.
func nth[T array.Float](x []T, i, count int) []T { return x[len(x)/count*i:][:len(x)/count] }

type patchTask[T array.Float] convolving[T]

func (t patchTask[T]) block(w *parallel.Worker, _, from, to int) {
	c := &t.conv
	mark, method := parallel.Mark(w), c.method(false)
	method.Ceiling = t.then.Ceiling
	for group := range c.Groups {
		if t.bias != nil {
			method.Bias = unsafe.Pointer(&nth(t.bias, group, c.Groups)[0])
		}
		kernel.Multiply(w, c.groupOf(t.dst, c.Out, group, from, to), c.patches(w, t.x, group, from, to), t.packed.at(group), method)
		parallel.Release(w, mark)
	}
	if t.then.Ceiling == 0 {
		t.then.Run(w, from*c.Out, to*c.Out)
	}
}

type patchTransposedTask[T array.Float] convolving[T]

func (t patchTransposedTask[T]) block(w *parallel.Worker, _, from, to int) {
	c := &t.conv
	if c.pointwise() {
		for group := range c.Groups {
			dx, g := c.groupOf(t.dst, c.In, group, from, to), c.inputGroup(t.g, c.Out, group, from, to)
			kernel.Multiply(w, dx, g, t.packed.at(group), c.method(false))
		}
		addBias(t.dst[from*c.In:to*c.In], t.bias)
		return
	}
	first, end := c.begun(from, to)
	startWithBias(t.dst[first*c.In:end*c.In], t.bias)
	patches := c.newPatches(w, to-from)
	for group := range c.Groups {
		kernel.Multiply(w, patches, c.inputGroup(t.g, c.Out, group, from, to), t.packed.at(group), c.method(false))
		move[T]{t.dst, patches, c.In, c.Groups, c.byTap(), true}.run(c.Window, group, from)
	}
}

type patchGradTask[T array.Float] summing[T]

func (t patchGradTask[T]) block(w *parallel.Worker, part, from, to int) {
	c := &t.conv
	dWeight, dBias, started := t.sums.of(part, from)
	mark := parallel.Mark(w)
	for group := range c.Groups {
		patches := c.patches(w, t.x, group, from, to)
		kernel.Multiply(w, c.groupOf(dWeight, c.Out, group, 0, c.patchLen()), patches.T(), c.inputGroup(t.g, c.Out, group, from, to), c.method(started))
		parallel.Release(w, mark)
	}
	sumPositions(w, dBias, t.g.matrix(from*c.Out, to-from, c.Out, c.Out), started)
}

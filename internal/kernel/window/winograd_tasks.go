package window

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// With small weights, each thread takes blocks of tiles through all the steps,
// in its own cache. With large ones, all threads take one step together on a
// larger batch, so that each reads only its own planes of the weights.

const (
	cachedWeights, largeWeights = 1 << 16, 1 << 18

	// A shared batch has about so many elements in each plane, but no fewer tiles than leastShared.
	sharedPlane, leastShared = 1 << 16, 384

	// sharedRows is the most rows of a plane's product that are one task.
	sharedRows = 192
)

func (t tiling[T]) weights() int { return planeCount * t.in * t.out }

// schedule picks blocks that stay in the second-level cache beside the weights,
// or, if those do not fit, blocks that make good use of each pass over them.
func (t tiling[T]) schedule(limit int) schedule {
	block := 48
	if t.weights() > cachedWeights || t.arithmetic == kernel.BFloat16 && kernel.FastBFloat16() {
		block = 96
	}
	return newSchedule(t.tiles(), block, block, t.weights()/productsPerElement, limit)
}

// eachShared starts and reads each shared batch in turn.
func (b *batch[T]) eachShared(w *parallel.Worker, rest func()) {
	batches := parallel.Cut{N: b.tiles(), Parts: mathx.CeilDiv(b.tiles(), max(sharedPlane/(b.in+b.out), leastShared))}
	mark := parallel.Mark(w)
	for i := range batches.Parts {
		from, to := batches.Part(i)
		b.start(w, from, to)
		execute(w, b.overTiles(), readTask[T](*b))
		rest()
		parallel.Release(w, mark)
	}
}

func (b *batch[T]) overTiles() schedule {
	return newSchedule(b.inputs.rows, 1, b.inputs.rows, planeCount*(b.in+b.out), maxParts)
}

type readTask[T array.Float] batch[T]

func (t readTask[T]) block(w *parallel.Worker, _, from, to int) { (*batch[T])(&t).read(w, from, to) }

type writeTask[T array.Float] batch[T]

func (t writeTask[T]) block(w *parallel.Worker, _, from, to int) { (*batch[T])(&t).write(w, from, to) }

// planeProducts are the products of a batch. Its tasks are some rows of one each.
type planeProducts[T array.Float] struct {
	c, a, b planes[T]         // for a gradient: the sums, and the planes of x and g
	weights packedMatrices[T] // or else, in place of b
	method  kernel.Method
	rows    parallel.Cut
}

func (p planeProducts[T]) share(w *parallel.Worker) {
	p.rows = parallel.Cut{N: p.c.rows, Parts: mathx.CeilDiv(p.c.rows, sharedRows)}
	if threads := parallel.Width(w); threads > planeCount/2 { // Rows have the same bits however they are cut.
		p.rows.Parts = max(p.rows.Parts, min(mathx.CeilDiv(2*threads, planeCount), p.c.rows))
	}
	parallel.For(w, planeCount*p.rows.Parts, p)
}

func (p planeProducts[T]) alone(w *parallel.Worker) {
	p.rows = parallel.Cut{N: p.c.rows, Parts: 1}
	for i := range planeCount {
		p.Run(w, i)
	}
}

func (p planeProducts[T]) Run(w *parallel.Worker, i int) {
	plane := i / p.rows.Parts
	from, to := p.rows.Part(i % p.rows.Parts)
	var b kernel.Operand
	a := p.a.operand(plane)
	if p.weights.data != nil {
		b = p.weights.at(plane)
	} else {
		a, b = a.T(), p.b.operand(plane)
	}
	c := dense(p.c.matrix(plane).Data[from*p.c.channels:], to-from, p.c.channels, p.c.channels)
	kernel.Multiply(w, c, a.Part(from, 0, to-from, a.Cols), b, p.method)
}

func (t tiling[T]) convolve(w *parallel.Worker, dst []T, x Input[T], bias []T, weights packedMatrices[T], then kernel.Sequel) {
	task := winogradTask[T]{batch[T]{tiling: t, x: x, dst: dst, bias: bias, then: then}, weights}
	if s := t.schedule(maxParts); t.weights() <= cachedWeights || t.weights() <= largeWeights && s.cut.Parts >= max(parallel.Width(w), 8) {
		execute(w, s, task)
		return
	}
	task.eachShared(w, func() {
		task.products().share(w)
		execute(w, task.overTiles(), writeTask[T](task.batch))
	})
}

type winogradTask[T array.Float] struct {
	batch[T]
	weights packedMatrices[T]
}

func (t *winogradTask[T]) products() planeProducts[T] {
	return planeProducts[T]{c: t.outputs, a: t.inputs, weights: t.weights, method: kernel.Method{Arithmetic: t.arithmetic, AnyCut: true}}
}

func (t winogradTask[T]) block(w *parallel.Worker, _, from, to int) {
	t.start(w, from, to)
	t.read(w, 0, to-from)
	t.products().alone(w)
	t.write(w, 0, to-from)
}

// winogradGrad sums the gradient of each plane's weights, and takes that back to the taps.
func (c Conv[T]) winogradGrad(w *parallel.Worker, dWeight, dBias []T, x, g Input[T]) {
	task := winogradGradTask[T]{batch: batch[T]{tiling: c.tiling(), x: x, g: g}}
	size := planeCount * planeStride(c.In*c.Out)
	s := task.schedule(sumLimit(size))
	task.sums = newPartialSums[T](w, s, size, c.Out)
	if s.cut.Parts > 1 || task.weights() <= cachedWeights {
		execute(w, s, task)
	} else {
		task.eachShared(w, func() { task.products(w, 0).share(w) })
	}
	overPieces(w, c, tapsTask[T]{c, dWeight, task.weightPlanes(task.sums.total(w, dBias))})
}

func (t tiling[T]) weightPlanes(data []T) planes[T] {
	return planes[T]{data, t.in, t.out, len(data) / planeCount, false}
}

type winogradGradTask[T array.Float] struct {
	batch[T]
	sums partialSums[T]
}

// products adds the batch to a part's gradient of the bias, and returns the products that do so for the weights.
func (t *winogradGradTask[T]) products(w *parallel.Worker, part int) planeProducts[T] {
	dWeight, dBias, started := t.sums.of(part, t.first)
	for i := 0; i < planeCount && !started; i++ {
		clear(nth(dWeight, i, planeCount)[t.in*t.out:]) // The gaps are summed too.
	}
	sumPositions(w, dBias, t.outputs.operand(biasPlane), started)
	return planeProducts[T]{c: t.weightPlanes(dWeight), a: t.inputs, b: t.outputs, method: kernel.Method{Arithmetic: t.arithmetic, Accumulate: started, AnyCut: true}}
}

func (t winogradGradTask[T]) block(w *parallel.Worker, part, from, to int) {
	t.start(w, from, to)
	t.read(w, 0, to-from)
	t.products(w, part).alone(w)
}

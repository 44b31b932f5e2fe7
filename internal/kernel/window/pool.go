package window

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// A Pool works on each channel by itself. It has an image, a channel and an
// output position at least.
type Pool[T array.Number] struct {
	*Window
	Images, Channels int
}

// blockPositions is how many output positions stay in the first-level cache while all taps pass.
func (p Pool[T]) blockPositions() int {
	const blockLen = 1 << 11
	if line := p.last.Out; line*p.Channels <= blockLen {
		return blockLen / (line * p.Channels) * line
	}
	return max(blockLen/p.Channels, 1)
}

func (p Pool[T]) overOutputs() schedule {
	return p.gathering(p.Images, p.blockPositions(), p.taps*p.Channels)
}

func (p Pool[T]) overImages() schedule {
	return p.scattering(p.Images, p.blockPositions(), p.taps*p.Channels)
}

// positions returns the elements of the positions [from, to).
func (p Pool[T]) positions(x []T, from, to int) []T { return x[from*p.Channels : to*p.Channels] }

// outputs returns a run's rows in a block of output positions.
func (p Pool[T]) outputs(block []T, r run) kernel.Rows[T] {
	return kernel.RowsOf(block[r.out*p.Channels:], p.Channels)
}

// inputs returns a run's rows in a whole input.
func (p Pool[T]) inputs(x []T, r run) kernel.Rows[T] {
	return kernel.RowsOf(x[r.in*p.Channels:], p.last.Stride*p.Channels)
}

// clearBegun clears the images of an input's gradient that a block starts.
func (p Pool[T]) clearBegun(dx []T, from, to int) {
	from, to = p.begun(from, to)
	clear(p.positions(dx, from, to))
}

// pooling holds the operands of a task: an input x, its result y, and the gradient g of that.
type pooling[T array.Number] struct {
	pool         Pool[T]
	dst, x, y, g []T
}

// Max sets dst to the greatest element of each window of x, or NaN if there is one.
func Max[T array.Number](w *parallel.Worker, p Pool[T], dst, x []T) {
	execute(w, p.overOutputs(), maxTask[T]{pool: p, dst: dst, x: x})
}

type maxTask[T array.Number] pooling[T]

func (t maxTask[T]) block(_ *parallel.Worker, _, from, to int) {
	p := &t.pool
	dst := p.positions(t.dst, from, to)
	kernel.Fill(dst, kernel.MaxOf[T](nil))
	p.walk(from, to, func(r run) { kernel.MaxRows(p.outputs(dst, r), p.inputs(t.x, r), r.count, p.Channels) })
}

// MaxGrad sets dx to the gradient of Max, which goes to the first of equal elements.
func MaxGrad[T array.Float](w *parallel.Worker, p Pool[T], dx, x, y, g []T) {
	execute(w, p.overImages(), maxGradTask[T]{p, dx, x, y, g})
}

type maxGradTask[T array.Float] pooling[T]

func (t maxGradTask[T]) block(w *parallel.Worker, _, from, to int) {
	p := &t.pool
	p.clearBegun(t.dst, from, to)
	y := p.positions(t.y, from, to)
	left := parallel.Scratch[T](w, len(y))
	copy(left, p.positions(t.g, from, to))
	p.walk(from, to, func(r run) {
		kernel.RouteRows(p.inputs(t.dst, r), p.outputs(left, r), p.inputs(t.x, r), p.outputs(y, r), r.count, p.Channels)
	})
}

// ArgMax sets dst to where in its image each result y of Max first occurs.
func ArgMax[T array.Number](w *parallel.Worker, p Pool[T], dst []int64, x, y []T) {
	execute(w, p.overOutputs(), argMaxTask[T]{p, dst, x, y})
}

type argMaxTask[T array.Number] struct {
	pool Pool[T]
	dst  []int64
	x, y []T
}

func (t argMaxTask[T]) block(_ *parallel.Worker, _, from, to int) {
	p := &t.pool
	dst, y := t.dst[from*p.Channels:to*p.Channels], p.positions(t.y, from, to)
	kernel.Fill(dst, -1)
	p.walk(from, to, func(r run) {
		for i := range r.count {
			place, first := int64((r.in+i*p.last.Stride)%p.in), (r.out+i)*p.Channels
			for c, v := range p.inputs(t.x, r).At(i, p.Channels) {
				if dst[first+c] < 0 && (v == y[first+c] || math.IsNaN(float64(v))) {
					dst[first+c] = place
				}
			}
		}
	})
}

// Sum sets dst to the sum of each window of x.
func Sum[T array.Float](w *parallel.Worker, p Pool[T], dst, x []T) {
	execute(w, p.overOutputs(), sumTask[T]{pool: p, dst: dst, x: x})
}

type sumTask[T array.Float] pooling[T]

func (t sumTask[T]) block(_ *parallel.Worker, _, from, to int) {
	p := &t.pool
	dst := p.positions(t.dst, from, to)
	clear(dst)
	p.walk(from, to, func(r run) { kernel.AddRows(p.outputs(dst, r), p.inputs(t.x, r), r.count, p.Channels) })
}

// SumGrad sets dx to the gradient of Sum.
func SumGrad[T array.Float](w *parallel.Worker, p Pool[T], dx, g []T) {
	execute(w, p.overImages(), sumGradTask[T]{pool: p, dst: dx, g: g})
}

type sumGradTask[T array.Float] pooling[T]

func (t sumGradTask[T]) block(_ *parallel.Worker, _, from, to int) {
	p := &t.pool
	p.clearBegun(t.dst, from, to)
	g := p.positions(t.g, from, to)
	p.walk(from, to, func(r run) { kernel.AddRows(p.inputs(t.dst, r), p.outputs(g, r), r.count, p.Channels) })
}

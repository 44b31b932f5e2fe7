package window

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// Winograd's F(2×2, 3×3) makes a 2×2 tile of the output with 16 multiplications
// for each pair of channels, not 36. A block of tiles is transformed into 16
// planes, each plane is one product, and the results are transformed back.

const planeCount, tapCount = 16, 9

// suitsWinograd reports whether the products that it saves outweigh the transforms.
func (c Conv[T]) suitsWinograd() bool {
	const leastChannels, leastTiles, leastPositionsPerTile = 16, 32, 2.5
	unsuited := func(a Axis) bool { return a.Size != 3 || a.Stride != 1 || a.Dilation != 1 }
	if len(c.axes) != 2 || slices.ContainsFunc(c.axes, unsuited) || c.Groups != 1 || min(c.In, c.Out) < leastChannels {
		return false
	}
	tiles := c.tiling().tiles()
	return kernel.FastTransforms[T]() && tiles >= leastTiles && float64(c.Images*c.out) >= leastPositionsPerTile*float64(tiles)
}

// winogradWeights returns the weights of each plane. Those of the transposed
// convolution are flipped along both axes, and map Out channels to In.
func (c Conv[T]) winogradWeights(w *parallel.Worker, weight []T, transposed bool) planes[T] {
	in, out := c.In, c.Out
	if transposed {
		in, out = out, in
	}
	weights := newPlanes[T](w, in, out)
	defer parallel.Release(w, parallel.Mark(w))
	if transposed {
		flipped := parallel.Scratch[T](w, len(weight))
		execute(w, newSchedule(tapCount, 1, 1, in*out, maxParts), flipTask[T]{flipped, weight, in, out})
		weight = flipped
	}
	transformTask[T]{kernel.WinogradWeights, weights.grids(0), tapGrids(weight, out), out}.run(w, in)
	return weights
}

// tapGrids returns a grid for each input channel of a weight.
func tapGrids[T array.Float](weight []T, out int) kernel.Grids[T] {
	return kernel.Grids[T]{Data: weight, Stride: out, Down: len(weight) / 3, Across: len(weight) / tapCount}
}

type flipTask[T array.Float] struct {
	dst, weight []T
	rows, cols  int // of each tap of dst
}

func (t flipTask[T]) block(_ *parallel.Worker, _, tap, _ int) {
	kernel.Transpose(nth(t.dst, tap, tapCount), nth(t.weight, tapCount-1-tap, tapCount), t.cols, t.rows, t.cols, t.rows)
}

type transformTask[T array.Float] struct {
	transform *kernel.Transform
	dst, src  kernel.Grids[T]
	channels  int
}

func (t transformTask[T]) run(w *parallel.Worker, grids int) {
	execute(w, newSchedule(grids, 1, grids, planeCount*t.channels, maxParts), t)
}

func (t transformTask[T]) block(_ *parallel.Worker, _, from, to int) {
	t.dst.Data, t.src.Data = t.dst.Data[from*t.dst.Stride:], t.src.Data[from*t.src.Stride:]
	kernel.ApplyTransform(t.transform, t.dst, t.src, to-from, t.channels)
}

// A tiling covers the outputs of a convolution with 2×2 tiles, counted in row-major order.
type tiling[T array.Float] struct {
	down, across    Axis
	images, in, out int
}

func (c Conv[T]) tiling() tiling[T] { return tiling[T]{c.axes[0], c.axes[1], c.Images, c.In, c.Out} }

// reversed returns the tiling of the transposed convolution.
func (t tiling[T]) reversed() tiling[T] {
	reverse := func(a Axis) Axis {
		a.In, a.Out, a.Pad = a.Out, a.In, a.Size-1-a.Pad
		return a
	}
	return tiling[T]{reverse(t.down), reverse(t.across), t.images, t.out, t.in}
}

func (t tiling[T]) tiles() int {
	return t.images * mathx.CeilDiv(t.down.Out, 2) * mathx.CeilDiv(t.across.Out, 2)
}

// schedule picks blocks that stay in the second-level cache beside the weights,
// or, if those do not fit, blocks that make good use of each pass over them.
func (t tiling[T]) schedule(limit int) schedule {
	const cachedWeights = 1 << 16
	block, weights := 48, planeCount*t.in*t.out
	if weights > cachedWeights {
		block = 96
	}
	return newSchedule(t.tiles(), block, block, weights/productsPerElement, limit)
}

// A strip is count neighbouring tiles. Their outputs start at (row, col) of an
// image, and the first is tile number index of its block.
type strip struct{ index, count, image, row, col int }

func (t tiling[T]) eachStrip(from, to int, visit func(strip)) {
	down, across := mathx.CeilDiv(t.down.Out, 2), mathx.CeilDiv(t.across.Out, 2)
	for tile := from; tile < to; {
		line, first := tile/across, tile%across
		s := strip{tile - from, min(across-first, to-tile), line / down, line % down * 2, first * 2}
		visit(s)
		tile += s.count
	}
}

// planes are 16 matrices: transformed weights, or a block's transformed tiles, one to a row.
type planes[T array.Float] struct {
	data                   []T
	rows, channels, stride int
}

func newPlanes[T array.Float](w *parallel.Worker, rows, channels int) planes[T] {
	stride := planeStride(rows * channels)
	return planes[T]{parallel.Scratch[T](w, planeCount*stride), rows, channels, stride}
}

// planeStride is an odd number of cache lines, which keeps the planes in different sets.
func planeStride(size int) int { return mathx.CeilDiv(size, 32)*32 + 16 }

func (p planes[T]) matrix(i int) kernel.Matrix[T] {
	return dense(p.data[i*p.stride:][:p.rows*p.channels], p.rows, p.channels, p.channels)
}

func (p planes[T]) grids(first int) kernel.Grids[T] {
	return kernel.Grids[T]{Data: p.data[first*p.channels:], Stride: p.channels, Down: 4 * p.stride, Across: p.stride}
}

// biasPlane reaches all four outputs of a tile with the factor 1.
const biasPlane = 5

// A picture is one image, or a copy of a part of one.
type picture[T array.Float] struct {
	data                 []T
	rows, cols, channels int
}

// A frame is a rectangle of positions, which may reach outside a picture.
type frame struct{ row, col, rows, cols int }

func (p picture[T]) holds(f frame) bool {
	return f.row >= 0 && f.col >= 0 && f.row+f.rows <= p.rows && f.col+f.cols <= p.cols
}

// grids returns the tiles that start at a position, two columns apart.
func (p picture[T]) grids(row, col int) kernel.Grids[T] {
	return kernel.Grids[T]{Data: p.data[(row*p.cols+col)*p.channels:], Stride: 2 * p.channels, Down: p.cols * p.channels, Across: p.channels}
}

func (p picture[T]) line(row, from, to int) []T {
	return p.data[(row*p.cols+from)*p.channels : (row*p.cols+to)*p.channels]
}

func (p picture[T]) blank(w *parallel.Worker, f frame) picture[T] {
	return picture[T]{parallel.Scratch[T](w, f.rows*f.cols*p.channels), f.rows, f.cols, p.channels}
}

// read returns the tiles of a frame, with zeros outside the picture.
func (p picture[T]) read(w *parallel.Worker, f frame) kernel.Grids[T] {
	if p.holds(f) {
		return p.grids(f.row, f.col)
	}
	part := p.blank(w, f)
	from, to := within(f.col, 1, f.cols, 0, p.cols)
	for i := range f.rows {
		if row := f.row + i; row < 0 || row >= p.rows || from == to {
			clear(part.line(i, 0, f.cols))
		} else {
			clear(part.line(i, 0, from))
			copy(part.line(i, from, to), p.line(row, f.col+from, f.col+to))
			clear(part.line(i, to, f.cols))
		}
	}
	return part.grids(0, 0)
}

func (t tiling[T]) output(y []T, s strip) (picture[T], frame) {
	return picture[T]{nth(y, s.image, t.images), t.down.Out, t.across.Out, t.out}, frame{s.row, s.col, 2, 2 * s.count}
}

// transformInputs returns the planes of the tiles [from, to) of x.
func (t tiling[T]) transformInputs(w *parallel.Worker, x []T, from, to int) planes[T] {
	inputs := newPlanes[T](w, to-from, t.in)
	mark := parallel.Mark(w)
	t.eachStrip(from, to, func(s strip) {
		image := picture[T]{nth(x, s.image, t.images), t.down.In, t.across.In, t.in}
		tiles := image.read(w, frame{s.row - t.down.Pad, s.col - t.across.Pad, 4, 2*s.count + 2})
		kernel.ApplyTransform(kernel.WinogradInput, inputs.grids(s.index), tiles, s.count, t.in)
		parallel.Release(w, mark)
	})
	return inputs
}

func (t tiling[T]) convolve(w *parallel.Worker, dst, x, bias []T, weights planes[T]) {
	execute(w, t.schedule(maxParts), winogradTask[T]{t, dst, x, bias, weights})
}

type winogradTask[T array.Float] struct {
	tiling[T]
	dst, x, bias []T
	weights      planes[T]
}

func (t winogradTask[T]) block(w *parallel.Worker, _, from, to int) {
	inputs, products := t.transformInputs(w, t.x, from, to), newPlanes[T](w, to-from, t.out)
	for i := range planeCount {
		kernel.Gemm(w, products.matrix(i), inputs.matrix(i), t.weights.matrix(i), false)
	}
	addBias(products.matrix(biasPlane).Data, t.bias)
	t.eachStrip(from, to, func(s strip) {
		image, f := t.output(t.dst, s)
		if image.holds(f) {
			kernel.ApplyTransform(kernel.WinogradOutput, image.grids(f.row, f.col), products.grids(s.index), s.count, t.out)
			return
		}
		part := image.blank(w, f)
		kernel.ApplyTransform(kernel.WinogradOutput, part.grids(0, 0), products.grids(s.index), s.count, t.out)
		for i := range min(f.rows, image.rows-f.row) {
			copy(image.line(f.row+i, f.col, min(f.col+f.cols, image.cols)), part.line(i, 0, f.cols))
		}
	})
}

// weightGrad sums the gradient of each plane's weights, and takes that back to the taps.
func (t tiling[T]) weightGrad(w *parallel.Worker, dWeight, dBias, x, g []T) {
	size := planeCount * planeStride(t.in*t.out)
	s := t.schedule(sumLimit(size))
	sums := newPartialSums[T](w, s, size, t.out)
	execute(w, s, winogradGradTask[T]{t, sums, x, g})
	transformTask[T]{kernel.WinogradTaps, tapGrids(dWeight, t.out), t.weightPlanes(sums.total(dBias)).grids(0), t.out}.run(w, t.in)
}

func (t tiling[T]) weightPlanes(data []T) planes[T] {
	return planes[T]{data, t.in, t.out, len(data) / planeCount}
}

type winogradGradTask[T array.Float] struct {
	tiling[T]
	sums partialSums[T]
	x, g []T
}

func (t winogradGradTask[T]) block(w *parallel.Worker, part, from, to int) {
	inputs, grads := t.transformInputs(w, t.x, from, to), newPlanes[T](w, to-from, t.out)
	t.eachStrip(from, to, func(s strip) {
		image, f := t.output(t.g, s)
		kernel.ApplyTransform(kernel.WinogradGrad, grads.grids(s.index), image.read(w, f), s.count, t.out)
	})
	dWeight, dBias, started := t.sums.of(part, from)
	for i := range planeCount {
		if !started {
			clear(nth(dWeight, i, planeCount)[t.in*t.out:]) // The gaps are summed too.
		}
		kernel.Gemm(w, t.weightPlanes(dWeight).matrix(i), inputs.matrix(i).T(), grads.matrix(i), started)
	}
	sumPositions(w, dBias, grads.matrix(biasPlane).Data, started)
}

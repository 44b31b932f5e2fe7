package window

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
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

// A tiling covers the outputs of a convolution with 2×2 tiles, counted in row-major order.
type tiling[T array.Float] struct {
	down, across    Axis
	images, in, out int
	arithmetic      kernel.Arithmetic
}

func (c Conv[T]) tiling() tiling[T] {
	return tiling[T]{c.axes[0], c.axes[1], c.Images, c.In, c.Out, c.Arithmetic}
}

// reversed returns the tiling of the transposed convolution.
func (t tiling[T]) reversed() tiling[T] {
	reverse := func(a Axis) Axis {
		a.In, a.Out, a.Pad = a.Out, a.In, a.Size-1-a.Pad
		return a
	}
	return tiling[T]{reverse(t.down), reverse(t.across), t.images, t.out, t.in, t.arithmetic}
}

func (t tiling[T]) tiles() int {
	return t.images * mathx.CeilDiv(t.down.Out, 2) * mathx.CeilDiv(t.across.Out, 2)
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
	rounded                bool // whether each element holds two channels, as bfloat16
}

func newPlanes[T array.Float](w *parallel.Worker, rows, channels int) planes[T] {
	stride := planeStride(rows * channels)
	return planes[T]{parallel.Scratch[T](w, planeCount*stride), rows, channels, stride, false}
}

// newFactors returns planes that only products read.
func newFactors[T array.Float](w *parallel.Worker, rows, channels int, arithmetic kernel.Arithmetic) planes[T] {
	if arithmetic != kernel.BFloat16 || !kernel.RoundsTransforms(channels) {
		return newPlanes[T](w, rows, channels)
	}
	p := newPlanes[T](w, rows, channels/2)
	p.channels, p.rounded = channels, true
	return p
}

// planeStride is an odd number of cache lines, which keeps the planes in different sets.
func planeStride(size int) int { return mathx.CeilDiv(size, 32)*32 + 16 }

func (p planes[T]) matrix(i int) kernel.Matrix[T] {
	return dense(p.data[i*p.stride:][:p.rows*p.channels], p.rows, p.channels, p.channels)
}

func (p planes[T]) operand(i int) kernel.Operand {
	if p.rounded {
		return Input[T]{BFloat16: raw.As[uint16](p.data[i*p.stride:])}.matrix(0, p.rows, p.channels, p.channels)
	}
	return p.matrix(i).Operand()
}

func (p planes[T]) grids(first int) kernel.Grids[T] {
	width := p.channels
	if p.rounded {
		width /= 2
	}
	return kernel.Grids[T]{Data: p.data[first*width:], Stride: width, Down: 4 * p.stride, Across: p.stride, Rounded: p.rounded}
}

// biasPlane reaches all four outputs of a tile with the factor 1.
const biasPlane = 5

func imageOf[T array.Float](x Input[T], image, rows, cols, channels int) picture[T] {
	return picture[T]{x.slice(image*rows*cols*channels, rows*cols*channels), rows, cols, channels}
}

func (t tiling[T]) output(y Input[T], s strip) (picture[T], frame) {
	return imageOf(y, s.image, t.down.Out, t.across.Out, t.out), frame{s.row, s.col, 2, 2 * s.count}
}

// A batch is the planes of some tiles, and the arrays that those come from and go to.
type batch[T array.Float] struct {
	tiling[T]
	x, g            Input[T] // g is nil unless the weight's gradient is wanted
	dst, bias       []T
	first           int // the tile in the planes' first rows
	inputs, outputs planes[T]
	then            kernel.Sequel
}

func (b *batch[T]) start(w *parallel.Worker, from, to int) {
	if b.first, b.inputs = from, newFactors[T](w, to-from, b.in, b.arithmetic); b.dst == nil {
		b.outputs = newFactors[T](w, to-from, b.out, b.arithmetic)
	} else {
		b.outputs = newPlanes[T](w, to-from, b.out)
	}
}

// read transforms some of the batch's tiles, counted from its first, into the planes.
func (b *batch[T]) read(w *parallel.Worker, from, to int) {
	mark := parallel.Mark(w)
	b.eachStrip(b.first+from, b.first+to, func(s strip) {
		tiles := imageOf(b.x, s.image, b.down.In, b.across.In, b.in).readFor(w, frame{s.row - b.down.Pad, s.col - b.across.Pad, 4, 2*s.count + 2}, b.inputs)
		kernel.ApplyTransform(kernel.WinogradInput, b.inputs.grids(from+s.index), tiles, s.count, b.in)
		if b.dst == nil {
			image, f := b.output(b.g, s)
			kernel.ApplyTransform(kernel.WinogradGrad, b.outputs.grids(from+s.index), image.readFor(w, f, b.outputs), s.count, b.out)
		}
		parallel.Release(w, mark)
	})
}

// write transforms some tiles back.
func (b *batch[T]) write(w *parallel.Worker, from, to int) {
	addBias(b.outputs.matrix(biasPlane).Data[from*b.out:to*b.out], b.bias)
	mark := parallel.Mark(w)
	b.eachStrip(b.first+from, b.first+to, func(s strip) {
		image, f := b.output(Input[T]{Data: b.dst}, s)
		if image.holds(f) {
			kernel.ApplyTransform(kernel.WinogradOutput, image.grids(f.row, f.col), b.outputs.grids(from+s.index), s.count, b.out)
		} else {
			part := image.blank(w, f)
			kernel.ApplyTransform(kernel.WinogradOutput, part.grids(0, 0), b.outputs.grids(from+s.index), s.count, b.out)
			image.write(f, part)
			parallel.Release(w, mark)
		}
		for row := f.row; row < min(f.row+f.rows, image.rows); row++ {
			line := (s.image*image.rows + row) * image.cols
			b.then.Run(w, (line+f.col)*b.out, (line+min(f.col+f.cols, image.cols))*b.out)
		}
	})
}

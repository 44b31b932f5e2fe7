package window

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// A weight is stored as [Out, In/Groups, taps], and products want the output
// channels last. It is turned round in pieces that stay in the cache.

// A Weight is the elements of one, which are of type T or else narrow floats.
type Weight struct {
	Base  unsafe.Pointer
	DType array.DType
}

// elements returns those of a weight as T, which may take scratch memory.
func (c Conv[T]) elements(w *parallel.Worker, weight Weight) []T {
	if !weight.DType.IsStorage() {
		return unsafe.Slice((*T)(weight.Base), c.Out*c.patchLen())
	}
	wide := parallel.Scratch[T](w, c.Out*c.patchLen())
	kernel.Widen(w, raw.As[float32](wide), kernel.Operand{Base: weight.Base, DType: weight.DType, Rows: c.Out, Cols: c.patchLen(), RowStride: c.patchLen(), ColStride: 1})
	return wide
}

// A piece is some channels of a weight, as [in, taps, out].
type piece[T array.Float] struct {
	data              []T
	firstIn, firstOut int
	in, taps, out     int
}

func (c Conv[T]) pieces() int {
	return mathx.CeilDiv(c.In/c.Groups, kernel.PartSide) * mathx.CeilDiv(c.Out, kernel.PartSide)
}

func (c Conv[T]) newPiece(w *parallel.Worker, i int) piece[T] {
	const side = kernel.PartSide
	down := mathx.CeilDiv(c.In/c.Groups, side)
	p := piece[T]{firstIn: i % down * side, firstOut: i / down * side, taps: c.taps}
	p.in, p.out = min(side, c.In/c.Groups-p.firstIn), min(side, c.Out-p.firstOut)
	p.data = parallel.Scratch[T](w, p.in*p.taps*p.out)
	return p
}

func (c Conv[T]) readPiece(w *parallel.Worker, weight []T, i int) piece[T] {
	p := c.newPiece(w, i)
	kernel.Transpose(p.data, weight[p.firstOut*c.patchLen()+p.firstIn*p.taps:], p.out, p.in*p.taps, p.out, c.patchLen())
	return p
}

func (c Conv[T]) writePiece(weight []T, p piece[T]) {
	kernel.Transpose(weight[p.firstOut*c.patchLen()+p.firstIn*p.taps:], p.data, p.in*p.taps, p.out, c.patchLen(), p.out)
}

// overPieces runs a task whose items are the pieces.
func overPieces[T array.Float, B blockTask](w *parallel.Worker, c Conv[T], task B) {
	execute(w, newSchedule(c.pieces(), 1, 1, 2*c.patchLen()*c.Out/c.pieces(), maxParts), task)
}

// A turnTask copies a weight to byTap, which is [taps, In/Groups, Out], or back.
type turnTask[T array.Float] struct {
	conv          Conv[T]
	weight, byTap []T
	back          bool
}

func (t turnTask[T]) block(w *parallel.Worker, _, i, _ int) {
	c := &t.conv
	var p piece[T]
	if t.back {
		p = c.newPiece(w, i)
	} else {
		p = c.readPiece(w, t.weight, i)
	}
	for tap := range p.taps {
		src := kernel.RowsOf(p.data[tap*p.out:], p.taps*p.out)
		dst := kernel.RowsOf(nth(t.byTap, tap, p.taps)[p.firstIn*c.Out+p.firstOut:], c.Out)
		if t.back {
			dst, src = src, dst
		}
		kernel.CopyRows(dst, src, p.in, p.out)
	}
	if t.back {
		c.writePiece(t.weight, p)
	}
}

// A layout is one of the forms that the kernels read a weight in.
type layout int

const (
	tapsFirst layout = iota
	packedGroups
	packedPlanes
)

// laidOut returns size elements that fill has made of the weight: in an earlier run, if it has stayed as it was.
func (c Conv[T]) laidOut(w *parallel.Worker, weight Weight, l layout, transposed bool, size int, fill func(dst, weight []T)) []T {
	recipe := lease.Recipe{Kind: "convolution", Numbers: [6]int{c.In, c.Out, c.Groups, c.taps, int(l), int(c.Arithmetic)}}
	if transposed {
		recipe.Kind = "transposed convolution"
	}
	var element T
	layOut := func(dst []T) {
		defer parallel.Release(w, parallel.Mark(w))
		fill(dst, c.elements(w, weight))
	}
	kept := parallel.Stable(w).Derived(weight.Base, recipe, size*int(unsafe.Sizeof(element)), func(dst []byte) { layOut(raw.As[T](dst)) })
	if kept != nil {
		return raw.As[T](kept)
	}
	dst := parallel.Scratch[T](w, size)
	layOut(dst)
	return dst
}

func (c Conv[T]) weightByTap(w *parallel.Worker, weight Weight) []T {
	return c.laidOut(w, weight, tapsFirst, false, c.Out*c.patchLen(), func(dst, weight []T) { overPieces(w, c, turnTask[T]{c, weight, dst, false}) })
}

// packedMatrices are some of one shape, one after the other.
type packedMatrices[T array.Float] struct {
	data             []T
	rows, cols, size int
	arithmetic       kernel.Arithmetic
}

// newPacked returns matrices without data, for in×out weights or their transposes.
func (c Conv[T]) newPacked(in, out int, transposed bool) packedMatrices[T] {
	if transposed {
		in, out = out, in
	}
	return packedMatrices[T]{nil, in, out, planeStride(kernel.PackedLen[T](in, out, c.Arithmetic)), c.Arithmetic}
}

func (p packedMatrices[T]) at(i int) kernel.Operand {
	return kernel.Packed(p.data[i*p.size:], p.rows, p.cols, p.arithmetic)
}

// packGroups packs the weights of each group, or their transposes.
func (c Conv[T]) packGroups(w *parallel.Worker, weight Weight, transposed bool) packedMatrices[T] {
	width := c.Out / c.Groups
	packed := c.newPacked(c.patchLen(), width, transposed)
	packed.data = c.laidOut(w, weight, packedGroups, transposed, c.Groups*packed.size, func(dst, weight []T) {
		all := dense(weight, c.Out, c.patchLen(), c.patchLen()).T()
		if c.taps > 1 && c.In > c.Groups {
			all = dense(parallel.Scratch[T](w, len(weight)), c.patchLen(), c.Out, c.Out)
			overPieces(w, c, turnTask[T]{c, weight, all.Data, false})
		}
		for group := range c.Groups {
			m := all.Operand().Part(0, group*width, all.Rows, width)
			if transposed {
				m = m.T()
			}
			kernel.Pack(w, dst[group*packed.size:], m, c.Arithmetic)
		}
	})
	return packed
}

// packPlanes packs the weights of each of Winograd's planes. Those of the
// transposed convolution are flipped along both axes, and map Out channels to In.
func (c Conv[T]) packPlanes(w *parallel.Worker, weight Weight, transposed bool) packedMatrices[T] {
	packed := c.newPacked(c.In, c.Out, transposed)
	packed.data = c.laidOut(w, weight, packedPlanes, transposed, planeCount*packed.size, func(dst, weight []T) {
		task := planesTask[T]{c, weight, packed, transposed}
		task.packed.data = dst
		overPieces(w, c, task)
	})
	return packed
}

func (p piece[T]) grids() kernel.Grids[T] {
	return kernel.Grids[T]{Data: p.data, Stride: tapCount * p.out, Down: 3 * p.out, Across: p.out}
}

type planesTask[T array.Float] struct {
	conv       Conv[T]
	weight     []T
	packed     packedMatrices[T]
	transposed bool
}

func (t planesTask[T]) block(w *parallel.Worker, _, i, _ int) {
	p := t.conv.readPiece(w, t.weight, i)
	planes := newPlanes[T](w, p.in, p.out)
	kernel.ApplyTransform(kernel.WinogradWeights, planes.grids(0), p.grids(), p.in, p.out)
	flipped := [4]int{3, 1, 2, 0} // The rows of the transform trade places so, when the taps do.
	for plane := range planeCount {
		part, top, left := planes.matrix(plane), p.firstIn, p.firstOut
		if t.transposed {
			part, top, left = planes.matrix(flipped[plane/4]*4+flipped[plane%4]).T(), left, top
		}
		kernel.PackPart[T](w, t.packed.at(plane), top, left, part.Operand(), t.conv.Arithmetic)
	}
}

// A tapsTask takes the gradients of the planes back to the weight.
type tapsTask[T array.Float] struct {
	conv    Conv[T]
	dWeight []T
	planes  planes[T]
}

func (t tapsTask[T]) block(w *parallel.Worker, _, i, _ int) {
	p := t.conv.newPiece(w, i)
	src := t.planes.grids(p.firstIn)
	src.Data = src.Data[p.firstOut:]
	kernel.ApplyTransform(kernel.WinogradTaps, p.grids(), src, p.in, p.out)
	t.conv.writePiece(t.dWeight, p)
}

package window

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// A Conv maps In channels to Out. Its weight is [Out, In/Groups, taps]. None of
// its arrays is empty, except that a bias may be nil.
type Conv[T array.Float] struct {
	*Window
	Images, In, Out, Groups int
	Arithmetic              kernel.Arithmetic
}

// convolving holds the operands of a task. x has In channels, and g has Out.
// Tasks do not embed conv: each would get a copy of its methods, which takes seconds to compile.
type convolving[T array.Float] struct {
	conv      Conv[T]
	x, g      Input[T]
	dst, bias []T
	weight    []T // by tap, if it is depthwise
	packed    packedMatrices[T]
	then      kernel.Sequel
}

// Forward sets dst to the convolution of x, plus the bias, and has then go over each part while it is in the cache.
func (c Conv[T]) Forward(w *parallel.Worker, dst []T, x Input[T], weight Weight, bias []T, then kernel.Sequel) {
	t := convolving[T]{conv: c, dst: dst, x: x, bias: bias, then: then}
	switch {
	case c.Depthwise():
		t.weight = c.weightByTap(w, weight)
		execute(w, c.gathering(c.Images, c.filterPositions(), c.taps*c.In).evenly(w), depthwiseTask[T](t))
	case c.suitsWinograd():
		c.tiling().convolve(w, dst, x, bias, c.packPlanes(w, weight, false), then)
	default:
		t.packed = c.packGroups(w, weight, false)
		execute(w, c.gathering(c.Images, c.blockPositions(), c.positionCost()).evenly(w), patchTask[T](t))
	}
}

// Transposed sets dx to the gradient of Forward's x, given g for its result,
// plus a bias for the In channels.
func (c Conv[T]) Transposed(w *parallel.Worker, dx []T, g Input[T], weight Weight, bias []T) {
	t := convolving[T]{conv: c, dst: dx, g: g, bias: bias}
	switch {
	case c.Depthwise():
		t.weight = c.weightByTap(w, weight)
		execute(w, c.channelwise().overImages(), depthwiseTransposedTask[T](t))
	case c.suitsWinograd():
		c.tiling().reversed().convolve(w, dx, g, bias, c.packPlanes(w, weight, true), kernel.Sequel{})
	default:
		t.packed = c.packGroups(w, weight, true)
		execute(w, c.scattering(c.Images, c.blockPositions(), c.positionCost()), patchTransposedTask[T](t))
	}
}

// WeightGrad sets dWeight and dBias to the gradients of Forward's weight and bias.
func (c Conv[T]) WeightGrad(w *parallel.Worker, dWeight, dBias []T, x, g Input[T]) {
	if c.suitsWinograd() {
		c.winogradGrad(w, dWeight, dBias, x, g)
		return
	}
	block, limit := c.blockPositions(), sumLimit(len(dWeight))
	if c.Depthwise() {
		block = c.channelwise().blockPositions()
	} else if limit == 1 { // Each block is a pass over all of the sums.
		block *= 4
	}
	s := newSchedule(c.Images*c.out, block, block, c.positionCost(), limit)
	sums := newPartialSums[T](w, s, len(dWeight), c.Out)
	if t := (summing[T]{c, sums, x, g}); c.Depthwise() {
		execute(w, s, depthwiseGradTask[T](t))
	} else {
		execute(w, s, patchGradTask[T](t))
	}
	overPieces(w, c, turnTask[T]{c, dWeight, sums.total(w, dBias), true})
}

// summing holds the operands of a task for the weight's gradient.
type summing[T array.Float] struct {
	conv Conv[T]
	sums partialSums[T]
	x, g Input[T]
}

// productsPerElement is how many multiply-adds of a product take as long as an element of a simple loop.
const productsPerElement = 8

func (c Conv[T]) positionCost() int { return c.patchLen()*c.Out/productsPerElement + c.Out }

// addBias adds a bias, unless it is nil, to each position of a block.
func addBias[T array.Float](block, bias []T) {
	if bias != nil {
		kernel.AddRows(kernel.RowsOf(block, len(bias)), kernel.RowsOf(bias, 0), len(block)/len(bias), len(bias))
	}
}

// startWithBias sets each position of a block to the bias, or to zero.
func startWithBias[T array.Float](block, bias []T) {
	if bias == nil {
		clear(block)
		return
	}
	for done := copy(block, bias); done < len(block); done *= 2 {
		copy(block[done:], block[:done])
	}
}

func dense[T array.Float](data []T, rows, cols, stride int) kernel.Matrix[T] {
	return kernel.Matrix[T]{Data: data, Rows: rows, Cols: cols, RowStride: stride, ColStride: 1}
}

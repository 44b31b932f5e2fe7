// Package softmax computes softmax, log-softmax and cross-entropy, and their
// gradients, over the rows of contiguous matrices that have a column at least.
package softmax

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// blockLen is how many elements are finished at a time, so that several passes
// over them stay in the first-level cache.
const blockLen = 1 << 11

// A blockTask works on the rows [from, to).
type blockTask interface {
	block(w *parallel.Worker, from, to int)
}

// blocks hands a task all rows, a block at a time.
type blocks[B blockTask] struct {
	task   B
	cut    parallel.Cut
	height int
}

func eachBlock[B blockTask](w *parallel.Worker, rows, cols int, task B) {
	const expCost, rowCost, maxParts = 2, 64, 1024
	cut := parallel.CutOf(rows, expCost*cols+rowCost, maxParts)
	parallel.For(w, cut.Parts, blocks[B]{task, cut, max(blockLen/cols, 1)})
}

func (b blocks[B]) Run(w *parallel.Worker, part int) {
	mark := parallel.Mark(w)
	for from, end := b.cut.Part(part); from < end; from += b.height {
		b.task.block(w, from, min(from+b.height, end))
		parallel.Release(w, mark)
	}
}

// operands are those of a function of rows, or of its gradient.
type operands[T array.Float] struct {
	dst, x, g []T
	cols      int
}

func rowsFrom[T array.Float](x []T, row, cols int) kernel.Rows[T] {
	return kernel.RowsOf(x[row*cols:], cols)
}

// Forward sets dst to the softmax of each row of x.
func Forward[T array.Float](w *parallel.Worker, dst, x []T, cols int) {
	eachBlock(w, len(x)/cols, cols, forward[T]{dst: dst, x: x, cols: cols})
}

type forward[T array.Float] operands[T]

func (t forward[T]) block(_ *parallel.Worker, from, to int) {
	kernel.SoftmaxRows(rowsFrom(t.dst, from, t.cols), rowsFrom(t.x, from, t.cols), to-from, t.cols)
}

// Grad sets dst to the gradient of Forward, given its result y and g for that.
func Grad[T array.Float](w *parallel.Worker, dst, y, g []T, cols int) {
	eachBlock(w, len(y)/cols, cols, grad[T]{dst, y, g, cols})
}

type grad[T array.Float] operands[T]

func (t grad[T]) block(_ *parallel.Worker, from, to int) {
	kernel.SoftmaxGradRows(rowsFrom(t.dst, from, t.cols), rowsFrom(t.g, from, t.cols), rowsFrom(t.x, from, t.cols), to-from, t.cols)
}

// LogForward sets dst to the logarithm of the softmax of each row of x.
func LogForward[T array.Float](w *parallel.Worker, dst, x []T, cols int) {
	eachBlock(w, len(x)/cols, cols, logForward[T]{dst: dst, x: x, cols: cols})
}

type logForward[T array.Float] operands[T]

func (t logForward[T]) block(w *parallel.Worker, from, to int) {
	dst, x := rowsFrom(t.dst, from, t.cols), rowsFrom(t.x, from, t.cols)
	peaks, logSums := exponentials(w, dst, x, to-from, t.cols)
	kernel.Log(logSums, logSums)
	for i, peak := range peaks {
		// Two steps, because a large peak would swallow the logarithm.
		row := dst.At(i, t.cols)
		kernel.Affine(row, x.At(i, t.cols), 1, -peak)
		kernel.Affine(row, row, 1, -logSums[i])
	}
}

// exponentials is kernel.ExpRows with the peaks and sums in scratch memory.
func exponentials[T array.Float](w *parallel.Worker, dst, x kernel.Rows[T], rows, cols int) (peaks, sums []T) {
	peaks, sums = parallel.Scratch[T](w, rows), parallel.Scratch[T](w, rows)
	kernel.ExpRows(dst, x, peaks, sums, cols)
	return peaks, sums
}

// LogGrad sets dst to the gradient of LogForward, given its result y and g for that.
func LogGrad[T array.Float](w *parallel.Worker, dst, y, g []T, cols int) {
	eachBlock(w, len(y)/cols, cols, logGrad[T]{dst, y, g, cols})
}

type logGrad[T array.Float] operands[T]

func (t logGrad[T]) block(_ *parallel.Worker, from, to int) {
	kernel.Exp(t.dst[from*t.cols:to*t.cols], t.x[from*t.cols:to*t.cols])
	for i := from; i < to; i++ {
		row, g := t.dst[i*t.cols:][:t.cols], t.g[i*t.cols:][:t.cols]
		kernel.Scale(row, row, -kernel.Sum(g))
		kernel.Add(row, row, g)
	}
}

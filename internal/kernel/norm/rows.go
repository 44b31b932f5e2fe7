// Package norm computes the normalization layers and their gradients on
// contiguous arrays that are not empty. Gradients recompute the statistics,
// which costs less than storing them. Sums are cut by shape alone.
package norm

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// maxParts bounds the partial sums of one set of rows.
const maxParts = 64

// Rows sets dst to the normalized rows of x, plus the bias.
func Rows[T array.Float](w *parallel.Worker, n kernel.Norm[T], dst, x, bias []T) {
	const cost = 2
	cut := parallel.CutOf(len(x)/len(bias), cost*len(bias), maxParts)
	parallel.For(w, cut.Parts, rowsTask[T]{n, dst, x, bias, cut})
}

type rowsTask[T array.Float] struct {
	norm         kernel.Norm[T]
	dst, x, bias []T
	cut          parallel.Cut
}

func (t rowsTask[T]) Run(w *parallel.Worker, part int) {
	from, to := t.cut.Part(part)
	from, to = from*len(t.bias), to*len(t.bias)
	if t.norm.Apply(t.dst[from:to], t.x[from:to], t.bias) {
		return
	}
	for row := parallel.Scratch[T](w, len(t.bias)); from < to; from += len(row) {
		n, _ := shrink(t.norm, row, t.x[from:][:len(row)])
		n.Apply(t.dst[from:][:len(row)], row, t.bias)
	}
}

// Gradients are the results of a backward pass. The rows of X form sets of
// equal size, and Weight and Bias have one row for each set.
type Gradients[T array.Float] struct{ X, Weight, Bias []T }

// RowsGrad computes the gradients of Rows, given g for its result.
func RowsGrad[T array.Float](w *parallel.Worker, n kernel.Norm[T], d Gradients[T], x, g []T) {
	const cost, partRows = 2, 8 // Fewer rows would cost less than their partial sums.
	cols := len(n.Weight)
	sets := len(d.Weight) / cols
	rows := len(x) / cols / sets
	t := rowsGradTask[T]{n, d, x, g, parallel.CutOf(rows, cost*cols, min(rows/partRows, maxParts))}
	parts := t.cut.Parts
	if parts == 1 {
		parallel.For(w, sets, t)
		return
	}
	t.d.Weight, t.d.Bias = parallel.Scratch[T](w, sets*parts*cols), parallel.Scratch[T](w, sets*parts*cols)
	parallel.For(w, sets*parts, t)
	for set := range sets {
		sumRows(d.Weight[set*cols:][:cols], t.d.Weight[set*parts*cols:], parts)
		sumRows(d.Bias[set*cols:][:cols], t.d.Bias[set*parts*cols:], parts)
	}
}

func sumRows[T array.Float](dst, x []T, rows int) {
	clear(dst)
	kernel.AddRows(kernel.RowsOf(dst, 0), kernel.RowsOf(x, len(dst)), rows, len(dst))
}

type rowsGradTask[T array.Float] struct {
	norm kernel.Norm[T]
	d    Gradients[T] // with a row of partial sums for each task
	x, g []T
	cut  parallel.Cut // of one set
}

func (t rowsGradTask[T]) Run(w *parallel.Worker, task int) {
	cols, first := len(t.norm.Weight), task/t.cut.Parts*t.cut.N
	from, to := t.cut.Part(task % t.cut.Parts)
	from, to = (first+from)*cols, (first+to)*cols
	dWeight, dBias := t.d.Weight[task*cols:][:cols], t.d.Bias[task*cols:][:cols]
	clear(dWeight)
	clear(dBias)
	if t.norm.Grad(t.d.X[from:to], dWeight, dBias, t.x[from:to], t.g[from:to]) {
		return
	}
	clear(dWeight)
	clear(dBias)
	for row := parallel.Scratch[T](w, cols); from < to; from += cols {
		dx := t.d.X[from:][:cols]
		n, factor := shrink(t.norm, row, t.x[from:][:cols])
		n.Grad(dx, dWeight, dBias, row, t.g[from:][:cols])
		kernel.Scale(dx, dx, factor)
	}
}

// shrink sets dst to the row x times a power of two that keeps its squares finite,
// which is 1 if they are already. It returns the norm that gives the same result for dst.
func shrink[T array.Float](n kernel.Norm[T], dst, x []T) (_ kernel.Norm[T], factor T) {
	factor, peak := 1, 0.0
	for _, v := range x {
		peak = max(peak, math.Abs(float64(v)))
	}
	if _, exponent := math.Frexp(peak); !n.Apply(dst, x, n.Weight) && exponent > 0 {
		const leastEpsilon = 0x1p-100 // so that equal elements still give zeros
		factor = T(math.Ldexp(1, 2-exponent))
		n.Epsilon = max(n.Epsilon*factor*factor, leastEpsilon)
	}
	kernel.Scale(dst, x, factor)
	return n, factor
}

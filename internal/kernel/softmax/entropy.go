package softmax

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// CrossEntropy is the loss −Σ target·log softmax(logits) of each row. The
// target of class c is Weights[c]·((1−Smoothing)·[c = label] + Smoothing/Classes).
type CrossEntropy[T array.Float] struct {
	Logits    []T
	Labels    []int64 // one per row: a class, or the ignored label
	Weights   []T     // one per class, or nil for ones
	Classes   int
	Smoothing T

	Ignore      bool
	IgnoreLabel int64
}

func (e *CrossEntropy[T]) ignores(label int64) bool { return e.Ignore && label == e.IgnoreLabel }

// FirstBadLabel returns the first row whose label is neither a class nor
// ignored, or -1. The other methods need there to be none.
func (e *CrossEntropy[T]) FirstBadLabel() int {
	for i, label := range e.Labels {
		if (label < 0 || label >= int64(e.Classes)) && !e.ignores(label) {
			return i
		}
	}
	return -1
}

// sharp returns the part of the target that goes to the label alone.
func (e *CrossEntropy[T]) sharp(label int64) T {
	if e.Weights == nil {
		return 1 - e.Smoothing
	}
	return (1 - e.Smoothing) * e.Weights[label]
}

// entropyTask holds what both directions need.
type entropyTask[T array.Float] struct {
	CrossEntropy[T]
	dst, g    []T
	spread    []T // the part of the target that every row has; nil without smoothing
	spreadSum T
}

func (e *CrossEntropy[T]) task(w *parallel.Worker, dst, g []T) entropyTask[T] {
	t := entropyTask[T]{CrossEntropy: *e, dst: dst, g: g}
	if e.Smoothing != 0 {
		t.spread = parallel.Scratch[T](w, e.Classes)
		kernel.Fill(t.spread, e.Smoothing/T(e.Classes))
		if e.Weights != nil {
			kernel.Mul(t.spread, t.spread, e.Weights)
		}
		t.spreadSum = kernel.Sum(t.spread)
	}
	return t
}

// Losses sets dst to the loss of each row.
func (e *CrossEntropy[T]) Losses(w *parallel.Worker, dst []T) {
	eachBlock(w, len(e.Labels), e.Classes, losses[T](e.task(w, dst, nil)))
}

type losses[T array.Float] entropyTask[T]

func (t losses[T]) block(w *parallel.Worker, from, to int) {
	spare, logits := parallel.Scratch[T](w, (to-from)*t.Classes), rowsFrom(t.Logits, from, t.Classes)
	peaks, logSums := exponentials(w, kernel.RowsOf(spare, t.Classes), logits, to-from, t.Classes)
	kernel.Log(logSums, logSums)
	for i, label := range t.Labels[from:to] {
		if t.ignores(label) {
			t.dst[from+i] = 0
			continue
		}
		row := logits.At(i, t.Classes)
		loss := t.sharp(label) * (peaks[i] - row[label] + logSums[i])
		if t.spread != nil {
			kernel.Affine(spare[:t.Classes], row, -1, peaks[i])
			loss += kernel.Dot(t.spread, spare) + t.spreadSum*logSums[i]
		}
		t.dst[from+i] = loss
	}
}

// Grad sets dst to the gradient of the logits, given g for the losses.
func (e *CrossEntropy[T]) Grad(w *parallel.Worker, dst, g []T) {
	eachBlock(w, len(e.Labels), e.Classes, lossGrad[T](e.task(w, dst, g)))
}

type lossGrad[T array.Float] entropyTask[T]

func (t lossGrad[T]) block(w *parallel.Worker, from, to int) {
	dst := rowsFrom(t.dst, from, t.Classes)
	_, sums := exponentials(w, dst, rowsFrom(t.Logits, from, t.Classes), to-from, t.Classes)
	for i, label := range t.Labels[from:to] {
		row, g := dst.At(i, t.Classes), t.g[from+i]
		if t.ignores(label) {
			clear(row)
			continue
		}
		sharp := t.sharp(label)
		kernel.Scale(row, row, g*(sharp+t.spreadSum)/sums[i])
		row[label] -= g * sharp
		if t.spread != nil {
			kernel.Axpy(row, t.spread, -g)
		}
	}
}

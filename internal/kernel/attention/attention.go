// Package attention computes scaled dot-product attention and its gradients a
// block of queries at a time. The weights of a block live in scratch memory
// and are recomputed for the gradients, so memory is linear in the lengths.
// Keys that no query of a block may see are skipped.
package attention

import (
	"math"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// Heads is a strided array of matrices, whose leading axes are counted in
// row-major order. The last of them runs over the heads.
type Heads[T array.Float] struct {
	Base    unsafe.Pointer
	DType   array.DType // T, or bfloat16
	Shape   array.Shape
	Strides []int
}

func (h Heads[T]) count() int { return h.Shape[:len(h.Shape)-2].Size() }

func (h Heads[T]) dim(fromEnd int) int { return h.Shape[len(h.Shape)-fromEnd] }

// rows returns some rows of matrix i.
func (h Heads[T]) rows(i, from, count int) kernel.Operand {
	row := len(h.Shape) - 2
	offset := from * h.Strides[row]
	for axis := row - 1; axis >= 0; axis-- {
		offset, i = offset+i%h.Shape[axis]*h.Strides[axis], i/h.Shape[axis]
	}
	return kernel.Operand{Base: unsafe.Add(h.Base, offset*h.DType.Size()), DType: h.DType, Rows: count, Cols: h.dim(1), RowStride: h.Strides[row], ColStride: h.Strides[row+1]}
}

// resultFor returns head i of a contiguous [..., time, heads, cols] array
// that has the times and heads of h.
func (h Heads[T]) resultFor(data []T, i, cols int) kernel.Matrix[T] {
	heads, times := h.dim(3), h.dim(2)
	return kernel.Matrix[T]{Data: data[(i/heads*times*heads+i%heads)*cols:], Rows: times, Cols: cols, RowStride: heads * cols, ColStride: 1}
}

// A Problem is the operands of one attention, none of which is empty. Each
// head of K and V serves an equal run of the heads of Q.
type Problem[T array.Float] struct {
	Q, K, V Heads[T]
	Mask    Heads[T] // is added to the scores, unless it has no data
	Scale   T
	Causal  bool

	Arithmetic kernel.Arithmetic
}

func (p *Problem[T]) multiply(w *parallel.Worker, c kernel.Matrix[T], a, b kernel.Operand, accumulate bool) {
	kernel.Multiply(w, c, a, b, kernel.Method{Arithmetic: p.Arithmetic, Accumulate: accumulate})
}

func (p *Problem[T]) rounds() bool { return p.Arithmetic == kernel.BFloat16 }

// reused returns an operand of several products. They read a compact one without packing it, unless they round.
func (p *Problem[T]) reused(w *parallel.Worker, o kernel.Operand) kernel.Operand {
	if p.rounds() {
		return o
	}
	return compact[T](w, o).Operand()
}

// blockHeight returns the number of queries in a block. Short blocks skip more
// of a causal mask, and tall ones make more use of each pass over many keys.
func (p *Problem[T]) blockHeight() int {
	switch short := p.K.dim(2) <= 256; {
	case short && !p.rounds():
		return 32
	case short && p.Causal: // Each block rounds the keys again.
		return 64
	}
	return 96
}

// headCost is about the time that a head takes, in elements of a simple loop.
func (p *Problem[T]) headCost(queries int) int {
	const productsPerElement, softmaxCost, overhead = 4, 3, 1024
	return (queries+productsPerElement)*p.K.dim(2)*((p.K.dim(1)+p.V.dim(1))/productsPerElement+softmaxCost) + overhead
}

const maxParts = 1024

// Forward sets dst, which is [..., queries, heads, value length], to the result.
func (p Problem[T]) Forward(w *parallel.Worker, dst []T) {
	span := 4 * p.blockHeight()
	spans := mathx.CeilDiv(p.Q.dim(2), span)
	cut := parallel.CutOf(p.Q.count()*spans, p.headCost(min(span, p.Q.dim(2))), maxParts)
	parallel.For(w, cut.Parts, forward[T]{p, dst, cut, span, spans})
}

// forward's items are spans of one head's queries, so that few heads are enough for many threads.
type forward[T array.Float] struct {
	Problem[T]
	dst         []T
	cut         parallel.Cut
	span, spans int
}

func (t forward[T]) Run(w *parallel.Worker, part int) {
	mark := parallel.Mark(w)
	for item, end := t.cut.Part(part); item < end; item++ {
		from := item % t.spans * t.span
		t.attend(w, item/t.spans, from, min(from+t.span, t.Q.dim(2)))
		parallel.Release(w, mark)
	}
}

func (t *forward[T]) attend(w *parallel.Worker, head, from, to int) {
	shared, height := head/(t.Q.dim(3)/t.K.dim(3)), t.blockHeight()
	keys := t.K.dim(2)
	if t.Causal {
		keys = min(keys, to)
	}
	kT, v := t.K.rows(shared, 0, keys).T(), t.V.rows(shared, 0, keys)
	if to-from > height {
		kT, v = t.reused(w, kT), t.reused(w, v)
	}
	dst, mark := t.Q.resultFor(t.dst, head, v.Cols), parallel.Mark(w)
	for ; from < to; from += height {
		_, weights := t.weigh(w, kT, head, from, min(from+height, to))
		t.multiply(w, rowsOf(dst, from, weights.Rows), weights.Operand(), firstRows(v, weights.Cols), false)
		parallel.Release(w, mark)
	}
}

// weigh returns the queries [from, to) of a head, and their weights for the first few keys, which are
// the columns of kT. Those for the others are zero. The queries are scaled, unless that would round them twice.
func (p *Problem[T]) weigh(w *parallel.Worker, kT kernel.Operand, head, from, to int) (q kernel.Operand, weights kernel.Matrix[T]) {
	rows, keys := to-from, kT.Cols
	if p.Causal {
		keys = min(keys, to)
	}
	var mask kernel.Matrix[T]
	if p.Mask.Base != nil {
		mask = plain[T](w, p.Mask.rows(head, from, rows))
		keys = visibleKeys(mask, keys)
	}
	q, weights = p.Q.rows(head, from, rows), scratchMatrix[T](w, rows, keys)
	if !p.rounds() {
		scaled := compact[T](w, q)
		kernel.Scale(scaled.Data, scaled.Data, p.Scale)
		q = scaled.Operand()
	}
	p.multiply(w, weights, q, firstColumns(kT, keys), false)
	if p.rounds() {
		kernel.Scale(weights.Data, weights.Data, p.Scale)
	}
	if mask.Data != nil {
		addMask(weights, mask)
	}
	for i := 0; p.Causal && i < rows && from+i+1 < keys; i++ {
		kernel.Fill(asRows(weights).At(i, keys)[from+i+1:], T(math.Inf(-1)))
	}
	kernel.SoftmaxRows(asRows(weights), asRows(weights), rows, keys)
	return q, weights
}

// visibleKeys returns how many of the keys are left, one at least, without the
// last ones that the mask hides from every row.
func visibleKeys[T array.Float](mask kernel.Matrix[T], keys int) int {
	hidden, visible := T(math.Inf(-1)), 1
	for i := mask.Rows - 1; i >= 0; i-- {
		end := keys
		for end > visible && mask.Data[i*mask.RowStride+(end-1)*mask.ColStride] == hidden {
			end--
		}
		visible = end
	}
	return visible
}

func addMask[T array.Float](scores, mask kernel.Matrix[T]) {
	if mask.ColStride == 1 {
		kernel.AddRows(asRows(scores), asRows(mask), scores.Rows, scores.Cols)
		return
	}
	for i := range scores.Rows {
		for j := range scores.Cols {
			scores.Data[i*scores.RowStride+j] += mask.Data[i*mask.RowStride+j*mask.ColStride]
		}
	}
}

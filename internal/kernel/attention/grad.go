package attention

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// Grad computes the gradients of Q, K and V, each contiguous and with the time
// before the heads, given g for the result, with the heads before the time.
func (p Problem[T]) Grad(w *parallel.Worker, dq, dk, dv []T, g Heads[T]) {
	const passes = 3
	cut := parallel.CutOf(p.K.count(), passes*p.headCost(p.Q.dim(2))*p.Q.dim(3)/p.K.dim(3), maxParts)
	parallel.For(w, cut.Parts, backward[T]{p, dq, dk, dv, g, cut})
}

// backward's items are the heads of K and V, so that one task makes all of a sum.
type backward[T array.Float] struct {
	Problem[T]
	dq, dk, dv []T
	g          Heads[T]
	cut        parallel.Cut
}

// keyValues are one head's keys and values, laid out for the products, and their gradients so far.
type keyValues[T array.Float] struct {
	k, kT, vT kernel.Operand
	dk, dv    kernel.Matrix[T]
}

func (t backward[T]) Run(w *parallel.Worker, part int) {
	mark := parallel.Mark(w)
	for shared, end := t.cut.Part(part); shared < end; shared++ {
		t.differentiate(w, shared)
		parallel.Release(w, mark)
	}
}

func (t *backward[T]) differentiate(w *parallel.Worker, shared int) {
	k, v := t.reused(w, t.K.rows(shared, 0, t.K.dim(2))), t.V.rows(shared, 0, t.V.dim(2))
	s := keyValues[T]{k, t.reused(w, k.T()), t.reused(w, v.T()), scratchMatrix[T](w, k.Rows, k.Cols), scratchMatrix[T](w, v.Rows, v.Cols)}
	clear(s.dk.Data)
	clear(s.dv.Data)
	users, queries, height, mark := t.Q.dim(3)/t.K.dim(3), t.Q.dim(2), t.blockHeight(), parallel.Mark(w)
	for head := shared * users; head < (shared+1)*users; head++ {
		for from := 0; from < queries; from += height {
			t.block(w, &s, head, from, min(from+height, queries))
			parallel.Release(w, mark)
		}
	}
	if t.rounds() { // The queries lacked the scale.
		kernel.Scale(s.dk.Data, s.dk.Data, t.Scale)
	}
	kernel.Copy(t.K.resultFor(t.dk, shared, k.Cols), s.dk)
	kernel.Copy(t.V.resultFor(t.dv, shared, v.Cols), s.dv)
}

func (t *backward[T]) block(w *parallel.Worker, s *keyValues[T], head, from, to int) {
	q, weights := t.weigh(w, s.kT, head, from, to)
	rows, keys := weights.Rows, weights.Cols
	g, dScores := t.reused(w, t.g.rows(head, from, rows)), scratchMatrix[T](w, rows, keys)
	t.multiply(w, rowsOf(s.dv, 0, keys), weights.Operand().T(), g, true)
	t.multiply(w, dScores, g, firstColumns(s.vT, keys), false)
	kernel.SoftmaxGradRows(asRows(dScores), asRows(dScores), asRows(weights), rows, keys)
	t.multiply(w, rowsOf(s.dk, 0, keys), dScores.Operand().T(), q, true)

	dq := scratchMatrix[T](w, rows, q.Cols)
	t.multiply(w, dq, dScores.Operand(), firstRows(s.k, keys), false)
	kernel.Scale(dq.Data, dq.Data, t.Scale)
	kernel.Copy(rowsOf(t.Q.resultFor(t.dq, head, dq.Cols), from, rows), dq)
}

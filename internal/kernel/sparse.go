package kernel

import (
	"math"
	"unsafe"

	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// After a ReLU, and in its gradient, about half of the elements are zero. The
// product in this file skips the zeros of a. It adds the other terms in the
// order that the dense tiles do, and so gives their bits.

const (
	// A square of b with this side stays in the first-level cache while the rows
	// of a pass over it. One word marks the nonzero terms of a row.
	sparseSide = 64

	// Fewer rows do not repay the copying of b, nor fewer columns that of a.
	minSparseRows, minSparseCols = 32, 2 * sparseSide

	// sparseRows bounds the copy of a, and the time in assembly.
	sparseRows = 256

	// Skipping pays from about a quarter of zeros on.
	samples, minZeroSamples = 64, 18
)

// A sparseTile is the argument of the routine that, for each row, adds the marked
// terms of a·b to the sums at from, and writes the totals to c as a tile does.
// The rows of a and b have sparseSide elements and lie back to back.
type sparseTile struct {
	c, from, a, b unsafe.Pointer
	cRow, fromRow int // in bytes
	marks         *uint64
	forced        uint64 // the terms that count as marked in every row
	rows          int
	accumulate    bool
}

// skipsZeros reports whether a part of the product is best left to computeSparse.
func (p *product[T]) skipsZeros(rows, cols, terms span) bool {
	if p.engine.sparseTile == nil || !p.plainA || !p.plainB || rows.n < minSparseRows || cols.n < minSparseCols || terms.n < sparseSide/2 {
		return false
	}
	// Steps of irrational fractions spread the samples evenly, whatever the pattern of the zeros.
	const rowStep, termStep = 0xc13fa9a9, 0x91e10da5
	zeros := 0
	for s := range uint32(samples) {
		i, k := rows.start+int(uint64(s*rowStep)*uint64(rows.n)>>32), terms.start+int(uint64(s*termStep)*uint64(terms.n)>>32)
		if *(*T)(element[T](&p.a, i, k)) == 0 {
			zeros++
		} else if zeros == 0 && s == minZeroSamples {
			return false // Spares a dense a most of the cache misses.
		}
	}
	return zeros >= minZeroSamples
}

// computeSparse computes whole squares' worth of columns, and returns those that are left over.
func (p *product[T]) computeSparse(w *parallel.Worker, rows, cols, terms span) span {
	whole := span{cols.start, cols.n &^ (sparseSide - 1)}
	height := mathx.CeilDiv(rows.n, mathx.CeilDiv(rows.n, sparseRows))
	for i := rows.start; i < rows.end(); i += height {
		for k := terms.start; k < terms.end(); k += p.depth {
			mark := parallel.Mark(w)
			p.computeSparseBlock(w, rows.from(i, height), whole, terms.from(k, p.depth), p.Accumulate || k > terms.start)
			parallel.Release(w, mark)
			parallel.Poll(w)
		}
		finish(w, &p.Epilogue, &p.c, rows.from(i, height), whole)
	}
	return cols.from(whole.end(), cols.n)
}

func (p *product[T]) computeSparseBlock(w *parallel.Worker, rows, cols, terms span, accumulate bool) {
	a, marks := p.markedStrips(w, rows, terms)
	square := parallel.Scratch[T](w, sparseSide*sparseSide)
	zeros, sums := parallel.Scratch[T](w, sparseSide), parallel.Scratch[T](w, rows.n*sparseSide)
	clear(zeros)
	rowBytes := sparseSide * sizeOf[T]()
	for j := cols.start; j < cols.end(); j += sparseSide {
		t := sparseTile{b: unsafe.Pointer(&square[0]), from: unsafe.Pointer(&zeros[0]), c: unsafe.Pointer(&sums[0]), cRow: rowBytes, rows: rows.n}
		for strip := 0; strip*sparseSide < terms.n; strip++ {
			part := terms.from(terms.start+strip*sparseSide, sparseSide)
			Copy(rowMajor(square, part.n, sparseSide), partOf[T](&p.b, part, span{j, sparseSide}))
			// Zero times an infinity or a NaN is NaN, so no term of such a b is skipped.
			t.forced = 0
			if total := float64(Sum(square[:part.n*sparseSide])); math.IsInf(total, 0) || math.IsNaN(total) {
				t.forced = math.MaxUint64 >> (sparseSide - part.n)
			}
			if part.end() == terms.end() {
				t.c, t.cRow, t.accumulate = p.c.address(rows.start, j), p.c.RowStride*sizeOf[T](), accumulate
			}
			t.a, t.marks = unsafe.Pointer(&a[strip*rows.n*sparseSide]), &marks[strip*rows.n]
			p.engine.sparseTile(noEscape(&t))
			t.from, t.fromRow = t.c, rowBytes
		}
	}
}

// markedStrips copies a part of a as row-major strips of sparseSide terms, the
// last padded with zeros, and returns the marks of each row of each strip.
func (p *product[T]) markedStrips(w *parallel.Worker, rows, terms span) (strips []T, marks []uint64) {
	words := mathx.CeilDiv(terms.n, sparseSide) * rows.n
	strips = parallel.Scratch[T](w, words*sparseSide)
	marks = unsafe.Slice((*uint64)(unsafe.Pointer(&parallel.Scratch[int64](w, words)[0])), words)
	for k, word := terms.start, 0; k < terms.end(); k, word = k+sparseSide, word+rows.n {
		strip, part := strips[word*sparseSide:][:rows.n*sparseSide], terms.from(k, sparseSide)
		if part.n < sparseSide {
			clear(strip)
		}
		Copy(Matrix[T]{strip, rows.n, part.n, sparseSide, 1}, partOf[T](&p.a, rows, part))
		p.engine.markNonzeros(&marks[word], first(strip), rows.n)
	}
	return strips, marks
}

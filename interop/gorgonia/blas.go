package gorgonia

import (
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	gg "gorgonia.org/gorgonia"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// BLAS returns a BLAS for Gorgonia's Use whose real matrix products are
// Reprise's. Everything else is Gonum's, as by default.
func BLAS() gg.BLAS { return products{} }

type products struct{ gonum.Implementation }

var workers = sync.Pool{New: func() any { return parallel.NewWorker() }}

func (p products) Sgemm(tA, tB blas.Transpose, m, n, k int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int) {
	if !multiply(matrix(c, blas.NoTrans, m, n, ldc), matrix(a, tA, m, k, lda), matrix(b, tB, k, n, ldb), alpha, beta) {
		p.Implementation.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

func (p products) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if !multiply(matrix(c, blas.NoTrans, m, n, ldc), matrix(a, tA, m, k, lda), matrix(b, tB, k, n, ldb), alpha, beta) {
		p.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// matrix returns an operand of rows by cols after its transposition, or one
// without data if it is empty or BLAS would refuse it.
func matrix[T array.Float](data []T, t blas.Transpose, rows, cols, stride int) kernel.Matrix[T] {
	if t == blas.Trans || t == blas.ConjTrans {
		return matrix(data, blas.NoTrans, cols, rows, stride).T()
	}
	if t != blas.NoTrans || rows < 1 || cols < 1 || stride < cols || len(data) < (rows-1)*stride+cols {
		return kernel.Matrix[T]{}
	}
	return kernel.Matrix[T]{Data: data, Rows: rows, Cols: cols, RowStride: stride, ColStride: 1}
}

// multiply does the cases that Gorgonia asks for, and reports whether this was one.
func multiply[T array.Float](c, a, b kernel.Matrix[T], alpha, beta T) bool {
	if alpha != 1 || beta != 0 && beta != 1 || a.Data == nil || b.Data == nil || c.Data == nil {
		return false
	}
	w := workers.Get().(*parallel.Worker)
	defer workers.Put(w)
	kernel.Gemm(w, c, a, b, beta == 1)
	return true
}

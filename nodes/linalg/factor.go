package linalg

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// Cholesky returns the lower triangular l for which l·lᵀ is (a + aᵀ)/2. Unless that is
// positive definite, the run fails with [ErrNotPositiveDefinite].
func Cholesky(a *graph.Node) *graph.Node {
	return graph.Apply(choleskyOp, nil, symmetric("Cholesky", a))
}

// QR returns a = q·r, where the min(rows, columns) columns of q are orthonormal
// and r is upper triangular. The gradient needs that many first columns of a to be independent.
func QR(a *graph.Node) (q, r *graph.Node) {
	if a.Rank() >= 2 && a.Dim(-2) < a.Dim(-1) {
		square := a.Dim(-2)
		q, r = QR(nodes.Slice(a, -1, 0, square))
		return q, nodes.Concat(-1, r, nodes.MatMul(flipped(q), nodes.Slice(a, -1, square, a.Dim(-1))))
	}
	both := graph.ApplyN(qrOp, 2, nil, a)
	return both[0], both[1]
}

var choleskyOp, qrOp *graph.Op

func init() {
	choleskyOp = routine{"cholesky", ofSquare(func(_ int, in []array.Shape) []array.Shape { return in }), cholesky, choleskyBackward}.register()
	qrShapes := func(in []array.Shape) ([]array.Shape, error) { return []array.Shape{in[0], {in[0][1], in[0][1]}}, nil }
	qrOp = routine{"qr", qrShapes, qr, qrBackward}.register()
}

func cholesky(out, in []blas64.General, _ graph.Attrs) error {
	// In rows, the upper triangle is the one that Gonum works on without strides.
	a := in[0]
	if !lapack64.Dpotrf(blas.Upper, a.Rows, a.Data, a.Stride) {
		return ErrNotPositiveDefinite
	}
	clear(out[0].Data)
	for i := range a.Rows {
		for j := i; j < a.Cols; j++ {
			out[0].Data[j*a.Stride+i] = a.Data[i*a.Stride+j]
		}
	}
	return nil
}

// mirrored returns the symmetric matrix that has the lower triangle of m.
func mirrored(m *graph.Node) *graph.Node {
	return nodes.Add(nodes.LowerTriangle(m, 0), flipped(nodes.LowerTriangle(m, -1)))
}

// choleskyBackward is l⁻ᵀ·mirrored(lᵀ·g)·l⁻¹ / 2.
func choleskyBackward(b *graph.Backward) []*graph.Node {
	upper, options := flipped(b.Out[0]), TriangularOptions{Upper: true}
	half := SolveTriangular(upper, nodes.Scale(mirrored(nodes.MatMul(upper, b.Grad[0])), 0.5), options)
	return []*graph.Node{SolveTriangular(upper, flipped(half), options)}
}

func qr(out, in []blas64.General, _ graph.Attrs) error {
	q, reflectors := out[0], make([]float64, in[0].Cols)
	copy(q.Data, in[0].Data)
	withWork(func(work []float64, n int) { lapack64.Dgeqrf(q.Rows, q.Cols, q.Data, q.Stride, reflectors, work, n) })
	copyUpper(out[1], q)
	withWork(func(work []float64, n int) {
		lapack64.Dorgqr(q.Rows, q.Cols, q.Cols, q.Data, q.Stride, reflectors, work, n)
	})
	return nil
}

// copyUpper sets dst to the upper triangle of src, among zeros.
func copyUpper(dst, src blas64.General) {
	clear(dst.Data)
	lapack64.Dlacpy(blas.Upper, dst.Rows, dst.Cols, src.Data, src.Stride, dst.Data, dst.Stride)
}

// qrBackward is (gq + q·mirrored(r·grᵀ − gqᵀ·q))·r⁻ᵀ.
func qrBackward(b *graph.Backward) []*graph.Node {
	q, r, gq, gr := b.Out[0], b.Out[1], b.Grad[0], b.Grad[1]
	var m *graph.Node
	if gr != nil {
		m = nodes.MatMul(r, flipped(gr))
	}
	if gq != nil {
		m = plus(m, nodes.Neg(nodes.MatMul(flipped(gq), q)))
	}
	return []*graph.Node{flipped(SolveTriangular(r, flipped(plus(gq, nodes.MatMul(q, mirrored(m)))), TriangularOptions{Upper: true}))}
}

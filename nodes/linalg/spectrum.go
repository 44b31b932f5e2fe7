package linalg

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/nodes"
)

// Eigh returns the eigenvalues of (a + aᵀ)/2 in ascending order, and its eigenvectors
// as columns. The element of greatest magnitude in each is positive. The vectors have
// no finite gradient where two eigenvalues are equal.
func Eigh(a *graph.Node) (values, vectors *graph.Node) {
	both := graph.ApplyN(eighOp, 2, nil, symmetric("Eigh", a))
	return both[0], both[1]
}

// SVD returns a = u·Diag(s)·vt, with min(rows, columns) singular values in descending
// order. The element of greatest magnitude in each column of u is positive. u and vt
// have no finite gradient where two singular values are equal.
func SVD(a *graph.Node) (u, s, vt *graph.Node) {
	all := graph.ApplyN(svdOp, 3, nil, a)
	return all[0], all[1], all[2]
}

var eighOp, svdOp *graph.Op

func init() {
	eighOp = routine{"eigh", ofSquare(func(n int, _ []array.Shape) []array.Shape { return []array.Shape{{n}, {n, n}} }), eigh, eighBackward}.register()
	svdShapes := func(in []array.Shape) ([]array.Shape, error) {
		rows, cols := in[0][0], in[0][1]
		k := min(rows, cols)
		return []array.Shape{{rows, k}, {k}, {k, cols}}, nil
	}
	svdOp = routine{"svd", svdShapes, svd, svdBackward}.register()
}

func eigh(out, in []blas64.General, _ graph.Attrs) error {
	v, ok := out[1], false
	copy(v.Data, in[0].Data)
	withWork(func(work []float64, n int) {
		ok = lapack64.Dsyev(lapack.EVCompute, blas.Upper, v.Rows, v.Data, v.Stride, out[0].Data, work, n)
	})
	if !ok {
		return attr.ErrNoConvergence
	}
	for j := range v.Cols {
		orient(v, j)
	}
	return nil
}

func svd(out, in []blas64.General, _ graph.Attrs) error {
	a, u, vt, ok := in[0], out[0], out[2], false
	withWork(func(work []float64, n int) {
		ok = lapack64.Dgesvd(lapack.SVDStore, lapack.SVDStore, a.Rows, a.Cols, a.Data, a.Stride, out[1].Data, u.Data, u.Stride, vt.Data, vt.Stride, work, n)
	})
	if !ok {
		return attr.ErrNoConvergence
	}
	for j := range u.Cols {
		blas64.Scal(orient(u, j), blas64.Vector{N: vt.Cols, Inc: 1, Data: vt.Data[j*vt.Stride:]})
	}
	return nil
}

// orient makes the greatest element of a column positive, so that the column does not
// flip as the matrix changes a little. It returns the factor.
func orient(m blas64.General, j int) (sign float64) {
	column := blas64.Vector{N: m.Rows, Inc: m.Stride, Data: m.Data[j:]}
	sign = math.Copysign(1, column.Data[blas64.Iamax(column)*column.Inc])
	blas64.Scal(sign, column)
	return sign
}

// overGaps divides element (i, j) of m by values[j] − values[i], and zeroes its diagonal.
func overGaps(m, values *graph.Node) *graph.Node {
	diagonal := Identity(m.Graph(), array.Bool, m.Dim(-1))
	gaps := nodes.Where(diagonal, nodes.Like(m, 1), nodes.Sub(asRow(values), asColumn(values)))
	return nodes.Where(diagonal, nodes.Like(m, 0), nodes.Div(m, gaps))
}

func eighBackward(b *graph.Backward) []*graph.Node {
	values, v := b.Out[0], b.Out[1]
	var inner *graph.Node
	if b.Grad[0] != nil {
		inner = Diag(b.Grad[0])
	}
	if b.Grad[1] != nil {
		inner = plus(inner, overGaps(nodes.MatMul(flipped(v), b.Grad[1]), values))
	}
	return []*graph.Node{nodes.MatMul(nodes.MatMul(v, inner), flipped(v))}
}

func svdBackward(b *graph.Backward) []*graph.Node {
	u, s, vt := b.Out[0], b.Out[1], b.Out[2]
	var grad *graph.Node
	if b.Grad[1] != nil {
		grad = nodes.MatMul(nodes.Mul(u, asRow(b.Grad[1])), vt)
	}
	if b.Grad[0] != nil {
		grad = plus(grad, nodes.MatMul(throughVectors(u, s, b.Grad[0]), vt))
	}
	if b.Grad[2] != nil {
		grad = plus(grad, nodes.MatMul(u, flipped(throughVectors(flipped(vt), s, flipped(b.Grad[2])))))
	}
	return []*graph.Node{grad}
}

// throughVectors returns the gradient that reaches a matrix through its singular vectors u, less the other vectors as a last factor.
func throughVectors(u, s, g *graph.Node) *graph.Node {
	projected := nodes.MatMul(flipped(u), g)
	within := nodes.MatMul(u, nodes.Mul(overGaps(nodes.Sub(projected, flipped(projected)), nodes.Square(s)), asRow(s)))
	if u.Dim(-2) == u.Dim(-1) {
		return within
	}
	return nodes.Add(within, nodes.Div(nodes.Sub(g, nodes.MatMul(u, projected)), asRow(s)))
}

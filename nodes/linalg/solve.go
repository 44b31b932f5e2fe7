package linalg

import (
	"fmt"
	"math"

	"github.com/pkg/errors"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Solve returns the x for which a·x = b. b is a vector, or matrices whose batch
// broadcasts with that of a. A singular matrix fails the run with [ErrSingular].
func Solve(a, b *graph.Node) *graph.Node { return solveBy(solveOp, nil, a, b) }

// Inverse returns a⁻¹. To multiply by that, Solve is faster and more accurate.
func Inverse(a *graph.Node) *graph.Node { return Solve(a, Identity(a.Graph(), a.DType(), a.Dim(-1))) }

// TriangularOptions are the settings of SolveTriangular.
type TriangularOptions struct {
	_ sealed.Growable

	// Upper reads the upper triangle of the matrix, and not the lower.
	Upper bool
	// UnitDiagonal takes the diagonal to hold ones.
	UnitDiagonal bool
}

// Format implements fmt.Formatter.
func (o TriangularOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// SolveTriangular is Solve for one triangle of a. It ignores the other.
func SolveTriangular(a, b *graph.Node, options TriangularOptions) *graph.Node {
	t := triangle{options.Upper, options.UnitDiagonal}
	if a.Rank() >= 2 && a.DType().IsFloat() {
		a = t.of(a)
	}
	return solveBy(triangularOp, t, a, b)
}

// CholeskySolve is Solve for the matrix whose Cholesky factor is l.
func CholeskySolve(l, b *graph.Node) *graph.Node {
	if b.Rank() == 1 {
		return nodes.Squeeze(CholeskySolve(l, asColumn(b)), -1)
	}
	return SolveTriangular(flipped(l), SolveTriangular(l, b, TriangularOptions{}), TriangularOptions{Upper: true})
}

func solveBy(op *graph.Op, attrs graph.Attrs, a, b *graph.Node) *graph.Node {
	if b.Rank() == 1 {
		return nodes.Squeeze(solveBy(op, attrs, a, asColumn(b)), -1)
	}
	if a.Rank() < 2 || b.Rank() < 2 || a.Dim(-1) != b.Dim(-2) {
		return graph.Fail(op.Name, errors.New("it needs n×n matrices, and a right side of n rows"), a, b)
	}
	if a.Rank() == 2 && b.Rank() > 2 { // One factorization serves all right sides.
		rowsFirst := nodes.MoveAxis(b, -2, 0)
		x := solveBy(op, attrs, a, nodes.Reshape(rowsFirst, a.Dim(-1), rowsFirst.Shape()[1:].Size()))
		return nodes.MoveAxis(nodes.Reshape(x, rowsFirst.Shape()...), 0, -2)
	}
	batch, err := array.Broadcast(a.Shape()[:a.Rank()-2], b.Shape()[:b.Rank()-2])
	if err != nil {
		return graph.Fail(op.Name, err, a, b)
	}
	inBatch := func(m *graph.Node) *graph.Node { return nodes.BroadcastTo(m, withLast(batch, m.Dim(-2), m.Dim(-1))...) }
	return graph.Apply(op, attrs, inBatch(a), inBatch(b))
}

type triangle struct{ upper, unit bool }

// Triangle implements attr.Triangular.
func (t triangle) Triangle() (upper, unitDiagonal bool) { return t.upper, t.unit }

// of returns the elements that a solver reads, among zeros.
func (t triangle) of(a *graph.Node) *graph.Node {
	offset := 0
	if t.unit {
		offset = 1
	}
	if t.upper {
		return nodes.UpperTriangle(a, offset)
	}
	return nodes.LowerTriangle(a, -offset)
}

// SignLogDet returns the sign of the determinant, and the logarithm of its
// magnitude. For a singular matrix they are 0 and −∞.
func SignLogDet(a *graph.Node) (sign, log *graph.Node) {
	if a.Rank() >= 2 && a.Dim(-1) == 0 && a.Dim(-2) == 0 {
		log = nodes.Sum(a, -2, -1)
		return nodes.OnesLike(log), log
	}
	both := graph.ApplyN(logDetOp, 2, nil, a)
	return both[0], both[1]
}

// LogDet returns the logarithm of the determinant, which is NaN if that is negative.
func LogDet(a *graph.Node) *graph.Node {
	sign, log := SignLogDet(a)
	return nodes.Add(log, nodes.Log(nodes.StopGradient(sign)))
}

var solveOp, triangularOp, logDetOp *graph.Op

func init() {
	likeRightSide := ofSquare(func(_ int, in []array.Shape) []array.Shape { return in[1:] })
	solveOp = routine{"solve", likeRightSide, solve, func(b *graph.Backward) []*graph.Node {
		right := Solve(flipped(b.In[0]), b.Grad[0])
		return []*graph.Node{nodes.Neg(nodes.MatMul(right, flipped(b.Out[0]))), right}
	}}.register()
	triangularOp = routine{"solve_triangular", likeRightSide, solveTriangular, func(b *graph.Backward) []*graph.Node {
		t := b.Attrs.(triangle)
		right := graph.Apply(triangularOp, triangle{!t.upper, t.unit}, flipped(b.In[0]), b.Grad[0])
		return []*graph.Node{t.of(nodes.Neg(nodes.MatMul(right, flipped(b.Out[0])))), right}
	}}.register()
	solveOp.Batch, triangularOp.Batch = batchSolver, batchSolver
	twoScalars := ofSquare(func(int, []array.Shape) []array.Shape { return make([]array.Shape, 2) })
	logDetOp = routine{"log_determinant", twoScalars, logDet, func(b *graph.Backward) []*graph.Node {
		if b.Grad[1] == nil {
			return []*graph.Node{nodes.ZerosLike(b.In[0])}
		}
		return []*graph.Node{nodes.Mul(nodes.Unsqueeze(b.Grad[1], -2, -1), flipped(Inverse(b.In[0])))}
	}}.register()
}

func batchSolver(b *graph.Batch) []*graph.Node {
	return []*graph.Node{solveBy(b.Node.Op(), b.Node.Attrs(), b.In[0], b.In[1])}
}

func solve(out, in []blas64.General, _ graph.Attrs) error {
	a, x, pivots := in[0], out[0], make([]int, in[0].Rows)
	if !lapack64.Dgetrf(a.Rows, a.Cols, a.Data, a.Stride, pivots) {
		return ErrSingular
	}
	copy(x.Data, in[1].Data)
	lapack64.Dgetrs(blas.NoTrans, a.Rows, x.Cols, a.Data, a.Stride, pivots, x.Data, x.Stride)
	return nil
}

func solveTriangular(out, in []blas64.General, attrs graph.Attrs) error {
	a, x, side, diagonal := in[0], out[0], blas.Lower, blas.NonUnit
	if attrs.(triangle).upper {
		side = blas.Upper
	}
	if attrs.(triangle).unit {
		diagonal = blas.Unit
	}
	copy(x.Data, in[1].Data)
	if !lapack64.Dtrtrs(side, blas.NoTrans, diagonal, a.Rows, x.Cols, a.Data, a.Stride, x.Data, x.Stride) {
		return ErrSingular
	}
	return nil
}

func logDet(out, in []blas64.General, _ graph.Attrs) error {
	a, pivots := in[0], make([]int, in[0].Rows)
	sign, log := 1.0, 0.0
	if !lapack64.Dgetrf(a.Rows, a.Cols, a.Data, a.Stride, pivots) {
		sign = 0
	}
	for i, pivot := range pivots {
		v := a.Data[i*a.Stride+i]
		if log += math.Log(math.Abs(v)); (v < 0) != (pivot != i) && sign != 0 {
			sign = -sign
		}
	}
	out[0].Data[0], out[1].Data[0] = sign, log
	return nil
}

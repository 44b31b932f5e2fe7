package linalg_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/golden"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/nodes/linalg"
	"github.com/reprise-ml/reprise/optest"
)

func TestAgreesWithPyTorch(t *testing.T) {
	triangular := func(options linalg.TriangularOptions) golden.Builder {
		return golden.Binary(func(a, b *graph.Node) *graph.Node { return linalg.SolveTriangular(a, b, options) })
	}
	pair := func(f func(*graph.Node) (_, _ *graph.Node)) golden.Builder {
		return func(in []*graph.Node) []*graph.Node {
			first, second := f(in[0])
			return []*graph.Node{first, second}
		}
	}
	svd := func(in []*graph.Node) []*graph.Node {
		u, s, vt := linalg.SVD(in[0])
		return []*graph.Node{u, s, vt}
	}
	golden.Run(t, "linalg", map[string]golden.Builder{
		"cholesky": golden.Unary(linalg.Cholesky), "cholesky_solve": golden.Binary(linalg.CholeskySolve),
		"solve": golden.Binary(linalg.Solve), "inverse": golden.Unary(linalg.Inverse),
		"lower": triangular(linalg.TriangularOptions{}), "upper_unit": triangular(linalg.TriangularOptions{Upper: true, UnitDiagonal: true}),
		"slogdet": pair(linalg.SignLogDet), "logdet": golden.Unary(linalg.LogDet),
		"diagonal": golden.Unary(func(a *graph.Node) *graph.Node { return linalg.Diag(linalg.Diagonal(a)) }),
		"qr":       pair(linalg.QR), "eigh": pair(linalg.Eigh), "svd": svd,
		"singular_values": golden.One(func(in []*graph.Node) *graph.Node { return svd(in)[1] }),
	})
}

// everything returns the results of each function, in a list.
func everything(a *graph.Node) []*graph.Node {
	q, r := linalg.QR(a)
	values, vectors := linalg.Eigh(a)
	u, s, vt := linalg.SVD(a)
	return []*graph.Node{linalg.Cholesky(a), linalg.Inverse(a), q, r, values, vectors, u, s, vt, linalg.LogDet(a)}
}

func TestANaNStaysInItsMatrix(t *testing.T) {
	for i, n := range everything(graph.New().Const(array.Must(array.FromSlice([]float64{2, 1, 1, 3, 2, math.NaN(), 1, 3}, 2, 2, 2)))) {
		got, err := reprise.Eval(n, nil)
		if err != nil || math.IsNaN(got.Float(0)) || !math.IsNaN(got.Float(got.Size()-1)) {
			t.Errorf("result %d is %v, %v", i, got, err)
		}
	}
}

func TestEmptyMatricesAndBatches(t *testing.T) {
	for _, shape := range [][]int{{0, 2, 2}, {0, 0}} {
		for i, n := range everything(graph.New().Const(array.Zeros(array.Float32, shape...))) {
			if got, err := reprise.Eval(n, nil); err != nil || got.Size() > 0 && got.Float(0) != 0 {
				t.Errorf("for %v, result %d is %v, %v", shape, i, got, err)
			}
		}
	}
}

// Matrices of this size take LAPACK's blocked paths.
func TestLargeFactorsMultiplyBack(t *testing.T) {
	const n = 150
	g, flipped := graph.New(), nodes.Transpose
	x := g.Const(optest.NewRandom(1).Normal(n+70, n))
	a := nodes.MatMul(flipped(x), x)
	l := linalg.Cholesky(a)
	q, r := linalg.QR(x)
	values, vectors := linalg.Eigh(a)
	u, s, vt := linalg.SVD(x)
	for name, pair := range map[string][2]*graph.Node{
		"Cholesky": {nodes.MatMul(l, flipped(l)), a},
		"QR":       {nodes.MatMul(q, r), x},
		"Eigh":     {nodes.MatMul(nodes.Mul(vectors, values), flipped(vectors)), a},
		"SVD":      {nodes.MatMul(nodes.Mul(u, s), vt), x},
		"Solve":    {nodes.MatMul(a, linalg.Solve(a, flipped(x))), flipped(x)},
		"LogDet":   {linalg.LogDet(a), nodes.Sum(nodes.Log(values))},
	} {
		both, err := reprise.Eval(nodes.Stack(0, pair[:]...), nil)
		if err != nil {
			t.Fatal(err)
		}
		for i, half := 0, both.Size()/2; i < half; i++ {
			if off := math.Abs(both.Float(i) - both.Float(half+i)); !(off < 1e-10) {
				t.Fatalf("element %d of %s is off by %v", i, name, off)
			}
		}
	}
}

func TestFaultsNameTheirCause(t *testing.T) {
	a := graph.New().Const(array.Must(array.FromSlice([]float64{1, 0, 0, 1, 1, 1, 1, 1}, 2, 2, 2)))
	for want, n := range map[error]*graph.Node{linalg.ErrSingular: linalg.Inverse(a), linalg.ErrNotPositiveDefinite: linalg.Cholesky(a)} {
		if _, err := reprise.Eval(n, nil); !errors.Is(err, want) || !strings.Contains(err.Error(), "at [1] of the batch") {
			t.Errorf("got %v, want %v at [1]", err, want)
		}
	}
	for _, bad := range []*array.Array{array.Scalar(1.0), array.Vector(1.0), array.Zeros(array.Float32, 2, 3), array.Zeros(array.Int64, 2, 2)} {
		for i, f := range []func(*graph.Node) *graph.Node{linalg.Cholesky, linalg.Inverse, linalg.LogDet} {
			if g := graph.New(); f(g.Const(bad)).Valid() || g.Err() == nil || len(everything(g.Const(bad))) == 0 {
				t.Errorf("function %d takes %v", i, graph.TypeOf(bad))
			}
		}
	}
}

func ExampleSolve() {
	g := graph.New()
	a := g.Const(array.Must(array.FromSlice([]float64{2, 1, 1, 3}, 2, 2)))
	fmt.Println(reprise.Eval(linalg.Solve(a, g.Const(array.Vector(4.0, 7))), nil))
	// Output: float64[2] [1 2] <nil>
}

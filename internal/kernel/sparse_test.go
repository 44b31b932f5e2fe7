package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/reprise-ml/reprise/internal/parallel"
)

// Between them these cross the side of a square, a block of terms, a block of rows and a cut of the sum.
var sparseShapes = []shape{{32, 32, 128}, {33, 65, 131}, {40, 300, 200}, {261, 70, 129}, {64, 64, 512}, {32, 2100, 128}}

// thinned returns random numbers of which the given share is zero, of either sign.
func thinned(rng *rand.Rand, n int, share float64) []float32 {
	x := uniform[float32](rng, n)
	for i := range x {
		if rng.Float64() < share {
			x[i] *= 0
		}
	}
	return x
}

// requireDenseBits compares a product with that by a packed b, which never skips zeros.
func requireDenseBits(t *testing.T, a, b Matrix[float32], old []float32, accumulate bool) {
	t.Helper()
	w, start := parallel.NewWorker(), rowMajor(old, a.Rows, b.Cols)
	whole := product[float32]{a: a.Operand(), b: b.Operand()}
	whole.plan()
	if whole.engine.sparseTile != nil && !whole.skipsZeros(span{0, a.Rows}, span{0, b.Cols}, span{0, a.Cols}) {
		t.Fatalf("a product of %d×%d×%d does not skip its zeros", a.Rows, a.Cols, b.Cols)
	}
	want, packed := relaid(start, paddedRows), make([]float32, PackedLen[float32](b.Rows, b.Cols, Exact))
	Pack(w, packed, b.Operand(), Exact)
	gemmPacked(w, want, a, packed, accumulate)
	for threads, l := range map[int][2]layout{1: {byRows, byCols}, 2: {paddedCols, paddedRows}, 3: {scattered, scattered}} {
		withThreads(threads, func() {
			c, a, b := relaid(start, paddedRows), relaid(a, l[0]), relaid(b, l[1])
			c.Data, a.Data, b.Data = guarded(t, c.Data), guarded(t, a.Data), guarded(t, b.Data)
			Gemm(w, c, a, b, accumulate)
			requireSame(t, c.Data, want.Data, a.Rows, a.Cols, b.Cols, l, accumulate)
		})
	}
}

func TestSkippingZerosKeepsTheBits(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		rng := newRand()
		for i, s := range sparseShapes {
			a, b := thinned(rng, s.m*s.k, []float64{0.5, 0.99, 1}[i%3]), uniform[float32](rng, s.k*s.n)
			requireDenseBits(t, rowMajor(a, s.m, s.k), rowMajor(b, s.k, s.n), uniform[float32](rng, s.m*s.n), i%2 == 0)
		}
	})
}

func TestSkippingZerosKeepsNaNsAndSignsOfZero(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		rng, s := newRand(), shape{35, 150, 140}
		for _, accumulate := range []bool{false, true} {
			a, b := thinned(rng, s.m*s.k, 0.9), uniform[float32](rng, s.k*s.n)
			for _, odd := range []float64{math.Inf(1), math.Inf(-1), math.NaN(), math.MaxFloat32, math.MaxFloat32} {
				a[rng.IntN(len(a))], b[rng.IntN(len(b))] = float32(odd), float32(odd)
			}
			b[len(b)-s.n] = float32(math.Inf(1)) // in the short last strip
			requireDenseBits(t, rowMajor(a, s.m, s.k), rowMajor(b, s.k, s.n), thinned(rng, s.m*s.n, 1), accumulate)

			// Every product underflows, to either zero.
			a, b = thinned(rng, s.m*s.k, 0.9), uniform[float32](rng, s.k*s.n)
			Scale(a, a, 0x1p-90)
			Scale(b, b, 0x1p-90)
			requireDenseBits(t, rowMajor(a, s.m, s.k), rowMajor(b, s.k, s.n), thinned(rng, s.m*s.n, 1), accumulate)
		}
	})
}

package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
)

type shape struct{ m, k, n int }

type layout int

const (
	byRows layout = iota
	byCols
	paddedRows
	paddedCols
	scattered
	repeatedRow // this and the next are for inputs only
	repeatedCol
	layouts
)

// laidOut returns a matrix without data, and the length of data that it needs.
func laidOut[T array.Number](l layout, rows, cols int) (Matrix[T], int) {
	strides := [layouts][2]int{{cols, 1}, {1, rows}, {cols + 37, 1}, {1, rows + 37}, {2, 2*rows + 1}, {0, 1}, {1, 0}}[l]
	m := Matrix[T]{nil, rows, cols, strides[0], strides[1]}
	if rows == 0 || cols == 0 {
		return m, 0
	}
	return m, (rows-1)*m.RowStride + (cols-1)*m.ColStride + 1
}

func integerMatrix[T array.Number](t *testing.T, rng *rand.Rand, l layout, rows, cols int) Matrix[T] {
	m, n := laidOut[T](l, rows, cols)
	m.Data = guarded(t, smallIntegers[T](rng, n))
	return m
}

// naiveGemm returns what c's data should become, gaps included.
func naiveGemm[T array.Number](c, a, b Matrix[T], accumulate bool) []T {
	want := slices.Clone(c.Data)
	for i := range c.Rows {
		for j := range c.Cols {
			var sum T
			for k := range a.Cols {
				sum += a.Data[i*a.RowStride+k*a.ColStride] * b.Data[k*b.RowStride+j*b.ColStride]
			}
			at := i*c.RowStride + j*c.ColStride
			if accumulate {
				sum += want[at]
			}
			want[at] = sum
		}
	}
	return want
}

func checkExact[T array.Number](t *testing.T, w *parallel.Worker, rng *rand.Rand, s shape, lc, la, lb layout, accumulate bool) {
	c, a, b := integerMatrix[T](t, rng, lc, s.m, s.n), integerMatrix[T](t, rng, la, s.m, s.k), integerMatrix[T](t, rng, lb, s.k, s.n)
	want := naiveGemm(c, a, b, accumulate)
	Gemm(w, c, a, b, accumulate)
	requireSame(t, c.Data, want, s, lc, la, lb, accumulate)
}

func TestGemmOnEveryTileShape(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkTiles[float32](t)
		checkTiles[float64](t)
	})
}

func checkTiles[T array.Float](t *testing.T) {
	w, rng, e := parallel.NewWorker(), newRand(), engineFor[T]()
	for m := 1; m <= 2*len(e.tiles)+1; m++ {
		for n := 1; n <= e.panel+e.lanes; n++ {
			for _, accumulate := range []bool{false, true} {
				checkExact[T](t, w, rng, shape{m, 1 + rng.IntN(9), n}, paddedRows, layout(rng.IntN(2)), layout(rng.IntN(2)), accumulate)
			}
		}
	}
}

func TestGemmOnEveryLayout(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkLayouts[float32](t)
		checkLayouts[float64](t)
	})
	checkLayouts[int32](t)
	checkLayouts[int64](t)
	checkLayouts[uint8](t)
}

func checkLayouts[T array.Number](t *testing.T) {
	w, rng := parallel.NewWorker(), newRand()
	sizes := []int{0, 1, 1, 2, 3, 5, 8, 17, 35}
	size := func() int { return sizes[rng.IntN(len(sizes))] }
	for lc := range repeatedRow {
		for la := range layouts {
			for lb := range layouts {
				checkExact[T](t, w, rng, shape{size(), size(), size()}, lc, la, lb, rng.IntN(2) == 0)
			}
		}
	}
}

// Between them these cross every block size and take every path.
var largeShapes = []shape{
	{1, 531, 277}, {2, 263, 70}, {3, 519, 37}, {277, 531, 1}, {1, 5000, 1}, {5, 270, 131},
	{256, 256, 11}, {219, 509, 5}, {13, 521, 275}, {67, 260, 139}, {201, 9, 300}, {9, 4200, 21}, {2, 2100, 40}, {20, 2050, 70},
	{1, 1043, 515}, {2, 1043, 515},
}

func TestGemmAcrossBlocks(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		w, rng := parallel.NewWorker(), newRand()
		for _, s := range largeShapes {
			checkExact[float32](t, w, rng, s, paddedRows, byRows, byCols, false)
			checkExact[float32](t, w, rng, s, byRows, byCols, byRows, true)
			checkExact[float64](t, w, rng, s, byRows, byRows, byRows, false)
			checkExact[float64](t, w, rng, s, paddedRows, paddedCols, paddedCols, true)
			checkExact[float32](t, w, rng, s, byRows, paddedCols, paddedRows, false)
		}
	})
}

func relaid[T array.Number](m Matrix[T], l layout) Matrix[T] {
	result, n := laidOut[T](l, m.Rows, m.Cols)
	result.Data = make([]T, n)
	result.copyFrom(&m)
	return result
}

func TestGemmBitsDependOnlyOnShape(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for _, s := range largeShapes {
			checkBits[float32](t, s)
			checkBits[float64](t, s)
		}
	})
}

func checkBits[T array.Float](t *testing.T, s shape) {
	w, rng := parallel.NewWorker(), newRand()
	random := func(rows, cols int) Matrix[T] { return rowMajor(uniform[T](rng, rows*cols), rows, cols) }
	old, a, b := random(s.m, s.n), random(s.m, s.k), random(s.k, s.n)
	want := relaid(old, byRows)
	withThreads(1, func() { Gemm(w, want, a, b, true) })
	for threads, l := range map[int]layout{2: byRows, 8: byCols} {
		withThreads(threads, func() {
			c := relaid(old, l)
			Gemm(w, c, relaid(a, l), relaid(b, byCols), true)
			requireSame(t, relaid(c, byRows).Data, want.Data, "Gemm", s, threads)

			packed := guarded(t, make([]T, PackedLen[T](s.k, s.n, Exact)))
			Pack(w, packed, relaid(b, l).Operand(), Exact)
			c = relaid(old, l)
			gemmPacked(w, c, a, packed, true)
			requireSame(t, relaid(c, byRows).Data, want.Data, "GemmPacked", s, threads)
		})
	}
}

func TestGemmOverwritesNaNAndKeepsItInItsPlace(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		nan, inf := float32(math.NaN()), float32(math.Inf(1))
		c := slices.Repeat([]float32{nan}, 6)
		Gemm(parallel.NewWorker(), rowMajor(c, 2, 3), rowMajor([]float32{0, 1, 2, 3}, 2, 2), rowMajor([]float32{inf, 1, 1, 1, 1, nan}, 2, 3), false)
		requireSame(t, c, []float32{nan, 1, nan, inf, 5, nan})
	})
}

func TestGemmReadsSubnormalsAndRestoresTheirMode(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		c, tiny := []float32{0}, []float32{0x1p-140}
		Gemm(parallel.NewWorker(), rowMajor(c, 1, 1), rowMajor(tiny, 1, 1), rowMajor([]float32{0x1p100}, 1, 1), false)
		requireSame(t, []float32{c[0], tiny[0] * 3}, []float32{0x1p-40, 0x3p-140})
	})
}

func TestGemmRefusesOperandsThatDoNotFit(t *testing.T) {
	w, m := parallel.NewWorker(), rowMajor(make([]float32, 6), 2, 3)
	square := rowMajor(make([]float32, 4), 2, 2)
	requirePanic(t, "shapes", func() { Gemm(w, square, m, m, false) })
	requirePanic(t, "short input", func() { Gemm(w, square, rowMajor(m.Data[:5], 2, 3), m.T(), false) })
	requirePanic(t, "short output", func() { Gemm(w, rowMajor(square.Data[:3], 2, 2), m, m.T(), false) })
	requirePanic(t, "negative stride", func() { Gemm(w, square, Matrix[float32]{m.Data, 2, 3, 3, -1}, m.T(), false) })
	requirePanic(t, "short packed", func() { gemmPacked(w, square, m, m.Data[:5], false) })
	requirePanic(t, "short destination", func() { Pack(w, square.Data, m.Operand(), Exact) })
}

func TestGemmDoesNotAllocate(t *testing.T) {
	w := parallel.NewWorker()
	for _, s := range []shape{{7, 9, 11}, {2, 2100, 40}, {50, 300, 40}} {
		c, a := rowMajor(make([]float32, s.m*s.n), s.m, s.n), rowMajor(make([]float32, s.m*s.k), s.k, s.m).T()
		b, packed := rowMajor(make([]float32, s.k*s.n), s.n, s.k).T(), make([]float32, PackedLen[float32](s.k, s.n, Exact))
		if allocations := testing.AllocsPerRun(3, func() {
			Gemm(w, c, a, b, false)
			Pack(w, packed, b.Operand(), Exact)
			gemmPacked(w, c, a, packed, true)
		}); allocations != 0 {
			t.Errorf("%v: %v allocations", s, allocations)
		}
	}
}

func TestLargeProductsHaveATaskForEachOfManyThreads(t *testing.T) {
	for _, threads := range []int{16, 32} {
		for _, s := range []shape{{128, 784, 512}, {1024, 128, 384}, {384, 1024, 128}, {32, 1024, 512}, {1, 2048, 2048}, {64, 20000, 64}} {
			census := parallel.TakeCensus(threads, productRunner[float32]("NT", s))
			if tally := census.Loops["kernel.grid"]; tally.Loops != 1 || tally.Tasks < threads {
				t.Errorf("%v on %d threads: %+v", s, threads, census.Loops)
			}
		}
	}
}

package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
)

// A rowCase calls one row loop on buffers that are long enough for any of them.
type rowCase[T array.Float] func(b [][]T, rows, cols int)

func rowCases[T array.Float]() map[string]rowCase[T] {
	spaced := func(x []T, cols int) Rows[T] { return RowsOf(x, cols+3) }
	cases := map[string]rowCase[T]{
		"add":   func(b [][]T, m, n int) { AddRows(spaced(b[0], n), RowsOf(b[1], n), m, n) },
		"copy":  func(b [][]T, m, n int) { CopyRows(spaced(b[0], n), RowsOf(b[1], n), m, n) },
		"total": func(b [][]T, m, n int) { AddRows(RowsOf(b[0], 0), spaced(b[1], n), m, n) },
		"max":   func(b [][]T, m, n int) { MaxRows(spaced(b[0], n), RowsOf(b[1], n), m, n) },
		"muladd": func(b [][]T, m, n int) {
			MulAddRows(spaced(b[0], n), RowsOf(b[1], n), RowsOf(b[2], 0), m, n)
		},
		"filter": func(b [][]T, m, n int) {
			FilterRows(spaced(b[0], n), RowsOf(b[3], 0), spaced(b[1], n), b[2], []Tap{{0, 3}, {n + 3, 0}, {1, 2}}, 0, Upcoming{n, 2}, m, n)
		},
		"clipped filter": func(b [][]T, m, n int) {
			FilterRows(spaced(b[0], n), spaced(b[0], n), spaced(b[1], n), b[2], []Tap{{0, 3}, {1, 2}}, 0.5, Upcoming{}, m, n)
		},
		"route": func(b [][]T, m, n int) {
			Max(b[3], b[3], b[2])
			RouteRows(spaced(b[0], n), spaced(b[1], n), RowsOf(b[2], n), RowsOf(b[3], n), m, n)
		},
		"exp":     func(b [][]T, m, n int) { ExpRows(spaced(b[0], n), RowsOf(b[1], n), b[2][:m], b[3][:m], n) },
		"softmax": func(b [][]T, m, n int) { SoftmaxRows(spaced(b[0], n), spaced(b[0], n), m, n) },
		"softmax grad": func(b [][]T, m, n int) {
			SoftmaxGradRows(spaced(b[0], n), spaced(b[0], n), RowsOf(b[1], n), m, n)
		},
	}
	for _, centred := range []bool{false, true} {
		cases[fmt.Sprint("norm ", centred)] = func(b [][]T, m, n int) {
			Norm[T]{b[2][:n], 0.1, centred}.Apply(b[0], b[1][:m*n], b[3])
		}
		cases[fmt.Sprint("norm grad ", centred)] = func(b [][]T, m, n int) {
			Norm[T]{b[2][:n], 0.1, centred}.Grad(b[0], b[3], b[4], b[1][:m*n], b[5])
		}
	}
	for _, grads := range []int{0, 1} {
		cases[fmt.Sprint("deviations ", grads)] = func(b [][]T, m, n int) {
			(&Deviations[T]{b[2][:n], b[0], b[3], b[4], b[5]}).Add(b[1][:m*n], b[2][:grads*m*n])
		}
		cases[fmt.Sprint("rescale ", grads)] = func(b [][]T, m, n int) {
			(&Rescaling[T]{b[2][:n], b[3], b[4], b[2]}).Apply(b[0][:m*n], b[1], b[5][:grads*m*n])
		}
	}
	for i, transform := range []*Transform{WinogradInput, WinogradOutput, WinogradGrad, WinogradWeights, WinogradTaps} {
		cases[fmt.Sprint("transform ", i)] = func(b [][]T, m, n int) {
			count := m / 16
			ApplyTransform(transform, Grids[T]{b[0], n, 4 * count * n, count * n, false}, Grids[T]{b[1], 2 * n, 3 * count * n, n, false}, count, n)
		}
	}
	return cases
}

func TestRoundedTransformsAreThePlainOnesRounded(t *testing.T) {
	const count = 3
	for _, n := range []int{2, 16, 30, 70} {
		if !RoundsTransforms(n) {
			t.Skip("this CPU has no instruction that rounds to bfloat16")
		}
		x := Grids[float32]{uniform[float32](newRand(), 16*count*n), 16 * n, 4 * n, n, false}
		halves := Grids[float32]{make([]float32, len(x.Data)/2), 8 * n, 2 * n, n / 2, true}
		for i, transform := range []*Transform{WinogradInput, WinogradGrad, WinogradInput, WinogradGrad} {
			source := x
			if i >= 2 {
				RoundToBFloat16(x.Data, x.Data)
				ToBFloat16(reinterpret[uint16](halves.Data), x.Data)
				source = halves
			}
			wide, got, want := x, guarded(t, make([]float32, len(x.Data)/2)), make([]uint16, len(x.Data))
			wide.Data = make([]float32, len(x.Data))
			ApplyTransform(transform, wide, x, count, n)
			toBFloat16Go(want, wide.Data)
			ApplyTransform(transform, Grids[float32]{got, 8 * n, 2 * n, n / 2, true}, source, count, n)
			requireSame(t, reinterpret[uint16](got), want, n)
		}
	}
}

func testRowLoops[T array.Float](t *testing.T, tolerance float64) {
	rng := newRand()
	for _, size := range [][2]int{{0, 5}, {3, 1}, {16, 7}, {17, 6}, {33, 8}, {5, 31}, {48, 77}, {70, 500}} {
		rows, cols := size[0], size[1]
		var start [6][]T
		for i := range start {
			start[i] = uniform[T](rng, (rows+1)*(cols+3))
		}
		for name, run := range rowCases[T]() {
			var got, want [][]T
			for _, x := range start {
				got, want = append(got, guarded(t, x)), append(want, slices.Clone(x))
			}
			run(got, rows, cols)
			inPlainGo(func() { run(want, rows, cols) })
			for i := range got {
				for j, w := range want[i] {
					if off := math.Abs(float64(got[i][j] - w)); off > tolerance*(1+math.Abs(float64(w))) || math.IsNaN(off) {
						t.Fatalf("%s %d×%d: buffer %d has %v at %d, and the twin's %v", name, rows, cols, i, got[i][j], j, w)
					}
				}
			}
		}
	}
}

func TestRowLoopsMatchTheirTwins(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		testRowLoops[float32](t, 1e-5)
		testRowLoops[float64](t, 1e-13)
	})
}

func TestSoftmaxRowsOfSpecialValues(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkSpecialSoftmax[float32](t, -math.MaxFloat32)
		checkSpecialSoftmax(t, -math.MaxFloat64)
	})
}

func checkSpecialSoftmax[T array.Float](t *testing.T, least T) {
	inf, nan := T(math.Inf(1)), T(math.NaN())
	x := []T{-inf, -inf, -inf, 3, nan, 1, inf, 0, least, least}
	SoftmaxRows(RowsOf(x, 2), RowsOf(x, 2), 5, 2)
	requireSame(t, x, []T{0, 0, 0, 1, nan, nan, nan, nan, 0.5, 0.5})
}

func TestMaxRowsKeepsNaNsAndRouteRowsFindsThem(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		nan := float32(math.NaN())
		greatest, x, routed, left := []float32{nan, 1, 1, 5, 1}, []float32{2, nan, 3, 4, nan}, make([]float32, 5), []float32{1, 2, 3, 4, 5}
		MaxRows(RowsOf(greatest, 5), RowsOf(x, 5), 1, 5)
		RouteRows(RowsOf(routed, 5), RowsOf(left, 5), RowsOf(x, 5), RowsOf(greatest, 5), 1, 5)
		requireSame(t, slices.Concat(greatest, routed, left), []float32{nan, nan, 3, 5, nan, 0, 2, 3, 0, 5, 1, 0, 0, 4, 0})
	})
}

func TestRowLoopsCheckTheirBounds(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		long, short := RowsOf(make([]float32, 32), 8), RowsOf(make([]float32, 31), 8)
		requirePanic(t, "a far tap", func() { FilterRows(long, long, long, long.Data, []Tap{{0, 0}, {1, 0}}, 0, Upcoming{}, 4, 8) })
		requirePanic(t, "a negative tap", func() { FilterRows(long, long, long, long.Data, []Tap{{0, -1}}, 0, Upcoming{}, 4, 8) })
		requirePanic(t, "a short source", func() { AddRows(long, short, 4, 8) })
		requirePanic(t, "a short destination", func() { SoftmaxRows(short, long, 4, 8) })
	})
}

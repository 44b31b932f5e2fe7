package kernel

import (
	"math"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// Every other term is zero, so an element of the product is that of one pair.
func TestBFloat16ProductsOfExtremes(t *testing.T) {
	const m, k, n = 7, 35, 67
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	cases := [][3]float32{
		{nan, 1, nan}, {math.Float32frombits(0x7f800001), 1, nan}, {inf, -2, -inf}, {inf, 0, nan}, {math.MaxFloat32, 0.5, inf},
		{0x1p127, 0x1p-126, 2}, {0x1p-127, 0x1p127, 0}, {0x1p100, 0x1p100, inf}, {0x1p-100, 0x1p-100, 0}, {1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-6},
	}
	eachWords(t, func(t *testing.T, _ float32) {
		for _, l := range []layout{byRows, byCols} {
			zeros := func(rows, cols int) Matrix[float32] {
				m, size := laidOut[float32](l, rows, cols)
				m.Data = make([]float32, size)
				return m
			}
			for i, c := range append(cases, cases...) {
				a, b, got, term := zeros(m, k), zeros(k, n), rowMajor(make([]float32, m*n), m, n), k-1-i%3
				a.Data[(m-1)*a.RowStride+term*a.ColStride], b.Data[term*b.RowStride+(n-1)*b.ColStride] = c[i/len(cases)], c[1-i/len(cases)]
				Multiply(parallel.NewWorker(), got, a.Operand(), b.Operand(), Method{Arithmetic: BFloat16})
				requireSame(t, []float32{got.Data[m*n-1], got.Data[m*n-n-2]}, []float32{c[2], 0}, c, l)
			}
		}
	})
}

func TestIntegerProductsKeepTheirAccuracyAtAnyScale(t *testing.T) {
	const k, n = 256, 8
	eachWords(t, func(t *testing.T, _ float32) {
		rng := newRand()
		for _, dtype := range []array.DType{array.Int8, array.Uint8} {
			for _, m := range []int{1, 7} {
				for _, scale := range []float32{2e-37, 1e-35, 1e-20, 1e20, 1e33} {
					a, b := rowMajor(uniform[float32](rng, m*k), m, k), randomOperand(rng, onHeap, dtype, byCols, k, n)
					for i := 0; i < k*n; i += b.group {
						*b.scale(i) *= min(1e-3/scale, 1e20)
					}
					Scale(a.Data, a.Data, scale)
					got := rowMajor(make([]float32, m*n), m, n)
					Multiply(parallel.NewWorker(), got, a.Operand(), b, Method{Arithmetic: Int8})
					var wrong, size float64
					for i, x := range got.Data {
						var want float64
						for term, factor := range a.row(i / n) {
							want += float64(factor) * float64(b.at(term, i%n))
						}
						wrong, size = math.Hypot(wrong, float64(x)-want), math.Hypot(size, want)
					}
					if !(wrong < 0.05*size) {
						t.Errorf("%d rows of about %g by %v are off by %.2g of the result", m, scale, dtype, wrong/size)
					}
				}
			}
		}
	})
}

package kernel

import (
	"math"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
)

func TestReductionsMatchTheirTwins(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkReductions[float32](t)
		checkReductions[float64](t)
	})
}

func checkReductions[T array.Float](t *testing.T) {
	rng := newRand()
	for _, n := range lengths {
		a, b := guarded(t, smallIntegers[T](rng, n)), guarded(t, smallIntegers[T](rng, n))
		requireSame(t, []T{Sum(a), Dot(a, b), MaxAbs(a)}, []T{sumGo(a), dotGo(a, b), maxAbsGo(a)}, "Sum, Dot and MaxAbs", n)

		// The values are negative, so that a zero from beyond the end would win.
		Affine(a, a, 1, -10)
		for i := n - 1; i >= 0; i -= 1 + n/70 {
			old := a[i]
			for _, greatest := range []T{-1, T(math.NaN())} {
				a[i] = greatest
				requireSame(t, []T{MaxOf(a)}, []T{greatest}, "MaxOf", n, i)
			}
			for _, largest := range []T{-20, 20, T(math.Inf(-1)), T(math.NaN()), -T(math.NaN())} {
				a[i] = largest
				requireSame(t, []T{MaxAbs(a)}, []T{abs(largest)}, "MaxAbs", n, i)
			}
			a[i] = old
		}

		got, want := float64(ExpSum(b, a, -9)), 0.0
		for _, x := range a {
			want += math.Exp(float64(x + 9))
		}
		if !(math.Abs(got-want) <= 1e-6*want) {
			t.Errorf("ExpSum of %d = %v, want %v", n, got, want)
		}
	}
}

func TestLongSumsAreAccurate(t *testing.T) {
	const n, tenth = 1<<19 + 3, float32(0.1)
	x := slices.Repeat([]float32{tenth}, n)
	eachISA(t, func(t *testing.T) {
		// One running sum would be off by 0.4%.
		sum, dot := float64(Sum(x))/float64(tenth), float64(Dot(x, x))/float64(tenth)/float64(tenth)
		if !(max(math.Abs(sum/n-1), math.Abs(dot/n-1)) <= 2e-6) {
			t.Errorf("Sum and Dot count %v and %v elements, want %v", sum, dot, n)
		}
	})
}

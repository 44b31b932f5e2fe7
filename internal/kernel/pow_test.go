package kernel

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
)

var powBound = bound{1, 0}

func TestErrorBoundsOfPow(t *testing.T) {
	t.Run("float32", func(t *testing.T) { checkPow[float32](t, 24, 150) })
	t.Run("float64", func(t *testing.T) { checkPow[float64](t, 53, 1075) })
}

// checkPow takes bases of all sizes and those near 1, with exponents that spread the results over all sizes.
func checkPow[T array.Float](t *testing.T, digits, reach int) {
	const c = calculator(referenceBits)
	var a, b []T
	var want []truth
	for rng := newRand(); len(a) < *samples64; {
		even := 2*rng.Float64() - 1
		base := float64(T([]float64{1 + even/2, 1 + math.Ldexp(even, -rng.IntN(digits)), math.Exp2(even * float64(reach)), 10 * abs(even)}[rng.IntN(4)]))
		exponent := float64(T((2*rng.Float64() - 1) * []float64{10, float64(reach)}[rng.IntN(2)] / math.Log2(base)))
		if base > 0 && !math.IsInf(base+exponent, 0) {
			a, b = append(a, T(base)), append(b, T(exponent))
			want = append(want, truthOf(c.exp(c.mul(c.of(exponent), c.log(c.of(base))))))
		}
	}
	eachISA(t, func(t *testing.T) {
		var w worst
		got := make([]T, len(a))
		Pow(got, a, b)
		for i := range got {
			w.note(used(powBound, got[i], want[i]), float64(a[i]), float64(b[i]))
		}
		w.report(t, powBound)
	})
}

func TestPowOfSpecialValues(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkSpecialPowers[float32](t)
		checkSpecialPowers[float64](t)
	})
}

// checkSpecialPowers takes from math.Pow the signs, and all results that are 0, 1, infinite or NaN.
func checkSpecialPowers[T array.Float](t *testing.T) {
	a, b := specialPairs[T]()
	got := make([]T, len(a))
	Pow(got, a, b)
	for i := range got {
		want := T(math.Pow(float64(a[i]), float64(b[i])))
		if magnitude := float64(abs(want)); magnitude > 0 && magnitude != 1 && !math.IsInf(magnitude, 0) && abs(got[i]/want-1) < 1e-6 {
			continue
		}
		requireSame(t, got[i:i+1], []T{want}, a[i], b[i])
	}
}

func TestExactPowersAreExact(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkExactPowers[float32](t, 24)
		checkExactPowers[float64](t, 53)
	})
}

func checkExactPowers[T array.Float](t *testing.T, digits int) {
	var a, b, want []T
	add := func(base, exponent, power float64) {
		if float64(T(power)) == power && float64(T(base)) == base && power != 0 && !math.IsInf(power+base, 0) {
			a, b, want = append(a, T(base)), append(b, T(exponent)), append(want, T(power))
		}
	}
	for n := -1074; n <= 1023; n++ {
		add(2, float64(n), math.Ldexp(1, n))
		add(0.25, float64(n)/2, math.Ldexp(1, -n))
		add(math.Ldexp(1, n), -1, math.Ldexp(1, -n))
	}
	for odd := int64(3); odd < 1<<12; odd += 2 {
		power := big.NewInt(odd)
		for n := 1; power.BitLen() <= digits; n++ {
			for _, shift := range []int{0, 1, -9, 2 * 20 / n} {
				base, exact := math.Ldexp(float64(odd), shift), math.Ldexp(float64(power.Int64()), shift*n)
				add(base, float64(n), exact)
				add(-base, float64(n), exact*float64(1-n%2*2))
				add(base*base, float64(n)/2, exact)
			}
			power.Mul(power, big.NewInt(odd))
		}
	}
	got := make([]T, len(a))
	Pow(got, a, b)
	for i := range got {
		requireSame(t, got[i:i+1], want[i:i+1], a[i], b[i])
	}
}

func TestPowGivesTheSameWithOneExponentAsAmongOthers(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkUniformExponents[float32](t)
		checkUniformExponents[float64](t)
	})
}

func checkUniformExponents[T array.Float](t *testing.T) {
	const n = 1 << 14
	rng := newRand()
	a := reinterpret[T](append(drawEdges[T](rng, n/2), reinterpret[byte](awkward[T](rng, n/2, 10))...))
	for i := 0; i < n; i += 2 {
		a[i] = reinterpret[T]([]uint64{rng.Uint64()})[0]
	}
	for _, exponent := range []T{1, 2} {
		alone, among, b := make([]T, n), make([]T, n), slices.Repeat([]T{exponent}, n)
		Pow(alone, a, b)
		b[n-1] = 0
		Pow(among, a, b)
		alone[n-1] = 1
		requireSame(t, among, alone, exponent)
	}
}

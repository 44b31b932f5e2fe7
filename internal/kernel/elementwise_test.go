package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
)

// An anyLoop is an elementwise loop that ignores the operands it does not need.
type anyLoop[T array.Number] func(dst, a, b, c []T)

func ofOne[T array.Number](f func(dst, x []T)) anyLoop[T] {
	return func(dst, x, _, _ []T) { f(dst, x) }
}

func ofTwo[T array.Number](f func(dst, a, b []T)) anyLoop[T] {
	return func(dst, a, b, _ []T) { f(dst, a, b) }
}

func (f anyLoop[T]) twin(dst, a, b, c []T) { inPlainGo(func() { f(dst, a, b, c) }) }

func exactLoops[T array.Float]() map[string]anyLoop[T] {
	return map[string]anyLoop[T]{
		"Add": ofTwo(Add[T]), "Sub": ofTwo(Sub[T]), "Mul": ofTwo(Mul[T]), "Div": ofTwo(Div[T]),
		"Mod": ofTwo(Mod[T]), "FMod": ofTwo(FMod[T]), "Max": ofTwo(Max[T]), "Min": ofTwo(Min[T]), "Clip": Clip[T],
		"Neg": ofOne(Neg[T]), "Abs": ofOne(Abs[T]), "Sign": ofOne(Sign[T]),
		"Reciprocal": ofOne(Reciprocal[T]), "Sqrt": ofOne(Sqrt[T]), "Rsqrt": ofOne(Rsqrt[T]),
		"Floor": ofOne(Floor[T]), "Ceil": ofOne(Ceil[T]), "Round": ofOne(Round[T]), "Trunc": ofOne(Trunc[T]),
		"ReLU": ofOne(ReLU[T]), "ReLUGrad": ofTwo(ReLUGrad[T]), "SigmoidGrad": ofTwo(SigmoidGrad[T]), "TanhGrad": ofTwo(TanhGrad[T]),
		"ReLU6": ofOne(ReLU6[T]), "HardSigmoid": ofOne(HardSigmoid[T]), "HardSwish": ofOne(HardSwish[T]),
		"MulAdd": MulAdd[T], "SubProduct": SubProduct[T], "AddThree": AddThree[T], "DivRoot": DivRoot[T],
		"Fill":        ofOne(func(dst, _ []T) { Fill(dst, 0.3) }),
		"LeakyReLU":   ofOne(func(dst, x []T) { LeakyReLU(dst, x, -0.3) }),
		"Scale":       ofOne(func(dst, x []T) { Scale(dst, x, 0.3) }),
		"Affine":      ofOne(func(dst, x []T) { Affine(dst, x, 0.3, 7) }),
		"Axpy":        ofOne(func(dst, x []T) { Axpy(dst, x, 0.3) }),
		"Blend":       ofTwo(func(dst, a, b []T) { Blend(dst, a, b, 0.25, 3) }),
		"BlendSquare": ofTwo(func(dst, a, b []T) { BlendSquare(dst, a, b, 0.25, 3) }),
	}
}

func approximateLoops[T array.Float]() map[string]anyLoop[T] {
	return map[string]anyLoop[T]{
		"Exp": ofOne(Exp[T]), "Expm1": ofOne(Expm1[T]), "Log": ofOne(Log[T]), "Log1p": ofOne(Log1p[T]),
		"Sin": ofOne(Sin[T]), "Cos": ofOne(Cos[T]), "Pow": ofTwo(Pow[T]),
		"Tanh": ofOne(Tanh[T]), "Sigmoid": ofOne(Sigmoid[T]), "Softplus": ofOne(Softplus[T]), "Erf": ofOne(Erf[T]),
		"GELU": ofOne(GELU[T]), "GELUTanh": ofOne(GELUTanh[T]), "GELUGrad": ofTwo(GELUGrad[T]), "GELUTanhGrad": ofTwo(GELUTanhGrad[T]),
		"ExpSum": ofOne(func(dst, x []T) { ExpSum(dst, x, 0) }),
	}
}

var (
	lengths = []int{0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 95, 149, callLen, 2*callLen + 21}

	specials = []float64{
		0, math.Copysign(0, -1), 1, -1, math.Inf(1), math.Inf(-1), math.NaN(),
		math.MaxFloat32, -math.MaxFloat32, math.SmallestNonzeroFloat32, -1e-40, 1e-30,
		math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64, -1e-310, 0.5, -0.5, 1.5, -2.5, 2, 3, -3, 0x1p23 + 1, -0x1p52 - 1,
	}
)

// awkward returns ordinary values, of which one in rarity gives way to a special one.
func awkward[T array.Float](rng *rand.Rand, n, rarity int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = T(3 * rng.NormFloat64())
		if rng.IntN(rarity) == 0 {
			x[i] = T(specials[rng.IntN(len(specials))])
		}
	}
	return x
}

// checkLoop compares fast with plain: apart from its inputs, and in place of the first or the second.
func checkLoop[T array.Float](t *testing.T, name string, fast, plain anyLoop[T]) {
	rng := newRand()
	for i, n := range lengths {
		rarity := []int{3, 100}[i%2]
		a, b, c := awkward[T](rng, n, rarity), awkward[T](rng, n, rarity), awkward[T](rng, n, rarity)
		want, apart, onA, onB := slices.Clone(a), guarded(t, a), guarded(t, a), guarded(t, b)
		plain(want, a, b, c)
		fast(apart, a, b, c)
		fast(onA, onA, b, c)
		requireSame(t, apart, want, name)
		requireSame(t, onA, want, name, "in place of a")

		copy(want, b)
		plain(want, a, b, c)
		fast(onB, a, onB, c)
		requireSame(t, onB, want, name, "in place of b")
	}
}

// specialPairs returns each special value with each other one.
func specialPairs[T array.Float]() (a, b []T) {
	for _, x := range specials {
		for _, y := range specials {
			a, b = append(a, T(x)), append(b, T(y))
		}
	}
	return a, b
}

func TestExactLoopsMatchTheirTwins(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkExactLoops[float32](t)
		checkExactLoops[float64](t)
	})
}

func checkExactLoops[T array.Float](t *testing.T) {
	a, b := specialPairs[T]()
	for name, loop := range exactLoops[T]() {
		checkLoop(t, name, loop, loop.twin)
		got, want := slices.Clone(b), slices.Clone(b)
		loop(got, a, b, a)
		loop.twin(want, a, b, a)
		requireSame(t, got, want, name, "of special values")
	}
}

func TestRemaindersAreExact(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkRemainders[float32](t, 24, 150)
		checkRemainders[float64](t, 53, 1075)
	})
}

// checkRemainders takes dividends at and beside multiples of the divisor, with quotients of every length.
func checkRemainders[T array.Float](t *testing.T, digits, reach int) {
	const n = 1 << 14
	rng, a, b := newRand(), make([]T, n), make([]T, n)
	for i := range a {
		b[i] = T(math.Ldexp(2*rng.Float64()-1, rng.IntN(2*reach)-reach))
		quotient := math.Round(math.Ldexp(rng.NormFloat64(), rng.IntN(digits+3)))
		a[i] = T(quotient * float64(b[i]) * (1 + math.Ldexp(float64(rng.IntN(5)-2), -digits)))
	}
	for _, name := range []string{"Mod", "FMod"} {
		got, want, loop := make([]T, n), make([]T, n), exactLoops[T]()[name]
		loop(got, a, b, nil)
		loop.twin(want, a, b, nil)
		requireSame(t, got, want, name)
	}
}

func TestResultsDoNotDependOnPosition(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkPositions[float32](t)
		checkPositions[float64](t)
	})
}

func checkPositions[T array.Float](t *testing.T) {
	for name, loop := range approximateLoops[T]() {
		checkLoop(t, name, loop, func(dst, a, b, _ []T) {
			for i := range dst {
				loop(dst[i:i+1], a[i:i+1], b[i:i+1], nil)
			}
		})
	}
}

func TestKnownValues(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	a, b, c := []float64{-2, 4, nan}, []float64{0.5, -3, 1}, []float64{1, 2, 3}
	for name, want := range map[string][]float64{
		"Add": {-1.5, 1, nan}, "Sub": {-2.5, 7, nan}, "Mul": {-1, -12, nan}, "Div": {-4, -4.0 / 3, nan},
		"Max": {0.5, 4, nan}, "Min": {-2, -3, nan}, "Neg": {2, -4, nan}, "Abs": {2, 4, nan}, "Sqrt": {nan, 2, nan},
		"ReLU": {0, 4, nan}, "ReLUGrad": {-2, 0, nan}, "SigmoidGrad": {-0.5, -48, nan}, "TanhGrad": {-1.5, -32, nan},
		"Fill": {0.3, 0.3, 0.3}, "Scale": {-0.6, 1.2, nan}, "Affine": {6.4, 8.2, nan}, "Axpy": {0.4, 3.2, nan},
		"MulAdd": {0, -10, nan}, "SubProduct": {-2.5, 10, nan}, "AddThree": {-0.5, 3, nan}, "Blend": {1, -8, nan},
		"BlendSquare": {0.25, 28, nan}, "DivRoot": {-2 / (math.Sqrt(0.5) + 1), nan, nan},
		"Mod": {0, -2, nan}, "FMod": {math.Copysign(0, -1), 1, nan}, "Clip": {0.5, 2, nan}, "Sign": {-1, 1, nan},
		"Reciprocal": {-0.5, 0.25, nan}, "Rsqrt": {nan, 0.5, nan},
	} {
		got := slices.Clone(c)
		exactLoops[float64]()[name](got, a, b, c)
		requireSame(t, got, want, name)
	}
	ints := []int32{-3, 0, 5}
	Abs(ints, ints)
	Axpy(ints, []int32{1, 2, 3}, 10)
	requireSame(t, ints, []int32{13, 20, 35})
	requireSame(t, []float64{MaxOf[float64](nil), float64(MaxOf[int32](nil)), float64(MaxOf([]int64{-5, -2}))}, []float64{-inf, math.MinInt32, -2})
}

func TestShortOperandsPanic(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		x := make([]float32, 9)
		requirePanic(t, "Add", func() { Add(x, x, x[:8]) })
		requirePanic(t, "Exp", func() { Exp(x, x[:8]) })
		requirePanic(t, "Sin", func() { Sin(x, x[:8]) })
		requirePanic(t, "Pow", func() { Pow(x, x[:8], slices.Repeat([]float32{1}, 9)) })
		requirePanic(t, "Select", func() { Select(x, make([]bool, 8, 9), x, x) })
		requirePanic(t, "Cast", func() { Cast(x, make([]uint8, 8, 9)) })
		requirePanic(t, "Dot", func() { Dot(x, x[:8]) })
	})
}

func TestLoopsKeepOperandsOnTheStack(t *testing.T) {
	if allocations := testing.AllocsPerRun(3, func() {
		var x, y [64]float32
		Affine(x[:], y[:], 2, 1)
		Add(x[:], x[:], y[:])
		Fill(y[:], ExpSum(x[:], x[:], MaxOf(x[:]))+Sum(x[:])+Dot(x[:], y[:]))
		Exp(y[:], y[:])
		Sin(x[:], y[:])
		Pow(x[:], x[:], y[:])
		var flags [64]bool
		Less(flags[:], x[:], y[:])
		Not(flags[:], flags[:])
		Select(x[:], flags[:], x[:], y[:])
		Cast(y[:], Bytes(flags[:]))
		Transpose(x[:], y[:], 8, 8, 8, 8)
	}); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

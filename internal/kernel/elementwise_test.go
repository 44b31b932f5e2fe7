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

type twins[T array.Number] struct{ fast, plain anyLoop[T] }

func unary[T array.Number](fast, plain func(dst, x []T)) twins[T] {
	return twins[T]{func(dst, x, _, _ []T) { fast(dst, x) }, func(dst, x, _, _ []T) { plain(dst, x) }}
}

func binary[T array.Number](fast, plain func(dst, a, b []T)) twins[T] {
	return twins[T]{func(dst, a, b, _ []T) { fast(dst, a, b) }, func(dst, a, b, _ []T) { plain(dst, a, b) }}
}

func exactLoops[T array.Float]() map[string]twins[T] {
	return map[string]twins[T]{
		"Add": binary(Add[T], addGo), "Sub": binary(Sub[T], subGo), "Mul": binary(Mul[T], mulGo),
		"Div": binary(Div[T], divGo), "Max": binary(Max[T], maxGo), "Min": binary(Min[T], minGo),
		"Neg": unary(Neg[T], negGo), "Abs": unary(Abs[T], absGo), "Sqrt": unary(Sqrt[T], sqrtGo),
		"ReLU":        unary(ReLU[T], reluGo),
		"ReLUGrad":    binary(ReLUGrad[T], reluGradGo),
		"SigmoidGrad": binary(SigmoidGrad[T], sigmoidGradGo),
		"TanhGrad":    binary(TanhGrad[T], tanhGradGo),
		"Fill":        unary(func(dst, _ []T) { Fill(dst, 0.3) }, func(dst, _ []T) { fillGo(dst, 0.3) }),
		"Scale":       unary(func(dst, x []T) { Scale(dst, x, 0.3) }, func(dst, x []T) { scaleGo(dst, x, 0.3) }),
		"Affine":      unary(func(dst, x []T) { Affine(dst, x, 0.3, 7) }, func(dst, x []T) { affineGo(dst, x, 0.3, 7) }),
		"Axpy":        unary(func(dst, x []T) { Axpy(dst, x, 0.3) }, func(dst, x []T) { axpyGo(dst, x, 0.3) }),
		"MulAdd":      {MulAdd[T], mulAddGo[T]},
		"Select": {
			func(dst, a, b, c []T) { Select(dst, positive(c), a, b) },
			func(dst, a, b, c []T) { SelectGo(dst, positive(c), a, b) },
		},
		"SubProduct":  {SubProduct[T], subProductGo[T]},
		"AddThree":    {AddThree[T], addThreeGo[T]},
		"DivRoot":     {DivRoot[T], divRootGo[T]},
		"BlendSquare": binary(func(dst, a, b []T) { BlendSquare(dst, a, b, 0.25, 3) }, func(dst, a, b []T) { blendSquareGo(dst, a, b, 0.25, 3) }),
		"Blend":       binary(func(dst, a, b []T) { Blend(dst, a, b, 0.25, 3) }, func(dst, a, b []T) { blendGo(dst, a, b, 0.25, 3) }),
	}
}

func approximateLoops[T array.Float]() map[string]twins[T] {
	return map[string]twins[T]{
		"Exp": unary(Exp[T], expGo), "Log": unary(Log[T], logGo), "Tanh": unary(Tanh[T], tanhGo),
		"Sigmoid": unary(Sigmoid[T], sigmoidGo), "Erf": unary(Erf[T], erfGo),
		"GELU": unary(GELU[T], geluGo), "GELUTanh": unary(GELUTanh[T], geluTanhGo),
		"GELUGrad":     binary(GELUGrad[T], geluGradGo),
		"GELUTanhGrad": binary(GELUTanhGrad[T], geluTanhGradGo),
		"ExpSum":       unary(func(dst, x []T) { ExpSum(dst, x, 0) }, func(dst, x []T) { expSumGo(dst, x, 0) }),
	}
}

var (
	lengths = []int{0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 95, 149, callLen, 2*callLen + 21}

	specials = []float64{
		0, math.Copysign(0, -1), 1, -1, math.Inf(1), math.Inf(-1), math.NaN(),
		math.MaxFloat32, -math.MaxFloat32, math.SmallestNonzeroFloat32, -1e-40, 1e-30,
	}
)

// awkward returns ordinary values mixed with special ones.
func awkward[T array.Float](rng *rand.Rand, n int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = T(3 * rng.NormFloat64())
		if rng.IntN(3) == 0 {
			x[i] = T(specials[rng.IntN(len(specials))])
		}
	}
	return x
}

// checkLoop compares fast with plain, apart from its inputs and in place.
func checkLoop[T array.Float](t *testing.T, name string, loop twins[T]) {
	rng := newRand()
	for _, n := range lengths {
		a, b, c := awkward[T](rng, n), awkward[T](rng, n), awkward[T](rng, n)
		want, apart, inPlace := slices.Clone(a), guarded(t, a), guarded(t, a)
		loop.plain(want, a, b, c)
		loop.fast(apart, a, b, c)
		loop.fast(inPlace, inPlace, b, c)
		requireSame(t, apart, want, name)
		requireSame(t, inPlace, want, name, "in place")
	}
}

func TestExactLoopsMatchTheirTwins(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for name, loop := range exactLoops[float32]() {
			checkLoop(t, name, loop)
		}
		for name, loop := range exactLoops[float64]() {
			checkLoop(t, name, loop)
		}
	})
}

func TestResultsDoNotDependOnPosition(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for name, loop := range approximateLoops[float32]() {
			oneByOne := func(dst, a, b, _ []float32) {
				for i := range dst {
					loop.fast(dst[i:i+1], a[i:i+1], b[i:i+1], nil)
				}
			}
			checkLoop(t, name, twins[float32]{loop.fast, oneByOne})
		}
	})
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
	} {
		got := slices.Clone(c)
		exactLoops[float64]()[name].fast(got, a, b, c)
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
		requirePanic(t, "Dot", func() { Dot(x, x[:8]) })
	})
}

func TestLoopsKeepOperandsOnTheStack(t *testing.T) {
	if allocations := testing.AllocsPerRun(3, func() {
		var x, y [64]float32
		Affine(x[:], y[:], 2, 1)
		Add(x[:], x[:], y[:])
		Fill(y[:], ExpSum(x[:], x[:], MaxOf(x[:]))+Sum(x[:])+Dot(x[:], y[:]))
		Transpose(x[:], y[:], 8, 8, 8, 8)
	}); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func positive[T float32 | float64](x []T) []bool {
	signs := make([]bool, len(x))
	for i, v := range x {
		signs[i] = v > 0
	}
	return signs
}

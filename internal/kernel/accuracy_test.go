package kernel

import (
	"flag"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
)

var (
	floatStride = flag.Uint64("stride", 150001, "check every `n`-th float32; 1 checks all")
	samples64   = flag.Int("samples", 2000, "check the error bounds on `n` random float64s, and pairs for Pow")
)

// A bound allows an error of ulps units in the last place of the true value, or
// of absolute, whichever is more. docs/formats-and-limits.md lists the same figures.
type bound struct{ ulps, absolute float64 }

var errorBounds = map[string]struct{ single, double bound }{
	"Exp":          {bound{1.5, 0}, bound{2, 0}},
	"ExpSum":       {bound{1.5, 0x1p-125}, bound{2, 0x1p-1021}},
	"Expm1":        {bound{2.5, 0}, bound{2.5, 0}},
	"Log":          {bound{1.5, 0}, bound{1.5, 0}},
	"Log1p":        {bound{2, 0}, bound{2, 0}},
	"Sin":          {bound{2.5, 0}, bound{2.5, 0}},
	"Cos":          {bound{2.5, 0}, bound{2.5, 0}},
	"Tanh":         {bound{3, 0}, bound{3, 0}},
	"Sigmoid":      {bound{3, 0x1p-125}, bound{3, 0x1p-1021}},
	"Softplus":     {bound{2.5, 0}, bound{3, 0}},
	"Erf":          {bound{2, 0}, bound{2, 0}},
	"GELU":         {bound{8, 1e-36}, bound{8, 1e-305}},
	"GELUTanh":     {bound{4, 4e-8}, bound{4, 1e-16}},
	"GELUGrad":     {bound{0, 3e-7}, bound{0, 6e-16}},
	"GELUTanhGrad": {bound{0, 3e-7}, bound{0, 6e-16}},
}

// librarySineError is the absolute bound of math.Sin and math.Cos, which lose digits near their zeros.
const librarySineError = 3e-16

func ulp[T array.Float](x float64) float64 {
	leastNormal, digits := 0x1p-1022, 53
	if sizeOf[T]() == 4 {
		leastNormal, digits = 0x1p-126, 24
	}
	_, exponent := math.Frexp(max(math.Abs(x), leastNormal))
	return math.Ldexp(1, exponent-digits)
}

// used returns what fraction of a bound an error takes.
func used[T array.Float](b bound, got T, want truth) float64 {
	unit := ulp[T](want.nearest)
	switch off := float64(got) - want.nearest; {
	case !(math.Abs(off) <= math.MaxFloat64) && same(got, T(want.nearest)):
		return 0
	case math.IsNaN(off), math.IsInf(want.nearest, 0):
		return math.Inf(1)
	default:
		return math.Abs(off/unit-want.rest*(ulp[float64](want.nearest)/unit)) / max(b.ulps, b.absolute/unit)
	}
}

// worst keeps the greatest share of a bound that has been used.
type worst struct {
	share float64
	at    []float64
}

func (w *worst) note(share float64, at ...float64) {
	if share > w.share {
		w.share, w.at = share, slices.Clone(at)
	}
}

func (w *worst) report(t *testing.T, b bound) {
	t.Helper()
	t.Logf("the worst error, at %v, is %.3f of the bound %+v", w.at, w.share, b)
	if w.share > 1 {
		t.Fail()
	}
}

// evaluate applies a function, or a gradient with g = 1.
func evaluate[T array.Float](name string, x []T) []T {
	y := slices.Repeat([]T{1}, len(x))
	if loop := approximateLoops[T]()[name]; strings.HasSuffix(name, "Grad") {
		loop(y, y, x, nil)
	} else {
		loop(y, x, nil, nil)
	}
	return y
}

// float32Patterns yields a sample of all bit patterns.
func float32Patterns(yield func([]float32) bool) {
	var x []float32
	for bits := uint64(0); bits <= math.MaxUint32; bits += *floatStride {
		if len(x) >= 1<<16 {
			if !yield(x) {
				return
			}
			x = x[:0]
		}
		x = append(x, math.Float32frombits(uint32(bits)))
	}
	yield(x)
}

// float32Arguments yields special values, the range in which the functions bend, and then the patterns.
func float32Arguments(yield func([]float32) bool) {
	var x []float32
	for _, v := range append([]float64{88.72283, 88.72284, -87.33654, -103.97, 0x1p-126, 0x1p20, math.Pi, 1e5 * math.Pi}, specials...) {
		x = append(x, float32(v))
	}
	for v := float32(-110); v < 110; v += 0.001 + abs(v)/500 {
		x = append(x, v)
	}
	if yield(x) {
		float32Patterns(yield)
	}
}

func TestErrorBoundsInFloat32(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for name, b := range errorBounds {
			t.Run(name, func(t *testing.T) {
				var w worst
				for x := range float32Arguments {
					want := make([]float64, len(x))
					Cast(want, x)
					inPlainGo(func() { want = evaluate(name, want) })
					for i, got := range evaluate(name, x) {
						w.note(used(b.single, got, truth{want[i], 0}), float64(x[i]))
					}
				}
				w.report(t, b.single)
			})
		}
	})
}

// float64Arguments returns finite ones, for a function whose domain starts above least.
func float64Arguments(least float64) []float64 {
	x := append([]float64{
		709.782712893384, 709.7827128933841, 709.5, -708.39, -745.1, -745.2, 0x1p-1022, 0x1p1023, 0x1p45,
		math.Pi, math.Pi / 2, 1e10 * math.Pi, 6381956970095103 * 0x1p797, 0x1.6c6cbc45dc8dep5, // close to multiples of π/2
	}, specials...)
	rng := newRand()
	for i := range *samples64 {
		even := 2*rng.Float64() - 1
		x = append(x, []float64{
			even, 3 * even, 8 * even, 40 * even, 750 * even, math.Ldexp(even, rng.IntN(120)-60), 1 + math.Ldexp(even, -rng.IntN(50)),
			math.Float64frombits(rng.Uint64()),
		}[i%8])
	}
	return slices.DeleteFunc(x, func(v float64) bool { return !(v > least && v <= math.MaxFloat64) })
}

func TestErrorBoundsInFloat64(t *testing.T) {
	const c = calculator(referenceBits)
	for name, b := range errorBounds {
		t.Run(name, func(t *testing.T) {
			least, bounded := map[string]float64{"Log": 0, "Log1p": -1}[name]
			if !bounded {
				least = math.Inf(-1)
			}
			x := float64Arguments(least)
			want := make([]truth, len(x))
			for i, v := range x {
				want[i] = truthOf(references[name](c, c.of(v)))
			}
			eachISA(t, func(t *testing.T) {
				var w worst
				for i, got := range evaluate(name, x) {
					allowed := b.double
					if (name == "Sin" || name == "Cos") && (ISA() == "go" || abs(x[i]) > 0x1p45) {
						allowed.absolute = librarySineError
					}
					w.note(used(allowed, got, want[i]), x[i])
				}
				w.report(t, b.double)
			})
		})
	}
}

// The twins are the reference for float32, so their formulas are checked apart.
func TestScalarFormulas(t *testing.T) {
	const h = 1e-5
	for x := -6.0; x < 6; x += 0.37 {
		for name, pair := range map[string][2]float64{
			"sigmoid":       {sigmoid(x), (1 + math.Tanh(x/2)) / 2},
			"gelu":          {gelu(x), x / 2 * (1 + math.Erf(x/math.Sqrt2))},
			"geluTanh":      {geluTanh(x), x / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x)))},
			"geluSlope":     {geluSlope(x), (gelu(x+h) - gelu(x-h)) / (2 * h)},
			"geluTanhSlope": {geluTanhSlope(x), (geluTanh(x+h) - geluTanh(x-h)) / (2 * h)},
		} {
			if !(math.Abs(pair[0]-pair[1]) <= 1e-9) {
				t.Errorf("%s(%v) = %v, want %v", name, x, pair[0], pair[1])
			}
		}
	}
}

func TestLimitsAreExact(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkLimits[float32](t)
		checkLimits[float64](t)
	})
}

func checkLimits[T array.Float](t *testing.T) {
	inf, nan, minusZero := T(math.Inf(1)), T(math.NaN()), T(math.Copysign(0, -1))
	for name, want := range map[string][]T{
		"Exp": {0, 1, 1, inf, nan}, "ExpSum": {0, 1, 1, inf, nan}, "Expm1": {-1, minusZero, 0, inf, nan},
		"Log": {nan, -inf, -inf, inf, nan}, "Log1p": {nan, minusZero, 0, inf, nan},
		"Sin": {nan, minusZero, 0, nan, nan}, "Cos": {nan, 1, 1, nan, nan},
		"Tanh": {-1, minusZero, 0, 1, nan}, "Sigmoid": {0, 0.5, 0.5, 1, nan}, "Softplus": {0, math.Ln2, math.Ln2, inf, nan},
		"Erf": {-1, minusZero, 0, 1, nan}, "GELU": {minusZero, minusZero, 0, inf, nan}, "GELUTanh": {minusZero, minusZero, 0, inf, nan},
	} {
		requireSame(t, evaluate(name, []T{-inf, minusZero, 0, inf, nan}), want, name)
	}
	requireSame(t, evaluate("Log", []T{1, -1e-30}), []T{0, nan}, "Log")
	requireSame(t, evaluate("Log1p", []T{-1, -1.5}), []T{-inf, nan}, "Log1p")
	for _, name := range []string{"GELUGrad", "GELUTanhGrad"} {
		slopes := evaluate(name, []T{-inf, inf, nan})
		requireSame(t, []T{abs(slopes[0]), slopes[1], slopes[2]}, []T{0, 1, nan}, name)
	}
}

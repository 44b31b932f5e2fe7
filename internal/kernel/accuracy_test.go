package kernel

import (
	"flag"
	"math"
	"slices"
	"testing"
)

var floatStride = flag.Uint64("stride", 150001, "check the error bounds on every `n`-th float32; 1 checks all")

// A bound allows an error of ulps units in the last place of the true value, or
// of absolute, whichever is more. docs/formats-and-limits.md lists the same figures.
type bound struct{ ulps, absolute float64 }

var errorBounds = map[string]bound{
	"Exp":          {1.5, 0},
	"ExpSum":       {1.5, 0x1p-125},
	"Log":          {1.5, 0},
	"Tanh":         {3, 0},
	"Sigmoid":      {3, 0x1p-125},
	"Erf":          {2, 0},
	"GELU":         {8, 1e-36},
	"GELUTanh":     {4, 4e-8},
	"GELUGrad":     {0, 3e-7},
	"GELUTanhGrad": {0, 3e-7},
}

func ulp(x float64) float64 {
	_, exponent := math.Frexp(max(math.Abs(x), 0x1p-126))
	return math.Ldexp(1, exponent-24)
}

// used returns what fraction of the bound an error takes.
func (b bound) used(got float32, want float64) float64 {
	switch {
	case same(got, float32(want)):
		return 0
	case math.IsNaN(float64(got) - want), math.IsInf(want, 0):
		return math.Inf(1)
	default:
		return math.Abs(float64(got)-want) / max(b.ulps*ulp(want), b.absolute)
	}
}

// testArguments yields special values, the range in which the functions bend,
// and then a sample of all bit patterns.
func testArguments(yield func([]float32) bool) {
	var x []float32
	for _, v := range append([]float64{88.72283, 88.72284, -87.33654, -103.97, 0x1p-126}, specials...) {
		x = append(x, float32(v))
	}
	for v := float32(-110); v < 110; v += 0.001 + abs(v)/500 {
		x = append(x, v)
	}
	for bits := uint64(0); bits <= math.MaxUint32; bits += *floatStride {
		if len(x) >= 4096 {
			if !yield(x) {
				return
			}
			x = x[:0]
		}
		x = append(x, math.Float32frombits(uint32(bits)))
	}
	yield(x)
}

func TestErrorBounds(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for name, loop := range approximateLoops[float32]() {
			t.Run(name, func(t *testing.T) {
				checkBound(t, errorBounds[name], loop.fast, approximateLoops[float64]()[name].plain, name == "GELUGrad" || name == "GELUTanhGrad")
			})
		}
	})
}

func checkBound(t *testing.T, b bound, loop anyLoop[float32], exact anyLoop[float64], isGradient bool) {
	worst, worstAt := 0.0, float32(0)
	for x := range testArguments {
		got, want, wide := slices.Repeat([]float32{1}, len(x)), slices.Repeat([]float64{1}, len(x)), make([]float64, len(x))
		for i, v := range x {
			wide[i] = float64(v)
		}
		if isGradient {
			loop(got, got, x, nil)
			exact(want, want, wide, nil)
		} else {
			loop(got, x, nil, nil)
			exact(want, wide, nil, nil)
		}
		for i := range x {
			if used := b.used(got[i], want[i]); used > worst {
				worst, worstAt = used, x[i]
			}
		}
	}
	t.Logf("the worst error, at %v, is %.3f of the bound %+v", worstAt, worst, b)
	if worst > 1 {
		t.Fail()
	}
}

// The twins are the reference above, so their formulas are checked apart.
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
	inf, nan, minusZero := float32(math.Inf(1)), float32(math.NaN()), float32(math.Copysign(0, -1))
	x, ones := []float32{-inf, 0, inf, nan}, []float32{1, 1, 1, 1}
	eachISA(t, func(t *testing.T) {
		got := make([]float32, len(x))
		for name, want := range map[string][]float32{
			"Exp": {0, 1, inf, nan}, "ExpSum": {0, 1, inf, nan}, "Log": {nan, -inf, inf, nan},
			"Tanh": {-1, 0, 1, nan}, "Sigmoid": {0, 0.5, 1, nan}, "Erf": {-1, 0, 1, nan},
			"GELU": {minusZero, 0, inf, nan}, "GELUTanh": {minusZero, 0, inf, nan},
		} {
			approximateLoops[float32]()[name].fast(got, x, nil, nil)
			requireSame(t, got, want, name)
		}
		Log(got, ones)
		requireSame(t, got, make([]float32, len(x)), "Log of 1")
	})
}

package kernel

import (
	"math"

	"github.com/reprise-ml/reprise/array"
)

const (
	// GELUTanh is x·sigmoid(geluLinear·x + geluCubic·x³).
	geluLinear = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic  = 0.044715 * geluLinear

	// Beyond ±geluReach both forms of GELU are x or 0 in float64. Clamping to it
	// keeps ∞·0 from making a NaN.
	geluReach = 40
)

func abs[T array.Number](x T) T {
	if x <= 0 {
		return 0 - x // Unlike -x, this makes both zeros positive.
	}
	return x
}

// mulThenAdd returns a·b + c with two roundings, on every architecture.
func mulThenAdd[T array.Number](a, b, c T) T {
	return T(a*b) + c //nolint:unconvert // The conversion forbids a fused multiply-add.
}

func reluGrad[T array.Number](g, y T) T {
	if y > 0 {
		return g
	}
	return 0
}

func sigmoid(x float64) float64 {
	if x < 0 {
		e := math.Exp(x)
		return e / (1 + e)
	}
	return 1 / (1 + math.Exp(-x))
}

func normalCDF(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

func gelu(x float64) float64 { return max(x, -geluReach) * normalCDF(x) }

func geluSlope(x float64) float64 {
	x = min(max(x, -geluReach), geluReach)
	return normalCDF(x) + x*math.Exp(-x*x/2)/(math.Sqrt2*math.SqrtPi)
}

func geluTanh(x float64) float64 {
	return max(x, -geluReach) * sigmoid(x*(geluLinear+geluCubic*x*x))
}

func geluTanhSlope(x float64) float64 {
	x = min(max(x, -geluReach), geluReach)
	u := x * (geluLinear + geluCubic*x*x)
	return sigmoid(u) * (1 + x*sigmoid(-u)*(geluLinear+3*geluCubic*x*x))
}

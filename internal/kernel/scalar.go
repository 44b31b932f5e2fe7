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

func sign[T array.Number](x T) T {
	switch one := T(1); {
	case x > 0:
		return one
	case x < 0:
		return -one
	default:
		return x
	}
}

func mod(a, b float64) float64 {
	remainder := math.Mod(a, b)
	if remainder != 0 && (remainder < 0) != (b < 0) {
		remainder += b
	}
	return math.Copysign(remainder, b)
}

// mulThenAdd returns a·b + c with two roundings, on every architecture.
func mulThenAdd[T array.Number](a, b, c T) T {
	return T(a*b) + c //nolint:unconvert // The conversion forbids a fused multiply-add.
}

func isNaN[T array.Number](x T) bool { return math.IsNaN(float64(x)) }

// clip and relu pass a NaN on with its own bits, as a Ceiling does.
func clip[T array.Number](x, low, high T) T {
	if isNaN(x) {
		return x
	}
	return min(max(x, low), high)
}

func relu[T array.Number](x T) T {
	if isNaN(x) {
		return x
	}
	return max(x, 0)
}

func relu6[T array.Float](x T) T { return clip(x, 0, 6) }

func hardSigmoid[T array.Float](x T) T { return relu6(x+3) * (1.0 / 6) }

func reluGrad[T array.Number](g, y T) T {
	if y > 0 {
		return g
	}
	return 0
}

// exp mends math.Exp, which on amd64 overflows too soon.
func exp(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

// expm1 mends math.Expm1, which overflows too soon.
func expm1(x float64) float64 {
	if x > 709 {
		return exp(x)
	}
	return math.Expm1(x)
}

// log mends math.Log, which on amd64 is wrong for subnormal numbers.
func log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p52) - 52*math.Ln2
	}
	return math.Log(x)
}

func softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

func sigmoid(x float64) float64 {
	if x < 0 {
		e := math.Exp(x)
		return e / (1 + e)
	}
	return 1 / (1 + math.Exp(-x))
}

func normalCDF(x float64) float64 {
	const rootHalf, rootHalfLost = 0x1.6a09e667f3bcdp-1, 1/math.Sqrt2 - 0x1.6a09e667f3bcdp-1
	z, lost := multipliedExactly(-x, rootHalf)
	if !(z > 1 && z < geluReach) {
		return math.Erfc(z) / 2
	}
	// Here erfc falls as exp(−z²), and so would magnify the rounding error of z.
	return math.Erfc(z) * (0.5 - z*(lost-x*rootHalfLost))
}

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

package kernel

import (
	"math"

	"github.com/reprise-ml/reprise/array"
)

// Add sets dst = a + b.
func Add[T array.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

// Sub sets dst = a − b.
func Sub[T array.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

// Mul sets dst = a · b.
func Mul[T array.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

// Div sets dst = a / b.
func Div[T array.Float](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] / b[i]
	}
}

// Max sets dst to the greater of a and b, or NaN if either is.
func Max[T array.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = max(a[i], b[i])
	}
}

// Min sets dst to the lesser of a and b, or NaN if either is.
func Min[T array.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = min(a[i], b[i])
	}
}

// Neg sets dst = −x.
func Neg[T array.Number](dst, x []T) {
	for i := range dst {
		dst[i] = -x[i]
	}
}

// Abs sets dst = |x|.
func Abs[T array.Number](dst, x []T) {
	for i := range dst {
		dst[i] = max(x[i], 0) - min(x[i], 0)
	}
}

// Sqrt sets dst = √x.
func Sqrt[T array.Float](dst, x []T) {
	for i := range dst {
		dst[i] = T(math.Sqrt(float64(x[i])))
	}
}

// ReLU sets dst = max(x, 0). NaN stays NaN.
func ReLU[T array.Number](dst, x []T) {
	for i := range dst {
		dst[i] = max(x[i], 0)
	}
}

// ReLUGrad sets dst = g where y > 0, and 0 elsewhere.
func ReLUGrad[T array.Number](dst, g, y []T) {
	for i := range dst {
		dst[i] = reluGrad(g[i], y[i])
	}
}

// SigmoidGrad sets dst = g·y·(1−y).
func SigmoidGrad[T array.Float](dst, g, y []T) {
	for i := range dst {
		dst[i] = g[i] * y[i] * (1 - y[i])
	}
}

// TanhGrad sets dst = g·(1−y²).
func TanhGrad[T array.Float](dst, g, y []T) {
	for i := range dst {
		dst[i] = g[i] * ((1 - y[i]) * (1 + y[i]))
	}
}

// Fill sets every element of dst to v.
func Fill[T array.Number](dst []T, v T) {
	for i := range dst {
		dst[i] = v
	}
}

// Scale sets dst = x·s.
func Scale[T array.Number](dst, x []T, s T) {
	for i := range dst {
		dst[i] = x[i] * s
	}
}

// Affine sets dst = x·s + t.
func Affine[T array.Number](dst, x []T, s, t T) {
	for i := range dst {
		dst[i] = x[i]*s + t
	}
}

// Axpy adds s·x to dst.
func Axpy[T array.Number](dst, x []T, s T) {
	for i := range dst {
		dst[i] = x[i]*s + dst[i]
	}
}

// MulAdd sets dst = a·b + c.
func MulAdd[T array.Number](dst, a, b, c []T) {
	for i := range dst {
		dst[i] = a[i]*b[i] + c[i]
	}
}

// Exp sets dst = eˣ.
func Exp[T array.Float](dst, x []T) {
	for i := range dst {
		dst[i] = T(math.Exp(float64(x[i])))
	}
}

// Log sets dst to the natural logarithm of x.
func Log[T array.Float](dst, x []T) {
	for i := range dst {
		dst[i] = T(math.Log(float64(x[i])))
	}
}

// Tanh sets dst = tanh x.
func Tanh[T array.Float](dst, x []T) {
	for i := range dst {
		dst[i] = T(math.Tanh(float64(x[i])))
	}
}

// Sigmoid sets dst = 1 / (1 + e⁻ˣ).
func Sigmoid[T array.Float](dst, x []T) {
	for i := range dst {
		dst[i] = T(sigmoid(float64(x[i])))
	}
}

// Erf sets dst to the error function of x.
func Erf[T array.Float](dst, x []T) {
	for i := range dst {
		dst[i] = T(math.Erf(float64(x[i])))
	}
}

// GELU sets dst = x·Φ(x), where Φ is the normal distribution function.
func GELU[T array.Float](dst, x []T) {
	for i := range dst {
		dst[i] = T(gelu(float64(x[i])))
	}
}

// GELUTanh sets dst = x/2 · (1 + tanh(√(2/π)·(x + 0.044715·x³))).
func GELUTanh[T array.Float](dst, x []T) {
	for i := range dst {
		dst[i] = T(geluTanh(float64(x[i])))
	}
}

// GELUGrad sets dst to g times the derivative of [GELU] at x.
func GELUGrad[T array.Float](dst, g, x []T) {
	for i := range dst {
		dst[i] = g[i] * T(geluSlope(float64(x[i])))
	}
}

// GELUTanhGrad sets dst to g times the derivative of [GELUTanh] at x.
func GELUTanhGrad[T array.Float](dst, g, x []T) {
	for i := range dst {
		dst[i] = g[i] * T(geluTanhSlope(float64(x[i])))
	}
}

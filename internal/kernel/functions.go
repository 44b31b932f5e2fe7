package kernel

import (
	"math"

	"github.com/reprise-ml/reprise/array"
)

// The loops in this file approximate, and may differ between instruction sets in their last bits.

// Exp sets dst = eˣ.
func Exp[T array.Float](dst, x []T) { function(opExp, exp, dst, x) }

// Expm1 sets dst = eˣ − 1.
func Expm1[T array.Float](dst, x []T) { function(opExpm1, expm1, dst, x) }

// Log sets dst to the natural logarithm of x.
func Log[T array.Float](dst, x []T) { function(opLog, log, dst, x) }

// Log1p sets dst = log(1 + x).
func Log1p[T array.Float](dst, x []T) { function(opLog1p, math.Log1p, dst, x) }

// Sin sets dst = sin x.
func Sin[T array.Float](dst, x []T) {
	partial(opSin, func(x, _ float64) float64 { return math.Sin(x) }, dst, x, x)
}

// Cos sets dst = cos x.
func Cos[T array.Float](dst, x []T) {
	partial(opCos, func(x, _ float64) float64 { return math.Cos(x) }, dst, x, x)
}

// Tanh sets dst = tanh x.
func Tanh[T array.Float](dst, x []T) { function(opTanh, math.Tanh, dst, x) }

// Sigmoid sets dst = 1 / (1 + e⁻ˣ).
func Sigmoid[T array.Float](dst, x []T) { function(opSigmoid, sigmoid, dst, x) }

// Softplus sets dst = log(1 + eˣ).
func Softplus[T array.Float](dst, x []T) { function(opSoftplus, softplus, dst, x) }

// Erf sets dst to the error function of x.
func Erf[T array.Float](dst, x []T) { function(opErf, math.Erf, dst, x) }

// GELU sets dst = x·Φ(x), where Φ is the normal distribution function.
func GELU[T array.Float](dst, x []T) { function(opGELU, gelu, dst, x) }

// GELUTanh sets dst = x/2 · (1 + tanh(√(2/π)·(x + 0.044715·x³))).
func GELUTanh[T array.Float](dst, x []T) { function(opGELUTanh, geluTanh, dst, x) }

// GELUGrad sets dst to g times the derivative of [GELU] at x.
func GELUGrad[T array.Float](dst, g, x []T) { binary(opGELUGrad, geluGradGo, dst, g, x) }

// GELUTanhGrad sets dst to g times the derivative of [GELUTanh] at x.
func GELUTanhGrad[T array.Float](dst, g, x []T) { binary(opGELUTanhGrad, geluTanhGradGo, dst, g, x) }

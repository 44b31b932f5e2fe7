package kernel

import (
	"math"

	"github.com/reprise-ml/reprise/array"
)

// The loops in this file give the same values on every instruction set.

// Add sets dst = a + b.
func Add[T array.Number](dst, a, b []T) { binary(opAdd, addGo, dst, a, b) }

// Sub sets dst = a − b.
func Sub[T array.Number](dst, a, b []T) { binary(opSub, subGo, dst, a, b) }

// Mul sets dst = a · b.
func Mul[T array.Number](dst, a, b []T) { binary(opMul, mulGo, dst, a, b) }

// Div sets dst = a / b.
func Div[T array.Float](dst, a, b []T) { binary(opDiv, divGo, dst, a, b) }

// Mod sets dst to the remainder of a / b that has the sign of b.
func Mod[T array.Float](dst, a, b []T) { partial(opMod, mod, dst, a, b) }

// FMod sets dst to the remainder of a / b that has the sign of a.
func FMod[T array.Float](dst, a, b []T) { partial(opFMod, math.Mod, dst, a, b) }

// Max sets dst to the greater of a and b, or NaN if either is.
func Max[T array.Number](dst, a, b []T) { binary(opMax, maxGo, dst, a, b) }

// Min sets dst to the lesser of a and b, or NaN if either is.
func Min[T array.Number](dst, a, b []T) { binary(opMin, minGo, dst, a, b) }

// Clip sets dst = min(max(x, low), high).
func Clip[T array.Number](dst, x, low, high []T) { ternary(opClip, clipGo, dst, x, low, high) }

// Neg sets dst = −x.
func Neg[T array.Number](dst, x []T) { unary(opNeg, negGo, dst, x) }

// Abs sets dst = |x|.
func Abs[T array.Number](dst, x []T) { unary(opAbs, absGo, dst, x) }

// Sign sets dst to −1 or 1, and to x where that is zero or NaN.
func Sign[T array.Number](dst, x []T) { unary(opSign, signGo, dst, x) }

// Reciprocal sets dst = 1 / x.
func Reciprocal[T array.Float](dst, x []T) { unary(opReciprocal, reciprocalGo, dst, x) }

// Sqrt sets dst = √x.
func Sqrt[T array.Float](dst, x []T) { unary(opSqrt, sqrtGo, dst, x) }

// Rsqrt sets dst = 1 / √x, with the roundings of [Sqrt] and [Reciprocal].
func Rsqrt[T array.Float](dst, x []T) { unary(opRsqrt, rsqrtGo, dst, x) }

// Floor rounds x down.
func Floor[T array.Float](dst, x []T) { function(opFloor, math.Floor, dst, x) }

// Ceil rounds x up.
func Ceil[T array.Float](dst, x []T) { function(opCeil, math.Ceil, dst, x) }

// Round rounds x to the nearest integer, and halves to the even one.
func Round[T array.Float](dst, x []T) { function(opRound, math.RoundToEven, dst, x) }

// Trunc rounds x toward zero.
func Trunc[T array.Float](dst, x []T) { function(opTrunc, math.Trunc, dst, x) }

// ReLU sets dst = max(x, 0). NaN stays NaN.
func ReLU[T array.Number](dst, x []T) { unary(opReLU, reluGo, dst, x) }

// ReLUGrad sets dst = g where y > 0, and 0 elsewhere.
func ReLUGrad[T array.Number](dst, g, y []T) { binary(opReLUGrad, reluGradGo, dst, g, y) }

// SigmoidGrad sets dst = g·y·(1−y).
func SigmoidGrad[T array.Float](dst, g, y []T) { binary(opSigmoidGrad, sigmoidGradGo, dst, g, y) }

// TanhGrad sets dst = g·(1−y²).
func TanhGrad[T array.Float](dst, g, y []T) { binary(opTanhGrad, tanhGradGo, dst, g, y) }

// Fill sets every element of dst to v.
func Fill[T array.Number](dst []T, v T) { withScalars(opFill, fillGo, dst, dst, dst, v, 0) }

// Scale sets dst = x·s.
func Scale[T array.Number](dst, x []T, s T) { withScalars(opScale, scaleGo, dst, x, x, s, 0) }

// Each of the rest does the work of a few others, with the same roundings and a single store.

// Affine sets dst = x·s + t.
func Affine[T array.Number](dst, x []T, s, t T) { withScalars(opAffine, affineGo, dst, x, x, s, t) }

// Axpy adds s·x to dst.
func Axpy[T array.Number](dst, x []T, s T) { withScalars(opAxpy, axpyGo, dst, x, dst, s, 0) }

// Blend sets dst = a·s + b·t.
func Blend[T array.Number](dst, a, b []T, s, t T) { withScalars(opBlend, blendGo, dst, a, b, s, t) }

// BlendSquare sets dst = a·s + b²·t.
func BlendSquare[T array.Number](dst, a, b []T, s, t T) {
	withScalars(opBlendSquare, blendSquareGo, dst, a, b, s, t)
}

// LeakyReLU sets dst = x where that is positive, and x·slope elsewhere.
func LeakyReLU[T array.Float](dst, x []T, slope T) {
	withScalars(opLeakyReLU, leakyReLUGo, dst, x, x, slope, 0)
}

// ReLU6 sets dst = min(max(x, 0), 6).
func ReLU6[T array.Float](dst, x []T) { unary(opReLU6, relu6Go, dst, x) }

// HardSigmoid sets dst = ReLU6(x + 3)·(1/6).
func HardSigmoid[T array.Float](dst, x []T) { unary(opHardSigmoid, hardSigmoidGo, dst, x) }

// HardSwish sets dst = x·HardSigmoid(x).
func HardSwish[T array.Float](dst, x []T) { unary(opHardSwish, hardSwishGo, dst, x) }

// MulAdd sets dst = a·b + c.
func MulAdd[T array.Number](dst, a, b, c []T) { ternary(opMulAdd, mulAddGo, dst, a, b, c) }

// SubProduct sets dst = a − b·c.
func SubProduct[T array.Number](dst, a, b, c []T) { ternary(opSubProduct, subProductGo, dst, a, b, c) }

// AddThree sets dst = (a + b) + c.
func AddThree[T array.Number](dst, a, b, c []T) { ternary(opAddThree, addThreeGo, dst, a, b, c) }

// DivRoot sets dst = a / (√b + c).
func DivRoot[T array.Float](dst, a, b, c []T) { ternary(opDivRoot, divRootGo, dst, a, b, c) }

package nodes

import (
	"math"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// Exp returns eˣ.
func Exp(x *graph.Node) *graph.Node { return graph.Apply(expOp, nil, x) }

// Expm1 returns eˣ − 1, accurately for x near 0.
func Expm1(x *graph.Node) *graph.Node { return graph.Apply(expm1Op, nil, x) }

// Log returns the natural logarithm of x.
func Log(x *graph.Node) *graph.Node { return graph.Apply(logOp, nil, x) }

// Log1p returns log(1 + x), accurately for x near 0.
func Log1p(x *graph.Node) *graph.Node { return graph.Apply(log1pOp, nil, x) }

// Sqrt returns √x.
func Sqrt(x *graph.Node) *graph.Node { return graph.Apply(sqrtOp, nil, x) }

// Rsqrt returns 1 / √x.
func Rsqrt(x *graph.Node) *graph.Node { return graph.Apply(rsqrtOp, nil, x) }

// Sin returns the sine of x, in radians.
func Sin(x *graph.Node) *graph.Node { return graph.Apply(sinOp, nil, x) }

// Cos returns the cosine of x, in radians.
func Cos(x *graph.Node) *graph.Node { return graph.Apply(cosOp, nil, x) }

// Erf returns the error function of x.
func Erf(x *graph.Node) *graph.Node { return graph.Apply(erfOp, nil, x) }

// Floor rounds down. Like every rounding, it has a gradient of 0.
func Floor(x *graph.Node) *graph.Node { return graph.Apply(floorOp, nil, x) }

// Ceil rounds up.
func Ceil(x *graph.Node) *graph.Node { return graph.Apply(ceilOp, nil, x) }

// Round rounds to the nearest integer, and halves to the even one.
func Round(x *graph.Node) *graph.Node { return graph.Apply(roundOp, nil, x) }

// Trunc rounds toward zero.
func Trunc(x *graph.Node) *graph.Node { return graph.Apply(truncOp, nil, x) }

var expOp, expm1Op, logOp, log1pOp, sqrtOp, rsqrtOp, sinOp, cosOp, erfOp, floorOp, ceilOp, roundOp, truncOp *graph.Op

func init() {
	expOp = elementwise("exp", unaryFloats(kernel.Exp, kernel.Exp),
		func(p point) *graph.Node { return Mul(p.g, p.out) })
	expm1Op = elementwise("expm1", unaryFloats(kernel.Expm1, kernel.Expm1),
		func(p point) *graph.Node { return Mul(p.g, Exp(p.a)) })
	logOp = elementwise("log", unaryFloats(kernel.Log, kernel.Log),
		func(p point) *graph.Node { return Div(p.g, p.a) })
	log1pOp = elementwise("log1p", unaryFloats(kernel.Log1p, kernel.Log1p),
		func(p point) *graph.Node { return Div(p.g, Shift(p.a, 1)) })
	sqrtOp = elementwise("sqrt", unaryFloats(kernel.Sqrt, kernel.Sqrt),
		func(p point) *graph.Node { return Div(p.g, Scale(p.out, 2)) })
	rsqrtOp = elementwise("rsqrt", unaryFloats(kernel.Rsqrt, kernel.Rsqrt),
		func(p point) *graph.Node { return Mul(p.g, Mul(Scale(p.out, -0.5), Square(p.out))) })
	sinOp = elementwise("sin", unaryFloats(kernel.Sin, kernel.Sin),
		func(p point) *graph.Node { return Mul(p.g, Cos(p.a)) })
	cosOp = elementwise("cos", unaryFloats(kernel.Cos, kernel.Cos),
		func(p point) *graph.Node { return Neg(Mul(p.g, Sin(p.a))) })
	erfOp = elementwise("erf", unaryFloats(kernel.Erf, kernel.Erf),
		func(p point) *graph.Node { return Mul(p.g, Scale(Exp(Neg(Square(p.a))), 2/math.SqrtPi)) })
	floorOp = elementwise("floor", unaryFloats(kernel.Floor, kernel.Floor), zeroGradient)
	ceilOp = elementwise("ceil", unaryFloats(kernel.Ceil, kernel.Ceil), zeroGradient)
	roundOp = elementwise("round", unaryFloats(kernel.Round, kernel.Round), zeroGradient)
	truncOp = elementwise("trunc", unaryFloats(kernel.Trunc, kernel.Trunc), zeroGradient)

	setCost(divisionCost, sqrtOp, rsqrtOp)
	setCost(polynomialCost, expOp, expm1Op, logOp, log1pOp, sinOp, cosOp, erfOp)
}

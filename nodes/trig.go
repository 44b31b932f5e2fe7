package nodes

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Tan returns the tangent of x, in radians.
func Tan(x *graph.Node) *graph.Node { return graph.Apply(tanOp, nil, x) }

// Asin returns the inverse sine of x.
func Asin(x *graph.Node) *graph.Node { return graph.Apply(asinOp, nil, x) }

// Acos returns the inverse cosine of x.
func Acos(x *graph.Node) *graph.Node { return graph.Apply(acosOp, nil, x) }

// Atan returns the inverse tangent of x.
func Atan(x *graph.Node) *graph.Node { return graph.Apply(atanOp, nil, x) }

// Atan2 returns the angle of the point (x, y), from −π to π. Its gradient at the origin is 0.
func Atan2(y, x *graph.Node) *graph.Node { return graph.Apply(atan2Op, nil, y, x) }

// Sinh returns the hyperbolic sine of x.
func Sinh(x *graph.Node) *graph.Node { return graph.Apply(sinhOp, nil, x) }

// Cosh returns the hyperbolic cosine of x.
func Cosh(x *graph.Node) *graph.Node { return graph.Apply(coshOp, nil, x) }

// Asinh returns the inverse hyperbolic sine of x.
func Asinh(x *graph.Node) *graph.Node { return graph.Apply(asinhOp, nil, x) }

// Acosh returns the inverse hyperbolic cosine of x.
func Acosh(x *graph.Node) *graph.Node { return graph.Apply(acoshOp, nil, x) }

// Atanh returns the inverse hyperbolic tangent of x.
func Atanh(x *graph.Node) *graph.Node { return graph.Apply(atanhOp, nil, x) }

// Hypot returns √(a² + b²), without overflow. Its gradient at the origin is 0.
func Hypot(a, b *graph.Node) *graph.Node { return graph.Apply(hypotOp, nil, a, b) }

var tanOp, asinOp, acosOp, atanOp, atan2Op, sinhOp, coshOp, asinhOp, acoshOp, atanhOp, hypotOp *graph.Op

func init() {
	oneLessSquare := func(x *graph.Node) *graph.Node { return Mul(Shift(Neg(x), 1), Shift(x, 1)) }
	// overRadius divides by the distance of (a, b) from the origin, and by 1 at the origin.
	overRadius := func(x *graph.Node, p point) *graph.Node { return Div(x, oneForZero(Hypot(p.a, p.b))) }
	tanOp = oneByOne("tan", math.Tan, func(p point) *graph.Node { return Mul(p.g, Shift(Square(p.out), 1)) })
	asinOp = oneByOne("asin", math.Asin, func(p point) *graph.Node { return Mul(p.g, Rsqrt(oneLessSquare(p.a))) })
	acosOp = oneByOne("acos", math.Acos, func(p point) *graph.Node { return Neg(Mul(p.g, Rsqrt(oneLessSquare(p.a)))) })
	atanOp = oneByOne("atan", math.Atan, func(p point) *graph.Node { return Div(p.g, Shift(Square(p.a), 1)) })
	sinhOp = oneByOne("sinh", math.Sinh, func(p point) *graph.Node { return Mul(p.g, Cosh(p.a)) })
	coshOp = oneByOne("cosh", math.Cosh, func(p point) *graph.Node { return Mul(p.g, Sinh(p.a)) })
	asinhOp = oneByOne("asinh", math.Asinh, func(p point) *graph.Node { return Div(p.g, Hypot(p.a, Like(p.a, 1))) })
	acoshOp = oneByOne("acosh", math.Acosh, func(p point) *graph.Node { return Mul(p.g, Mul(Rsqrt(Shift(p.a, -1)), Rsqrt(Shift(p.a, 1)))) })
	atanhOp = oneByOne("atanh", math.Atanh, func(p point) *graph.Node { return Div(p.g, oneLessSquare(p.a)) })
	atan2Op = elementwise("atan2", binaryFloats(eachPair[float32](math.Atan2), eachPair[float64](math.Atan2)),
		func(p point) *graph.Node { return Mul(p.g, overRadius(overRadius(p.b, p), p)) },
		func(p point) *graph.Node { return Neg(Mul(p.g, overRadius(overRadius(p.a, p), p))) })
	hypotOp = elementwise("hypot", binaryFloats(eachPair[float32](math.Hypot), eachPair[float64](math.Hypot)),
		func(p point) *graph.Node { return Mul(p.g, overRadius(p.a, p)) },
		func(p point) *graph.Node { return Mul(p.g, overRadius(p.b, p)) })
	setCost(scalarCost, atan2Op, hypotOp)
}

// oneByOne registers a function that has no vector loop, and is computed in float64.
func oneByOne(name string, f func(float64) float64, gradient partial) *graph.Op {
	op := elementwise(name, unaryFloats(each[float32](f), each[float64](f)), gradient)
	setCost(scalarCost, op)
	return op
}

const scalarCost = 100

func each[T array.Float](f func(float64) float64) unaryLoop[T] {
	return func(dst, a []T) {
		for i, v := range a {
			dst[i] = T(f(float64(v)))
		}
	}
}

func eachPair[T array.Float](f func(a, b float64) float64) binaryLoop[T] {
	return func(dst, a, b []T) {
		for i, v := range a {
			dst[i] = T(f(float64(v), float64(b[i])))
		}
	}
}

package nodes

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Equal returns a == b, for any element type. A NaN equals nothing.
func Equal(a, b *graph.Node) *graph.Node { return graph.Apply(equalOp, nil, a, b) }

// NotEqual returns a != b, for any element type.
func NotEqual(a, b *graph.Node) *graph.Node { return Not(Equal(a, b)) }

// Less returns a < b.
func Less(a, b *graph.Node) *graph.Node { return graph.Apply(lessOp, nil, a, b) }

// LessEqual returns a <= b.
func LessEqual(a, b *graph.Node) *graph.Node { return graph.Apply(lessEqualOp, nil, a, b) }

// Greater returns a > b.
func Greater(a, b *graph.Node) *graph.Node { return Less(b, a) }

// GreaterEqual returns a >= b.
func GreaterEqual(a, b *graph.Node) *graph.Node { return LessEqual(b, a) }

// And returns a && b.
func And(a, b *graph.Node) *graph.Node { return graph.Apply(andOp, nil, a, b) }

// Or returns a || b.
func Or(a, b *graph.Node) *graph.Node { return graph.Apply(orOp, nil, a, b) }

// Xor reports where exactly one of two bools is true.
func Xor(a, b *graph.Node) *graph.Node { return graph.Apply(xorOp, nil, a, b) }

// Not returns !x.
func Not(x *graph.Node) *graph.Node { return graph.Apply(notOp, nil, x) }

// IsNaN reports which floats are not a number.
func IsNaN(x *graph.Node) *graph.Node { return graph.Apply(isNaNOp, nil, x) }

// IsInf reports which floats are an infinity of either sign.
func IsInf(x *graph.Node) *graph.Node { return graph.Apply(isInfOp, nil, x) }

// IsFinite reports which floats are neither NaN nor infinite.
func IsFinite(x *graph.Node) *graph.Node { return graph.Apply(isFiniteOp, nil, x) }

var equalOp, lessOp, lessEqualOp, andOp, orOp, xorOp, notOp, isNaNOp, isInfOp, isFiniteOp *graph.Op

func init() {
	equalOp = predicate("equal", compareNumbers(equalLoop, equalLoop, equalLoop, equalLoop, equalLoop).
		and(graph.Binary(equalLoop[bool]), graph.Binary(equalLoop[string])))
	lessOp = predicate("less", compareNumbers(lessLoop, lessLoop, lessLoop, lessLoop, lessLoop))
	lessEqualOp = predicate("less_equal", compareNumbers(lessEqualLoop, lessEqualLoop, lessEqualLoop, lessEqualLoop, lessEqualLoop))
	andOp = predicate("and", loops{array.Bool: graph.Binary(andLoop)})
	orOp = predicate("or", loops{array.Bool: graph.Binary(orLoop)})
	xorOp = predicate("xor", loops{array.Bool: graph.Binary(xorLoop)})
	notOp = predicate("not", loops{array.Bool: graph.Unary(notLoop)})
	isNaNOp = predicate("is_nan", classifyFloats(isNaNLoop, isNaNLoop))
	isInfOp = predicate("is_inf", classifyFloats(isInfLoop, isInfLoop))
	isFiniteOp = predicate("is_finite", classifyFloats(isFiniteLoop, isFiniteLoop))
}

func classifyFloats(f32 func([]bool, []float32), f64 func([]bool, []float64)) loops {
	return loops{array.Float32: graph.Unary(f32), array.Float64: graph.Unary(f64)}
}

// bitOf compiles to a move, which lets loops on bools run without branches.
func bitOf(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

func equalLoop[T array.Element](dst []bool, a, b []T) {
	for i := range dst {
		dst[i] = a[i] == b[i]
	}
}

func lessLoop[T array.Number](dst []bool, a, b []T) {
	for i := range dst {
		dst[i] = a[i] < b[i]
	}
}

func lessEqualLoop[T array.Number](dst []bool, a, b []T) {
	for i := range dst {
		dst[i] = a[i] <= b[i]
	}
}

func andLoop(dst, a, b []bool) {
	for i := range dst {
		dst[i] = bitOf(a[i])&bitOf(b[i]) != 0
	}
}

func orLoop(dst, a, b []bool) {
	for i := range dst {
		dst[i] = bitOf(a[i])|bitOf(b[i]) != 0
	}
}

func xorLoop(dst, a, b []bool) {
	for i := range dst {
		dst[i] = a[i] != b[i]
	}
}

func notLoop(dst, a []bool) {
	for i, v := range a {
		dst[i] = !v
	}
}

func isNaNLoop[T array.Float](dst []bool, a []T) {
	for i, v := range a {
		dst[i] = math.IsNaN(float64(v))
	}
}

func isInfLoop[T array.Float](dst []bool, a []T) {
	for i, v := range a {
		dst[i] = math.IsInf(float64(v), 0)
	}
}

func isFiniteLoop[T array.Float](dst []bool, a []T) {
	for i, v := range a {
		dst[i] = math.Abs(float64(v)) <= math.MaxFloat64
	}
}

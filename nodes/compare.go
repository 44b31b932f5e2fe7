package nodes

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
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
	equalOp = predicate("equal", compareNumbers(kernel.Equal, kernel.Equal, kernel.Equal, kernel.Equal, kernel.Equal).
		and(graph.Binary(equalBools), graph.Binary(kernel.EqualGo[string])))
	lessOp = predicate("less", compareNumbers(kernel.Less, kernel.Less, kernel.Less, kernel.Less, kernel.Less))
	lessEqualOp = predicate("less_equal", compareNumbers(kernel.LessEqual, kernel.LessEqual, kernel.LessEqual, kernel.LessEqual, kernel.LessEqual))
	andOp = predicate("and", loops{array.Bool: graph.Binary(kernel.And)})
	orOp = predicate("or", loops{array.Bool: graph.Binary(kernel.Or)})
	xorOp = predicate("xor", loops{array.Bool: graph.Binary(kernel.Xor)})
	notOp = predicate("not", loops{array.Bool: graph.Unary(kernel.Not)})
	isNaNOp = predicate("is_nan", classifyFloats(kernel.IsNaN, kernel.IsNaN))
	isInfOp = predicate("is_inf", classifyFloats(kernel.IsInf, kernel.IsInf))
	isFiniteOp = predicate("is_finite", classifyFloats(kernel.IsFinite, kernel.IsFinite))
}

func classifyFloats(f32 func([]bool, []float32), f64 func([]bool, []float64)) loops {
	return loops{array.Float32: graph.Unary(f32), array.Float64: graph.Unary(f64)}
}

func equalBools(dst, a, b []bool) { kernel.Equal(dst, kernel.Bytes(a), kernel.Bytes(b)) }

// bitOf compiles to a move, which lets a loop count or pick without branches.
func bitOf(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

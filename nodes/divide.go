package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// Div returns a / b. Integers are rounded toward zero, as in Go, and an integer
// divisor of 0 fails the run.
func Div(a, b *graph.Node) *graph.Node { return guarded(divOp, zeroDivisor, a, b) }

// Reciprocal returns 1 / x, for floats.
func Reciprocal(x *graph.Node) *graph.Node { return graph.Apply(reciprocalOp, nil, x) }

// Mod returns the remainder of a / b with the sign of b, as NumPy's mod does.
// An integer divisor of 0 fails the run.
func Mod(a, b *graph.Node) *graph.Node { return guarded(modOp, zeroDivisor, a, b) }

// FMod returns the remainder of a / b with the sign of a, as C's fmod and Go's
// % do. An integer divisor of 0 fails the run.
func FMod(a, b *graph.Node) *graph.Node { return guarded(fmodOp, zeroDivisor, a, b) }

// Pow returns a to the power b. A negative integer exponent fails the run.
func Pow(a, b *graph.Node) *graph.Node { return guarded(powOp, negativeExponent, a, b) }

// forbidden says which integers the second operand of an op must not hold.
type forbidden string

const (
	zeroDivisor      forbidden = "integer division by zero"
	negativeExponent forbidden = "an integer has no negative power; Cast to a float"
)

// guarded leaves the check of an integer operand to a node of its own, so that
// the arithmetic cannot fail and is fused like any other.
func guarded(op *graph.Op, rule forbidden, a, b *graph.Node) *graph.Node {
	if b.DType().IsInteger() && a.DType() == b.DType() {
		b = graph.Apply(integerCheckOp, rule, b)
	}
	return graph.Apply(op, nil, a, b)
}

var divOp, reciprocalOp, modOp, fmodOp, powOp, integerCheckOp *graph.Op

func init() {
	divOp = elementwise("div", binaryNumbers(kernel.Div, kernel.Div, quotientLoop, quotientLoop, quotientLoop),
		func(p point) *graph.Node { return Div(p.g, p.b) },
		func(p point) *graph.Node { return Neg(Mul(p.g, Div(p.out, p.b))) })
	reciprocalOp = elementwise("reciprocal", unaryFloats(kernel.Reciprocal, kernel.Reciprocal),
		func(p point) *graph.Node { return Neg(Mul(p.g, Square(p.out))) })
	modOp = elementwise("mod", binaryNumbers(kernel.Mod, kernel.Mod, intModLoop, intModLoop, intModLoop),
		passGradient, modulusGradient)
	fmodOp = elementwise("fmod", binaryNumbers(kernel.FMod, kernel.FMod, intFModLoop, intFModLoop, intFModLoop),
		passGradient, modulusGradient)
	powOp = elementwise("pow", binaryNumbers(kernel.Pow, kernel.Pow, intPowLoop, intPowLoop, intPowLoop),
		baseGradient, exponentGradient)
	integerCheckOp = graph.Register(graph.Op{
		Name:  "check_integers",
		Shape: typeOfFirst,
		Prepare: func(c *graph.Call) forward {
			return perNumber[forward]{i32: checkIntegers[int32], i64: checkIntegers[int64], u8: checkIntegers[uint8]}.of(c.In[0].DType)
		},
		InPlace: true,
		Batch:   batchAlike,
	})

	setCost(divisionCost, divOp, reciprocalOp)
	setCost(remainderCost, modOp, fmodOp)
	setCost(powerCost, powOp)
}

func checkIntegers[T array.Integer](c *graph.Call) error {
	rule := c.Attrs.(forbidden)
	breaks := func(v T) bool { return rule == zeroDivisor && v == 0 || rule == negativeExponent && v < 0 }
	if i := slices.IndexFunc(graph.Data[T](c.Out[0]), breaks); i >= 0 {
		return errors.Errorf("element %d: %s", i, rule)
	}
	return nil
}

// modulusGradient is −g times the whole quotient, which it recovers from the
// remainder because a / b can round across an integer.
func modulusGradient(p point) *graph.Node { return Mul(p.g, Round(Div(Sub(p.out, p.a), p.b))) }

// baseGradient is g·b·aᵇ⁻¹, and 0 rather than 0·∞ at 0⁰.
func baseGradient(p point) *graph.Node {
	zero := Like(p.a, 0)
	exponent := Where(And(Equal(p.a, zero), Equal(p.b, zero)), zero, Shift(p.b, -1))
	return Mul(p.g, Mul(p.b, Pow(p.a, exponent)))
}

// exponentGradient is g·aᵇ·log a, and 0 rather than 0·∞ at a = 0.
func exponentGradient(p point) *graph.Node {
	return Mul(p.g, Mul(p.out, Log(Where(Equal(p.a, Like(p.a, 0)), Like(p.a, 1), p.a))))
}

// nonzero keeps an integer loop from panicking. The check has failed the run before it matters.
func nonzero[T array.Integer](divisor T) T {
	if divisor == 0 {
		return 1
	}
	return divisor
}

func quotientLoop[T array.Integer](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] / nonzero(b[i])
	}
}

func intFModLoop[T array.Integer](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] % nonzero(b[i])
	}
}

func intModLoop[T array.Integer](dst, a, b []T) {
	for i := range dst {
		dst[i] = withSignOf(b[i], a[i]%nonzero(b[i]))
	}
}

// withSignOf moves a remainder to the divisor's side of zero.
func withSignOf[T array.Integer](divisor, remainder T) T {
	if remainder != 0 && (remainder < 0) != (divisor < 0) {
		return remainder + divisor
	}
	return remainder
}

func intPowLoop[T array.Integer](dst, a, b []T) {
	for i := range dst {
		power := T(1)
		for base, exponent := a[i], b[i]; exponent > 0; base, exponent = base*base, exponent>>1 {
			if exponent&1 == 1 {
				power *= base
			}
		}
		dst[i] = power
	}
}

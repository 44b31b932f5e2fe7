package nodes

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// Add returns a + b. Integers wrap around, here and in all arithmetic.
func Add(a, b *graph.Node) *graph.Node { return graph.Apply(addOp, nil, a, b) }

// Sub returns a − b.
func Sub(a, b *graph.Node) *graph.Node { return graph.Apply(subOp, nil, a, b) }

// Mul returns a · b, element by element.
func Mul(a, b *graph.Node) *graph.Node { return graph.Apply(mulOp, nil, a, b) }

// Neg returns −x.
func Neg(x *graph.Node) *graph.Node { return graph.Apply(negOp, nil, x) }

// Abs returns |x|. Its gradient at 0 is 0.
func Abs(x *graph.Node) *graph.Node { return graph.Apply(absOp, nil, x) }

// Sign returns −1, 0 or 1, and NaN for NaN.
func Sign(x *graph.Node) *graph.Node { return graph.Apply(signOp, nil, x) }

// Square returns x².
func Square(x *graph.Node) *graph.Node { return graph.Apply(squareOp, nil, x) }

// Maximum returns the greater of a and b, or NaN if either is. A tie shares the gradient equally.
func Maximum(a, b *graph.Node) *graph.Node { return graph.Apply(maximumOp, nil, a, b) }

// Minimum returns the lesser of a and b, or NaN if either is. A tie shares the gradient equally.
func Minimum(a, b *graph.Node) *graph.Node { return graph.Apply(minimumOp, nil, a, b) }

// Scale returns x · factor.
func Scale(x *graph.Node, factor float64) *graph.Node {
	if x.DType().IsInteger() {
		return Mul(x, Like(x, factor))
	}
	return graph.Apply(scaleOp, attr.CoefficientOf(factor), x)
}

// Shift returns x + offset.
func Shift(x *graph.Node, offset float64) *graph.Node {
	if x.DType().IsInteger() {
		return Add(x, Like(x, offset))
	}
	return graph.Apply(shiftOp, attr.CoefficientOf(offset), x)
}

var addOp, subOp, mulOp, negOp, absOp, signOp, squareOp, maximumOp, minimumOp, scaleOp, shiftOp *graph.Op

func init() {
	addOp = elementwise("add", binaryNumbers(kernel.Add, kernel.Add, kernel.Add, kernel.Add, kernel.Add),
		passGradient, passGradient)
	subOp = elementwise("sub", binaryNumbers(kernel.Sub, kernel.Sub, kernel.Sub, kernel.Sub, kernel.Sub),
		passGradient, func(p point) *graph.Node { return Neg(p.g) })
	mulOp = elementwise("mul", binaryNumbers(kernel.Mul, kernel.Mul, kernel.Mul, kernel.Mul, kernel.Mul),
		func(p point) *graph.Node { return Mul(p.g, p.b) },
		func(p point) *graph.Node { return Mul(p.g, p.a) })
	negOp = elementwise("neg", unaryNumbers(kernel.Neg, kernel.Neg, kernel.Neg, kernel.Neg, kernel.Neg),
		func(p point) *graph.Node { return Neg(p.g) })
	absOp = elementwise("abs", unaryNumbers(kernel.Abs, kernel.Abs, kernel.Abs, kernel.Abs, kernel.Abs),
		func(p point) *graph.Node { return Mul(p.g, Sign(p.a)) })
	signOp = elementwise("sign", unaryNumbers(kernel.Sign, kernel.Sign, kernel.Sign, kernel.Sign, kernel.Sign),
		zeroGradient)
	squareOp = elementwise("square", unaryNumbers(squareLoop, squareLoop, squareLoop, squareLoop, squareLoop),
		func(p point) *graph.Node { return Mul(p.g, Scale(p.a, 2)) })
	maximumOp = elementwise("maximum", binaryNumbers(kernel.Max, kernel.Max, kernel.Max, kernel.Max, kernel.Max),
		func(p point) *graph.Node { return unlessLess(p.g, p.a, p.b) },
		func(p point) *graph.Node { return unlessLess(p.g, p.b, p.a) })
	minimumOp = elementwise("minimum", binaryNumbers(kernel.Min, kernel.Min, kernel.Min, kernel.Min, kernel.Min),
		func(p point) *graph.Node { return unlessLess(p.g, p.b, p.a) },
		func(p point) *graph.Node { return unlessLess(p.g, p.a, p.b) })
	scaleOp = withCoefficient("scale", scaleLoop, scaleLoop,
		func(p point) *graph.Node { return graph.Apply(scaleOp, p.out.Attrs(), p.g) })
	shiftOp = withCoefficient("shift", shiftLoop, shiftLoop,
		passGradient)

	for _, op := range []*graph.Op{addOp, mulOp, maximumOp, minimumOp} {
		op.Commutative = true
	}
}

// unlessLess returns 0 where a < b, half of g where they are equal, and g elsewhere.
func unlessLess(g, a, b *graph.Node) *graph.Node {
	return Where(Less(a, b), Like(g, 0), Where(Equal(a, b), Scale(g, 0.5), g))
}

// withCoefficient registers an elementwise op on floats whose attribute is a coefficient.
func withCoefficient(name string, f32 func(float32) unaryLoop[float32], f64 func(float64) unaryLoop[float64], gradient partial) *graph.Op {
	loopsFor := func(c float64) loops { return unaryFloats(f32(float32(c)), f64(c)) }
	anyLoops := loopsFor(0)
	return graph.Register(graph.Op{
		Name: name,
		Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
			return anyLoops.outputOf(in[0].DType, in)
		},
		Elementwise: func(n *graph.Node) graph.Row { return loopsFor(n.Attrs().(attr.Coefficient).Value()).of(n) },
		Backward:    byOperand(gradient),
		Infallible:  true,
	})
}

func scaleLoop[T array.Float](factor T) unaryLoop[T] {
	return func(dst, a []T) { kernel.Scale(dst, a, factor) }
}

func shiftLoop[T array.Float](offset T) unaryLoop[T] {
	return func(dst, a []T) { kernel.Affine(dst, a, 1, offset) }
}

func squareLoop[T array.Number](dst, a []T) { kernel.Mul(dst, a, a) }

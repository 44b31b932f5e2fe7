package nodes

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// ReLU returns max(x, 0). Its gradient at 0 is 0.
func ReLU(x *graph.Node) *graph.Node { return graph.Apply(reluOp, nil, x) }

// LeakyReLU returns x where it is positive, and slope·x elsewhere.
func LeakyReLU(x *graph.Node, slope float64) *graph.Node {
	return wholeForFloats(leakyReLUOp, attr.CoefficientOf(slope), x)
}

// ELU returns x where it is positive, and alpha·(eˣ − 1) elsewhere.
func ELU(x *graph.Node, alpha float64) *graph.Node {
	zero := Like(x, 0)
	positive := Greater(x, zero)
	return Where(positive, x, Scale(Expm1(Where(positive, zero, x)), alpha))
}

// ReLU6 returns min(max(x, 0), 6). Its gradient at both corners is 0.
func ReLU6(x *graph.Node) *graph.Node { return wholeForFloats(relu6Op, nil, x) }

// HardSigmoid returns ReLU6(x + 3) / 6.
func HardSigmoid(x *graph.Node) *graph.Node { return wholeForFloats(hardSigmoidOp, nil, x) }

// HardSwish returns x · HardSigmoid(x).
func HardSwish(x *graph.Node) *graph.Node { return wholeForFloats(hardSwishOp, nil, x) }

// Sigmoid returns 1 / (1 + e⁻ˣ).
func Sigmoid(x *graph.Node) *graph.Node { return graph.Apply(sigmoidOp, nil, x) }

// Tanh returns the hyperbolic tangent of x.
func Tanh(x *graph.Node) *graph.Node { return graph.Apply(tanhOp, nil, x) }

// SiLU returns x · Sigmoid(x).
func SiLU(x *graph.Node) *graph.Node { return Mul(x, Sigmoid(x)) }

// Softplus returns log(1 + eˣ), without overflow.
func Softplus(x *graph.Node) *graph.Node { return graph.Apply(softplusOp, nil, x) }

// GELU returns x·Φ(x), where Φ is the normal distribution function.
func GELU(x *graph.Node) *graph.Node { return graph.Apply(geluOp, nil, x) }

// GELUTanh returns x/2 · (1 + tanh(√(2/π)·(x + 0.044715·x³))), which is close to GELU.
func GELUTanh(x *graph.Node) *graph.Node { return graph.Apply(geluTanhOp, nil, x) }

var reluOp, sigmoidOp, tanhOp, softplusOp, geluOp, geluTanhOp, leakyReLUOp, relu6Op, hardSigmoidOp, hardSwishOp *graph.Op

func init() {
	reluGrad := slopeOp("relu_grad", binaryFloats(kernel.ReLUGrad, kernel.ReLUGrad), nil)
	sigmoidGrad := slopeOp("sigmoid_grad", binaryFloats(kernel.SigmoidGrad, kernel.SigmoidGrad),
		func(y *graph.Node) *graph.Node { return Shift(Scale(y, -2), 1) })
	tanhGrad := slopeOp("tanh_grad", binaryFloats(kernel.TanhGrad, kernel.TanhGrad),
		func(y *graph.Node) *graph.Node { return Scale(y, -2) })
	geluGrad := slopeOp("gelu_grad", binaryFloats(kernel.GELUGrad, kernel.GELUGrad), geluCurvature)
	geluTanhGrad := slopeOp("gelu_tanh_grad", binaryFloats(kernel.GELUTanhGrad, kernel.GELUTanhGrad), geluTanhCurvature)

	reluOp = elementwise("relu", unaryNumbers(kernel.ReLU, kernel.ReLU, kernel.ReLU, kernel.ReLU, kernel.ReLU),
		func(p point) *graph.Node { return graph.Apply(reluGrad, nil, p.g, p.out) })
	sigmoidOp = elementwise("sigmoid", unaryFloats(kernel.Sigmoid, kernel.Sigmoid),
		func(p point) *graph.Node { return graph.Apply(sigmoidGrad, nil, p.g, p.out) })
	tanhOp = elementwise("tanh", unaryFloats(kernel.Tanh, kernel.Tanh),
		func(p point) *graph.Node { return graph.Apply(tanhGrad, nil, p.g, p.out) })
	softplusOp = elementwise("softplus", unaryFloats(kernel.Softplus, kernel.Softplus),
		func(p point) *graph.Node { return Mul(p.g, Sigmoid(p.a)) })
	geluOp = elementwise("gelu", unaryFloats(kernel.GELU, kernel.GELU),
		func(p point) *graph.Node { return graph.Apply(geluGrad, nil, p.g, p.a) })
	geluTanhOp = elementwise("gelu_tanh", unaryFloats(kernel.GELUTanh, kernel.GELUTanh),
		func(p point) *graph.Node { return graph.Apply(geluTanhGrad, nil, p.g, p.a) })

	leakyReLUOp = madeOf(withCoefficient("leaky_relu", leakyLoop, leakyLoop, nil), func(x *graph.Node, slope graph.Attrs) *graph.Node {
		return Where(Greater(x, Like(x, 0)), x, Scale(x, slope.(attr.Coefficient).Value()))
	})
	relu6Op = madeOf(elementwise("relu6", unaryFloats(kernel.ReLU6, kernel.ReLU6)), func(x *graph.Node, _ graph.Attrs) *graph.Node {
		six := Like(x, 6)
		return Where(GreaterEqual(x, six), six, ReLU(x))
	})
	hardSigmoidOp = madeOf(elementwise("hard_sigmoid", unaryFloats(kernel.HardSigmoid, kernel.HardSigmoid)),
		func(x *graph.Node, _ graph.Attrs) *graph.Node { return Scale(ReLU6(Shift(x, 3)), 1.0/6) })
	hardSwishOp = madeOf(elementwise("hard_swish", unaryFloats(kernel.HardSwish, kernel.HardSwish)),
		func(x *graph.Node, _ graph.Attrs) *graph.Node { return Mul(x, HardSigmoid(x)) })

	setCost(polynomialCost, sigmoidOp, tanhOp, softplusOp, geluOp, geluTanhOp, geluGrad, geluTanhGrad)
}

// madeOf says that an op's loop does the work of a few other ops, with their
// roundings. The gradient is theirs.
func madeOf(op *graph.Op, parts func(x *graph.Node, attrs graph.Attrs) *graph.Node) *graph.Op {
	op.Backward = nil
	op.Decompose = func(in []*graph.Node, attrs graph.Attrs) []*graph.Node { return []*graph.Node{parts(in[0], attrs)} }
	return op
}

// wholeForFloats applies such an op to floats, and its parts to anything else.
func wholeForFloats(op *graph.Op, attrs graph.Attrs, x *graph.Node) *graph.Node {
	if x.DType().IsFloat() {
		return graph.Apply(op, attrs, x)
	}
	return op.Decompose([]*graph.Node{x}, attrs)[0]
}

func leakyLoop[T array.Float](slope T) unaryLoop[T] {
	return func(dst, a []T) { kernel.LeakyReLU(dst, a, slope) }
}

// slopeOp registers the fused gradient a·s(b) of an activation, given the
// derivative of s. That is nil if s is flat between its steps.
func slopeOp(name string, l loops, derivative func(b *graph.Node) *graph.Node) *graph.Op {
	second := partial(zeroGradient)
	if derivative != nil {
		second = func(p point) *graph.Node { return Mul(Mul(p.g, p.a), derivative(p.b)) }
	}
	return elementwise(name, l, func(p point) *graph.Node { return graph.Apply(p.out.Op(), nil, p.g, p.b) }, second)
}

// nearOrigin clips x to where a GELU still bends, so that its powers cannot overflow.
func nearOrigin(x *graph.Node) *graph.Node { return Clip(x, Like(x, -40), Like(x, 40)) }

// geluCurvature is (2 − x²) times the normal density.
func geluCurvature(x *graph.Node) *graph.Node {
	squared := Square(nearOrigin(x))
	return Mul(Shift(squared, -2), Scale(Exp(Scale(squared, -0.5)), -1/(math.Sqrt2*math.SqrtPi)))
}

// geluTanhCurvature is the second derivative of x·s, where s = Sigmoid(u) and u is a cubic in x.
func geluTanhCurvature(x *graph.Node) *graph.Node {
	const (
		linear = 2 * math.Sqrt2 / math.SqrtPi
		cubic  = 0.044715 * linear
	)
	x = nearOrigin(x)
	u := Mul(x, Shift(Scale(Square(x), cubic), linear))
	du, ddu := Shift(Scale(Square(x), 3*cubic), linear), Scale(x, 6*cubic)
	s, rest := Sigmoid(u), Sigmoid(Neg(u))
	return Mul(Mul(s, rest), Add(Scale(du, 2), Mul(x, Add(Mul(Sub(rest, s), Square(du)), ddu))))
}

package export

import (
	"math"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// alike pairs ops with the operators that do the same.
const alike = `abs:Abs acos:Acos acosh:Acosh add:Add and:And asin:Asin asinh:Asinh atan:Atan atanh:Atanh ceil:Ceil
	cosh:Cosh div:Div equal:Equal erf:Erf exp:Exp floor:Floor gelu:Gelu hard_swish:HardSwish is_inf:IsInf is_nan:IsNaN less:Less
	less_equal:LessOrEqual log:Log maximum:Max minimum:Min mul:Mul neg:Neg not:Not or:Or pow:Pow reciprocal:Reciprocal round:Round
	sigmoid:Sigmoid sign:Sign sin:Sin sinh:Sinh softplus:Softplus sqrt:Sqrt sub:Sub tan:Tan tanh:Tanh xor:Xor`

func init() {
	table := map[string]func(c call) *value{
		"square":  onNumbers(func(c call, _ array.DType) *value { return c.op("Mul", c.in[0], c.in[0]) }),
		"relu":    onNumbers(relu),
		"clip":    onNumbers(clip),
		"mod":     onNumbers(mod),
		"fmod":    onNumbers(fmod),
		"where":   where,
		"cast":    cast,
		"convert": func(c call) *value { return c.as(0, c.n.DType()) },
		"scale":   func(c call) *value { return c.op("Mul", c.in[0], c.number(c.coefficient())) },
		"shift":   func(c call) *value { return c.op("Add", c.in[0], c.number(c.coefficient())) },
		"rsqrt":   func(c call) *value { return c.op("Reciprocal", c.op("Sqrt", c.in[0])) },
		"relu6":   func(c call) *value { return c.op("Clip", c.in[0], c.number(0), c.number(6)) },
		"trunc":   trunc,
		"cos":     cos,
		"expm1":   expm1,
		"log1p":   log1p,
		"hypot":   hypot,
		"atan2":   atan2,
		"is_finite": func(c call) *value {
			return c.op("Less", c.op("Abs", c.in[0]), c.number(math.Inf(1)))
		},
		"gelu_tanh": func(c call) *value {
			return c.op("Gelu", c.in[0]).with(proto.TextAttribute("approximate", "tanh"))
		},
		// A model may hold the gradient of another. These take a gradient, and the activation's result or operand.
		"relu_grad": func(c call) *value {
			return c.op("Where", c.op("Greater", c.in[1], c.number(0)), c.in[0], c.number(0))
		},
		"sigmoid_grad": func(c call) *value {
			return c.op("Mul", c.op("Mul", c.in[0], c.in[1]), c.op("Sub", c.number(1), c.in[1]))
		},
		"tanh_grad": func(c call) *value {
			return c.op("Mul", c.in[0], c.op("Sub", c.number(1), c.op("Mul", c.in[1], c.in[1])))
		},
	}
	for pair := range strings.FieldsSeq(alike) {
		name, operator, _ := strings.Cut(pair, ":")
		table[name] = onNumbers(func(c call, _ array.DType) *value { return c.op(operator, c.in...) })
	}
	// These only guide the compiler and differentiation, or check a value.
	for name := range strings.FieldsSeq("after check_integers checkpoint fence stop_gradient unbatched") {
		table[name] = func(c call) *value { return c.in[0] }
	}
	table["assert"] = func(c call) *value { return c.scalar(array.Bool, 1) }
	table["print"] = func(c call) *value { return c.literal(array.Zeros(array.Bool, 0)) }
	translateBy(table)
}

func (c call) coefficient() float64 { return c.n.Attrs().(attr.Coefficient).Value() }

// onNumbers computes in int32 what is asked of uint8, which few operators take. It tells f the type of the operands.
func onNumbers(f func(c call, dtype array.DType) *value) func(c call) *value {
	return func(c call) *value {
		if dtype := c.operand(0).DType(); dtype != array.Uint8 {
			return f(c, dtype)
		}
		for i := range c.in {
			if c.operand(i).DType() == array.Uint8 {
				c.in[i] = c.as(i, array.Int32)
			}
		}
		if c.n.DType() != array.Uint8 {
			return f(c, array.Int32)
		}
		return c.cast(f(c, array.Int32), array.Int32, array.Uint8)
	}
}

func relu(c call, dtype array.DType) *value {
	if dtype.IsFloat() {
		return c.op("Relu", c.in[0])
	}
	return c.op("Max", c.in[0], c.scalar(dtype, 0))
}

func clip(c call, _ array.DType) *value {
	if c.operand(1).Rank() == 0 && c.operand(2).Rank() == 0 {
		return c.op("Clip", c.in...)
	}
	return c.op("Min", c.op("Max", c.in[0], c.in[1]), c.in[2])
}

// fmod divides integers, since ONNX Runtime takes their Mod with fmod in floats.
func fmod(c call, dtype array.DType) *value {
	a, b := c.in[0], c.in[1]
	if dtype.IsFloat() {
		return c.op("Mod", a, b).with(proto.IntAttribute("fmod", 1))
	}
	return c.op("Sub", a, c.op("Mul", c.op("Div", a, b), b))
}

func mod(c call, dtype array.DType) *value {
	if !dtype.IsFloat() {
		return c.op("Mod", c.in...)
	}
	rest, b := fmod(c, dtype), c.in[1]
	opposed := c.op("Less", c.op("Mul", c.op("Sign", rest), c.op("Sign", b)), c.number(0))
	return c.op("Where", opposed, c.op("Add", rest, b), rest)
}

// where spells out the choice of bools, which ONNX Runtime lacks.
func where(c call) *value {
	if c.n.DType() != array.Bool {
		return c.op("Where", c.in...)
	}
	return c.op("Or", c.op("And", c.in[0], c.in[1]), c.op("And", c.op("Not", c.in[0]), c.in[2]))
}

var integerRanges = map[array.DType][2]*array.Array{
	array.Uint8: {array.Scalar[uint8](0), array.Scalar[uint8](math.MaxUint8)},
	array.Int32: {array.Scalar[int32](math.MinInt32), array.Scalar[int32](math.MaxInt32)},
	array.Int64: {array.Scalar[int64](math.MinInt64), array.Scalar[int64](math.MaxInt64)},
}

// cast clips floats to an integer's range, and makes NaN 0, where ONNX leaves the result open.
func cast(c call) *value {
	x, from, to := c.in[0], c.operand(0).DType(), c.n.DType()
	if !from.IsFloat() || !to.IsInteger() {
		return c.as(0, to)
	}
	least, greatest := integerRanges[to][0], integerRanges[to][1]
	low, high := c.number(least.Float(0)), c.number(greatest.Float(0))
	inside := c.op("And", c.op("Greater", x, low), c.op("Less", x, high))
	y := c.cast(c.op("Where", inside, x, c.number(0)), from, to)
	y = c.op("Where", c.op("LessOrEqual", x, low), c.literal(least), y)
	return c.op("Where", c.op("GreaterOrEqual", x, high), c.literal(greatest), y)
}

// cos takes float64, as the angles of rotary embeddings are, through the sine: ONNX Runtime has only that.
func cos(c call) *value {
	if c.n.DType() == array.Float32 {
		return c.op("Cos", c.in[0])
	}
	sine := c.op("Sin", c.op("Mul", c.in[0], c.number(0.5)))
	return c.op("Sub", c.number(1), c.op("Mul", c.op("Mul", sine, sine), c.number(2)))
}

func trunc(c call) *value {
	x := c.in[0]
	return c.op("Where", c.op("Less", x, c.number(0)), c.op("Ceil", x), c.op("Floor", x))
}

// expm1 scales u − 1, where u is the rounded eˣ, by what the rounding did to its logarithm.
func expm1(c call) *value {
	x, u := c.in[0], c.op("Exp", c.in[0])
	plain := c.op("Sub", u, c.number(1))
	mended := c.op("Where", c.op("Equal", u, c.number(1)), x, c.op("Mul", plain, c.op("Div", x, c.op("Log", u))))
	return c.op("Where", c.op("Less", c.op("Abs", x), c.number(1)), mended, plain)
}

// log1p scales log u, where u is the rounded 1 + x, by what the rounding did to x.
func log1p(c call) *value {
	x, u := c.in[0], c.op("Add", c.in[0], c.number(1))
	plain := c.op("Log", u)
	mended := c.op("Where", c.op("Equal", u, c.number(1)), x, c.op("Mul", plain, c.op("Div", x, c.op("Sub", u, c.number(1)))))
	return c.op("Where", c.op("Less", c.op("Abs", x), c.number(1)), mended, plain)
}

// hypot divides by the longer side, so that no square overflows.
func hypot(c call) *value {
	a, b := c.op("Abs", c.in[0]), c.op("Abs", c.in[1])
	long, short := c.op("Max", a, b), c.op("Min", a, b)
	ratio := c.op("Where", c.op("Equal", long, short), c.number(1), c.op("Div", short, long))
	return c.op("Mul", long, c.op("Sqrt", c.op("Add", c.op("Mul", ratio, ratio), c.number(1))))
}

func atan2(c call) *value {
	y, x := c.in[0], c.in[1]
	isNegative := func(v *value) *value { // also −0
		return c.op("Less", c.op("Add", v, c.op("Reciprocal", v)), c.number(0))
	}
	up, across := c.op("Abs", y), c.op("Abs", x)
	ratio := c.op("Where", c.op("Equal", up, across), c.op("Sign", up), c.op("Div", up, across))
	angle := c.op("Atan", ratio)
	angle = c.op("Where", isNegative(x), c.op("Sub", c.number(math.Pi), angle), angle)
	return c.op("Where", isNegative(y), c.op("Neg", angle), angle)
}

package gorgonia

import (
	"math"
	"reflect"
	"strings"

	"github.com/pkg/errors"
	gg "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// Gorgonia's op types are unexported, so they are told apart by name, and their
// settings are read by reflection. That ties this file to the version in go.mod.

func (e *expression) op() reflect.Value { return reflect.Indirect(reflect.ValueOf(e.node.Op())) }

// kind names the type of one of Gorgonia's own ops, and is "" for any other.
func (e *expression) kind() string {
	if e.node.Op() == nil || e.op().Type().PkgPath() != reflect.TypeFor[gg.Node]().PkgPath() {
		return ""
	}
	return e.op().Type().Name()
}

func (e *expression) isConstant() bool { return strings.HasPrefix(e.kind(), "constant") }

func (e *expression) flag(field string) bool { return e.op().FieldByName(field).Bool() }

// ints reads fields that are integers or lists of them.
func (e *expression) ints(fields ...string) (values []int) {
	for _, field := range fields {
		v := e.op().FieldByName(field)
		if v.Kind() != reflect.Slice {
			values = append(values, int(v.Int()))
			continue
		}
		for i := range v.Len() {
			values = append(values, int(v.Index(i).Int()))
		}
	}
	return values
}

// symbol returns how an elementwise op prints, such as "tanh" or ">=".
func (e *expression) symbol() string {
	symbol, _, _ := strings.Cut(e.node.Op().String(), " ")
	return symbol
}

type (
	unaryFunc  = func(x *graph.Node) *graph.Node
	binaryFunc = func(a, b *graph.Node) *graph.Node
)

var unaryOps = map[string]unaryFunc{
	"abs": nodes.Abs, "sign": nodes.Sign, "ceil": nodes.Ceil, "floor": nodes.Floor, "sin": nodes.Sin, "cos": nodes.Cos,
	"exp": nodes.Exp, "ln": nodes.Log, "neg": nodes.Neg, "square": nodes.Square, "sqrt": nodes.Sqrt,
	"inv": nodes.Reciprocal, "invSqrt": nodes.Rsqrt, "tanh": nodes.Tanh, "sigmoid": nodes.Sigmoid,
	"log1p": nodes.Log1p, "expm1": nodes.Expm1, "softplus": nodes.Softplus,
	"log2": func(x *graph.Node) *graph.Node { return nodes.Scale(nodes.Log(x), 1/math.Ln2) },
	"cube": func(x *graph.Node) *graph.Node { return nodes.Mul(x, nodes.Square(x)) },
}

var binaryOps = map[string]binaryFunc{
	"+": nodes.Add, "-": nodes.Sub, "⊙": nodes.Mul, "÷": nodes.Div, "^": nodes.Pow,
	"<": nodes.Less, ">": nodes.Greater, "<=": nodes.LessEqual, ">=": nodes.GreaterEqual, "==": nodes.Equal, "!=": nodes.NotEqual,
}

// translate returns the builder of an op, or an error that names it.
func translate(e *expression) (builder, error) {
	switch kind := e.kind(); kind {
	case "constantScalar", "constantTensor":
		value, err := fromValue(e.node.Value())
		if err != nil {
			return nil, err
		}
		return constantBuilder(value), nil
	case "sizeOp":
		length := 1
		if shape := e.operands[0].typ.Shape; len(shape) > 0 {
			length = shape[e.ints("axis")[0]]
		}
		return func(in graph.Inputs, _ []*graph.Node) *graph.Node {
			return nodes.Full(in.Graph(), float64(length), e.typ.DType)
		}, nil
	case "BatchNormOp", "randomOp", "letOp", "readOp", "yoloOp":
		return nil, errors.Errorf("%s, which has state or side effects", kind)
	}
	if len(e.operands) == 0 {
		return nil, errors.Errorf("%s, which has no operand", e)
	}
	build := e.native()
	if build == nil {
		build = e.foreign()
	}
	return func(_ graph.Inputs, x []*graph.Node) *graph.Node { return build(x) }, nil
}

type opFunc = func(x []*graph.Node) *graph.Node

// native returns nil for an op that has no counterpart.
func (e *expression) native() opFunc {
	switch e.kind() {
	case "elemUnaryOp":
		if f := unaryOps[e.symbol()]; f != nil {
			return func(x []*graph.Node) *graph.Node { return f(x[0]) }
		}
	case "elemBinOp":
		return e.binary()
	case "linAlgBinOp":
		return e.product()
	case "sumOp":
		return func(x []*graph.Node) *graph.Node { return nodes.Sum(x[0], e.ints("along")...) }
	case "maxOp":
		return func(x []*graph.Node) *graph.Node { return nodes.Max(x[0], e.ints("along")...) }
	case "softmaxOp":
		return e.softmax
	case "reshapeOp":
		return func(x []*graph.Node) *graph.Node { return x[0] } // conform does it
	case "transposeOp":
		return func(x []*graph.Node) *graph.Node { return nodes.Transpose(x[0], e.ints("pattern")...) }
	case "concatOp":
		return func(x []*graph.Node) *graph.Node { return nodes.Concat(e.ints("axis")[0], x...) }
	case "sliceOp":
		return e.slice
	case "repeatOp":
		return e.repeat
	case "byIndicesOp":
		return func(x []*graph.Node) *graph.Node { return nodes.Gather(x[0], e.ints("axis")[0], x[1]) }
	case "dropoutOp":
		return func(x []*graph.Node) *graph.Node {
			return nodes.Dropout(x[0], e.op().FieldByName("probability").Float())
		}
	case "globalAveragePoolOp":
		return func(x []*graph.Node) *graph.Node { return nodes.Mean(x[0], 2, 3) }
	case "maxPoolOp":
		// Gorgonia pads the start by what it calls south and east.
		options := nodes.PoolOptions{
			Size: e.ints("h", "w"), Stride: e.ints("strideH", "strideW"),
			Padding: e.ints("padSouth", "padEast"), PaddingEnd: e.ints("padNorth", "padWest"),
		}
		return func(x []*graph.Node) *graph.Node { return nodes.MaxPool(x[0], options) }
	}
	return nil
}

func (e *expression) binary() opFunc {
	f := binaryOps[e.symbol()]
	if f == nil {
		return nil
	}
	if e.isRectifier() {
		return func(x []*graph.Node) *graph.Node { return nodes.ReLU(x[0]) }
	}
	return func(x []*graph.Node) *graph.Node {
		for i, operand := range x {
			if operand.Rank() > 0 && !operand.Shape().Equal(e.typ.Shape) && operand.Shape().Size() == e.typ.Shape.Size() {
				x[i] = nodes.Reshape(operand, e.typ.Shape...) // or [3] and [3 1] would broadcast to [3 3]
			}
		}
		y := f(x[0], x[1])
		if y.DType() != e.typ.DType { // a comparison that gives ones and zeros
			y = nodes.Cast(y, e.typ.DType)
		}
		return y
	}
}

// isRectifier recognizes x ⊙ (x >= 0).
func (e *expression) isRectifier() bool {
	gate := e.operands[1]
	if e.symbol() != "⊙" || gate.kind() != "elemBinOp" || gate.symbol() != ">=" || gate.operands[0] != e.operands[0] {
		return false
	}
	threshold := gate.operands[1]
	if threshold.kind() != "constantScalar" {
		return false
	}
	value, err := fromValue(threshold.node.Value())
	return err == nil && value.Float(0) == 0
}

func (e *expression) product() opFunc {
	if patches := e.operands[0]; patches.kind() == "reshapeOp" && patches.operands[0].kind() == "im2colOp" && e.node.Op().String() == "A × Bᵀ" {
		if columns := patches.operands[0]; columns.typ.Shape[3] == patches.typ.Shape[1] {
			e.operands = []*expression{columns.operands[0], e.operands[1]}
			return columns.convolution
		}
	}
	text := e.node.Op().String()
	return func(x []*graph.Node) *graph.Node {
		a, b := x[0], x[1]
		switch {
		case strings.Contains(text, "⊗"):
			return nodes.Mul(nodes.Reshape(a, -1, 1), nodes.Reshape(b, -1))
		case strings.Contains(text, "⋅"):
			return nodes.MatMul(nodes.Reshape(a, -1), nodes.Reshape(b, -1))
		case strings.Contains(text, "× b"):
			b = nodes.Reshape(b, -1)
		case e.flag("transB"):
			b = nodes.SwapAxes(b, -1, -2)
		}
		if e.flag("transA") {
			a = nodes.SwapAxes(a, -1, -2)
		}
		return nodes.MatMul(a, b)
	}
}

// convolution multiplies the patches that e, an im2col, takes of x[0] by the flattened filters x[1].
func (e *expression) convolution(x []*graph.Node) *graph.Node {
	filters := nodes.Reshape(x[1], append([]int{x[1].Dim(0), x[0].Dim(1)}, e.ints("h", "w")...)...)
	options := nodes.ConvOptions{Stride: e.ints("strideH", "strideW"), Dilation: e.ints("dilationH", "dilationW"), Padding: e.ints("padH", "padW")}
	return nodes.Transpose(nodes.Conv(x[0], filters, nil, options), 0, 2, 3, 1)
}

func (e *expression) softmax(x []*graph.Node) *graph.Node {
	axis := e.ints("axis")[0]
	if axis == -1 && tensor.Shape(x[0].Shape()).IsColVec() {
		axis = 0 // by default Gorgonia takes a column for one vector
	}
	if e.flag("isLog") {
		return nodes.LogSoftmax(x[0], axis)
	}
	return nodes.Softmax(x[0], axis)
}

func (e *expression) slice(x []*graph.Node) *graph.Node {
	part := e.node.Op().(tensor.Slice)
	if e.op().FieldByName("Slice").IsNil() || part.End() <= part.Start() {
		return x[0]
	}
	return nodes.SliceStep(x[0], e.ints("along")[0], part.Start(), part.End(), max(part.Step(), 1))
}

// repeat is how Gorgonia broadcasts. The count, its second operand, shows in the shapes.
func (e *expression) repeat(x []*graph.Node) *graph.Node {
	shape, axis := x[0].Shape(), e.ints("along")[0]
	if len(shape) == len(e.typ.Shape) && axis < len(shape) && shape[axis] == 1 {
		return nodes.BroadcastTo(x[0], e.typ.Shape...)
	}
	before := shape[:min(axis+1, len(shape))].Size()
	after := shape.Size() / before
	count := e.typ.Shape.Size() / shape.Size()
	return nodes.BroadcastTo(nodes.Reshape(x[0], before, 1, after), before, count, after)
}

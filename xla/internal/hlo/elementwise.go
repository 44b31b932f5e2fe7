package hlo

import (
	"fmt"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/lists"
)

// Map applies an elementwise op, whose operands broadcast as in NumPy and whose result has the element
// type of v. A name without a dialect is one of StableHLO.
func (v Value) Map(name string, others ...Value) Value {
	operands := together(append([]Value{v}, others...)...)
	if !strings.Contains(name, ".") {
		name = "stablehlo." + name
	}
	return v.m.emit(name, operands, nil, "", []Type{operands[0].Type})[0]
}

// together broadcasts values to one shape.
func together(values ...Value) []Value {
	var shape array.Shape
	for _, v := range values {
		var err error
		if shape, err = array.Broadcast(shape, v.Shape); err != nil {
			panic(err)
		}
	}
	return lists.Map(values, func(v Value) Value { return v.Broadcast(shape) })
}

// Add returns v + w.
func (v Value) Add(w Value) Value { return v.Map("add", w) }

// Sub returns v − w.
func (v Value) Sub(w Value) Value { return v.Map("subtract", w) }

// Mul returns v · w.
func (v Value) Mul(w Value) Value { return v.Map("multiply", w) }

// Div returns v / w.
func (v Value) Div(w Value) Value { return v.Map("divide", w) }

// Max returns the greater, or NaN if either is.
func (v Value) Max(w Value) Value { return v.Map("maximum", w) }

// Min returns the lesser, or NaN if either is.
func (v Value) Min(w Value) Value { return v.Map("minimum", w) }

// And takes bools or bits.
func (v Value) And(w Value) Value { return v.Map("and", w) }

// Or takes bools or bits.
func (v Value) Or(w Value) Value { return v.Map("or", w) }

// Not takes bools or bits.
func (v Value) Not() Value { return v.Map("not") }

// Abs returns |v|.
func (v Value) Abs() Value {
	if v.Elem == U8 {
		return v
	}
	return v.Map("abs")
}

// Scale returns v · factor.
func (v Value) Scale(factor float64) Value { return v.Mul(v.Like(factor)) }

// Shift returns v + offset.
func (v Value) Shift(offset float64) Value { return v.Add(v.Like(offset)) }

// Eq returns v == w.
func (v Value) Eq(w Value) Value { return v.compare("EQ", w) }

// Ne returns v != w.
func (v Value) Ne(w Value) Value { return v.compare("NE", w) }

// Lt returns v < w.
func (v Value) Lt(w Value) Value { return v.compare("LT", w) }

// Le returns v <= w.
func (v Value) Le(w Value) Value { return v.compare("LE", w) }

// IsNaN takes any element type.
func (v Value) IsNaN() Value { return v.Ne(v) }

func (v Value) compare(direction string, w Value) Value {
	both := together(v, w)
	return v.m.op("compare", Type{Bool, both[0].Shape}, fmt.Sprintf("comparison_direction = #stablehlo<comparison_direction %s>", direction), both...)
}

// Select returns a where v is true, and b elsewhere.
func (v Value) Select(a, b Value) Value {
	all := together(v, a, b)
	return v.m.op("select", all[1].Type, "", all...)
}

// Convert changes the element type.
func (v Value) Convert(e Elem) Value {
	if v.Elem == e {
		return v
	}
	return v.m.op("convert", Type{e, v.Shape}, "", v)
}

// Bits reads the elements as another type of their size.
func (v Value) Bits(e Elem) Value { return v.m.op("bitcast_convert", Type{e, v.Shape}, "", v) }

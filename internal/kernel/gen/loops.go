package main

import (
	"fmt"
	"slices"
)

// These round each operation as IEEE 754 says, with no fused multiply-add, so
// they give the same bits as their Go twins.
var exactLoops = short(
	binary("Add", target.add),
	binary("Sub", target.sub),
	binary("Mul", target.mul),
	binary("Div", target.div),
	binary("Max", target.max),
	binary("Min", target.min),
	ternary("Clip", func(t target, x, low, high op) vector { return t.choose(t.isNaN(x), x, t.min(t.max(x, low), high)) }),
	unary("Neg", target.neg),
	unary("Abs", target.abs),
	unary("Sign", func(t target, x op) vector {
		return t.choose(t.compare(t.abs(x), greater, constant(0)), t.or(t.signOf(x), t.one()), x)
	}),
	unary("Reciprocal", target.reciprocal),
	unary("Sqrt", target.sqrt),
	unary("Rsqrt", func(t target, x op) vector { return t.reciprocal(t.sqrt(x)) }),
	unary("Floor", func(t target, x op) vector { return t.round(x, down) }),
	unary("Ceil", func(t target, x op) vector { return t.round(x, up) }),
	unary("Round", func(t target, x op) vector { return t.round(x, toEven) }),
	unary("Trunc", func(t target, x op) vector { return t.round(x, toZero) }),
	unary("ReLU", target.relu),
	unary("ReLU6", target.relu6),
	unary("HardSigmoid", target.hardSigmoid),
	unary("HardSwish", func(t target, x op) vector { return t.mul(x, t.hardSigmoid(x)) }),
	mixed("LeakyReLU", 1, 1, func(t target, in []vector) op {
		return t.choose(t.compare(in[0], greater, t.zero()), in[0], t.mul(in[0], in[1]))
	}),
	binary("ReLUGrad", func(t target, g, y op) vector { return t.keep(t.compare(y, greater, t.zero()), g) }),
	binary("SigmoidGrad", func(t target, g, y op) vector { return t.mul(t.mul(g, y), t.sub(t.one(), y)) }),
	binary("TanhGrad", func(t target, g, y op) vector { return t.mul(g, t.mul(t.sub(t.one(), y), t.add(y, t.one()))) }),
	mixed("Fill", 0, 1, func(_ target, in []vector) op { return in[0] }),
	mixed("Scale", 1, 1, func(t target, in []vector) op { return t.mul(in[0], in[1]) }),
	mixed("Affine", 1, 2, func(t target, in []vector) op { return t.mulThenAdd(in[0], in[1], in[2]) }),
	mixed("Axpy", 2, 1, func(t target, in []vector) op { return t.mulThenAdd(in[0], in[2], in[1]) }),
	mixed("Blend", 2, 2, func(t target, in []vector) op { return t.blend(in[0], in[1], in[2], in[3]) }),
	mixed("BlendSquare", 2, 2, func(t target, in []vector) op { return t.blend(in[0], t.mul(in[1], in[1]), in[2], in[3]) }),
	ternary("MulAdd", target.mulThenAdd),
	ternary("SubProduct", func(t target, a, b, c op) vector { return t.sub(a, t.mul(b, c)) }),
	ternary("AddThree", func(t target, a, b, c op) vector { return t.add(t.add(a, b), c) }),
	ternary("DivRoot", target.divRoot),
)

func (t target) relu(x op) vector  { return t.keep(t.compare(x, notAtMost, t.zero()), x) }
func (t target) relu6(x op) vector { return t.atMost(t.relu(x), 6) }

func (t target) hardSigmoid(x op) vector {
	return t.mul(t.relu6(t.add(x, t.constant(3))), t.constant(1.0/6))
}

func (t target) mulThenAdd(a, b, c op) vector { return t.add(t.mul(a, b), c) }
func (t target) blend(a, b, x, y op) vector   { return t.add(t.mul(a, x), t.mul(b, y)) }
func (t target) divRoot(a, b, c op) vector    { return t.div(a, t.add(t.sqrt(b), c)) }

var functions = append(long(
	unary("Exp", target.exp),
	unary("Expm1", target.expm1),
	unary("Log", target.log),
	unary("Log1p", target.log1p),
	unary("Tanh", target.tanh),
	unary("Sigmoid", target.sigmoid),
	unary("Softplus", target.softplus),
	unary("Erf", target.erf),
	unary("GELU", target.gelu),
	unary("GELUTanh", target.geluTanh),
	binary("GELUGrad", func(t target, g, x op) vector { return t.mul(t.geluSlope(x), g) }),
	binary("GELUTanhGrad", func(t target, g, x op) vector { return t.mul(t.geluTanhSlope(x), g) }),
	binary("Pow", target.pow),
),
	partial("Sin", 1, target.sin),
	partial("Cos", 1, target.cos),
	partial("Mod", 2, target.mod),
	partial("FMod", 2, target.fmod),
)

// loopsOf returns the loops that are looked up by an element type.
func loopsOf(e element) []loop {
	var own []loop
	switch e {
	case f32, f64:
		own = slices.Concat(exactLoops, functions, reductions, short(floatTests...))
	case i32, i64:
		own = slices.Concat(short(binary("Add", target.addIntegers), binary("Sub", target.subIntegers)), short(integerTests...), short(signedTests...))
	case u8:
		own = slices.Concat(short(integerTests...), short(logic...))
	case u16:
		return short(narrowFormats[e]...)
	}
	return slices.Concat(own, short(selection), short(casts(e)...), short(narrowFormats[e]...))
}

// emitLoops emits all loops, and returns the Go source of their table.
func emitLoops(f *file) string {
	var tables []string
	for _, e := range elements {
		var table []string
		for _, l := range loopsOf(e) {
			table = append(table, "op"+l.name+": "+f.add(f.set.symbol(e, l.name), loopParams, max(l.size, e.size), l.versions...))
		}
		tables = append(tables, "of"+e.name+": "+literal("", table))
	}
	return fmt.Sprintf("\nvar %sLoops = %s\n", f.set.name, literal("loopTable", tables))
}

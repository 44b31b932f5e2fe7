package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A formula computes one vector of results from up to three operands.
type formula func(t target, a, b, c op) op

// An elementwise loop applies a formula to slices and then scalars, which it
// takes in that order from the parameters a, b and c.
type elementwise struct {
	name            string
	slices, scalars int
	formula         formula
}

func unary(name string, f func(t target, x op) vector) elementwise {
	return elementwise{name, 1, 0, func(t target, x, _, _ op) op { return f(t, x) }}
}

func binary(name string, f func(t target, x, y op) vector) elementwise {
	return elementwise{name, 2, 0, func(t target, x, y, _ op) op { return f(t, x, y) }}
}

// These round each operation as IEEE 754 says, with no fused multiply-add, so
// they give the same bits as their Go twins.
var exactLoops = []elementwise{
	binary("Add", target.add),
	binary("Sub", target.sub),
	binary("Mul", target.mul),
	binary("Div", target.div),
	binary("Max", target.max),
	binary("Min", target.min),
	unary("Neg", target.neg),
	unary("Abs", target.abs),
	unary("Sqrt", target.sqrt),
	unary("ReLU", func(t target, x op) vector { return t.keep(t.compare(x, notAtMost, t.zero()), x) }),
	binary("ReLUGrad", func(t target, g, y op) vector { return t.keep(t.compare(y, greater, t.zero()), g) }),
	binary("SigmoidGrad", func(t target, g, y op) vector { return t.mul(t.mul(g, y), t.sub(t.constant(1), y)) }),
	binary("TanhGrad", func(t target, g, y op) vector {
		return t.mul(g, t.mul(t.sub(t.constant(1), y), t.add(y, t.constant(1))))
	}),
	{"Fill", 0, 1, func(_ target, v, _, _ op) op { return v }},
	{"Scale", 1, 1, func(t target, x, s, _ op) op { return t.mul(x, s) }},
	{"Affine", 1, 2, func(t target, x, s, shift op) op { return t.add(t.mul(x, s), shift) }},
	{"Axpy", 2, 1, func(t target, y, x, s op) op { return t.add(t.mul(x, s), y) }},
	{"MulAdd", 3, 0, func(t target, a, b, c op) op { return t.add(t.mul(a, b), c) }},
	{"SubProduct", 3, 0, func(t target, a, b, c op) op { return t.sub(a, t.mul(b, c)) }},
	{"AddThree", 3, 0, func(t target, a, b, c op) op { return t.add(t.add(a, b), c) }},
	{"DivRoot", 3, 0, func(t target, a, b, c op) op { return t.div(a, t.add(t.sqrt(b), c)) }},
}

// These and longestLoops are for float32 only.
var longLoops = []elementwise{
	unary("Exp", target.exp),
	unary("Tanh", target.tanh),
	unary("Sigmoid", target.sigmoid),
	unary("GELUTanh", target.geluTanh),
}

var longestLoops = []elementwise{
	unary("Log", target.log),
	unary("Erf", target.erf),
	unary("GELU", target.gelu),
	binary("GELUGrad", func(t target, g, x op) vector { return t.mul(t.geluSlope(x), g) }),
	binary("GELUTanhGrad", func(t target, g, x op) vector { return t.mul(t.geluTanhSlope(x), g) }),
}

// These many vectors are in flight at once: as many as the registers hold.
const shortUnroll, longUnroll, longestUnroll = 4, 3, 2

func emitLoops(t target, e *engine) {
	var table []string
	add := func(name string, emit func()) {
		t.begin(e.declare(name, loopParams), loopParams)
		emit()
		t.end()
		table = append(table, "op"+name+": "+e.name(name))
	}
	for _, loop := range exactLoops {
		add(loop.name, func() { t.emitElementwise(loop, shortUnroll) })
	}
	add("Blend", func() { t.emitBlend(func(y vector) vector { return y }) })
	add("BlendSquare", func() { t.emitBlend(func(y vector) vector { return t.mul(y, y) }) })
	add("Select", t.emitSelect)
	add("Sum", t.emitSum)
	add("Dot", t.emitDot)
	add("MaxOf", t.emitMaxOf)
	if t.size == 4 {
		for _, loop := range longLoops {
			add(loop.name, func() { t.emitElementwise(loop, longUnroll) })
		}
		for _, loop := range longestLoops {
			add(loop.name, func() { t.emitElementwise(loop, longestUnroll) })
		}
		add("ExpSum", t.emitExpSum)
	}
	e.set("loops", literal("[opCount]loop", table))
}

// A position is one vector's place in a sweep over slices.
type position struct {
	slot   int // which of the unrolled vectors it is
	offset int
	tail   *tail // nil for a whole vector
}

func (t target) read(slice reg.Register, p position) vector {
	return t.load(at(slice, p.offset), p.tail)
}

// sweep visits the n elements of the slices, a vector at a time. The last
// vector is masked, so it gets the same arithmetic as the others.
func (t target) sweep(slices []reg.Register, unroll int, visit func(position)) {
	n := t.param("n")
	pass := func(label string, vectors int) {
		t.consume(label, n, vectors*t.lanes(), func() {
			visitSlot := func(slot int) { visit(position{slot: slot, offset: slot * t.set.width}) }
			if unroll == shortUnroll {
				for slot := range vectors {
					visitSlot(slot)
				}
			} else {
				t.interleave(vectors, visitSlot)
			}
			for _, slice := range slices {
				t.ADDQ(imm(vectors*t.set.width), slice)
			}
		})
	}
	pass("unrolled", unroll)
	pass("single", 1)
	t.TESTQ(n, n)
	t.JZ(to("done"))
	visit(position{tail: t.newTail(n)})
	t.Label("done")
}

func (t target) emitElementwise(loop elementwise, unroll int) {
	var operands [3]op
	var inputs []reg.Register
	for i, name := range []string{"a", "b", "c"}[:loop.slices+loop.scalars] {
		if i < loop.slices {
			inputs = append(inputs, t.param(name))
		} else {
			operands[i] = t.broadcast(at(t.param(name), 0))
		}
	}
	dst := t.param("dst")
	t.sweep(append(inputs, dst), unroll, func(p position) {
		for i, input := range inputs {
			operands[i] = t.read(input, p)
		}
		t.store(at(dst, p.offset), loop.formula(t, operands[0], operands[1], operands[2]), p.tail)
	})
}

// emitBlend weighs a and a function of b by two scalars, which lie side by side at c.
func (t target) emitBlend(of func(vector) vector) {
	dst, a, b, factors := t.param("dst"), t.param("a"), t.param("b"), t.param("c")
	first, second := t.broadcast(at(factors, 0)), t.broadcast(at(factors, t.size))
	t.sweep([]reg.Register{dst, a, b}, shortUnroll, func(p position) {
		t.store(at(dst, p.offset), t.add(t.mul(t.read(a, p), first), t.mul(of(t.read(b, p)), second)), p.tail)
	})
}

// emitSelect reads bools at c, and does whole vectors only.
func (t target) emitSelect() {
	dst, yes, no, bools, n := t.param("dst"), t.param("a"), t.param("b"), t.param("c"), t.param("n")
	t.consume("vectors", n, t.lanes(), func() {
		wide := t.vector()
		pick(t, t.VPMOVZXBD, t.VPMOVZXBQ)(at(bools, 0), wide)
		var mask op = wide
		if t.set == avx512 {
			mask = t.K()
			pick(t, t.VPTESTMD, t.VPTESTMQ)(wide, wide, mask)
		} else {
			pick(t, t.VPSLLD, t.VPSLLQ)(operand.U8(8*t.size-1), wide, wide)
		}
		t.store(at(dst, 0), t.choose(mask, at(yes, 0), at(no, 0)), nil)
		for _, slice := range []reg.Register{dst, yes, no} {
			t.ADDQ(imm(t.set.width), slice)
		}
		t.ADDQ(imm(t.lanes()), bools)
	})
}

// reduce combines the terms at all positions and writes the result to *c. It
// keeps one partial result for each unrolled vector.
func (t target) reduce(slices []reg.Register, unroll int, identity mem, combine func(x, y op) vector, term func(position) vector) {
	partials := make([]vector, unroll)
	for i := range partials {
		partials[i] = t.load(identity, nil)
	}
	t.sweep(slices, unroll, func(p position) {
		x := term(p)
		if p.tail != nil {
			x = t.choose(p.tail.mask, x, identity)
		}
		t.VMOVUPS(combine(partials[p.slot], x), partials[p.slot])
	})
	for len(partials) > 1 {
		partials = append(partials[2:], combine(partials[0], partials[1]))
	}
	pick(t, t.VMOVSS, t.VMOVSD)(t.fold(partials[0], combine).AsX(), at(t.param("c"), 0))
}

func (t target) emitSum() {
	x := t.param("a")
	t.reduce([]reg.Register{x}, shortUnroll, t.constant(0), t.add, func(p position) vector { return t.read(x, p) })
}

func (t target) emitMaxOf() {
	x := t.param("a")
	t.reduce([]reg.Register{x}, longUnroll, t.minusInfinity(), t.max, func(p position) vector { return t.read(x, p) })
}

func (t target) emitDot() {
	a, b := t.param("a"), t.param("b")
	t.reduce([]reg.Register{a, b}, shortUnroll, t.constant(0), t.add, func(p position) vector {
		return t.mul(t.read(a, p), t.read(b, p))
	})
}

func (t target) emitExpSum() {
	dst, x, shift := t.param("dst"), t.param("a"), t.broadcast(at(t.param("b"), 0))
	t.reduce([]reg.Register{dst, x}, longUnroll, t.constant(0), t.add, func(p position) vector {
		e := t.flushedExp(t.sub(t.read(x, p), shift))
		t.store(at(dst, p.offset), e, p.tail)
		return e
	})
}

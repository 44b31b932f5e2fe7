package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// sparseVectors is the width of a sparse tile, and sparseShift the logarithm of its bytes.
const sparseVectors, sparseShift = 8, 8

// emitSparse emits the routines that skip the zeros of a. They exist only where
// they have been measured to pay, and use that machine's own instructions.
func emitSparse(f *file, e *engine) {
	if e.set == avx2 && e.element == f32 {
		e.fill("markNonzeros", e.add(f, "MarkNonzeros", "(dst *uint64, src *byte, words int)", target.markNonzeros))
		e.fill("sparseTile", e.add(f, "SparseTile", "(t *sparseTile)", target.sparseTile))
	}
}

// markNonzeros sets one bit of dst for each element of src that is not zero.
func (t target) markNonzeros() {
	dst, src, zero := t.param("dst"), t.param("src"), t.zero()
	t.repeat("word", t.param("words"), func() {
		for i := range 8 {
			bits := t.marks(t.compare(zero, notEqual, at(src, i*t.set.width)))
			t.code.MOVB(bits.(reg.GP).As8L(), at(dst, i))
		}
		t.increase(src, imm(8*t.set.width))
		t.increase(dst, imm(8))
	})
}

// sparseTile emits the routine whose argument the Go type sparseTile describes.
func (t target) sparseTile() {
	field := t.fields("sparseTile")
	restore := t.flushToZero()
	a, b, marks := t.integer(field("a")), t.integer(field("b")), t.integer(field("marks"))
	c, from := t.integer(field("c")), t.integer(field("from"))
	t.repeat("row", t.integer(field("rows")), func() {
		sums := make([]vector, sparseVectors)
		for j := range sums {
			sums[j] = t.load(at(from, j*t.set.width), nil)
		}
		for offset := 0; offset < 1<<sparseShift; offset += cacheLine {
			t.prefetch(at(c, offset))
			t.prefetch(at(a, 1<<sparseShift+offset))
			t.prefetch(at(from, 1<<sparseShift+offset))
		}
		left := t.integer(at(marks, 0))
		t.code.ORQ(field("forced"), left)
		t.code.JZ(to("summed"))
		t.label("term")
		term := t.code.GP64()
		t.code.TZCNTQ(left, term)
		factor := t.broadcast(indexed(a, term, t.size))
		t.code.SHLQ(operand.U8(sparseShift), term)
		t.increase(term, b)
		for j, sum := range sums {
			t.addProduct(sum, factor, at(term, j*t.set.width))
		}
		t.code.BLSRQ(left, left)
		t.code.JNZ(to("term"))
		t.label("summed")
		tiler{t, field, 1, sparseVectors, nil}.writeWhole(c, [][]vector{sums})
		t.increase(a, imm(1<<sparseShift))
		t.increase(marks, imm(8))
		t.increase(c, field("cRow"))
		t.increase(from, field("fromRow"))
	})
	restore()
}

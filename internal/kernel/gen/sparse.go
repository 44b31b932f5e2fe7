package main

import "github.com/mmcloughlin/avo/operand"

const (
	sparseParams = "(t *sparseTile)"
	markParams   = "(dst *uint64, src *byte, words int)"

	// sparseVectors is the width of a sparse tile, and sparseShift the logarithm of its bytes.
	sparseVectors, sparseShift = 8, 8
)

// emitSparse emits the routines that skip the zeros of a. They exist only where
// they have been measured to pay.
func emitSparse(t target, e *engine) {
	if t.set == avx2 && t.size == 4 {
		e.set("markNonzeros", emitMarkNonzeros(t, e))
		e.set("sparseTile", emitSparseTile(t, e))
	}
}

// emitMarkNonzeros sets one bit of dst for each element of src that is not zero.
func emitMarkNonzeros(t target, e *engine) string {
	name := e.declare("MarkNonzeros", markParams)
	t.begin(name, markParams)
	dst, src, zero := t.param("dst"), t.param("src"), t.zero()
	t.repeat("word", t.param("words"), func() {
		for i := range 8 {
			bits := t.GP32()
			t.VMOVMSKPS(t.compare(zero, notEqual, at(src, i*t.set.width)), bits)
			t.MOVB(bits.As8L(), at(dst, i))
		}
		t.ADDQ(imm(8*t.set.width), src)
		t.ADDQ(imm(8), dst)
	})
	t.end()
	return name
}

// emitSparseTile emits the routine whose argument the Go type sparseTile describes.
func emitSparseTile(t target, e *engine) string {
	name := e.declare("SparseTile", sparseParams)
	t.begin(name, sparseParams)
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
			t.PREFETCHT0(at(c, offset))
			t.PREFETCHT0(at(a, 1<<sparseShift+offset))
			t.PREFETCHT0(at(from, 1<<sparseShift+offset))
		}
		left := t.integer(at(marks, 0))
		t.ORQ(field("forced"), left)
		t.JZ(to("summed"))
		t.Label("term")
		term := t.GP64()
		t.TZCNTQ(left, term)
		factor := t.broadcast(indexed(a, term, t.size))
		t.SHLQ(operand.U8(sparseShift), term)
		t.ADDQ(b, term)
		for j, sum := range sums {
			t.addProduct(sum, factor, at(term, j*t.set.width))
		}
		t.BLSRQ(left, left)
		t.JNZ(to("term"))
		t.Label("summed")
		tiler{t, field, 1, sparseVectors}.write("row", c, [][]vector{sums}, nil)
		t.ADDQ(imm(1<<sparseShift), a)
		t.ADDQ(imm(8), marks)
		t.ADDQ(field("cRow"), c)
		t.ADDQ(field("fromRow"), from)
	})
	restore()
	t.end()
	return name
}

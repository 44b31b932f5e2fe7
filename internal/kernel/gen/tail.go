package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
)

// A tail is the first count lanes of a vector, fewer than all. Loads and stores
// with a tail do not touch the memory of the other lanes; nil stands for all lanes.
type tail struct{ count, mask op }

func (t target) newTail(count op) *tail {
	n := t.GP64()
	t.MOVQ(count, n)
	if t.set == avx512 {
		bits, mask := t.GP32(), t.K()
		t.XORL(bits, bits)
		t.BTSL(n.As32(), bits)
		t.DECL(bits)
		t.KMOVW(bits, mask)
		return &tail{count, mask}
	}
	// The mask is a window on a run of ones followed by a run of zeros.
	window := t.address(t.table(fmt.Sprintf("window%d", 8*t.size), 2*t.lanes(), func(i int) uint64 {
		if i < t.lanes() {
			return t.allOnes()
		}
		return 0
	}))
	t.NEGQ(n)
	return &tail{count, t.load(indexed(window, n, t.size).Offset(t.set.width), nil)}
}

// load reads a vector, with zeros after the tail.
func (t target) load(from op, part *tail) vector {
	v := t.vector()
	switch {
	case part == nil:
		t.VMOVUPS(from, v)
	case t.set == avx512:
		pick(t, t.VMOVUPS_Z, t.VMOVUPD_Z)(from, part.mask, v)
	default:
		pick(t, t.VMASKMOVPS, t.VMASKMOVPD)(from, part.mask, v)
	}
	return v
}

func (t target) store(dst mem, v op, part *tail) {
	switch {
	case part == nil:
		t.VMOVUPS(v, dst)
	case t.set == avx512:
		pick(t, t.VMOVUPS, t.VMOVUPD)(v, part.mask, dst)
	default:
		t.storePieces(dst, t.load(v, nil), part.count)
	}
}

// storePieces writes count lanes of v, and destroys it. AVX2's masked store is
// microcoded on AMD, and several times slower than this.
func (t target) storePieces(dst mem, v vector, count op) {
	pointer := t.address(dst)
	piece := func(bytes int, write func()) {
		skip := t.newLabel("skip")
		t.TESTQ(imm(bytes/t.size), count)
		t.JZ(to(skip))
		write()
		t.Label(skip)
	}
	piece(16, func() {
		t.VMOVUPS(v.AsX(), at(pointer, 0))
		t.VEXTRACTF128(operand.U8(1), v, v.AsX())
		t.ADDQ(imm(16), pointer)
	})
	piece(8, func() {
		t.VMOVSD(v.AsX(), at(pointer, 0))
		t.VMOVHLPS(v.AsX(), v.AsX(), v.AsX())
		t.ADDQ(imm(8), pointer)
	})
	if t.size == 4 {
		piece(4, func() { t.VMOVSS(v.AsX(), at(pointer, 0)) })
	}
}

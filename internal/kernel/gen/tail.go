package main

import (
	"bytes"
	"fmt"
)

// A tail is the first count lanes of a vector: some, but not all. Loads and stores
// with a tail do not touch the memory of the other lanes; nil stands for all lanes.
type tail struct {
	count op
	mask  op // if the machine's loads want one
}

// firstLanes returns a vector with all bits set in count lanes: a window on a
// run of ones that is followed by a run of zeros.
func (t target) firstLanes(count op) vector {
	width := t.set.width
	ones := append(bytes.Repeat([]byte{0xff}, width), make([]byte, width)...)
	window := t.address(t.table(fmt.Sprint("window", width), ones).Offset(width))
	t.advance(window, count, -t.size)
	return t.load(at(window, 0), nil)
}

// loadPieces loads a tail without a mask: a piece for each bit of its count, from the last.
func (t target) loadPieces(from mem, size int, part *tail) vector {
	v, pointer := t.zero(), t.address(from)
	t.advance(pointer, part.count, size)
	for elements := 1; elements < t.lanes(); elements *= 2 {
		t.ifPiece(part, elements, func() {
			t.increase(pointer, imm(-elements*size))
			t.pushPiece(v, at(pointer, 0), elements*size)
		})
	}
	return v
}

func (t target) storePieces(dst mem, x op, size int, part *tail) {
	v, pointer := t.copy(x), t.address(dst)
	for elements := t.lanes() / 2; elements > 1; elements /= 2 {
		t.ifPiece(part, elements, func() {
			t.popPiece(at(pointer, 0), v, elements*size)
			t.increase(pointer, imm(elements*size))
		})
	}
	t.ifPiece(part, 1, func() { t.popPiece(at(pointer, 0), v, size) })
}

func (t target) ifPiece(part *tail, elements int, move func()) {
	if t.lanes() == 2 { // Its tail is one element.
		move()
		return
	}
	skip := t.newLabel("skip")
	t.jumpIfClear(part.count, elements, skip)
	move()
	t.label(skip)
}

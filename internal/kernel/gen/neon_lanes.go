package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/reg"
)

// This file has the masking and shuffling of NEON. A mask is a vector whose
// lanes have all bits alike.

var opposites = map[predicate]predicate{notEqual: equal, notLess: less, notAtMost: atMost}

func (m arm) compare(x op, p predicate, y op) op {
	switch p {
	case equal:
		return m.onFloats("fcmeq", 0x4e20e400, x, y)
	case greater:
		return m.onFloats("fcmgt", 0x6ea0e400, x, y)
	case less:
		return m.compare(y, greater, x)
	case atMost:
		return m.onFloats("fcmge", 0x6e20e400, y, x)
	default:
		return m.onBits("mvn", 0x6e205800, m.compare(x, opposites[p], y))
	}
}

func (m arm) equalIntegers(x, y op) op { return m.onIntegers("cmeq", 0x6e208c00, m.size, x, y) }
func (m arm) lessIntegers(x, y op) op  { return m.onIntegers("cmgt", 0x4e203400, m.size, y, x) }

func (m arm) both(a, b op) op            { return m.and(a, b) }
func (m arm) either(a, b op) op          { return m.or(a, b) }
func (m arm) keep(mask, x op) vector     { return m.and(mask, x) }
func (m arm) nanWhere(mask, x op) vector { return m.or(x, mask) }

func (m arm) marks(mask op) reg.Register {
	weights := make([]byte, groupBytes)
	for lane := range m.lanes() {
		weights[lane*m.size] = 1 << lane
	}
	sum := m.result("addv s%d, v%d.4s", 0x4eb1b800, m.and(mask, m.table(fmt.Sprint("weights", m.size), weights)))
	bits := m.code.GP64()
	m.line("VMOV V%[2]d.S[0], R%[1]d", writes, bits, sum)
	return bits
}

func (m arm) choose(mask, yes, no op) vector {
	return m.apply(a64(alike("bsl", 1, 3), 0x6e601c00, updates), m.target().copy(mask), yes, no)
}

// rotation moves a vector down by some bytes, if it is both sources.
func rotation(bytes int) encoding {
	return a64(fmt.Sprint(alike("ext", 1, 3), ", #", bytes), 0x6e000000|uint32(bytes)<<11, writes)
}

func (m arm) swapped(x vector, bytes int) vector {
	if bytes == 8 {
		return m.apply(rotation(8), m.vector(), x, x)
	}
	return m.result(alike("rev64", 4, 2), 0x4ea00800, x)
}

func (m arm) zip(x, y vector, bytes int) (low, high vector) {
	return m.onIntegers("zip1", 0x4e003800, bytes, x, y), m.onIntegers("zip2", 0x4e007800, bytes, x, y)
}

// widening and narrowing return the syntax of an instruction between half a
// vector of elements of a size, and a whole one of twice that size.
func widening(name string, size int) string {
	return name + " " + arranged(8/size, 2*size) + ", " + arranged(8/size, size)
}

func narrowing(name string, size int) string {
	return name + " " + arranged(8/size, size) + ", " + arranged(8/size, 2*size)
}

func (m arm) widen(x vector, size int, signed bool) vector {
	name, word := "uxtl", uint32(0x2f00a400)
	if signed {
		name, word = "sxtl", 0x0f00a400
	}
	for ; size < m.size; size *= 2 {
		x = m.result(widening(name, size), word|uint32(8*size)<<shiftField, x)
	}
	return x
}

func (m arm) narrow(x op, size int) (v vector) {
	for half := m.size / 2; half >= size; half /= 2 {
		v = m.result(narrowing("xtn", half), 0x0e212800|sizeCode(half), x)
		x = v
	}
	return v
}

func (m arm) widenFloats(x vector) vector {
	return m.result(widening("fcvtl", m.size/2), 0x0e217800|uint32(m.precision())<<sizeField, x)
}

func (m arm) narrowFloats(x op) vector {
	return m.result(narrowing("fcvtn", m.size/2), 0x0e216800|uint32(m.precision())<<sizeField, x)
}

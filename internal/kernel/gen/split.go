package main

import "github.com/mmcloughlin/avo/operand"

// Zen 1 and Zen 2 have one multiplier for integers and two for floats, so widening each
// VPMADDUBSW with a VPMADDWD leaves int8 no faster than float32. A split tile leaves that
// to the idle adders. It adds the 16-bit results as they are, which wraps, and in a second
// vector their high bytes, which does not. Over at most 256 steps the low bytes add up to
// under 2¹⁶, so the two vectors give the exact sum.

// splitRows is the height of the tallest split tile, which fills the registers.
const splitRows = 3

func (t target) addSplit(wrapped, high, a, b vector) {
	m := t.machine.(x86)
	pairs := m.binary(m.VPMADDUBSW, b, a)
	m.VPADDW(pairs, wrapped, wrapped)
	m.VPSRAW(operand.U8(8), pairs, pairs)
	m.VPADDW(pairs, high, high)
}

// joinSplit leaves the 32-bit sums in wrapped.
func (t target) joinSplit(wrapped, high vector) {
	const lowHalf, two256s = constant(0xffff), constant(0x01000100)
	m := t.machine.(x86)
	low := m.binary(m.VPSUBW, wrapped, m.result(m.VPSLLW, operand.U8(8), high))
	lows := t.addIntegers(t.and(low, lowHalf), t.shiftRight(low, 16))
	t.assign(wrapped, t.addIntegers(lows, m.binary(m.VPMADDWD, high, two256s)))
}

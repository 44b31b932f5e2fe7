package main

import "github.com/mmcloughlin/avo/reg"

// A machine emits the primitives in which all routines are written. Those that
// return a register return a new one, and leave their operands alone.
type machine interface {
	control
	memory
	arithmetic
	masking
	shuffling
}

// control is the work on counts and addresses. An operand is a register,
// memory, an imm, or what local returned.
type control interface {
	integer(from op) reg.Register
	local(from op) op // like integer, but it may lie on the stack to spare a register
	address(m mem) reg.Register
	increase(dst, by op)
	advance(pointer, stride op, times int)
	remainder(x op, powerOfTwo int) reg.Register
	storeInteger(dst mem, x reg.Register)

	jump(label string)
	jumpIf(x op, c condition, n int, label string)
	jumpIfClear(x op, bit int, label string) // bit is a mask
	jumpIfFalse(flag mem, label string)
	countDown(count op, label string) // takes one from count, and jumps unless that leaves zero

	// flushToZero makes subnormal results zero, where they are slow, until restore is called.
	flushToZero() (restore func())

	// finish ends the routine and compiles it.
	finish() error
}

type condition int

const (
	is condition = iota
	isNot
	isUnder
	isAtLeast
)

type memory interface {
	table(name string, data []byte) mem // read-only, and defined on first use
	prefetch(m mem)
	newCursor(start, spacing, step op, streams int) cursor

	// loadPacked and storePacked move one element of size bytes for each lane.
	// If that is less than a lane, they lie side by side at the low end of the
	// vector. Elements after the tail load as zeros.
	loadPacked(from mem, size int, part *tail) vector
	storePacked(dst mem, v op, size int, part *tail)

	newTail(count op) *tail
	lanesOf(part *tail) op // as a mask

	// pushPiece moves v up by a few bytes, and loads as many below. popPiece
	// stores the lowest, and moves the others down. Both change v.
	pushPiece(v vector, from mem, bytes int)
	popPiece(dst mem, v vector, bytes int)

	broadcast(from mem) vector
	storeFirst(dst mem, v vector)
	loadLanes(from []mem) vector  // an element from each
	loadGroups(from []mem) vector // groupBytes from each
}

// A cursor walks several equally spaced streams in step.
type cursor interface {
	stream(i int) mem
	element(i int) vector // in every lane; at most once a step
	next()
}

// arithmetic works on each lane. An operand is a register, memory or a constant.
type arithmetic interface {
	assign(dst vector, x op)

	add(x, y op) vector
	sub(x, y op) vector
	mul(x, y op) vector
	div(x, y op) vector
	sqrt(x op) vector
	neg(x op) vector
	abs(x op) vector
	round(x op, mode rounding) vector

	// These round once.
	fma(x, y, z op) vector          // x·y + z
	subProduct(z, x, y op) vector   // z − x·y
	addProduct(sum vector, x, y op) // in place
	addTo(sum vector, x op)         // in place

	// max and min treat NaN and signed zeros as Go's built-in functions do. The
	// others are cheaper, and give either zero. A NaN in x passes through raised
	// and lowered, and gives y in the two that skip it; one in y is the caller's.
	max(x, y op) vector
	min(x, y op) vector
	raised(x, y op) vector
	lowered(x, y op) vector
	maxSkippingNaN(x, y op) vector
	minSkippingNaN(x, y op) vector
	maxMagnitude(x, y op) vector // max, if neither has its sign bit set

	and(x, y op) vector
	or(x, y op) vector
	xor(x, y op) vector
	addIntegers(x, y op) vector
	subIntegers(x, y op) vector
	shiftLeft(x op, bits int) vector
	shiftRight(x op, bits int) vector // with zeros

	toFloat(x op) vector   // from a signed integer
	toInteger(x op) vector // toward zero, clipped to the range; NaN gives 0
}

// A rounding has the value that x86 gives it.
type rounding uint8

const (
	toEven rounding = iota
	down
	up
	toZero
)

// masking makes and uses masks, each of which picks some lanes.
type masking interface {
	compare(x op, p predicate, y op) op
	equalIntegers(x, y op) op
	lessIntegers(x, y op) op // signed
	both(a, b op) op
	either(a, b op) op
	marks(mask op) reg.Register // bit i stands for lane i

	choose(mask, yes, no op) vector
	keep(mask, x op) vector     // zero in the other lanes
	nanWhere(mask, x op) vector // x in the other lanes
}

// A predicate has the value that x86 gives it. Those that say "not" are true for NaN.
type predicate uint8

const (
	equal     predicate = 0x00
	notEqual  predicate = 0x04
	less      predicate = 0x11
	atMost    predicate = 0x12
	notLess   predicate = 0x15
	notAtMost predicate = 0x16
	greater   predicate = 0x1e
)

// groupBytes is the part of a vector within which shuffles are cheap.
const groupBytes = 16

// shuffling moves data between lanes.
type shuffling interface {
	swapped(x vector, bytes int) vector            // exchanges neighbouring runs of so many bytes
	zip(x, y vector, bytes int) (low, high vector) // runs from x and y in turn, in each group

	// These turn packed elements into whole lanes, and back.
	widen(x vector, size int, signed bool) vector
	narrow(x op, size int) vector // keeps the low bytes of each lane
	widenFloats(x vector) vector  // from half the size
	narrowFloats(x op) vector     // to half the size, and the nearest even
}

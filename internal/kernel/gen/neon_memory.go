package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/reg"
)

// sizeLetters has the letter for each size of element or register.
var sizeLetters = map[int]string{1: "B", 2: "H", 4: "S", 8: "D", 16: "Q"}

// table keeps all tables in one symbol, so that a load needs no address of its own.
func (m arm) table(name string, data []byte) mem {
	return at(m.pool, m.file.place(poolSymbol, name, data))
}

func (m arm) prefetch(line mem) {
	m.line(fmt.Sprintf("PRFM %d(R%%d), PLDL1KEEP", line.Disp), reads, m.unindexed(line))
}

// loadLow loads 4 bytes or more, and clears the rest of v.
func (m arm) loadLow(v vector, from mem, bytes int) {
	m.access("FMOV"+sizeLetters[bytes]+" @, F%[1]d", writes, v, from)
}

func (m arm) loadLane(v vector, lane int, from mem, bytes int) {
	m.line(fmt.Sprintf("VLD1 (R%%[2]d), V%%[1]d.%s[%d]", sizeLetters[bytes], lane), updates, v, m.pointer(from))
}

func (m arm) storeLow(dst mem, v vector, bytes int) {
	if bytes < 4 {
		m.line("VST1 V%d."+sizeLetters[bytes]+"[0], (R%d)", reads, v, m.pointer(dst))
	} else {
		m.access("FMOV"+sizeLetters[bytes]+" F%[1]d, @", reads, v, dst)
	}
}

func (m arm) loadPacked(from mem, size int, part *tail) vector {
	v, bytes := m.vector(), size*m.lanes()
	switch {
	case part != nil:
		return m.target().loadPieces(from, size, part)
	case bytes < 4:
		m.assign(v, constant(0))
		m.loadLane(v, 0, from, bytes)
	default:
		m.loadLow(v, from, bytes)
	}
	return v
}

func (m arm) storePacked(dst mem, x op, size int, part *tail) {
	if part != nil {
		m.target().storePieces(dst, x, size, part)
	} else {
		m.storeLow(dst, m.register(x), size*m.lanes())
	}
}

func (m arm) newTail(count op) *tail { return &tail{count: m.general(count)} }

func (m arm) lanesOf(part *tail) op { return m.target().firstLanes(part.count) }

// pushPiece rotates, since the bytes that come round are loaded over.
func (m arm) pushPiece(v vector, from mem, bytes int) {
	m.encode(rotation(groupBytes-bytes), v, v, v)
	m.loadLane(v, 0, from, bytes)
}

func (m arm) popPiece(dst mem, v vector, bytes int) {
	m.storeLow(dst, v, bytes)
	m.encode(rotation(bytes), v, v, v)
}

// replicate returns the format of a load to every lane.
func (m arm) replicate(suffix, address string) string {
	return fmt.Sprintf("VLD1R%s %s, [V%%[1]d.%s%d]", suffix, address, sizeLetters[m.size], m.lanes())
}

func (m arm) broadcast(from mem) vector {
	v := m.vector()
	m.line(m.replicate("", "(R%[2]d)"), writes, v, m.pointer(from))
	return v
}

func (m arm) storeFirst(dst mem, v vector) { m.storeLow(dst, v, m.size) }

func (m arm) loadLanes(from []mem) vector {
	v := m.vector()
	m.loadLow(v, from[0], m.size)
	for lane := 1; lane < len(from); lane++ {
		m.loadLane(v, lane, from[lane], m.size)
	}
	return v
}

func (m arm) loadGroups(from []mem) vector { return m.loadPacked(from[0], m.size, nil) }

// An armCursor has a pointer for each stream, which the load of an element moves along.
type armCursor struct {
	arm
	pointers []reg.Register
	moved    []bool // in this step
	step     reg.Register
}

func (m arm) newCursor(start, spacing, step op, streams int) cursor {
	c := armCursor{m, []reg.Register{m.integer(start)}, make([]bool, streams), m.integer(step)}
	for i := 1; i < streams; i++ {
		spacing = m.general(spacing)
		c.pointers = append(c.pointers, m.address(indexed(c.pointers[i-1], spacing.(reg.Register), 1)))
	}
	return c
}

func (c armCursor) stream(i int) mem { return at(c.pointers[i], 0) }

func (c armCursor) element(i int) vector {
	v := c.vector()
	c.line(c.replicate(".P", "(R%[2]d)(R%[3]d)"), writes, v, c.pointers[i], c.step)
	c.last().Outputs = append(c.last().Outputs, c.pointers[i])
	c.moved[i] = true
	return v
}

func (c armCursor) next() {
	for i, pointer := range c.pointers {
		if !c.moved[i] {
			c.increase(pointer, c.step)
		}
	}
	clear(c.moved)
}

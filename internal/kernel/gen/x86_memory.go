package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (m x86) table(name string, data []byte) mem {
	return operand.NewDataAddr(operand.NewStaticSymbol(name), m.file.place(name, name, data))
}

func (m x86) prefetch(line mem) { m.PREFETCHT0(line) }

// low returns the smallest register that holds the low bytes of v.
func low(v vector, bytes int) op {
	switch {
	case bytes <= 16:
		return v.AsX()
	case bytes == 32:
		return v.AsY()
	default:
		return v.AsZ()
	}
}

func (m x86) loadPacked(from mem, size int, part *tail) vector {
	v, bytes := m.vector(), size*m.lanes()
	switch {
	case part == nil:
		m.move(from, low(v, bytes), bytes)
	case m.set == avx512:
		map[int]func(op, op, op){1: m.VMOVDQU8_Z, 2: m.VMOVDQU16_Z, 4: m.VMOVUPS_Z, 8: m.VMOVUPD_Z}[size](from, part.mask, low(v, bytes))
	case size == m.size && part.mask != nil:
		pick(m, m.VMASKMOVPS, m.VMASKMOVPD)(from, part.mask, v)
	default:
		return m.target().loadPieces(from, size, part)
	}
	return v
}

func (m x86) storePacked(dst mem, x op, size int, part *tail) {
	v, bytes := m.register(x), size*m.lanes()
	switch {
	case part == nil:
		m.move(low(v, bytes), dst, bytes)
	case m.set == avx512:
		map[int]func(...op){1: m.VMOVDQU8, 2: m.VMOVDQU16, 4: m.VMOVUPS, 8: m.VMOVUPD}[size](low(v, bytes), part.mask, dst)
	default:
		// AVX2's masked store is microcoded on AMD, and several times slower than this.
		m.target().storePieces(dst, v, size, part)
	}
}

// move loads or stores 4 bytes or more. A load clears the rest of the vector.
func (m x86) move(from, dst op, bytes int) {
	switch bytes {
	case 4:
		m.VMOVSS(from, dst)
	case 8:
		m.VMOVSD(from, dst)
	default:
		m.VMOVUPS(from, dst)
	}
}

func (m x86) newTail(count op) *tail {
	switch {
	case m.set == avx512:
		bits, mask := m.integer(imm(0)), m.K()
		m.BTSQ(m.integer(count), bits)
		m.DECQ(bits)
		m.KMOVQ(bits, mask)
		return &tail{count, mask}
	case m.size == 1: // AVX2 has no masked load of bytes.
		return &tail{count: count}
	default:
		return &tail{count, m.target().firstLanes(count)}
	}
}

func (m x86) lanesOf(part *tail) op { return part.mask }

func (m x86) pushPiece(v vector, from mem, bytes int) {
	if bytes == groupBytes {
		m.VINSERTF128(operand.U8(1), v.AsX(), m.loadGroups([]mem{from}), v)
		return
	}
	m.VPSLLDQ(operand.U8(bytes), v.AsX(), v.AsX())
	map[int]func(op, op, op, op){1: m.VPINSRB, 2: m.VPINSRW, 4: m.VPINSRD, 8: m.VPINSRQ}[bytes](operand.U8(0), from, v.AsX(), v.AsX())
}

func (m x86) popPiece(dst mem, v vector, bytes int) {
	switch bytes {
	case 1:
		m.VPEXTRB(operand.U8(0), v.AsX(), dst)
	case 2:
		m.VPEXTRW(operand.U8(0), v.AsX(), dst)
	default:
		m.move(v.AsX(), dst, bytes)
	}
	if bytes == groupBytes {
		m.VEXTRACTF128(operand.U8(1), v, v.AsX())
	} else {
		m.VPSRLDQ(operand.U8(bytes), v.AsX(), v.AsX())
	}
}

func (m x86) broadcast(from mem) vector {
	v := m.vector()
	pick(m, m.VBROADCASTSS, m.VBROADCASTSD)(from, v)
	return v
}

func (m x86) storeFirst(dst mem, v vector) { m.move(v.AsX(), dst, m.size) }

// loadLanes and loadGroups are for AVX2.
func (m x86) loadLanes(from []mem) vector {
	group := func(from []mem) vector {
		v := m.vector()
		m.move(from[0], v.AsX(), m.size)
		for i := 1; i < len(from); i++ {
			if m.size == 8 {
				m.VMOVHPD(from[i], v.AsX(), v.AsX())
			} else {
				m.VINSERTPS(operand.U8(i<<4), from[i], v.AsX(), v.AsX())
			}
		}
		return v
	}
	v, high := group(from[:len(from)/2]), group(from[len(from)/2:])
	m.VINSERTF128(operand.U8(1), high.AsX(), v, v)
	return v
}

func (m x86) loadGroups(from []mem) vector {
	v := m.vector()
	m.VMOVUPS(from[0], v.AsX())
	if len(from) > 1 {
		m.VINSERTF128(operand.U8(1), from[1], v, v)
	}
	return v
}

// An x86Cursor keeps one pointer for every three streams, and reaches the
// others by addressing modes.
type x86Cursor struct {
	x86
	pointers      []reg.Register
	spacing, step reg.Register
}

func (m x86) newCursor(start, spacing, step op, streams int) cursor {
	c := x86Cursor{x86: m, pointers: []reg.Register{m.integer(start)}, step: m.integer(step)}
	if streams > 1 {
		c.spacing = m.integer(spacing)
	}
	for 3*len(c.pointers) < streams {
		next := m.address(indexed(c.pointers[len(c.pointers)-1], c.spacing, 2))
		m.ADDQ(c.spacing, next)
		c.pointers = append(c.pointers, next)
	}
	return c
}

func (c x86Cursor) stream(i int) mem { return indexed(c.pointers[i/3], c.spacing, i%3) }

func (c x86Cursor) element(i int) vector { return c.broadcast(c.stream(i)) }

func (c x86Cursor) next() {
	for _, pointer := range c.pointers {
		c.ADDQ(c.step, pointer)
	}
}

package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	halfVector = 16 // bytes

	dotRows    = 2 // the most rows of a that are multiplied by an unpacked, transposed b
	dotVectors = 2
)

// emitTransposing emits the routines that transpose in registers. AVX-512 uses
// the AVX2 ones: they are bound by memory, and a 512-bit strip would read 16
// rows at once, which is more than a cache set holds.
func emitTransposing(t target, e *engine) {
	routine := func(name, params string, emit func()) string {
		if t.set == avx2 {
			t.begin(e.declare(name, params), params)
			emit()
			t.end()
		}
		return symbol(avx2.name, t.size, name)
	}
	e.set("transpose", routine("Transpose", copyParams, t.emitTranspose))
	var dots []string
	for rows := 1; rows <= dotRows; rows++ {
		dots = append(dots, routine(fmt.Sprint("Dots", rows), tileParams, func() {
			tiler{t, t.fields("tile"), rows, dotVectors}.emitDots()
		}))
	}
	e.set("dots", literal("[]func(*tile)", dots))
	e.set("dotCols", fmt.Sprint(dotVectors*avx2.width/t.size))
}

// A strip reads down the columns of as many rows as a vector has lanes.
type strip struct {
	target
	top, middle     reg.Register // the first rows of the vector's two halves
	stride, stride3 reg.Register
}

func (t target) newStrip(top, stride, stride3 reg.Register) strip {
	return strip{t, top, t.address(indexed(top, stride, t.lanes()/2)), stride, stride3}
}

func (s strip) row(half reg.Register, i int) mem {
	if i == 3 {
		return indexed(half, s.stride3, 1)
	}
	return indexed(half, s.stride, i)
}

func (s strip) skip(bytes int) {
	s.ADDQ(imm(bytes), s.top)
	s.ADDQ(imm(bytes), s.middle)
}

// loadLow loads the low half of a new vector. It tells avo that this clears the
// high half, which avo would otherwise keep alive from the routine's start.
func (s strip) loadLow(opcode string, from mem) vector {
	v := s.vector()
	s.Instruction(&ir.Instruction{Opcode: opcode, Operands: []op{from, v.AsX()}, Inputs: []op{from}, Outputs: []op{v}})
	return v
}

// columns returns the next 16 bytes' worth of columns, one in each vector.
func (s strip) columns() []vector {
	rows := make([]vector, s.lanes()/2)
	for i := range rows {
		rows[i] = s.loadLow("VMOVUPS", s.row(s.top, i))
		s.VINSERTF128(operand.U8(1), s.row(s.middle, i), rows[i], rows[i])
	}
	s.skip(halfVector)
	pairs := func(x, y vector) []vector {
		return []vector{s.binary(s.VUNPCKLPD, x, y), s.binary(s.VUNPCKHPD, x, y)}
	}
	if s.size == 8 {
		return pairs(rows[0], rows[1])
	}
	low := pairs(s.binary(s.VUNPCKLPS, rows[0], rows[1]), s.binary(s.VUNPCKLPS, rows[2], rows[3]))
	high := pairs(s.binary(s.VUNPCKHPS, rows[0], rows[1]), s.binary(s.VUNPCKHPS, rows[2], rows[3]))
	return append(low, high...)
}

// column returns the next column.
func (s strip) column() vector {
	gather := func(half reg.Register) vector {
		v := s.loadLow(pick(s.target, "VMOVSS", "VMOVSD"), s.row(half, 0))
		for i := 1; i < s.lanes()/2; i++ {
			if s.size == 8 {
				s.VMOVHPD(s.row(half, i), v.AsX(), v.AsX())
			} else {
				s.VINSERTPS(operand.U8(i<<4), s.row(half, i), v.AsX(), v.AsX())
			}
		}
		return v
	}
	low, high, whole := gather(s.top), gather(s.middle), s.vector()
	s.VINSERTF128(operand.U8(1), high.AsX(), low, whole)
	s.skip(s.size)
	return whole
}

// prefetch asks for the same columns of a later strip.
func (s strip) prefetch(stripsAhead int) {
	ahead := s.integer(s.top)
	s.advance(ahead, s.stride, stripsAhead*s.lanes())
	for range 2 {
		for i := range s.lanes() / 2 {
			s.PREFETCHT0(s.row(ahead, i))
		}
		s.LEAQ(indexed(ahead, s.stride, s.lanes()/2), ahead)
	}
}

// emitTranspose transposes a matrix whose rows are a whole number of strips.
func (t target) emitTranspose() {
	field := t.fields("transfer")
	dstLeft, srcTop := t.integer(field("dst")), t.integer(field("src"))
	dstStride, stride := t.integer(field("dstStride")), t.integer(field("srcStride"))
	stride3 := t.triple(stride)
	t.consume("strip", t.integer(field("rows")), t.lanes(), func() {
		dst, src := t.integer(dstLeft), t.newStrip(t.integer(srcTop), stride, stride3)
		write := func(columns ...vector) {
			for _, column := range columns {
				t.store(at(dst, 0), column, nil)
				t.ADDQ(dstStride, dst)
			}
		}
		cols := t.integer(field("cols"))
		t.consume("line", cols, cacheLine/t.size, func() {
			src.prefetch(1)
			for range cacheLine / halfVector {
				write(src.columns()...)
			}
		})
		t.consume("group", cols, halfVector/t.size, func() { write(src.columns()...) })
		t.consume("column", cols, 1, func() { write(src.column()) })
		t.ADDQ(imm(t.set.width), dstLeft)
		t.LEAQ(indexed(srcTop, stride, t.lanes()), srcTop)
	})
}

// emitDots computes one tile straight from a b whose columns are contiguous and
// bStep apart. It transposes in registers, rather than summing along the lanes,
// so that each element gets the same bits as from any other tile.
func (t tiler) emitDots() {
	restore := t.flushToZero()
	newA := func() cursor { return t.newCursor(t.field("a"), t.field("aRow"), t.field("aStep"), t.rows) }
	leftA, rightA := newA(), newA()
	stride := t.integer(t.field("bStep"))
	stride3 := t.triple(stride)
	left := t.newStrip(t.integer(t.field("b")), stride, stride3)
	right := t.newStrip(t.address(indexed(left.top, stride, t.lanes())), stride, stride3)
	sums := t.zeroSums()
	depth := t.integer(t.field("depth"))
	// The strips take turns by whole cache lines. All their rows may be in one
	// cache set, which could not hold them at once.
	pass := func(label string, terms int, read func(strip) []vector) {
		t.consume(label, depth, terms, func() {
			left.addProducts(sums, 0, leftA, terms, read)
			right.addProducts(sums, 1, rightA, terms, read)
		})
	}
	pass("line", cacheLine/t.size, strip.columns)
	pass("group", halfVector/t.size, strip.columns)
	pass("single", 1, func(s strip) []vector { return []vector{s.column()} })
	t.write("whole", t.integer(t.field("c")), sums, nil)
	restore()
}

// addProducts adds the strip's next terms to vector j of each row of sums.
func (s strip) addProducts(sums [][]vector, j int, a cursor, terms int, read func(strip) []vector) {
	for terms > 0 {
		for _, column := range read(s) {
			for i := range sums {
				s.addProduct(sums[i][j], s.broadcast(a.stream(i)), column)
			}
			a.next()
			terms--
		}
	}
}

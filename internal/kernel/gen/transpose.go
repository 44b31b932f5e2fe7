package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/reg"
)

// The greatest tile that is computed from an unpacked, transposed b.
const dotRows, dotVectors = 2, 2

// emitTransposing emits the routines that transpose in registers. AVX-512 uses
// the AVX2 ones: they are bound by memory, and a 512-bit strip would read 16
// rows at once, which is more than a cache set holds.
func emitTransposing(f *file, e *engine) {
	routine := func(name, params string, emit func(target)) string {
		if e.set == avx512 {
			return avx2.symbol(e.element, name)
		}
		return e.add(f, name, params, emit)
	}
	e.fill("transpose", routine("Transpose", copyParams, target.transpose))
	if e.set == neon { // The dots have been measured to pay on x86 only.
		return
	}
	var dots []string
	for rows := 1; rows <= dotRows; rows++ {
		var names []string
		for vectors := 1; vectors <= dotVectors; vectors++ {
			names = append(names, routine(fmt.Sprintf("Dots%dx%d", rows, vectors), tileParams, func(t target) {
				tiler{t, t.fields("tile"), rows, vectors, nil}.emitDots()
			}))
		}
		dots = append(dots, literal("", names))
	}
	e.fill("dots", literal("[][]func(*tile)", dots))
	e.fill("dotLanes", avx2.width/e.element.size)
}

// A strip reads down the columns of as many rows as a vector has lanes.
type strip struct {
	target
	tops            []reg.Register // the first row of each group of lanes
	stride, stride3 reg.Register
}

func (t target) newStrip(top, stride, stride3 reg.Register) strip {
	s := strip{t, []reg.Register{top}, stride, stride3}
	for len(s.tops)*groupBytes < t.set.width {
		s.tops = append(s.tops, t.address(indexed(s.tops[len(s.tops)-1], stride, s.groupRows())))
	}
	return s
}

func (s strip) groupRows() int { return groupBytes / s.size }

func (s strip) row(top reg.Register, i int) mem {
	if i == 3 {
		return indexed(top, s.stride3, 1)
	}
	return indexed(top, s.stride, i)
}

func (s strip) skip(bytes int) {
	for _, top := range s.tops {
		s.increase(top, imm(bytes))
	}
}

// columns returns the next group's worth of columns, one in each vector.
func (s strip) columns() []vector {
	rows := make([]vector, s.groupRows())
	for i := range rows {
		var groups []mem
		for _, top := range s.tops {
			groups = append(groups, s.row(top, i))
		}
		rows[i] = s.loadGroups(groups)
	}
	s.skip(groupBytes)
	pairs := func(x, y vector) []vector {
		low, high := s.zip(x, y, 8)
		return []vector{low, high}
	}
	if s.size == 8 {
		return pairs(rows[0], rows[1])
	}
	upperLeft, upperRight := s.zip(rows[0], rows[1], 4)
	lowerLeft, lowerRight := s.zip(rows[2], rows[3], 4)
	return append(pairs(upperLeft, lowerLeft), pairs(upperRight, lowerRight)...)
}

// column returns the next column.
func (s strip) column() vector {
	var cells []mem
	for _, top := range s.tops {
		for i := range s.groupRows() {
			cells = append(cells, s.row(top, i))
		}
	}
	v := s.loadLanes(cells)
	s.skip(s.size)
	return v
}

// prefetchNext asks for the same columns of the next strip.
func (s strip) prefetchNext() {
	ahead := s.integer(s.tops[0])
	s.advance(ahead, s.stride, s.lanes())
	for group := range s.tops {
		if group > 0 {
			ahead = s.address(indexed(ahead, s.stride, s.groupRows()))
		}
		for i := range s.groupRows() {
			s.prefetch(s.row(ahead, i))
		}
	}
}

// transpose transposes a matrix whose rows are a whole number of strips.
func (t target) transpose() {
	field := t.fields("transfer")
	dstLeft, srcTop := t.integer(field("dst")), t.integer(field("src"))
	dstStride, stride := t.integer(field("dstStride")), t.integer(field("srcStride"))
	stride3 := t.triple(stride)
	t.consume("strip", t.integer(field("rows")), t.lanes(), func() {
		dst, src := t.integer(dstLeft), t.newStrip(t.integer(srcTop), stride, stride3)
		write := func(columns ...vector) {
			for _, column := range columns {
				t.store(at(dst, 0), column, nil)
				t.increase(dst, dstStride)
			}
		}
		cols := t.integer(field("cols"))
		t.consume("line", cols, cacheLine/t.size, func() {
			src.prefetchNext()
			for range cacheLine / groupBytes {
				write(src.columns()...)
			}
		})
		t.consume("group", cols, groupBytes/t.size, func() { write(src.columns()...) })
		t.consume("column", cols, 1, func() { write(src.column()) })
		t.increase(dstLeft, imm(t.set.width))
		t.advance(srcTop, stride, t.lanes())
	})
}

// emitDots computes one tile straight from a b whose columns are contiguous and
// bStep apart. It transposes in registers, rather than summing along the lanes,
// so that each element gets the same bits as from any other tile.
func (t tiler) emitDots() {
	restore := t.flushToZero()
	stride := t.integer(t.field("bStep"))
	stride3, top := t.triple(stride), t.integer(t.field("b"))
	a, b := make([]cursor, t.vectors), make([]strip, t.vectors)
	for j := range b {
		if j > 0 {
			top = t.address(indexed(top, stride, t.lanes()))
		}
		a[j], b[j] = t.newCursor(t.field("a"), t.field("aRow"), t.field("aStep"), t.rows), t.newStrip(top, stride, stride3)
	}
	sums := t.zeroSums()
	depth := t.integer(t.field("depth"))
	// The strips take turns by whole cache lines. All their rows may be in one
	// cache set, which could not hold them at once.
	pass := func(label string, terms int, read func(strip) []vector) {
		t.consume(label, depth, terms, func() {
			if terms*t.size == cacheLine && t.vectors == 1 {
				t.askForLines(t.lanes())
			}
			for j := range b {
				b[j].addProducts(sums, j, a[j], terms, read)
			}
		})
	}
	pass("line", cacheLine/t.size, strip.columns)
	pass("group", groupBytes/t.size, strip.columns)
	pass("single", 1, func(s strip) []vector { return []vector{s.column()} })
	t.writeWhole(t.integer(t.field("c")), sums)
	restore()
}

// askForLines prefetches the next lines from the address in ahead.
func (t tiler) askForLines(count int) {
	line := t.integer(t.field("ahead"))
	for i := range count {
		t.prefetch(at(line, i*cacheLine))
	}
	t.increase(line, imm(count*cacheLine))
	t.storeInteger(t.field("ahead"), line)
}

// addProducts adds the strip's next terms to vector j of each row of sums.
func (s strip) addProducts(sums [][]vector, j int, a cursor, terms int, read func(strip) []vector) {
	for terms > 0 {
		for _, column := range read(s) {
			for i := range sums {
				s.addProduct(sums[i][j], a.element(i), column)
			}
			a.next()
			terms--
		}
	}
}

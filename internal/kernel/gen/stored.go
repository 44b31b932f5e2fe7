package main

import (
	"fmt"
	"math"
)

const (
	storedRows, storedCols = 2, 4 // the greatest tile of a stored dot
	blockTerms             = 32   // that one turn of its loop takes

	// storedAhead is how many bytes ahead each stream is asked for. Hardware stops at the end of a page.
	storedAhead = 1024
)

// A storage is a type that a matrix may be kept in.
type storage struct {
	name       string
	blockBytes int
	// decoder takes the scale of a group, if the type has groups.
	decoder func(t target, scale mem) decoder
}

// A decoder visits a block of terms as vectors of float32, each with the index of its first.
type decoder func(block mem, visit func(term int, x vector))

func ofSize(name string, size int, widen func(t target, x vector) vector) storage {
	return storage{name, size * blockTerms, func(t target, _ mem) decoder {
		return func(block mem, visit func(int, vector)) {
			for term := 0; term < blockTerms; term += t.lanes() {
				visit(term, widen(t, t.loadPacked(block.Offset(term*size), size, nil)))
			}
		}
	}}
}

var (
	nibbles  = storage{"Nibbles", blockTerms / 2, target.nibbleDecoder}
	storages = []storage{ofSize("BFloat16", 2, target.fromBFloat16), ofSize("Float16", 2, target.widenFloats), ofSize("Int8", 1, target.fromInt8), nibbles}
)

func (t target) nibbleDecoder(first mem) decoder {
	const offset = 8
	t.prefetch(first.Offset(storedAhead / 4))
	scale := t.broadcast(first)
	value := func(x vector) vector {
		return t.mul(t.toFloat(t.subIntegers(t.and(x, constant(15)), constant(offset))), scale)
	}
	if m, ok := t.machine.(x86); ok && t.set == avx512 { // A vector holds all the values, and a permutation looks them up.
		table := t.mul(scale, m.entries("nibbles", func(n int) float64 { return float64(n - offset) }))
		value = func(x vector) vector { return m.binary(m.VPERMPS, x, table) }
	}
	return func(block mem, visit func(int, vector)) {
		for term := 0; term < blockTerms/2; term += t.lanes() {
			bytes := t.widen(t.loadPacked(block.Offset(term), 1, nil), 1, false)
			visit(term, value(bytes))
			visit(term+blockTerms/2, value(t.shiftRight(bytes, 4)))
		}
	}
}

// emitStored emits the routines that read a matrix in a type for storage.
func emitStored(f *file, e *engine) {
	var table []string
	for _, s := range storages {
		var names []string
		for rows := 1; rows <= storedRows; rows++ {
			names = append(names, e.add(f, fmt.Sprint("Dot", s.name, "By", rows), storedParams, func(t target) { s.emitDots(t, rows) }))
		}
		table = append(table, "stored"+s.name+": "+literal("", names))
	}
	e.fill("storedDots", literal("[storageCount][]func(*storedTile)", table))
	emitWideningTiles(f, e)
	e.fill("widenNibbles", e.add(f, "WidenNibbles", storedParams, target.widenNibbles))
	if e.set == avx2 { // AVX-512 widens bytes to floats as fast as memory gives them.
		var names []string
		for rows := 1; rows <= storedRows; rows++ {
			names = append(names, e.add(f, fmt.Sprint("ShortDotsBy", rows), storedParams, func(t target) { t.shortDots(rows) }))
		}
		e.fill("shortDots", literal("[]func(*storedTile)", names))
		e.fill("roundToShorts", e.add(f, "RoundToShorts", "(t *sheet)", rowLoop{operands: 3, row: multiplier{levels: math.MaxInt16}.rounding(2)}.emit))
	}
}

// emitWideningTiles emits tiles of a few rows that read the rows of a b of 16-bit floats where they lie.
func emitWideningTiles(f *file, e *engine) {
	var table []string
	vectors := 2 * e.set.panelVectors
	for _, s := range storages[:2] {
		var names []string
		for rows := 1; rows <= storedRows; rows++ {
			names = append(names, e.add(f, fmt.Sprint("Tile", s.name, "By", rows), tileParams, func(t target) {
				tiler{t, t.fields("tile"), rows, vectors, nil}.emitWidening(s)
			}))
		}
		table = append(table, "stored"+s.name+": "+literal("", names))
	}
	e.fill("wideningTiles", literal("[storageCount][]func(*tile)", table))
	e.fill("wideningCols", vectors*e.set.width/e.element.size)
}

// emitWidening computes one tile, and asks for the memory of the one to its right.
func (t tiler) emitWidening(s storage) {
	restore := t.flushToZero()
	a, b := t.newCursor(t.field("a"), t.field("aRow"), t.field("aStep"), t.rows), t.integer(t.field("b"))
	sums, decode, blocks := t.zeroSums(), s.decoder(t.target, mem{}), t.vectors*t.lanes()/blockTerms
	t.repeat("term", t.integer(t.field("depth")), func() {
		var factors []vector
		for i := range sums {
			factors = append(factors, a.element(i))
		}
		for block := range blocks {
			t.prefetch(at(b, (blocks+block)*s.blockBytes))
			decode(at(b, block*s.blockBytes), func(col int, x vector) {
				for i, factor := range factors {
					t.addProduct(sums[i][(block*blockTerms+col)/t.lanes()], factor, x)
				}
			})
		}
		a.next()
		t.increase(b, t.field("bStep"))
	})
	t.writeWhole(t.integer(t.field("c")), sums)
	restore()
}

const storedParams = "(t *storedTile)"

// A dotter is the innermost work of a routine whose argument the Go type storedTile describes.
type dotter struct {
	aBytes, bBytes int // that a turn takes of a row and of a column
	scaleStep      func() op

	// column is given a group's scale, and returns what adds a turn to a column's sums.
	column func(scale mem) func(sums []vector, a cursor, b mem)
}

func (s storage) emitDots(t target, rows int) {
	dotter{blockTerms * t.size, s.blockBytes, func() op { return imm(t.size) }, func(scale mem) func([]vector, cursor, mem) {
		decode := s.decoder(t, scale)
		return func(sums []vector, a cursor, b mem) {
			decode(b, func(term int, x vector) {
				for i, sum := range sums {
					t.addProduct(sum, x, a.stream(i).Offset(term*t.size))
				}
			})
		}
	}}.emit(t, t.fields("storedTile"), rows)
}

// shortDots multiplies rows of 16-bit integers by int8. A lane's four products are exact as a float.
func (t target) shortDots(rows int) {
	m, terms := t.machine.(x86), t.set.width/2
	dotter{2 * blockTerms, blockTerms, func() op { return imm(0) }, func(mem) func([]vector, cursor, mem) {
		return func(sums []vector, a cursor, b mem) {
			first, second := m.result(m.VPMOVSXBW, b), m.result(m.VPMOVSXBW, b.Offset(terms))
			for i, sum := range sums {
				both := t.addIntegers(m.binary(m.VPMADDWD, first, a.stream(i)), m.binary(m.VPMADDWD, second, a.stream(i).Offset(2*terms)))
				t.addTo(sum, t.toFloat(both))
			}
		}
	}}.emit(t, t.fields("storedTile"), rows)
}

// emitNibbleDots is for x86. The Go file nibbles.go has the layout of a. With spreads, a turn has several scales.
func (m multiplier) emitNibbleDots(t target, spreads bool) {
	const lowHalves = constant(0x0f0f0f0f)
	x86, field, width := t.machine.(x86), t.fields("storedTile"), t.set.width
	scaleOf, scaleStep := t.broadcast, func() op { return imm(t.size) }
	if spreads {
		spread, scales := t.load(at(t.integer(field("spread")), 0), nil), t.newTail(field("turnScales"))
		scaleOf = func(first mem) vector { return x86.binary(x86.VPERMPS, spread, t.load(first, scales)) }
		scaleStep = func() op { return t.address(indexed(t.integer(imm(0)), t.integer(field("turnScales")), t.size)) }
	}
	mask := t.copy(lowHalves)
	dotter{4 * width, width, scaleStep, func(first mem) func([]vector, cursor, mem) {
		t.prefetch(first.Offset(storedAhead / 4))
		scale := scaleOf(first)
		return func(sums []vector, a cursor, b mem) {
			part := func(i int) mem { return a.stream(0).Offset(i * width) }
			bytes := t.load(b, nil)
			low, high := t.and(bytes, mask), t.and(t.shiftRight(bytes, 4), mask)
			var sum vector
			if m.levels < 127 { // Without VNNI. Four products with nibbles fit in 16 bits, and are widened together.
				pairs := x86.binary(x86.VPADDW, x86.binary(x86.VPMADDUBSW, low, part(0)), x86.binary(x86.VPMADDUBSW, high, part(1)))
				sum = t.addIntegers(x86.binary(x86.VPMADDWD, pairs, twoOnes), part(2))
			} else {
				sum = t.copy(part(2))
				m.multiplyAdd(t, sum, t.copy(part(0)), low)
				m.multiplyAdd(t, sum, t.copy(part(1)), high)
			}
			t.addProduct(sums[0], t.toFloat(sum), t.mul(scale, part(3)))
		}
	}}.emit(t, field, 1)
}

func (d dotter) emit(t target, field func(string) mem, rows int) {
	restore := t.flushToZero()
	c, bLeft, scalesLeft := t.local(field("c")), t.local(field("b")), t.local(field("scales"))
	t.repeat("across", t.local(field("across")), func() {
		a := t.newCursor(field("a"), field("aRow"), imm(d.aBytes), rows)
		b := t.newCursor(bLeft, field("bPart"), imm(d.bBytes), storedCols)
		sums, scales := tiler{target: t, rows: storedCols, vectors: rows}.zeroSums(), t.local(scalesLeft)
		t.advance(bLeft, field("bCol"), 1)
		t.advance(scalesLeft, field("scalesCol"), 1)
		t.repeat("group", t.local(field("groups")), func() {
			turns, scale := make([]func([]vector, cursor, mem), storedCols), t.integer(scales)
			for j := range turns {
				turns[j] = d.column(at(scale, 0))
				t.increase(scale, field("scalesPart"))
			}
			t.increase(scales, d.scaleStep())
			t.repeat("block", t.integer(field("blocks")), func() {
				for j, turn := range turns {
					t.prefetch(b.stream(j).Offset(storedAhead))
					turn(sums[j], a, b.stream(j))
				}
				a.next()
				b.next()
			})
		})
		column := t.integer(c)
		for j := range sums {
			cell := t.integer(column)
			for _, sum := range sums[j] {
				t.storeFirst(at(cell, 0), t.fold(sum, t.add))
				t.increase(cell, field("cRow"))
			}
			t.increase(column, field("cPart"))
		}
		t.increase(c, imm(t.size))
	})
	restore()
}

// widenNibbles decodes one column of a storedTile to c.
func (t target) widenNibbles() {
	field := t.fields("storedTile")
	dst, src, scale := t.integer(field("c")), t.integer(field("b")), t.integer(field("scales"))
	t.repeat("group", t.integer(field("groups")), func() {
		decode := t.nibbleDecoder(at(scale, 0))
		t.increase(scale, imm(t.size))
		t.repeat("block", t.integer(field("blocks")), func() {
			decode(at(src, 0), func(term int, x vector) { t.store(at(dst, term*t.size), x, nil) })
			t.increase(src, imm(nibbles.blockBytes))
			t.increase(dst, imm(blockTerms*t.size))
		})
	})
}

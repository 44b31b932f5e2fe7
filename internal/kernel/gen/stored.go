package main

import "fmt"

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
	decoder func(t target, scale vector) decoder
}

// A decoder visits a block of terms as vectors of float32, each with the index of its first.
type decoder func(block mem, visit func(term int, x vector))

func ofSize(name string, size int, widen func(t target, x vector) vector) storage {
	return storage{name, size * blockTerms, func(t target, _ vector) decoder {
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

func (t target) nibbleDecoder(scale vector) decoder {
	const offset = 8
	value := func(x vector) vector {
		return t.mul(t.toFloat(t.subIntegers(t.and(x, constant(15)), constant(offset))), scale)
	}
	if m, ok := t.machine.(x86); ok && t.set == avx512 { // A vector holds all the values, and a permutation looks them up.
		var data []byte
		for n := range 16 {
			_, bytes := t.repeated(t.constant(float64(n-offset)), t.size)
			data = append(data, bytes...)
		}
		table := t.mul(scale, t.table("nibbles", data))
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
	e.fill("widenNibbles", e.add(f, "WidenNibbles", storedParams, target.widenNibbles))
}

const storedParams = "(t *storedTile)"

// emitDots emits the routine whose argument the Go type storedTile describes.
func (s storage) emitDots(t target, rows int) {
	field := t.fields("storedTile")
	restore := t.flushToZero()
	tile := tiler{target: t, field: field, rows: rows, vectors: storedCols}
	c, bLeft, scalesLeft := t.local(field("c")), t.local(field("b")), t.local(field("scales"))
	t.repeat("across", t.local(field("across")), func() {
		a := t.newCursor(field("a"), field("aRow"), imm(blockTerms*t.size), rows)
		b := t.newCursor(bLeft, field("bPart"), imm(s.blockBytes), storedCols)
		sums, scales := tile.zeroSums(), t.local(scalesLeft)
		t.advance(bLeft, field("bCol"), 1)
		t.advance(scalesLeft, field("groups"), t.size)
		t.repeat("group", t.local(field("groups")), func() {
			decoders, scale := make([]decoder, storedCols), t.integer(scales)
			for j := range decoders {
				if s.name != nibbles.name {
					decoders[j] = s.decoder(t, nil)
					continue
				}
				decoders[j] = s.decoder(t, t.broadcast(at(scale, 0)))
				t.increase(scale, field("scalesPart"))
			}
			t.increase(scales, imm(t.size))
			t.repeat("block", t.integer(field("blocks")), func() {
				for j, decode := range decoders {
					t.prefetch(b.stream(j).Offset(storedAhead))
					decode(b.stream(j), func(term int, x vector) {
						for i := range sums {
							t.addProduct(sums[i][j], x, a.stream(i).Offset(term*t.size))
						}
					})
				}
				a.next()
				b.next()
			})
		})
		row := t.integer(c)
		for i := range sums {
			cell := t.integer(row)
			for _, sum := range sums[i] {
				t.storeFirst(at(cell, 0), t.fold(sum, t.add))
				t.increase(cell, field("cPart"))
			}
			t.increase(row, field("cRow"))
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
		decode := t.nibbleDecoder(t.broadcast(at(scale, 0)))
		t.increase(scale, imm(t.size))
		t.repeat("block", t.integer(field("blocks")), func() {
			decode(at(src, 0), func(term int, x vector) { t.store(at(dst, term*t.size), x, nil) })
			t.increase(src, imm(nibbles.blockBytes))
			t.increase(dst, imm(blockTerms*t.size))
		})
	})
}

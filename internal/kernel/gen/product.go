package main

import (
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const depthUnroll = 4

func emitProducts(t target, e *engine) {
	e.addTiles(func(name string, rows, vectors int) {
		t.begin(name, tileParams)
		tiler{t, t.fields("tile"), rows, vectors}.emit()
		t.end()
	})
}

// A tiler emits the routine that computes tiles of one shape. The Go type tile
// describes its argument, and tileGo is its twin.
type tiler struct {
	target
	field         func(string) mem
	rows, vectors int
}

// panels returns the number of panels of b that a tile spans.
func (t tiler) panels() int { return (t.vectors-1)/t.set.panelVectors + 1 }

func (t tiler) emit() {
	restore := t.flushToZero()
	a, cLeft := t.local(t.field("a")), t.local(t.field("c"))
	t.repeat("down", t.local(t.field("down")), func() {
		b, c := t.integer(t.field("b")), t.integer(cLeft)
		nextA := t.local(a)
		t.advance(nextA, t.field("aRow"), t.rows)
		t.repeat("across", t.local(t.field("across")), func() {
			// Each tile fetches its own part of c, and a piece of the next rows of a.
			t.prefetchTile(c, "cRow")
			t.prefetchTile(nextA, "aRow")
			t.ADDQ(imm(t.vectors*t.set.width), nextA)
			t.finish(c, t.multiply(a, b))
			t.advance(b, t.field("bPanel"), t.panels())
			t.ADDQ(imm(t.vectors*t.set.width), c)
		})
		t.advance(a, t.field("aRow"), t.rows)
		t.advance(cLeft, t.field("cRow"), t.rows)
	})
	restore()
}

func (t tiler) prefetchTile(start op, strideField string) {
	t.eachRow(start, strideField, func(_ int, row reg.Register) {
		for offset := 0; offset < t.vectors*t.set.width; offset += cacheLine {
			t.PREFETCHT0(at(row, offset))
		}
	})
}

// A cursor walks several equally spaced streams in step. It keeps one pointer
// for every three streams, and reaches the others by addressing modes.
type cursor struct {
	target
	pointers      []reg.Register
	spacing, step reg.Register
}

func (t target) newCursor(start, spacing, step op, streams int) cursor {
	c := cursor{target: t, pointers: []reg.Register{t.integer(start)}, step: t.integer(step)}
	if streams > 1 {
		c.spacing = t.integer(spacing)
	}
	for 3*len(c.pointers) < streams {
		next := t.address(indexed(c.pointers[len(c.pointers)-1], c.spacing, 2))
		t.ADDQ(c.spacing, next)
		c.pointers = append(c.pointers, next)
	}
	return c
}

func (c cursor) stream(i int) mem { return indexed(c.pointers[i/3], c.spacing, i%3) }

func (c cursor) next() {
	for _, pointer := range c.pointers {
		c.ADDQ(c.step, pointer)
	}
}

func (t tiler) zeroSums() [][]vector {
	sums := make([][]vector, t.rows)
	for i := range sums {
		for range t.vectors {
			sums[i] = append(sums[i], t.zero())
		}
	}
	return sums
}

// multiply returns one tile of a·b, by row and vector.
func (t tiler) multiply(aStart, bStart op) [][]vector {
	a := t.newCursor(aStart, t.field("aRow"), t.field("aStep"), t.rows)
	b := t.newCursor(bStart, t.field("bPanel"), t.field("bStep"), t.panels())
	sums := t.zeroSums()
	depth := t.integer(t.field("depth"))
	t.consume("unrolled", depth, depthUnroll, func() {
		for range depthUnroll {
			t.addOuterProduct(sums, a, b)
		}
	})
	t.consume("single", depth, 1, func() { t.addOuterProduct(sums, a, b) })
	return sums
}

// addOuterProduct takes one step along the shared dimension.
func (t tiler) addOuterProduct(sums [][]vector, a, b cursor) {
	row := make([]op, t.vectors)
	for j := range row {
		row[j] = b.stream(j / t.set.panelVectors).Offset(j % t.set.panelVectors * t.set.width)
		if t.rows > 1 {
			row[j] = t.load(row[j], nil)
		}
	}
	for i := range sums {
		factor := t.broadcast(a.stream(i))
		for j, sum := range sums[i] {
			t.addProduct(sum, factor, row[j])
		}
	}
	a.next()
	b.next()
}

func (t tiler) eachRow(start op, strideField string, visit func(i int, row reg.Register)) {
	row := t.integer(start)
	for i := range t.rows {
		if i > 0 {
			t.ADDQ(t.field(strideField), row)
		}
		visit(i, row)
	}
}

// finish writes a tile, whose last vector may be partial, to c.
func (t tiler) finish(c reg.Register, sums [][]vector) {
	t.CMPQ(t.field("tail"), imm(0))
	t.JNE(to("partial"))
	t.write("whole", c, sums, nil)
	t.JMP(to("written"))
	t.Label("partial")
	t.write("partial", c, sums, t.newTail(t.field("tail")))
	t.Label("written")
}

func (t tiler) write(label string, c reg.Register, sums [][]vector, last *tail) {
	tails := make([]*tail, t.vectors)
	tails[t.vectors-1] = last
	// A sum that underflows to −0 becomes +0 with the next zero term, which a
	// sparse tile skips. Adding zero makes it +0 in both.
	zero := t.zero()
	for _, sum := range slices.Concat(sums...) {
		pick(t.target, t.VADDPS, t.VADDPD)(zero, sum, sum)
	}
	t.CMPB(t.field("accumulate"), operand.U8(0))
	t.JEQ(to(label + "_store"))
	t.eachRow(c, "cRow", func(i int, row reg.Register) {
		for j, sum := range sums[i] {
			old := op(at(row, j*t.set.width))
			if tails[j] != nil {
				old = t.load(old, tails[j])
			}
			pick(t.target, t.VADDPS, t.VADDPD)(old, sum, sum)
		}
	})
	t.Label(label + "_store")
	t.eachRow(c, "cRow", func(i int, row reg.Register) {
		for j, sum := range sums[i] {
			t.store(at(row, j*t.set.width), sum, tails[j])
		}
	})
}

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/reg"
)

const (
	tileParams = "(t *tile)"

	// tileRows is the height of the tallest tile, on every instruction set.
	tileRows = 6

	// wideVectors is the width of the one-row tile, which needs that many
	// independent sums to hide the latency of a multiply-add.
	wideVectors = 8
)

// emitProducts emits each shape of tile, for words if m is not nil.
func emitProducts(f *file, e *engine, m *multiplier) {
	add := func(rows, vectors int) string {
		return e.add(f, fmt.Sprintf("Tile%dx%d", rows, vectors), tileParams, func(t target) {
			tiler{t, t.fields("tile"), rows, vectors, m}.emit()
		})
	}
	var table []string
	for rows := 1; rows <= m.tallest(); rows++ {
		var names []string
		for vectors := 1; vectors <= e.set.panelVectors; vectors++ {
			names = append(names, add(rows, vectors))
		}
		table = append(table, "{"+strings.Join(names, ", ")+"}")
	}
	lanes := e.set.width / e.element.size
	e.fill("lanes", lanes)
	e.fill("panel", lanes*e.set.panelVectors)
	e.fill("tiles", literal("[][]func(*tile)", table))
	if steps := e.set.stepsPerTurn(m); steps > 1 {
		e.fill("aheadSteps", steps)
	}
	if !m.splits() {
		e.fill("wideTile", add(1, wideVectors))
		e.fill("widePanels", wideVectors/e.set.panelVectors)
	}
}

func (m *multiplier) splits() bool { return m != nil && m.split }

func (m *multiplier) tallest() int {
	if m.splits() {
		return splitRows
	}
	return tileRows
}

// A tiler emits the routine that computes tiles of one shape. The Go type tile
// describes its argument, and tileGo is its twin.
type tiler struct {
	target
	field         func(string) mem
	rows, vectors int
	words         *multiplier // nil for floats
}

// panels returns the number of panels of b that a tile spans.
func (t tiler) panels() int { return (t.vectors-1)/t.set.panelVectors + 1 }

func (t tiler) emit() {
	restore := t.flushToZero()
	a, cLeft := t.local(t.field("a")), t.local(t.field("c"))
	t.repeat("down", t.local(t.field("down")), func() {
		b, c := t.integer(t.field("b")), t.integer(cLeft)
		nextA, bias := t.local(a), t.local(t.field("bias"))
		t.advance(nextA, t.field("aRow"), t.rows)
		t.repeat("across", t.local(t.field("across")), func() {
			// Each tile fetches its own part of c, and a piece of the next rows of a.
			t.prefetchTile(c, "cRow")
			t.prefetchTile(nextA, "aRow")
			t.increase(nextA, imm(t.vectors*t.set.width))
			t.writeTile(c, bias, t.multiply(a, b))
			t.advance(b, t.field("bPanel"), t.panels())
			t.increase(c, imm(t.vectors*t.set.width))
			t.increase(bias, imm(t.vectors*t.set.width))
		})
		t.advance(a, t.field("aRow"), t.rows)
		t.advance(cLeft, t.field("cRow"), t.rows)
	})
	restore()
}

func (t tiler) prefetchTile(start op, strideField string) {
	t.eachRow(start, strideField, func(_ int, row reg.Register) {
		for offset := 0; offset < t.vectors*t.set.width; offset += cacheLine {
			t.prefetch(at(row, offset))
		}
	})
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
	sums, highs := t.zeroSums(), [][]vector(nil)
	if t.words.splits() {
		highs = t.zeroSums()
	}
	depth := t.integer(t.field("depth"))
	if steps := t.set.stepsPerTurn(t.words); steps > 1 {
		turn := func() {
			for range steps {
				t.addOuterProduct(sums, highs, a, b)
			}
		}
		if t.rows == t.words.tallest() && t.vectors == t.set.panelVectors {
			t.lookingAhead(depth, steps, turn)
		}
		t.consume("unrolled", depth, steps, turn)
	}
	t.unlessZero(depth, func() { t.repeat("single", depth, func() { t.addOuterProduct(sums, highs, a, b) }) })
	for i := range highs {
		for j, high := range highs[i] {
			t.joinSplit(sums[i][j], high)
		}
	}
	if t.words != nil && t.words.levels != 0 {
		t.scaleSums(sums, a, b)
	}
	return sums
}

// lookingAhead takes the turns of a tile that has addresses to prefetch.
func (t tiler) lookingAhead(depth reg.Register, steps int, turn func()) {
	t.unlessZero(t.field("aheadTiles"), func() {
		list := t.integer(t.field("ahead"))
		t.consume("ahead", depth, steps, func() {
			address := t.integer(at(list, 0))
			t.code.PREFETCHT1(at(address, 0)) // Only x86 unrolls.
			t.code.PREFETCHT1(at(address, cacheLine))
			t.increase(list, imm(8))
			turn()
		})
		t.storeInteger(t.field("ahead"), list)
		t.increase(t.field("aheadTiles"), imm(-1))
	})
}

func (s *instructionSet) stepsPerTurn(words *multiplier) int {
	if words != nil {
		return min(s.depthUnroll, 2) // There are many such engines, and more steps gain little.
	}
	return s.depthUnroll
}

// vectorOf addresses vector j of the tile in a row of b.
func (t tiler) vectorOf(b cursor, j int) mem {
	return b.stream(j / t.set.panelVectors).Offset(j % t.set.panelVectors * t.set.width)
}

// addOuterProduct takes one step along the shared dimension.
func (t tiler) addOuterProduct(sums, highs [][]vector, a, b cursor) {
	row := make([]op, t.vectors)
	for j := range row {
		row[j] = t.vectorOf(b, j)
		if t.rows > 1 {
			row[j] = t.copy(row[j])
		}
	}
	for i := range sums {
		factor := a.element(i)
		for j, sum := range sums[i] {
			switch {
			case highs != nil:
				t.addSplit(sum, highs[i][j], factor, t.register(row[j]))
			case t.words != nil:
				t.words.multiplyAdd(t.target, sum, factor, t.register(row[j]))
			default:
				t.addProduct(sum, factor, row[j])
			}
		}
	}
	a.next()
	b.next()
}

func (t tiler) eachRow(start op, strideField string, visit func(i int, row reg.Register)) {
	row := t.integer(start)
	for i := range t.rows {
		if i > 0 {
			t.increase(row, t.field(strideField))
		}
		visit(i, row)
	}
}

// writeTile writes a tile, whose last vector may be partial, to c.
func (t tiler) writeTile(c reg.Register, bias op, sums [][]vector) {
	finishes := t.words == nil || t.words.levels == 0 // A packed b is never of integers.
	t.clearSignsOfZero(sums)
	t.byTail(func(tails []*tail) {
		t.addOld(c, sums, tails)
		if finishes {
			t.addBias(bias, sums, tails)
		}
	})
	if finishes {
		t.rectify(sums, t.field("ceiling"))
	}
	t.byTail(func(tails []*tail) { t.storeSums(c, sums, tails) })
}

// byTail emits some code twice: for whole vectors, and for a last one that is partial.
func (t tiler) byTail(emit func(tails []*tail)) {
	tails, partial, done := make([]*tail, t.vectors), t.newLabel("partial"), t.newLabel("done")
	t.jumpIf(t.field("tail"), isNot, 0, partial)
	emit(tails)
	t.jump(done)
	t.label(partial)
	tails[t.vectors-1] = t.newTail(t.field("tail"))
	emit(tails)
	t.label(done)
}

// A sum that underflows to −0 becomes +0 with the next zero term, which a
// sparse tile skips. Adding zero makes it +0 in both.
func (t tiler) clearSignsOfZero(sums [][]vector) {
	zero := t.zero()
	for _, sum := range slices.Concat(sums...) {
		t.addTo(sum, zero)
	}
}

func (t tiler) addOld(c reg.Register, sums [][]vector, tails []*tail) {
	fresh := t.newLabel("fresh")
	t.jumpIfFalse(t.field("accumulate"), fresh)
	t.eachRow(c, "cRow", func(i int, row reg.Register) {
		for j, sum := range sums[i] {
			if old := at(row, j*t.set.width); tails[j] == nil {
				t.addTo(sum, old)
			} else {
				t.addTo(sum, t.load(old, tails[j]))
			}
		}
	})
	t.label(fresh)
}

func (t tiler) addBias(bias op, sums [][]vector, tails []*tail) {
	t.unlessZero(t.field("bias"), func() {
		row := t.integer(bias)
		for j := range tails {
			term := t.load(at(row, j*t.set.width), tails[j])
			for i := range sums {
				t.addTo(sums[i][j], term)
			}
		}
	})
}

// rectify does what the Go type Ceiling says.
func (t target) rectify(sums [][]vector, ceiling mem) {
	t.unlessZero(ceiling, func() {
		zero, top := t.zero(), t.broadcast(ceiling)
		for _, sum := range slices.Concat(sums...) {
			t.assign(sum, t.lowered(t.keep(t.compare(sum, notAtMost, zero), sum), top))
		}
	})
}

func (t tiler) storeSums(c reg.Register, sums [][]vector, tails []*tail) {
	t.eachRow(c, "cRow", func(i int, row reg.Register) {
		for j, sum := range sums[i] {
			t.store(at(row, j*t.set.width), sum, tails[j])
		}
	})
}

// writeWhole is writeTile for a tile that has no tail, bias or ceiling.
func (t tiler) writeWhole(c reg.Register, sums [][]vector) {
	t.clearSignsOfZero(sums)
	whole := make([]*tail, t.vectors)
	t.addOld(c, sums, whole)
	t.storeSums(c, sums, whole)
}

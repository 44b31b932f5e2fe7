package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// A product of a few rows is bound by the memory that b takes. The routines in
// this file read a narrow b where it lies, and widen in registers.

// A storedTile is the argument of a routine that sets across×storedCols columns
// of c: the first across of each of storedCols parts, which makes as many long
// streams of b. Each sum has groups×blocks×NibbleBlock terms. Strides are in bytes.
type storedTile struct {
	c, a, b                     unsafe.Pointer
	scales                      *float32 // of each group of 4-bit numbers; other types have one group, and no scale
	cRow, aRow, bCol, scalesCol int
	cPart, bPart, scalesPart    int
	groups, blocks, across      int

	// For nibbleDots, a group and a block are whole turns; see nibbles.go.
	spread     unsafe.Pointer // for each lane, which of its turn's scales is its own
	turnScales int
}

const (
	storedCols = 4

	// More rows than these repay packing b as floats, or as integers.
	storedRows, storedIntegerRows = 8, 4
)

var storages = map[array.DType]int{
	array.BFloat16: storedBFloat16, array.Float16: storedFloat16, array.Int8: storedInt8, array.Uint8: storedNibbles,
}

func (p *product[T]) suitsDots(hasIntegers bool) bool {
	b := &p.b
	if p.c.Rows > storedRows || hasIntegers && p.c.Rows > storedIntegerRows || b.packed || b.RowStride != 1 || p.Accumulate {
		return false
	}
	storage, isNarrow := storages[b.DType]
	return isNarrow && active.float32.storedDots[storage] != nil && (!p.rounds || b.DType == array.BFloat16) &&
		b.Rows >= NibbleBlock && b.Cols >= storedCols
}

// wideningTiles returns those for b, or nil if it is better packed.
func (p *product[T]) wideningTiles() []func(*tile) {
	if p.plainB || !p.plainA || p.c.Rows > storedRows || p.b.ColStride != 1 || p.b.packed || !p.b.DType.IsStorage() {
		return nil
	}
	return p.engine.wideningTiles[storages[p.b.DType]]
}

// computeWidening gives the bits that a packed b would, and returns the columns that are left over.
func (p *product[T]) computeWidening(w *parallel.Worker, tiles []func(*tile), rows, cols, terms span) span {
	size, width := sizeOf[T](), p.engine.wideningCols
	t := tile{cRow: p.c.RowStride * size, aRow: p.a.RowStride * size, aStep: p.a.ColStride * size, bStep: p.b.offset(p.b.RowStride)}
	whole := span{cols.start, cols.n &^ (width - 1)}
	for k := terms.start; k < terms.end(); k += p.depth {
		t.depth, t.accumulate = terms.from(k, p.depth).n, p.Accumulate || k > terms.start
		for j := whole.start; j < whole.end(); j += width {
			for i := rows.start; i < rows.end(); i += len(tiles) {
				t.c, t.a, t.b = p.c.address(i, j), element[T](&p.a, i, k), p.b.address(k, j)
				tiles[rows.from(i, len(tiles)).n-1](noEscape(&t))
			}
			parallel.Poll(w)
		}
	}
	finish(w, &p.Epilogue, &p.c, rows, whole)
	return cols.from(whole.end(), cols.n)
}

// multipliesShorts reports whether computeStored rounds a to 16 bits, which spares making floats of an int8 b.
func (p *product[T]) multipliesShorts() bool {
	return p.Arithmetic == Int8 && p.b.DType == array.Int8 && p.engine.shortDots != nil
}

// computeStored computes all rows of some columns.
func (p *product[T]) computeStored(w *parallel.Worker, cols span) {
	defer parallel.Release(w, parallel.Mark(w))
	b, rows, all := &p.b, span{0, p.c.Rows}, span{0, p.a.Cols}
	whole, terms := span{cols.start, cols.n &^ (storedCols - 1)}, span{0, all.n &^ (NibbleBlock - 1)}
	a, routines := p.floats(w, &p.a, rows, terms), p.engine.storedDots[storages[b.DType]]
	t := storedTile{cRow: p.c.RowStride * 4, bCol: b.offset(b.ColStride), groups: 1, blocks: terms.n / NibbleBlock}
	if b.inNibbles() {
		t.groups, t.blocks = terms.n/b.group, b.group/NibbleBlock
	}
	t.scalesCol = t.groups * 4
	if p.multipliesNibbles() {
		if a, routines = active.quads.forNibbles(w, &t, a, b.group), active.quads.nibbleDots; t.turnScales > 1 {
			routines = active.quads.spreadNibbleDots
		}
	} else if p.multipliesShorts() {
		a, routines = roundRows(w, p.engine.roundToShorts, a, terms.n/2+trailerWords), p.engine.shortDots
	}
	part := span{whole.start, whole.n / storedCols}
	t.aRow, t.cPart, t.bPart, t.scalesPart = a.RowStride*4, part.n*4, part.n*t.bCol, part.n*t.scalesCol
	width := compactBytes/storedCols/b.offset(terms.n) + 1 // Further rows find these columns in the cache.
	for j := part.start; j < part.end(); j += width {
		t.b, t.across = b.address(0, j), part.from(j, width).n
		if b.inNibbles() {
			t.scales = b.scale(j * b.ColStride)
		}
		for i := 0; i < rows.n; i += len(routines) {
			t.c, t.a = p.c.address(i, j), a.address(i, 0)
			routines[rows.from(i, len(routines)).n-1](noEscape(&t))
		}
		parallel.Poll(w)
	}
	for i := 0; b.DType == array.Int8 && whole.n > 0 && i < rows.n; i++ {
		c := unsafe.Slice((*float32)(p.c.address(i, whole.start)), whole.n)
		Mul(c, c, unsafe.Slice(b.scale(whole.start*b.ColStride), whole.n))
		if p.multipliesShorts() {
			Scale(c, c, a.row(i)[a.Cols-1])
		}
	}
	if terms.n < all.n {
		p.computeBlocks(w, rows, whole, all.from(terms.n, all.n), true)
	} else {
		finish(w, &p.Epilogue, &p.c, rows, whole)
	}
	p.computeBlocks(w, rows, cols.from(whole.end(), cols.n), all, false)
}

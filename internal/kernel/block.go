package kernel

import (
	"math/bits"
	"unsafe"

	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// One thread's part of a product. A block of b stays in the second-level cache
// while the rows of a pass over it, a tile's height at a time.

const (
	// An operand that spans no more bytes than this is read where it lies.
	compactBytes = 128 << 10

	// Copying b for so few rows of a, or a for so few columns of b, costs more
	// than it saves, unless the operand's lines collide in the cache.
	fewRows, fewCols = 64, 128

	pageBytes = 4096

	// The rows of a go by chunks: short ones if they are copied, or if an epilogue
	// is to find them in the cache. A cancelled run stops after any.
	shortChunk, longChunk = 48, 1536

	// callWork bounds the multiply-adds of one call, since assembly cannot be
	// preempted. A call does at least one row of tiles.
	callWork = 1 << 20
)

// compute sets a rectangle of c from the given terms, which start at a block.
func (p *product[T]) compute(w *parallel.Worker, rows, cols, terms span) {
	if p.byDots {
		p.computeStored(w, cols)
		return
	}
	if p.hasDots(rows.n) {
		cols = p.computeDots(w, rows, cols, terms)
	}
	if tiles := p.wideningTiles(); tiles != nil {
		cols = p.computeWidening(w, tiles, rows, cols, terms)
	}
	if p.skipsZeros(rows, cols, terms) {
		cols = p.computeSparse(w, rows, cols, terms)
	}
	p.computeBlocks(w, rows, cols, terms, p.Accumulate)
}

func (p *product[T]) computeBlocks(w *parallel.Worker, rows, cols, terms span, accumulate bool) {
	e := p.engine
	width := e.blockCols
	if !p.plainA { // Each block converts a again.
		width *= e.blockDepth / roundUp(p.depth, e.blockDepth/8)
	}
	if rows.n <= len(e.tiles) && (p.b.packed || p.plainB && p.b.ColStride == 1) {
		width *= 8 // Nothing is used twice, and long runs suit the processor's prefetching.
	}
	if rows.n <= len(e.tiles) && !p.b.packed && p.b.ColStride != 1 && p.plainA {
		width = e.panel // Each panel is used once, so use it while it is near.
	} else if cols.n > width {
		width = roundUp(mathx.CeilDiv(cols.n, mathx.CeilDiv(cols.n, width)), e.panel)
	}
	for j := cols.start; j < cols.end(); j += width {
		for k := terms.start; k < terms.end(); k += p.depth {
			mark := parallel.Mark(w)
			this, next := section{cols.from(j, width), terms.from(k, p.depth)}, section{cols.from(j, width), terms.from(k+p.depth, p.depth)}
			if next.terms.n <= 0 {
				next = section{cols.from(j+width, width), terms.from(terms.start, p.depth)}
			}
			p.computeBlock(w, rows, this, next, accumulate || k > terms.start)
			parallel.Release(w, mark)
		}
	}
}

func (p *product[T]) hasDots(rows int) bool {
	return rows <= len(p.engine.dots) && p.plainA && p.plainB && p.b.RowStride == 1 && p.b.ColStride != 1
}

// computeDots multiplies a few rows by a transposed b without packing it, and
// returns the columns that are left over.
func (p *product[T]) computeDots(w *parallel.Worker, rows, cols, terms span) span {
	e, size := p.engine, sizeOf[T]()
	t := tile{cRow: p.c.RowStride * size, aRow: p.a.RowStride * size, aStep: p.a.ColStride * size, bStep: p.b.ColStride * size}
	// Wide tiles hide the latency of their sums. But memory serves narrow ones a fifth
	// faster, if each asks for the next one's columns, which are one long run.
	j, routines := cols.start, e.dots[rows.n-1]
	if p.b.ColStride == terms.n && p.bComesFromMemory() {
		routines = routines[:1]
	}
	for width := len(routines) * e.dotLanes; j+width <= cols.end(); j += width {
		t.c, t.ahead = p.c.address(rows.start, j), uintptr(element[T](&p.b, 0, j))+uintptr(width*t.bStep)
		for k := terms.start; k < terms.end(); k += p.depth {
			t.a, t.b = element[T](&p.a, rows.start, k), element[T](&p.b, k, j)
			t.depth, t.accumulate = terms.from(k, p.depth).n, p.Accumulate || k > terms.start
			routines[len(routines)-1](noEscape(&t))
		}
		parallel.Poll(w)
	}
	finish(w, &p.Epilogue, &p.c, rows, span{cols.start, j - cols.start})
	return cols.from(j, cols.n)
}

// A block is a part of b, ready to be multiplied by rows of a.
type block struct {
	tile                          // all but the fields that differ between calls
	size           int            // bytes in an element
	panels         int            // whole ones
	first, edge    unsafe.Pointer // the first whole panel, and the narrower last one
	step, edgeStep int            // bytes from one row to the next in each
	edgeCols       int
	biases         unsafe.Pointer // from the first column on, or nil
}

// A section says where a block lies in b. It is empty if either span is.
type section struct{ cols, terms span }

func (p *product[T]) computeBlock(w *parallel.Worker, rows span, this, next section, accumulate bool) {
	e, size, cols, terms := p.engine, sizeOf[T](), this.cols, this.terms
	var b block
	b.size, b.cRow, b.depth, b.accumulate = size, p.c.RowStride*size, e.steps(terms.n), accumulate
	p.prepare(w, &b, rows.n, cols, terms)
	if terms.end() == p.a.Cols {
		if b.ceiling = ceilingFor[T](p.Ceiling); p.Bias != nil {
			b.biases = unsafe.Add(p.Bias, cols.start*size)
		}
	}

	inPlace, finishes := p.readsAInPlace(rows.n, cols.n, terms.n), p.Epilogue.Finisher != nil && terms.end() == p.a.Cols
	height, mark := longChunk, parallel.Mark(w)
	lookout := p.newLookout(new(lookout), rows, next, inPlace, finishes)
	if !inPlace || finishes || lookout != nil {
		height = shortChunk
	}
	for i := rows.start; i < rows.end(); {
		chunk := rows.from(i, height)
		if left := rows.end() - i; left < height+height/2 {
			chunk.n = left // No sliver follows.
		}
		a := p.linesOfA(w, chunk, terms, inPlace)
		b.aRow, b.aStep = a.RowStride*size, a.ColStride*size
		var nextA area
		if later := rows.from(chunk.end(), height); !inPlace && later.n > 0 {
			nextA = areaOf(&p.a, later, terms)
		} else if !inPlace && next.cols.n > 0 {
			nextA = areaOf(&p.a, rows.from(rows.start, height), next.terms)
		}
		if lookout != nil {
			lookout.direct(w, e, &b, chunk, cols, rows.end()-chunk.end(), nextA)
		}
		e.multiply(&b, p.c.address(i, cols.start), a.address(0, 0), chunk.n)
		parallel.Release(w, mark)
		if finishes {
			finish(w, &p.Epilogue, &p.c, chunk, cols)
		}
		parallel.Poll(w)
		i += chunk.n
	}
}

// linesOfA returns the words of a part of a.
func (p *product[T]) linesOfA(w *parallel.Worker, rows, terms span, inPlace bool) Matrix[T] {
	if !p.plainA {
		return wordsAs[T](p.words(w, &p.a, rows, terms))
	}
	a := partOf[T](&p.a, rows, terms)
	if inPlace {
		return a
	}
	copied := newLines[T](w, rows.n, terms.n)
	Transpose(copied.Data, a.Data, a.Cols, a.Rows, copied.RowStride, a.ColStride)
	return copied
}

// prepare points b at a block's panels, which it packs if that pays.
func (p *product[T]) prepare(w *parallel.Worker, b *block, rows int, cols, terms span) {
	e := p.engine
	b.panels, b.edgeCols = cols.n>>bits.TrailingZeros(uint(e.panel)), cols.n&(e.panel-1)
	height := e.lineWords(terms.n)
	b.step, b.edgeStep, b.bPanel = e.panel*b.size, roundUp(b.edgeCols, e.lanes)*b.size, height*e.panel*b.size
	whole := cols.n - b.edgeCols
	if p.readsBInPlace(rows, terms.n) {
		b.first, b.step, b.bPanel = element[T](&p.b, terms.start, cols.start), p.b.RowStride*b.size, e.panel*b.size
		edge := cols.from(cols.start+whole, b.edgeCols)
		if edge.n&(e.lanes-1) != 0 {
			// Tiles read whole vectors, which would run off the end of b.
			b.edge = unsafe.Pointer(&p.pack(w, edge, terms)[0])
		} else if edge.n > 0 {
			b.edge, b.edgeStep = element[T](&p.b, terms.start, edge.start), b.step
		}
		return
	}
	packed := p.pack(w, cols, terms)
	b.first = unsafe.Pointer(&packed[0])
	if b.edgeCols > 0 {
		b.edge = unsafe.Pointer(&packed[whole*height])
	}
}

// bComesFromMemory reports whether b is too large to be found in a near cache.
func (p *product[T]) bComesFromMemory() bool {
	const cachedBytes = 2 << 20
	return p.b.Rows*p.b.Cols*sizeOf[T]() > cachedBytes
}

// readsBInPlace reports whether a block of b is best left unpacked.
func (p *product[T]) readsBInPlace(rows, terms int) bool {
	if !p.plainB || p.b.ColStride != 1 {
		return false
	}
	e, stride := p.engine, p.b.RowStride*sizeOf[T]()
	if rows <= len(e.tiles) || terms*stride <= compactBytes {
		return true
	}
	return rows <= fewRows && terms*footprint(stride) <= e.blockDepth*e.blockCols*sizeOf[T]()
}

// readsAInPlace reports whether a block of a is best left as it is. A plain
// one is copied only if it is column-major.
func (p *product[T]) readsAInPlace(rows, cols, terms int) bool {
	if !p.plainA {
		return false
	}
	stride := p.a.ColStride * sizeOf[T]()
	if p.a.RowStride != 1 || rows < stripBytes/sizeOf[T]() || terms*stride <= compactBytes {
		return true
	}
	return cols <= fewCols && terms*footprint(stride) <= compactBytes
}

// footprint returns how much of a cache, in effect, a line takes up when it is
// one of many that are stride bytes apart: such lines share few of its sets.
func footprint(stride int) int { return min(stride&-stride, pageBytes) }

// pack returns a part of b in packed form.
func (p *product[T]) pack(w *parallel.Worker, cols, terms span) []T {
	e := p.engine
	if p.b.packed {
		return blockOf[T](e, &p.b, p.depth, terms, cols.start).data
	}
	height := e.lineWords(terms.n)
	to := panels[T]{data: parallel.Scratch[T](w, height*roundUp(cols.n, e.lanes)), height: height}
	to.fill(w, p.coder, &p.b, terms, cols)
	return to.data
}

// multiply computes rows of c from the same rows of a and a block.
func (e *engine) multiply(b *block, c, a unsafe.Pointer, rows int) {
	tallest := len(e.tiles)
	for i := 0; i < rows; {
		height, down := rows-i, 1
		switch {
		case height > tallest && height <= tallest+tallest/2:
			height = (height + 1) / 2 // Two middling tiles beat a tall one and a sliver.
		case height > tallest:
			height, down = tallest, e.tilesPerCall(b, height)
		}
		b.a, b.down = unsafe.Add(a, i*b.aRow), down
		e.multiplyAcross(b, unsafe.Add(c, i*b.cRow), height)
		i += height * down
	}
}

// tilesPerCall returns how many of the tallest tiles to take from the given
// rows, so that no sliver is left.
func (e *engine) tilesPerCall(b *block, rows int) int {
	tallest := len(e.tiles)
	tiles := rows / tallest
	if left := rows - tiles*tallest; left > 0 && left <= tallest/2 {
		tiles--
	}
	if work := tallest * b.depth * (b.panels + 1) * e.panel; tiles*work > callWork {
		return max(callWork/work, 1)
	}
	return tiles
}

// multiplyAcross computes b.down tiles of one height in each panel.
func (e *engine) multiplyAcross(b *block, c unsafe.Pointer, height int) {
	t, routines := noEscape(&b.tile), e.tiles[height-1]
	aim := func(panel int, source unsafe.Pointer, across int) {
		offset := panel * e.panel * b.size
		if t.c, t.b, t.across = unsafe.Add(c, offset), source, across; b.biases != nil {
			t.bias = unsafe.Add(b.biases, offset)
		}
	}
	t.bStep, t.tail = b.step, 0
	done := 0
	if height == 1 && e.wideTile != nil && b.panels >= e.widePanels {
		aim(0, b.first, b.panels/e.widePanels)
		e.wideTile(t)
		done = t.across * e.widePanels
	}
	if done < b.panels {
		aim(done, unsafe.Add(b.first, done*b.bPanel), b.panels-done)
		routines[len(routines)-1](t)
	}
	if b.edgeCols > 0 {
		aim(b.panels, b.edge, 1)
		t.bStep, t.tail = b.edgeStep, b.edgeCols&(e.lanes-1)
		routines[(b.edgeCols-1)>>bits.TrailingZeros(uint(e.lanes))](t)
	}
}

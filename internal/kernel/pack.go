package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// A packed matrix is a sequence of blocks of rows of words. A block is a sequence
// of panels, each row-major and as wide as a tile, except that the last, its edge,
// may be narrower, and is padded with zeros to whole vectors. The layout depends
// on the instruction set and the arithmetic.

const (
	// packGrain is the fewest elements that are worth a task of their own.
	packGrain = 1 << 14

	// PartSide is a multiple of every panel's width, and of every word's terms.
	PartSide = 64
)

// PackedLen returns the length of a packed k×n matrix.
func PackedLen[T array.Float](k, n int, arithmetic Arithmetic) int {
	return coderFor[T](arithmetic).engine.packedLen(k, n)
}

// Packed returns the k×n operand that [Pack] has left in data, for products with that arithmetic.
func Packed[T array.Float](data []T, k, n int, arithmetic Arithmetic) Operand {
	if len(data) < PackedLen[T](k, n, arithmetic) {
		panic("kernel: a packed matrix is shorter than PackedLen")
	}
	return Operand{Base: unsafe.Pointer(unsafe.SliceData(data)), DType: dtypeOf[T](), Rows: k, Cols: n, packed: true}
}

// Pack copies b to dst, which has [PackedLen] elements, in the order that a product reads it.
func Pack[T array.Float](w *parallel.Worker, dst []T, b Operand, arithmetic Arithmetic) {
	packAll[T](w, coderFor[T](arithmetic), Packed(dst, b.Rows, b.Cols, arithmetic), b)
}

// PackPart packs one rectangle of dst. Its edges lie at multiples of [PartSide], or on those of dst.
func PackPart[T array.Float](w *parallel.Worker, dst Operand, top, left int, part Operand, arithmetic Arithmetic) {
	c := coderFor[T](arithmetic)
	depth, cols := c.engine.depthOfBlocks(dst.Rows), span{0, part.Cols}
	for k, end := top, top+part.Rows; k < end; {
		block := span{0, dst.Rows}.from(k-k%depth, depth)
		terms := span{k - top, min(block.end(), end) - k}
		to := blockOf[T](c.engine, &dst, depth, block, left)
		to.top = c.engine.steps(k - block.start)
		to.fill(w, c, &part, terms, cols)
		k += terms.n
	}
}

func packAll[T array.Number](w *parallel.Worker, c coder, dst, b Operand) {
	if b.Rows == 0 || b.Cols == 0 {
		return
	}
	task := packTask[T]{coder: c, dst: dst, b: b, depth: c.engine.depthOfBlocks(b.Rows)}
	task.blocks = mathx.CeilDiv(b.Rows, task.depth)
	task.cols = roundUp(max(c.engine.blockCols/2, packGrain/task.depth), c.engine.panel)
	parallel.For(w, task.blocks*mathx.CeilDiv(b.Cols, task.cols), task)
}

type packTask[T array.Number] struct {
	coder
	dst, b              Operand
	depth, cols, blocks int
}

// Run packs one piece. Pieces go from left to right, as in a product, so that a
// worker tends to pack the columns that it will multiply.
func (t packTask[T]) Run(w *parallel.Worker, i int) {
	terms := span{0, t.b.Rows}.from(i%t.blocks*t.depth, t.depth)
	cols := span{0, t.b.Cols}.from(i/t.blocks*t.cols, t.cols)
	blockOf[T](t.engine, &t.dst, t.depth, terms, cols.start).fill(w, t.coder, &t.b, terms, cols)
}

// keptRows is the most rows of a for which packing b is a large enough share of the time to be worth a copy.
const keptRows = 512

// keepLayout has b packed once for many runs, if it stays as it is. It spares the
// memory of a quantized b, and of one that packing would widen. A large b is packed even
// for one row, since memory serves panels a third faster than short pieces of many rows.
func (p *product[T]) keepLayout(w *parallel.Worker) {
	stable, e, m := parallel.Stable(w), p.engine, p.c.Rows
	if len(stable) == 0 || m > keptRows || p.b.packed || p.byDots || p.b.scales != nil || p.b.offset(e.wordTerms) < sizeOf[T]() ||
		p.readsBInPlace(m, p.depth) && !p.bComesFromMemory() || p.hasDots(m) {
		return
	}
	b := p.b
	recipe := lease.Recipe{Kind: "packed", Numbers: [6]int{b.Rows, b.Cols, b.RowStride, b.ColStride, e.wordTerms, int(p.Arithmetic)}}
	packed := func(data []byte) Operand {
		return Operand{Base: unsafe.Pointer(&data[0]), DType: b.DType, Rows: b.Rows, Cols: b.Cols, packed: true}
	}
	data := stable.Derived(b.Base, recipe, e.packedLen(b.Rows, b.Cols)*sizeOf[T](), func(dst []byte) { packAll[T](w, p.coder, packed(dst), b) })
	if data != nil {
		p.b, p.plainB = packed(data), false
	}
}

// depthOfBlocks cuts a shared dimension of k into nearly equal blocks.
func (e *engine) depthOfBlocks(k int) int {
	if k <= e.blockDepth {
		return k
	}
	return roundUp(mathx.CeilDiv(k, mathx.CeilDiv(k, e.blockDepth)), 16)
}

func (e *engine) packedLen(k, n int) int {
	if k == 0 {
		return 0
	}
	depth := e.depthOfBlocks(k)
	whole := (k - 1) / depth
	return (whole*e.lineWords(depth) + e.lineWords(k-whole*depth)) * roundUp(n, e.lanes)
}

// panels are those of one block, from some column on. Words go into them from row top on.
type panels[T array.Number] struct {
	data        []T
	height, top int
}

// blockOf locates a block of a packed matrix.
func blockOf[T array.Number](e *engine, packed *Operand, depth int, terms span, left int) panels[T] {
	width, height := roundUp(packed.Cols, e.lanes), e.lineWords(terms.n)
	start := terms.start/depth*e.lineWords(depth)*width + left*height
	return panels[T]{data: unsafe.Slice((*T)(unsafe.Add(packed.Base, start*sizeOf[T]())), (width-left)*height), height: height}
}

// fill packs a part of b. One that must be converted goes by pieces that stay in the cache.
func (to panels[T]) fill(w *parallel.Worker, c coder, b *Operand, terms, cols span) {
	if b.DType == dtypeOf[T]() && !c.rounds {
		part := partOf[T](b, terms, cols)
		to.copy(c.engine, &part)
		return
	}
	if c.engine.wordTerms == 2 && b.RowStride != 1 {
		c.engine.pair(w, to.ofWords(), b, terms, cols, cols.n&^(c.engine.panel-1))
		return
	}
	height, width := 32*c.engine.wordTerms, cols.n
	if b.RowStride == 1 {
		height, width = terms.n, c.engine.panel
	}
	lines, mark := b.T(), parallel.Mark(w)
	for j := 0; j < cols.n; j += width {
		for k := 0; k < terms.n; k += height {
			words := wordsAs[T](c.words(w, &lines, cols.from(cols.start+j, width), terms.from(terms.start+k, height)).T())
			panels[T]{to.data[j*to.height:], to.height, to.top + c.engine.steps(k)}.copy(c.engine, &words)
			parallel.Release(w, mark)
		}
	}
}

func (to panels[T]) copy(e *engine, words *Matrix[T]) {
	if words.ColStride == 1 && e.copyWords.edge != nil {
		whole, size := words.Cols&^(e.panel-1), sizeOf[T]()
		to.deal(e, &e.copyWords, transfer{src: words.address(0, 0), srcStride: words.RowStride * size, rows: words.Rows, cols: words.Cols}, whole, whole*size)
		return
	}
	for j := 0; j < words.Cols; j += e.panel {
		part := words.view(span{0, words.Rows}, span{j, min(e.panel, words.Cols-j)})
		width := roundUp(part.Cols, e.lanes)
		panel := rowMajor(to.data[j*to.height+to.top*width:][:part.Rows*width], part.Rows, width)
		if width != part.Cols {
			clear(panel.Data)
		}
		panel.copyFrom(&part)
	}
}

// deal gives the first columns of a source, which take so many bytes, to whole panels, and the rest to an edge.
func (to panels[T]) deal(e *engine, by *copier, t transfer, whole, wholeBytes int) {
	dst, edge := to.data[:to.height*roundUp(t.cols, e.lanes)], t.cols-whole
	if whole > 0 {
		t.dst, t.dstStride, t.cols = unsafe.Pointer(&dst[to.top*e.panel]), to.height*e.panel*sizeOf[T](), whole
		by.panels(noEscape(&t))
	}
	if edge > 0 {
		t.dst, t.src, t.cols = unsafe.Pointer(&dst[whole*to.height+to.top*roundUp(edge, e.lanes)]), unsafe.Add(t.src, wholeBytes), edge
		by.edge(noEscape(&t))
	}
}

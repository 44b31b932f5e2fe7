package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// A packed matrix is a sequence of blocks of rows. A block is a sequence of
// panels, each row-major and as wide as a tile, except that the last, its edge,
// may be narrower, and is padded with zeros to whole vectors.

// packGrain is the fewest elements that are worth a task of their own.
const packGrain = 1 << 14

// PackedLen returns the length of a packed k×n matrix.
func PackedLen[T array.Float](k, n int) int { return k * roundUp(n, engineFor[T]().lanes) }

// Pack copies b to dst, which has [PackedLen] elements, in the layout that
// [GemmPacked] reads. The layout depends on the instruction set.
func Pack[T array.Float](w *parallel.Worker, dst []T, b Matrix[T]) {
	b.check(b.Rows, b.Cols)
	checkPacked(dst, b.Rows, b.Cols)
	if b.Rows == 0 || b.Cols == 0 {
		return
	}
	e := engineFor[T]()
	task := packTask[T]{dst: dst, b: b, depth: e.depthOfBlocks(b.Rows)}
	task.blocks = mathx.CeilDiv(b.Rows, task.depth)
	task.cols = roundUp(max(e.blockCols/2, packGrain/task.depth), e.panel)
	parallel.For(w, task.blocks*mathx.CeilDiv(b.Cols, task.cols), task)
}

func checkPacked[T array.Float](packed []T, k, n int) {
	if len(packed) < PackedLen[T](k, n) {
		panic("kernel: a packed matrix is shorter than PackedLen")
	}
}

type packTask[T array.Float] struct {
	dst                 []T
	b                   Matrix[T]
	depth, cols, blocks int
}

// Run packs one piece. Pieces go from left to right, as in a product, so that a
// worker tends to pack the columns that it will multiply.
func (t packTask[T]) Run(_ *parallel.Worker, i int) {
	terms := span{0, t.b.Rows}.from(i%t.blocks*t.depth, t.depth)
	cols := span{0, t.b.Cols}.from(i/t.blocks*t.cols, t.cols)
	e, piece := engineFor[T](), t.b.view(terms, cols)
	packBlock(e, t.dst[e.packedOffset(t.b.Cols, terms, cols):], &piece)
}

// depthOfBlocks cuts a shared dimension of k into nearly equal blocks.
func (e *engine) depthOfBlocks(k int) int {
	if k <= e.blockDepth {
		return k
	}
	return roundUp(mathx.CeilDiv(k, mathx.CeilDiv(k, e.blockDepth)), 16)
}

// packedOffset locates part of a block in a packed matrix of n columns.
func (e *engine) packedOffset(n int, terms, cols span) int {
	return terms.start*roundUp(n, e.lanes) + cols.start*terms.n
}

// packBlock packs b as one block.
func packBlock[T array.Number](e *engine, dst []T, b *Matrix[T]) {
	dst = dst[:b.Rows*roundUp(b.Cols, e.lanes)]
	all, j := span{0, b.Rows}, 0
	if whole := b.Cols &^ (e.panel - 1); whole > 0 && b.ColStride == 1 && e.copyPanels != nil {
		e.copyPanels(noEscape(&transfer{
			dst: unsafe.Pointer(&dst[0]), dstStride: b.Rows * e.panel * sizeOf[T](),
			src: b.address(0, 0), srcStride: b.RowStride * sizeOf[T](),
			rows: b.Rows, cols: whole,
		}))
		j = whole
	}
	for ; j < b.Cols; j += e.panel {
		panel := b.view(all, span{j, min(e.panel, b.Cols-j)})
		packPanel(e, dst[j*b.Rows:], &panel)
	}
}

func packPanel[T array.Number](e *engine, dst []T, b *Matrix[T]) {
	width := roundUp(b.Cols, e.lanes)
	panel := rowMajor(dst[:b.Rows*width], b.Rows, width)
	if b.ColStride == 1 && e.copyEdge != nil {
		e.copyEdge(noEscape(&transfer{
			dst: panel.address(0, 0),
			src: b.address(0, 0), srcStride: b.RowStride * sizeOf[T](),
			rows: b.Rows, cols: b.Cols,
		}))
		return
	}
	if width != b.Cols {
		clear(panel.Data)
	}
	panel.copyFrom(b)
}

package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// The words of an engine for bfloat16 are pairs. An odd last term is paired with zero.

// pairsAlong returns the words of some rows of o, each of which it reads from end to end.
func (e *engine) pairsAlong(w *parallel.Worker, o *Operand, lines, terms span) Matrix[float32] {
	n := mathx.CeilDiv(terms.n, 2)
	if o.DType == array.BFloat16 && o.ColStride == 1 && (terms.n|o.RowStride)&1 == 0 {
		data := unsafe.Slice((*float32)(o.address(lines.start, terms.start)), (lines.n-1)*o.RowStride/2+n)
		return Matrix[float32]{data, lines.n, n, o.RowStride / 2, 1}
	}
	m, x := newLines[float32](w, lines.n, n), coder{}.floats(w, o, lines, terms)
	for i := 0; terms.n&1 != 0 && i < lines.n; i++ {
		m.row(i)[n-1] = 0
	}
	var s sheet
	s.operands[0], s.operands[1] = RowsOf(m.Data, m.RowStride).operand(m.Rows, m.Cols), RowsOf(x.Data, x.RowStride).operand(x.Rows, x.Cols)
	s.run(e.halveRows, x.Rows, x.Cols)
	return m
}

// pairsAcross returns the words of some rows of o, whose columns are contiguous.
func (e *engine) pairsAcross(w *parallel.Worker, o *Operand, lines, terms span) Matrix[float32] {
	flipped, height, width := o.T(), mathx.CeilDiv(terms.n, 2), roundUp(lines.n, e.lanes)
	data := parallel.Scratch[float32](w, height*width)
	e.pair(w, panels[float32]{data: data, height: height}, &flipped, terms, lines, 0)
	return Matrix[float32]{data, lines.n, height, 1, width}
}

// pair packs a part of b two rows at a time: so many columns to whole panels, and the rest to an edge.
func (e *engine) pair(w *parallel.Worker, to panels[float32], b *Operand, terms, cols span, whole int) {
	if even := terms.n &^ 1; b.ColStride == 1 && even > 0 && (b.DType == array.Float32 || b.DType == array.BFloat16) {
		by := &e.pairFloats
		if b.DType == array.BFloat16 {
			by = &e.pairHalves
		}
		to.deal(e, by, transfer{src: b.address(terms.start, cols.start), srcStride: b.offset(b.RowStride), rows: even / 2, cols: cols.n}, whole, b.offset(whole))
		to.top, terms = to.top+even/2, terms.from(terms.start+even, 1)
	}
	const height = 64 // of the pieces that are widened first, which stay in the cache
	for k := terms.start; k < terms.end(); k += height {
		mark, piece := parallel.Mark(w), terms.from(k, height)
		x := newLines[float32](w, roundUp(piece.n, 2), cols.n)
		clear(x.row(x.Rows - 1))
		b.copyFloats(x, piece, cols)
		to.deal(e, &e.pairFloats, transfer{src: x.address(0, 0), srcStride: 4 * x.RowStride, rows: x.Rows / 2, cols: cols.n}, whole, 4*whole)
		to.top += height / 2
		parallel.Release(w, mark)
	}
}

// ofWords is for generic code, which meets words only when T is float32.
func (to panels[T]) ofWords() panels[float32] {
	return panels[float32]{raw.As[float32](to.data), to.height, to.top}
}

package kernel

import (
	"math/bits"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// Widening 4-bit numbers takes longer than fetching them. If a may be rounded, a
// vector of their bytes is multiplied as integers instead, in one turn of a loop.
// For each turn, a row of a has four vectors: the terms for the low halves of the
// bytes, those for the high halves, what each lane's sum starts from, and its scale.

// turnTerms returns how many terms of a 4-bit b one turn takes.
func (e *engine) turnTerms() int { return 8 * e.lanes }

// multipliesNibbles reports whether computeStored can do so.
func (p *product[T]) multipliesNibbles() bool {
	e, group := active.quads, p.b.group
	return p.Arithmetic == Int8 && p.b.DType == array.Uint8 && e != nil && e.nibbleDots != nil &&
		p.b.Rows%e.turnTerms() == 0 && (group%e.turnTerms() == 0 || e.turnTerms()%group == 0)
}

// forNibbles rounds each block of a's rows by a scale of its own, and fills in the fields of t that nibbleDots alone has.
func (e *engine) forNibbles(w *parallel.Worker, t *storedTile, a Matrix[float32], group int) Matrix[float32] {
	const half = NibbleBlock / 2 / 4 // in words
	turn := e.turnTerms()
	t.turnScales, t.blocks = max(turn/group, 1), max(group/turn, 1)
	t.groups = a.Cols / turn / t.blocks
	spread := parallel.Scratch[int32](w, e.lanes)
	for lane := range spread {
		spread[lane] = int32(lane * t.turnScales / e.lanes)
	}
	t.spread = unsafe.Pointer(&spread[0])

	turns, perTurn := newLines[float32](w, a.Rows, a.Cols/2), bits.TrailingZeros(uint(turn/NibbleBlock))
	for i := range a.Rows {
		blocks := rowMajor(a.row(i), a.Cols/NibbleBlock, NibbleBlock).Operand()
		quads := coder{engine: e}.quantized(w, &blocks, span{0, blocks.Rows}, span{0, NibbleBlock})
		for block := range blocks.Rows {
			from := (*[2*half + trailerWords]int32)(raw.As[int32](quads.row(block)))
			to := raw.As[int32](turns.row(i))[block>>perTurn*4*e.lanes+block&(1<<perTurn-1)*half:]
			// The trailer makes up for an offset of 128, and a nibble's is 8.
			start, scale := from[2*half]/16, from[2*half+1]
			*(*[half]int32)(to) = [half]int32(from[:half])
			*(*[half]int32)(to[e.lanes:]) = [half]int32(from[half:])
			*(*[half]int32)(to[2*e.lanes:]) = [half]int32{start}
			*(*[half]int32)(to[3*e.lanes:]) = [half]int32{scale, scale, scale, scale}
		}
	}
	return turns
}

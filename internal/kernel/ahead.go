package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// Copying an operand that is in no near cache leaves the multipliers idle. So the
// largest tiles take a list of the addresses that will be read next, and ask
// for one of them in each turn of their loop.

// An operand of no more bytes than this is likely to be near already.
const nearBytes = 64 << 10

// An address stands for two cache lines.
const pairBytes = 2 * raw.CacheLine

// An area is equally spaced runs of pairs of lines. It is used up from the first run on.
type area struct {
	start               uintptr
	runs, pairs, stride int
}

// areaOf returns the memory of a part of o, or none if that is not worth fetching.
func areaOf(o *Operand, rows, cols span) area {
	if o.packed || rows.n <= 0 || cols.n <= 0 || o.offset((o.Rows-1)*o.RowStride+(o.Cols-1)*o.ColStride) <= nearBytes {
		return area{}
	}
	start, stride := uintptr(o.address(rows.start, cols.start)), o.RowStride
	if o.ColStride != 1 {
		if o.RowStride != 1 {
			return area{}
		}
		rows, cols, stride = cols, rows, o.ColStride
	}
	return area{start, rows.n, mathx.CeilDiv(int(start%raw.CacheLine)+o.offset(cols.n), pairBytes), o.offset(stride)}
}

// moveTo appends as many runs to a list as it has room for.
func (a *area) moveTo(list []uintptr) []uintptr {
	for ; a.runs > 0 && len(list)+a.pairs <= cap(list); a.runs-- {
		run := list[len(list) : len(list)+a.pairs]
		for i := range run {
			run[i] = a.start + uintptr(i)*pairBytes
		}
		list, a.start = list[:len(list)+a.pairs], a.start+uintptr(a.stride)
	}
	return list
}

// A lookout knows what a block's tiles should fetch.
type lookout struct {
	b       area // the next block
	touched [MaxTouched]Operand
	count   int // of those
}

// newLookout returns nil if nothing is far.
func (p *product[T]) newLookout(l *lookout, rows span, next section, inPlace, finishes bool) *lookout {
	if p.engine.aheadSteps == 0 || rows.n < len(p.engine.tiles) {
		return nil
	}
	if next.cols.n > 0 && !p.readsBInPlace(rows.n, next.terms.n) {
		l.b = areaOf(&p.b, next.terms, next.cols)
	}
	if finishes {
		l.count = p.Epilogue.Finisher.Touched(p.Epilogue.Call, noEscape(&l.touched))
	}
	if l.b.runs == 0 && l.count == 0 && inPlace {
		return nil
	}
	return l
}

// direct has the tiles of a chunk fetch what the epilogue needs for it, the next
// part of a, and as much of b as the later rows could not.
func (l *lookout) direct(w *parallel.Worker, e *engine, t *block, chunk, cols span, laterRows int, a area) {
	perTile := t.depth / e.aheadSteps
	room := chunk.n / len(e.tiles) * t.panels * perTile
	list := raw.As[uintptr](parallel.Scratch[int64](w, room))[:0:room]
	for i := range l.count {
		piece := areaOf(&l.touched[i], chunk, cols)
		list = piece.moveTo(list)
	}
	list = a.moveTo(list)
	// What comes too early would push the present block out of the cache.
	if l.b.runs*l.b.pairs*chunk.n > (room-len(list))*laterRows {
		list = l.b.moveTo(list)
	}
	if t.aheadTiles = 0; len(list) > 0 {
		t.ahead, t.aheadTiles = uintptr(unsafe.Pointer(&list[0])), mathx.CeilDiv(len(list), perTile)
		for len(list) < t.aheadTiles*perTile {
			list = append(list, list[len(list)-1])
		}
	}
}

package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// Copying an operand that is in no near cache leaves the multipliers idle. So the
// largest tiles take a list of the cache lines that will be copied next, and ask
// for one of them in each turn of their loop.

// An operand of no more bytes than this is likely to be near already.
const nearBytes = 192 << 10

// An area is equally spaced runs of cache lines. It is used up from the first run on.
type area struct {
	start               uintptr
	runs, lines, stride int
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
	return area{start, rows.n, mathx.CeilDiv(int(start%raw.CacheLine)+o.offset(cols.n), raw.CacheLine), o.offset(stride)}
}

// moveTo appends as many runs to a list as it has room for.
func (a *area) moveTo(list []uintptr) []uintptr {
	for ; a.runs > 0 && len(list)+a.lines <= cap(list); a.runs-- {
		run := list[len(list) : len(list)+a.lines]
		for i := range run {
			run[i] = a.start + uintptr(i)*raw.CacheLine
		}
		list, a.start = list[:len(list)+a.lines], a.start+uintptr(a.stride)
	}
	return list
}

// lookAhead has the tiles of some rows fetch a, and as much of b as the later rows could not.
func (e *engine) lookAhead(w *parallel.Worker, t *block, rows, laterRows int, a, b *area) {
	t.aheadTiles = 0
	if e.aheadSteps == 0 || a.runs+b.runs == 0 {
		return
	}
	perTile := t.depth / e.aheadSteps
	room := rows / len(e.tiles) * t.panels * perTile
	list := raw.As[uintptr](parallel.Scratch[int64](w, room))[:0:room]
	list = a.moveTo(list)
	// What comes too early would push the present block out of the cache.
	if b.runs*b.lines*rows > (room-len(list))*laterRows {
		list = b.moveTo(list)
	}
	if len(list) > 0 {
		t.ahead, t.aheadTiles = uintptr(unsafe.Pointer(&list[0])), mathx.CeilDiv(len(list), perTile)
		for len(list) < t.aheadTiles*perTile {
			list = append(list, list[len(list)-1])
		}
	}
}

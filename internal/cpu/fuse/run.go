package fuse

import (
	"unsafe"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// Run computes the outputs of c, whose views have the layouts of the chain's.
func (k *Kernel) Run(c *graph.Call) error {
	switch cut := (parallel.Cut{N: k.tiles, Parts: parallel.Spread(c.Worker, k.parts)}); {
	case cut.Parts > 1:
		parallel.For(c.Worker, cut.Parts, task{k, c, cut})
	case k.tiles > 0:
		task{k, c, cut}.Run(c.Worker, 0)
	}
	return nil
}

type task struct {
	kernel *Kernel
	call   *graph.Call
	cut    parallel.Cut
}

// position is where a tile starts.
type position struct{ outer, row, col int }

func (t task) Run(w *parallel.Worker, part int) {
	k := t.kernel
	var tiles [maxValues]unsafe.Pointer
	scratch := unsafe.Pointer(unsafe.SliceData(parallel.Scratch[uint8](w, k.scratch)))
	for _, temp := range k.temps {
		tiles[temp.value] = unsafe.Add(scratch, temp.offset)
	}
	first, end := t.cut.Part(part)
	at := position{first / k.across / k.down, first / k.across % k.down * k.tileRows, first % k.across * k.tileCols}
	for tile := first; tile < end; tile++ {
		rows, cols := min(k.tileRows, k.rows-at.row), min(k.tileCols, k.cols-at.col)
		t.locate(&tiles, at, rows, cols, tile == first)
		for i := range k.steps {
			if s := &k.steps[i]; s.run != nil {
				s.run(rows*cols, tiles[s.dst], tiles[s.in[0]], tiles[s.in[1]], tiles[s.in[2]])
			} else {
				s.runWide(rows*cols, &tiles)
			}
		}
		at = k.next(at)
	}
}

func (s *step) runWide(n int, tiles *[maxValues]unsafe.Pointer) {
	var operands [MaxOperands]unsafe.Pointer
	for i, value := range s.in {
		operands[i] = tiles[value]
	}
	s.wide(n, [MaxResults]unsafe.Pointer(tiles[s.dst:]), operands)
}

func (k *Kernel) next(at position) position {
	switch {
	case at.col+k.tileCols < k.cols:
		return position{at.outer, at.row, at.col + k.tileCols}
	case at.row+k.tileRows < k.rows:
		return position{at.outer, at.row + k.tileRows, 0}
	default:
		return position{outer: at.outer + 1}
	}
}

// locate points each input and output at its tile, gathering the inputs that need it.
func (t task) locate(tiles *[maxValues]unsafe.Pointer, at position, rows, cols int, first bool) {
	k := t.kernel
	for i := range k.operands {
		o := &k.operands[i]
		offset, rest, moves := at.row*o.row+at.col*o.col, at.outer, false
		for axis := len(k.outer) - 1; axis >= 0; axis-- {
			length := k.outer[axis]
			offset, rest, moves = offset+rest%length*o.outer[axis], rest/length, moves || o.outer[axis] != 0
		}
		if i >= k.inputs {
			tiles[o.value] = unsafe.Add(t.call.Out[i-k.inputs].Base, offset*o.size)
			continue
		}
		start := unsafe.Add(t.call.In[i].Base, offset*o.size)
		switch {
		case o.gather == nil:
			tiles[o.value] = start
		case moves || o.row != 0 || o.col != 0 && k.tileCols < k.cols:
			o.gather(tiles[o.value], start, strided.Axis{Length: rows, Dst: cols, Src: o.row}, strided.Axis{Length: cols, Dst: 1, Src: o.col})
		case first && o.col == 0: // a scalar serves every tile
			o.gather(tiles[o.value], start, strided.Axis{Length: 1}, strided.Axis{Length: k.tileRows * k.tileCols, Dst: 1})
		case first: // as does a row that is repeated
			o.gather(tiles[o.value], start, strided.Axis{Length: k.tileRows, Dst: cols}, strided.Axis{Length: cols, Dst: 1, Src: o.col})
		}
	}
}

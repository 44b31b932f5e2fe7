package fuse

import (
	"slices"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// Run computes the outputs of c, whose views have the layouts of the chain's.
func (k *Kernel) Run(c *graph.Call) error {
	if k.oneTile {
		k.runOneTile(c)
		return nil
	}
	t := task{kernel: k, call: c, cut: parallel.Cut{N: k.allRows * mathx.CeilDiv(k.cols, piece)}, bands: 1}
	switch {
	case t.cut.N == 0:
	case k.product != nil && k.product.Convolve != nil:
		k.product.Convolve(c.Worker, c.In[k.product.Input], c.In[k.inputs:], kernel.Sequel{Follower: k, Call: unsafe.Pointer(c), Ceiling: k.product.Ceiling})
	case k.product != nil && c.In[k.product.Input].DType == array.Float64:
		multiply[float64](k, c)
	case k.product != nil:
		multiply[float32](k, c)
	case k.sums != nil:
		t.runWithSums(c.Worker)
	default:
		t.cut.Parts = parallel.Spread(c.Worker, k.parts)
		t.runParts(c.Worker)
	}
	return nil
}

// runOneTile spares small values the cursors, which would cost more than their steps.
func (k *Kernel) runOneTile(c *graph.Call) {
	var tiles [maxValues]unsafe.Pointer
	mark := parallel.Mark(c.Worker)
	k.pointAtTemps(c.Worker, &tiles)
	for i := range k.operands {
		tiles[k.operands[i].value] = k.view(c, i).Base
	}
	k.runSteps(&tiles, k.cols)
	parallel.Release(c.Worker, mark)
}

// pointAtTemps takes the kernel's scratch memory, and returns it.
func (k *Kernel) pointAtTemps(w *parallel.Worker, tiles *[maxValues]unsafe.Pointer) unsafe.Pointer {
	scratch := unsafe.Pointer(unsafe.SliceData(parallel.Scratch[uint8](w, k.scratch)))
	for _, temp := range k.temps {
		tiles[temp.value] = unsafe.Add(scratch, temp.offset)
	}
	return scratch
}

func multiply[T array.Float](k *Kernel, c *graph.Call) {
	a, b, arithmetic := k.product.Operands(c.In[k.inputs:], 0)
	result := kernel.Matrix[T]{Data: graph.Data[T](c.In[k.product.Input]), Rows: k.allRows, Cols: k.cols, RowStride: k.cols, ColStride: 1}
	kernel.Multiply(c.Worker, result, a, b, kernel.Method{
		Arithmetic: arithmetic, Epilogue: kernel.Epilogue{Finisher: k, Call: unsafe.Pointer(c), Cost: k.cost},
	})
}

// Finish implements kernel.Finisher.
func (k *Kernel) Finish(w *parallel.Worker, call unsafe.Pointer, done kernel.Piece) {
	task{kernel: k, call: (*graph.Call)(call)}.compute(w, done, 0)
}

// Follow implements kernel.Follower.
func (k *Kernel) Follow(w *parallel.Worker, call unsafe.Pointer, from, to int) {
	for from < to {
		p := kernel.Piece{Row: from / k.cols, Col: from % k.cols, Rows: 1}
		if p.Cols = min(k.cols-p.Col, to-from); p.Cols == k.cols {
			p.Rows = (to - from) / k.cols
		}
		task{kernel: k, call: (*graph.Call)(call)}.compute(w, p, 0)
		from += p.Rows * p.Cols
	}
}

// Touched implements kernel.Finisher.
func (k *Kernel) Touched(call unsafe.Pointer, matrices *[kernel.MaxTouched]kernel.Operand) (count int) {
	c := (*graph.Call)(call)
	for i := 0; i < len(k.operands) && count < len(matrices) && len(k.outer) == 0; i++ {
		if o, v := &k.operands[i], k.view(c, i); o.col == 1 && o.row != 0 && v.Base != c.In[k.product.Input].Base {
			matrices[count] = kernel.Operand{Base: v.Base, DType: v.DType, Rows: k.rows, Cols: k.cols, RowStride: o.row, ColStride: 1}
			count++
		}
	}
	return count
}

// view returns operand i of a call.
func (k *Kernel) view(c *graph.Call, i int) *graph.View {
	if i >= k.inputs {
		return &c.Out[i-k.inputs]
	}
	return &c.In[i]
}

type task struct {
	kernel   *Kernel
	call     *graph.Call
	cut      parallel.Cut // of the pieces of all rows
	bands    int          // of columns, into which each part is cut again
	partials []float64    // of the sums: those of each part, end to end
}

func (t task) runParts(w *parallel.Worker) {
	if t.cut.Parts*t.bands > 1 {
		parallel.For(w, t.cut.Parts*t.bands, t)
	} else {
		t.Run(w, 0)
	}
}

// Run computes one band of a part, which is the end of a row, whole rows, and the start of one.
func (t task) Run(w *parallel.Worker, i int) {
	k := t.kernel
	if t.cut.Parts*t.bands == 1 {
		t.compute(w, kernel.Piece{Rows: k.allRows, Cols: k.cols}, 0)
		return
	}
	across, part := mathx.CeilDiv(k.cols, piece), i/t.bands
	left, right := parallel.Cut{N: across, Parts: t.bands}.Part(i % t.bands)
	for from, to := t.cut.Part(part); from < to; {
		first := from % across
		pieces := min(across-first, to-from)
		p := kernel.Piece{Row: from / across, Rows: 1, Col: max(first, left) * piece}
		if pieces == across {
			p.Rows = (to - from) / across
		}
		if p.Cols = min(min(first+pieces, right)*piece, k.cols) - p.Col; p.Cols > 0 {
			t.compute(w, p, part)
		}
		from += p.Rows * pieces
	}
}

// A cursor is where an operand's current line starts, and how its tiles get to the steps.
type cursor struct {
	line     unsafe.Pointer
	row, col int // strides, in bytes
	access   access
}

type access uint8

const (
	inPlace access = iota
	copied
	repeated // every tile has the same elements, which are copied once
)

// compute runs the steps on a rectangle, in the order of the visit.
func (t task) compute(w *parallel.Worker, p kernel.Piece, part int) {
	k := t.kernel
	var tiles [maxValues]unsafe.Pointer
	var fewCursors [12]cursor
	cursors := fewCursors[:]
	if len(k.operands) > len(fewCursors) {
		cursors = new([maxValues]cursor)[:]
	}
	cursors = cursors[:len(k.operands)]
	mark := parallel.Mark(w)
	scratch := k.pointAtTemps(w, &tiles)
	tileRows, tileCols := 1, p.Cols
	if p.Cols > tileElements {
		tileCols = mathx.CeilDiv(p.Cols, 16*mathx.CeilDiv(p.Cols, tileElements)) * 16
	} else if p.Cols < shortRow && p.Rows > 1 {
		tileRows = min(p.Rows, k.rows, tileElements/p.Cols)
	}
	done := 0 // tiles
	for row, end := p.Row, p.Row+p.Rows; row < end; {
		count := min(k.rows-row%k.rows, end-row)
		for i := range cursors {
			t.point(&cursors[i], i, p, row)
			if row == p.Row {
				k.operands[i].choose(&cursors[i], scratch, tileRows, tileCols, p.Cols, i >= k.inputs)
			}
		}
		for r := 0; r < count; r += tileRows {
			for c := 0; c < p.Cols; c += tileCols {
				rows, cols := min(tileRows, count-r), min(tileCols, p.Cols-c)
				k.runTile(&tiles, cursors, scratch, r, c, rows, cols)
				if k.sums != nil {
					t.addTile(&tiles, part, (row+r)*k.cols+p.Col+c, rows*cols)
				}
				if done++; done%pollTiles == 0 {
					parallel.Poll(w)
				}
			}
		}
		row += count
	}
	parallel.Release(w, mark)
}

// point aims a cursor at an operand's part of a piece, from one of its rows on.
func (t task) point(c *cursor, i int, p kernel.Piece, row int) {
	k, o := t.kernel, &t.kernel.operands[i]
	if p.Data != nil && i == k.product.Input {
		c.line, c.row, c.col = unsafe.Add(p.Data, (row-p.Row)*p.Stride*o.size), p.Stride*o.size, o.size
		return
	}
	offset := p.Col * o.col
	if len(k.outer) == 0 {
		offset += row * o.row
	} else {
		offset += row % k.rows * o.row
		for axis, rest := len(k.outer)-1, row/k.rows; axis >= 0; axis-- {
			offset, rest = offset+rest%k.outer[axis]*o.outer[axis], rest/k.outer[axis]
		}
	}
	c.line, c.row, c.col = unsafe.Add(k.view(t.call, i).Base, offset*o.size), o.row*o.size, o.col*o.size
}

// choose sets how a cursor's tiles are reached, and makes the one tile of an operand that repeats.
func (o *operand) choose(c *cursor, scratch unsafe.Pointer, tileRows, tileCols, cols int, isOutput bool) {
	switch tile := unsafe.Add(scratch, o.offset); {
	case o.move == nil || (tileCols == 1 || c.col == o.size) && (tileRows == 1 || c.row == tileCols*o.size):
		c.access = inPlace
	case isOutput || c.row != 0 || c.col != 0 && tileCols < cols || slices.ContainsFunc(o.outer, func(stride int) bool { return stride != 0 }):
		c.access = copied
	case c.col == 0:
		c.access = repeated
		o.move(tile, c.line, strided.Axis{Length: 1}, strided.Axis{Length: tileRows * tileCols, Dst: 1})
	default:
		c.access = repeated
		o.move(tile, c.line, strided.Axis{Length: tileRows, Dst: tileCols}, strided.Axis{Length: tileCols, Dst: 1, Src: o.col})
	}
}

// runTile computes rows×cols elements, which start r rows and c columns past the cursors.
func (k *Kernel) runTile(tiles *[maxValues]unsafe.Pointer, cursors []cursor, scratch unsafe.Pointer, r, c, rows, cols int) {
	scatters := false
	for i := range cursors {
		at, o := &cursors[i], &k.operands[i]
		start := unsafe.Add(at.line, r*at.row+c*at.col)
		if at.access == inPlace {
			tiles[o.value] = start
			continue
		}
		if tiles[o.value] = unsafe.Add(scratch, o.offset); at.access == copied && i < k.inputs {
			o.move(tiles[o.value], start, strided.Axis{Length: rows, Dst: cols, Src: at.row / o.size}, strided.Axis{Length: cols, Dst: 1, Src: o.col})
		}
		scatters = scatters || i >= k.inputs
	}
	k.runSteps(tiles, rows*cols)
	for i := k.inputs; scatters && i < len(cursors); i++ {
		if at, o := &cursors[i], &k.operands[i]; at.access == copied {
			o.move(unsafe.Add(at.line, r*at.row+c*at.col), tiles[o.value], strided.Axis{Length: rows, Dst: o.row, Src: cols}, strided.Axis{Length: cols, Dst: o.col, Src: 1})
		}
	}
}

func (k *Kernel) runSteps(tiles *[maxValues]unsafe.Pointer, n int) {
	for i := range k.steps {
		if s := &k.steps[i]; s.run != nil {
			s.run(n, tiles[s.dst], tiles[s.in[0]], tiles[s.in[1]], tiles[s.in[2]])
		} else {
			s.runWide(n, tiles)
		}
	}
}

func (s *step) runWide(n int, tiles *[maxValues]unsafe.Pointer) {
	var operands [MaxOperands]unsafe.Pointer
	for i, value := range s.in {
		operands[i] = tiles[value]
	}
	s.wide(n, [MaxResults]unsafe.Pointer(tiles[s.dst:]), operands)
}

package strided

import (
	"slices"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
)

const (
	// tileElements is also the least work that is worth handing to another thread.
	tileElements = 1 << 12
	// transposedSide keeps both sides of a transposed tile in the cache.
	transposedSide = 128
)

// Plan moves an array of one shape between two layouts. Running it allocates nothing.
type Plan struct {
	move               Tile
	size               int // of an element
	outer              []Axis
	rows, cols         Axis
	tileRows, tileCols int
	tiles, parts       int // parts is the most that are worth making
}

// Copy plans dst = src. Strides are in elements; those of src may be zero or negative.
func Copy(dtype array.DType, shape array.Shape, dst, src []int) *Plan {
	return newPlan(CopyTile(dtype), dtype, shape, dst, src)
}

// Add plans dst += src.
func Add(dtype array.DType, shape array.Shape, dst, src []int) *Plan {
	return newPlan(addTile(dtype), dtype, shape, dst, src)
}

func newPlan(move Tile, dtype array.DType, shape array.Shape, dst, src []int) *Plan {
	p := &Plan{move: move, size: dtype.Size()}
	if shape.Size() == 0 {
		return p
	}
	axes := mergedAxes(shape, dst, src)
	p.cols, axes = axes[len(axes)-1], axes[:len(axes)-1]
	row := len(axes) - 1
	p.tileCols = min(p.cols.Length, tileElements)
	area := tileElements
	if dense := slices.IndexFunc(axes, func(a Axis) bool { return a.Src == 1 }); dense >= 0 && p.cols.Src > 1 {
		row, p.tileCols, area = dense, min(p.tileCols, transposedSide), transposedSide*transposedSide
	}
	p.rows = axes[row]
	p.outer = slices.Delete(axes, row, row+1)
	p.tileRows = min(p.rows.Length, area/p.tileCols)
	p.tiles = mathx.CeilDiv(p.rows.Length, p.tileRows) * mathx.CeilDiv(p.cols.Length, p.tileCols)
	for _, a := range p.outer {
		p.tiles *= a.Length
	}
	p.parts = min(p.tiles, shape.Size()/tileElements)
	return p
}

// mergedAxes returns two axes or more in the destination's order, with
// neighbours joined where both layouts allow.
func mergedAxes(shape array.Shape, dst, src []int) []Axis {
	var axes []Axis
	for i, length := range shape {
		if length > 1 {
			axes = append(axes, Axis{length, dst[i], src[i]})
		}
	}
	slices.SortStableFunc(axes, func(a, b Axis) int { return b.Dst - a.Dst })
	var merged []Axis
	for _, a := range axes {
		if last := len(merged) - 1; last >= 0 && merged[last].Dst == a.Dst*a.Length && merged[last].Src == a.Src*a.Length {
			merged[last] = Axis{merged[last].Length * a.Length, a.Dst, a.Src}
		} else {
			merged = append(merged, a)
		}
	}
	for len(merged) < 2 {
		merged = slices.Insert(merged, 0, Axis{Length: 1})
	}
	return merged
}

// Run moves the elements. The destination's first element is dstOffset
// elements past dst, and likewise the source's.
func (p *Plan) Run(w *parallel.Worker, dst unsafe.Pointer, dstOffset int, src unsafe.Pointer, srcOffset int) {
	if p.tiles == 0 {
		return
	}
	task := moveTask{p, unsafe.Add(dst, dstOffset*p.size), unsafe.Add(src, srcOffset*p.size), parallel.Cut{N: p.tiles, Parts: parallel.Spread(w, p.parts)}}
	if task.cut.Parts == 1 {
		task.Run(w, 0)
		return
	}
	parallel.For(w, task.cut.Parts, task)
}

type moveTask struct {
	plan     *Plan
	dst, src unsafe.Pointer
	cut      parallel.Cut
}

func (t moveTask) Run(_ *parallel.Worker, part int) {
	p := t.plan
	across, down := mathx.CeilDiv(p.cols.Length, p.tileCols), mathx.CeilDiv(p.rows.Length, p.tileRows)
	for tile, end := t.cut.Part(part); tile < end; tile++ {
		col, row, rest := tile%across*p.tileCols, tile/across%down*p.tileRows, tile/across/down
		dst, src := row*p.rows.Dst+col*p.cols.Dst, row*p.rows.Src+col*p.cols.Src
		for _, a := range slices.Backward(p.outer) {
			dst, src, rest = dst+rest%a.Length*a.Dst, src+rest%a.Length*a.Src, rest/a.Length
		}
		rows, cols := p.rows, p.cols
		rows.Length, cols.Length = min(p.tileRows, rows.Length-row), min(p.tileCols, cols.Length-col)
		p.move(unsafe.Add(t.dst, dst*p.size), unsafe.Add(t.src, src*p.size), rows, cols)
	}
}

package kernel

import (
	"math/bits"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
)

const (
	// taskWork is the fewest vector multiply-adds that are worth a task.
	taskWork = 1 << 13

	// Past one task for each thread, more are made only if they are this large.
	// They let the others take over from a thread that is held up. With a packed
	// b they cost less, since no task repeats another's packing, and more if they convert a too.
	spareTaskWork, sparePackedTaskWork, spareConvertingTaskWork = 1 << 19, 1 << 16, 1 << 21
	tasksPerThread                                              = 4

	// Reading an element of b costs about as much as using it for this many rows.
	readCost = 4

	// An epilogue's addition costs about as much as so many terms of a sum.
	additionCost = 8
)

// distribute computes the product, on as many threads as it can keep busy.
func (p *product[T]) distribute(w *parallel.Worker) {
	m, n, k := p.c.Rows, p.c.Cols, p.a.Cols
	tasks, parts := p.tasksWorthMaking(w), p.sumParts()
	if p.byDots {
		parts = 1
	}
	parts = min(parts, mathx.CeilDiv(k, p.depth))
	if tasks == 1 && parts == 1 {
		p.compute(w, span{0, m}, span{0, n}, span{0, k})
		return
	}
	g := grid[T]{product: *p, parts: parts}
	if g.down, g.across = min(tasks, p.bandsNearB(w)), 1; g.down == 0 {
		g.down, g.across = p.cut(mathx.CeilDiv(tasks, parts))
	}
	if parts > 1 {
		g.partials = parallel.Scratch[T](w, parts*m*n)
	}
	if tasks > 1 {
		parallel.For(w, parts*g.down*g.across, g)
	} else {
		for i := range parts {
			g.Run(w, i)
		}
	}
	if parts > 1 {
		p.addUp(g.partials)
	}
}

func (p *product[T]) tasksWorthMaking(w *parallel.Worker) int {
	lanes := p.engine.lanes
	vectors := roundUp(p.c.Cols, lanes) >> bits.TrailingZeros(uint(lanes))
	work := vectors * (max(p.c.Rows, readCost)*p.engine.steps(p.a.Cols) + p.c.Rows*int(additionCost*p.Epilogue.Cost))
	if work < 2*taskWork || p.Alone {
		return 1
	}
	threads := parallel.Width(w)
	if threads == 1 {
		return 1
	}
	spare := spareTaskWork
	if p.b.packed || p.byDots {
		spare = sparePackedTaskWork
	} else if !p.plainA {
		spare = spareConvertingTaskWork
	}
	perThread := min(max(work/spare/threads, 1), tasksPerThread)
	return min(work/taskWork, threads*perThread)
}

// bandsNearB returns the most bands of whole rows to share out, or 0 unless each thread can keep
// all of b in its own cache. With those, threads pass nothing to each other between the turns of a loop.
func (p *product[T]) bandsNearB(w *parallel.Worker) int {
	e, threads := p.engine, parallel.Width(w)
	if !p.b.packed || p.b.Rows*p.b.Cols > e.blockDepth*e.blockCols {
		return 0
	}
	return p.c.Rows / (2 * len(e.tiles) * threads) * threads
}

// cut divides c into at most the given number of rectangles, so that the largest
// costs the least.
func (p *product[T]) cut(tasks int) (down, across int) {
	// What it costs a task to fetch a row of a or a column of b, in elements of c.
	// The rows of a tall product cost more, since another thread may just have made them.
	fetchRow, fetchCol := 8, 12
	if p.c.Rows > p.c.Cols {
		fetchRow = 24
	}
	height, width := len(p.engine.tiles), p.engine.panel
	tiles, panels := mathx.CeilDiv(p.c.Rows, height), mathx.CeilDiv(p.c.Cols, width)
	if p.byDots {
		tiles = 1
	}
	least := 0
	for x := 1; x <= min(tasks, panels); x++ {
		y := min(tasks/x, tiles)
		rows, cols := min(mathx.CeilDiv(tiles, y)*height, p.c.Rows), min(mathx.CeilDiv(panels, x)*width, p.c.Cols)
		if cost := rows*cols + fetchRow*rows + fetchCol*cols; x == 1 || cost <= least {
			down, across, least = y, x, cost
		}
	}
	return down, across
}

// A grid has a task for each rectangle of c and each part of the sum.
type grid[T array.Number] struct {
	product             product[T]
	down, across, parts int
	partials            []T // a row-major c for each part, if there are several
}

// Run computes one rectangle. A worker's neighbouring tasks share the lines of the larger operand.
func (g grid[T]) Run(w *parallel.Worker, i int) {
	p := &g.product
	m, n, part := p.c.Rows, p.c.Cols, i/g.down/g.across
	if g.parts > 1 {
		p.c, p.Accumulate = rowMajor(g.partials[part*m*n:], m, n), false
	}
	y, x, height := i%g.down, i/g.down%g.across, len(p.engine.tiles)
	if m > n {
		y, x = i/g.across%g.down, i%g.across
	}
	if m < 4*height*g.down { // Equal shares matter more than whole tiles.
		height = 1
	}
	rows, cols := share(m, height, y, g.down), share(n, p.engine.panel, x, g.across)
	p.compute(w, rows, cols, share(p.a.Cols, p.depth, part, g.parts))
}

// share cuts n indices, at multiples of unit, into nearly equal parts, and
// returns the i-th.
func share(n, unit, i, parts int) span {
	units := mathx.CeilDiv(n, unit)
	start, end := units*i/parts*unit, min(units*(i+1)/parts*unit, n)
	return span{start, end - start}
}

// sumParts returns into how many separate sums the shared dimension is cut. A
// small c has too few tiles for the threads, each of which would also read all
// of a or b. The cut changes the rounding, so only the shape may decide it.
func (p *product[T]) sumParts() int {
	m, n, k := p.c.Rows, p.c.Cols, p.a.Cols
	const smallResult, partTerms, maxParts = 1 << 15, 1024, 16
	if p.AnyCut || k < 2*partTerms || m*n > smallResult || k < 8*max(m, n) {
		return 1
	}
	return min(1<<(bits.Len(uint(k/partTerms))-1), maxParts)
}

// addUp adds the partial sums in order, and puts the total in c.
func (p *product[T]) addUp(partials []T) {
	size, n := p.c.Rows*p.c.Cols, p.c.Cols
	total := partials[:size]
	for rest := partials[size:]; len(rest) > 0; rest = rest[size:] {
		Add(total, total, rest[:size])
	}
	for i := range p.c.Rows {
		if row := p.c.Data[i*p.c.RowStride:][:n]; p.Accumulate {
			Add(row, row, total[i*n:][:n])
		} else {
			copy(row, total[i*n:])
		}
	}
}

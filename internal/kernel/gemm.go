package kernel

import (
	"math/bits"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// Gemm sets c = a·b or, if accumulate is set, adds a·b to c. The elements of c
// must be distinct, and must not overlap a or b.
//
// It uses the pool when that pays and the pool is free. The bits of the result
// depend on the shapes, but not on the strides or the number of threads.
func Gemm[T array.Number](w *parallel.Worker, c, a, b Matrix[T], accumulate bool) {
	a.check(c.Rows, a.Cols)
	b.check(a.Cols, c.Cols)
	p := product[T]{c: c, a: a, b: b, accumulate: accumulate}
	// Vectors run along the rows of c, which should be contiguous and long.
	if c.Cols == 1 || c.Rows > 1 && c.RowStride == 1 && c.ColStride != 1 {
		p.c, p.a, p.b = c.T(), b.T(), a.T()
	}
	p.run(w)
}

// GemmPacked is [Gemm], to the bit, for a b that [Pack] has prepared.
func GemmPacked[T array.Float](w *parallel.Worker, c, a Matrix[T], packed []T, accumulate bool) {
	a.check(c.Rows, a.Cols)
	checkPacked(packed, a.Cols, c.Cols)
	p := product[T]{c: c, a: a, b: Matrix[T]{Data: packed}, packed: true, accumulate: accumulate}
	p.run(w)
}

// A product is the operands of one call.
type product[T array.Number] struct {
	c, a, b    Matrix[T]
	packed     bool // whether b.Data is packed; b has no shape then
	accumulate bool

	engine *engine
	depth  int // terms in each block of the shared dimension
}

func (p *product[T]) run(w *parallel.Worker) {
	m, n, k := p.c.Rows, p.c.Cols, p.a.Cols
	p.c.check(m, n)
	if m == 0 || n == 0 || k == 0 && p.accumulate {
		return
	}
	if k == 0 {
		p.c.copyFrom(&Matrix[T]{Data: []T{0}, Rows: m, Cols: n})
		return
	}
	p.engine = engineFor[T]()
	p.depth = p.engine.depthOfBlocks(k)
	mark := parallel.Mark(w)
	if p.c.ColStride == 1 || n == 1 {
		p.distribute(w)
	} else {
		p.runThroughCopy(w)
	}
	parallel.Release(w, mark)
}

// runThroughCopy serves a c whose rows are not contiguous.
func (p *product[T]) runThroughCopy(w *parallel.Worker) {
	c := p.c
	p.c = rowMajor(parallel.Scratch[T](w, c.Rows*c.Cols), c.Rows, c.Cols)
	if p.accumulate {
		p.c.copyFrom(&c)
	}
	p.distribute(w)
	c.copyFrom(&p.c)
}

const (
	// taskWork is the fewest vector multiply-adds that are worth a task.
	taskWork = 1 << 14

	// Past one task for each thread, more are made only if they are this large.
	// They let the others take over from a thread that is held up.
	spareTaskWork  = 1 << 19
	tasksPerThread = 4

	// Reading an element of b costs about as much as using it for this many rows.
	readCost = 4
)

// distribute computes the product, on as many threads as it can keep busy.
func (p *product[T]) distribute(w *parallel.Worker) {
	m, n, k := p.c.Rows, p.c.Cols, p.a.Cols
	if parts := sumParts(m, n, k); parts > 1 {
		p.splitSum(w, parts)
		return
	}
	tasks := 1
	vectors := roundUp(n, p.engine.lanes) >> bits.TrailingZeros(uint(p.engine.lanes))
	if work := max(m, readCost) * vectors * k; work >= 2*taskWork {
		if threads := parallel.Width(w); threads > 1 {
			tasks = min(work/taskWork, threads*min(max(work/spareTaskWork/threads, 1), tasksPerThread))
		}
	}
	if tasks == 1 {
		p.compute(w, span{0, m}, span{0, n}, span{0, k})
		return
	}
	g := p.chooseGrid(tasks)
	parallel.For(w, g.down*g.across, g)
}

// A grid cuts c into one rectangle for each task.
type grid[T array.Number] struct {
	product      product[T]
	down, across int
}

// chooseGrid returns the grid, of at most the given number of tasks, whose
// largest task costs the least.
func (p *product[T]) chooseGrid(tasks int) grid[T] {
	// What it costs a task to fetch a row of a or a column of b, in elements of c.
	const fetchRow, fetchCol = 8, 12
	height, width := len(p.engine.tiles), p.engine.panel
	tiles, panels := ceilDiv(p.c.Rows, height), ceilDiv(p.c.Cols, width)
	best, least := grid[T]{product: *p}, 0
	for across := 1; across <= min(tasks, panels); across++ {
		down := min(tasks/across, tiles)
		rows, cols := min(ceilDiv(tiles, down)*height, p.c.Rows), min(ceilDiv(panels, across)*width, p.c.Cols)
		if cost := rows*cols + fetchRow*rows + fetchCol*cols; across == 1 || cost <= least {
			best.down, best.across, least = down, across, cost
		}
	}
	return best
}

// Run computes one rectangle. A worker's neighbouring tasks share columns of b.
func (g grid[T]) Run(w *parallel.Worker, i int) {
	p := &g.product
	rows := share(p.c.Rows, len(p.engine.tiles), i%g.down, g.down)
	cols := share(p.c.Cols, p.engine.panel, i/g.down, g.across)
	p.compute(w, rows, cols, span{0, p.a.Cols})
}

// share cuts n indices, at multiples of unit, into nearly equal parts, and
// returns the i-th.
func share(n, unit, i, parts int) span {
	units := ceilDiv(n, unit)
	start, end := units*i/parts*unit, min(units*(i+1)/parts*unit, n)
	return span{start, end - start}
}

// sumParts returns into how many separate sums the shared dimension is cut. A
// small c has too few tiles for the threads, each of which would also read all
// of a or b. The cut changes the rounding, so only the shape may decide it.
func sumParts(m, n, k int) int {
	const smallResult, partTerms, maxParts = 1 << 15, 1024, 16
	if k < 2*partTerms || m*n > smallResult || k < 8*max(m, n) {
		return 1
	}
	return min(1<<(bits.Len(uint(k/partTerms))-1), maxParts)
}

// A partialSums computes one part of the sum in each task.
type partialSums[T array.Number] struct {
	product product[T]
	results []T
	parts   int
}

func (p *product[T]) splitSum(w *parallel.Worker, parts int) {
	size, n := p.c.Rows*p.c.Cols, p.c.Cols
	results := parallel.Scratch[T](w, parts*size)
	parallel.For(w, parts, partialSums[T]{*p, results, parts})
	total := results[:size]
	for part := 1; part < parts; part++ {
		Add(total, total, results[part*size:][:size])
	}
	for i := range p.c.Rows {
		if row := p.c.Data[i*p.c.RowStride:][:n]; p.accumulate {
			Add(row, row, total[i*n:][:n])
		} else {
			copy(row, total[i*n:])
		}
	}
}

func (s partialSums[T]) Run(w *parallel.Worker, i int) {
	p := &s.product
	m, n := p.c.Rows, p.c.Cols
	p.c, p.accumulate = rowMajor(s.results[i*m*n:], m, n), false
	p.compute(w, span{0, m}, span{0, n}, share(p.a.Cols, p.depth, i, s.parts))
}

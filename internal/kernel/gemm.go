package kernel

import (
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

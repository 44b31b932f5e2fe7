package kernel

import (
	"fmt"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// Arithmetic says what a float32 product may do to its operands. Sums are always float32.
type Arithmetic uint8

const (
	// Exact multiplies the operands as they are.
	Exact Arithmetic = iota
	// BFloat16 rounds both to bfloat16, whether or not that gains speed.
	BFloat16
	// Int8 lets a be rounded to integers, if b has them and that gains speed.
	Int8
	// Whole is Exact for an a of whole numbers from −128 to 127, which an int8 b can multiply as integers.
	// With scales of 1, sums of up to [WholeTerms] terms are not rounded.
	Whole
)

// WholeTerms is how many products of two int8 a float32 can always add up.
const WholeTerms = 1 << 10

// A Method is all of a product but its operands.
type Method struct {
	Arithmetic Arithmetic
	Accumulate bool // whether the product is added to c
	Epilogue   Epilogue

	// The Bias, which has c's type, is added to each row, and then the Ceiling applies.
	// Either needs AnyCut, and a b that is packed and not empty.
	Bias    unsafe.Pointer
	Ceiling Ceiling

	// AnyCut makes the bits independent of the shape of c, for a caller that cuts a result by the threads.
	AnyCut bool
	// Alone keeps the product on the caller's thread.
	Alone bool
}

// Gemm is [Multiply] for plain matrices, with exact arithmetic.
func Gemm[T array.Number](w *parallel.Worker, c, a, b Matrix[T], accumulate bool) {
	Multiply(w, c, a.Operand(), b.Operand(), Method{Accumulate: accumulate})
}

// Multiply sets c = a·b. The elements of c must be distinct, and must not overlap
// a or b. The operands have c's type or, if that is float32, any type for storage.
//
// It uses the pool when that pays and the pool is free. The bits of the result
// depend on the shapes, but not on the number of threads. Nor do they on the
// strides or on packing, unless b has a type for storage.
func Multiply[T array.Number](w *parallel.Worker, c Matrix[T], a, b Operand, method Method) {
	c.check(a.Rows, b.Cols)
	if a.Cols != b.Rows {
		panic(fmt.Sprintf("kernel: cannot multiply %d×%d by %d×%d", a.Rows, a.Cols, b.Rows, b.Cols))
	}
	if (method.Bias != nil || method.Ceiling != 0) && (!method.AnyCut || !b.packed || b.Rows == 0) {
		panic("kernel: this product cannot take a bias or a ceiling")
	}
	if c.Rows == 0 || c.Cols == 0 {
		return
	}
	p := product[T]{c: c, a: a, b: b, Method: method}
	// Vectors run along the rows of c, which should be contiguous and long.
	flips := !b.packed && b.scales == nil && (c.Cols == 1 || c.Rows > 1 && c.RowStride == 1 && c.ColStride != 1)
	if flips {
		p.c, p.a, p.b = c.T(), b.T(), a.T()
	}
	finishesLast := flips || a.Cols == 0 || p.sumParts() > 1
	if finishesLast {
		p.Epilogue = Epilogue{}
	}
	p.run(w)
	if finishesLast {
		finish(w, &method.Epilogue, &c, span{0, c.Rows}, span{0, c.Cols})
	}
}

// A product is the operands of one call.
type product[T array.Number] struct {
	c    Matrix[T]
	a, b Operand
	Method

	coder
	plainA, plainB bool // whether the tiles can read an operand's elements
	byDots         bool // whether b is read as it is stored, by computeStored
	depth          int  // terms in each block of the shared dimension
}

func (p *product[T]) run(w *parallel.Worker) {
	m, n, k := p.c.Rows, p.c.Cols, p.a.Cols
	if k == 0 {
		if !p.Accumulate {
			p.c.copyFrom(&Matrix[T]{Data: []T{0}, Rows: m, Cols: n})
		}
		return
	}
	p.plan()
	mark := parallel.Mark(w)
	p.keepLayout(w)
	if p.c.ColStride == 1 || n == 1 {
		p.distribute(w)
	} else {
		p.runThroughCopy(w)
	}
	parallel.Release(w, mark)
}

// plan chooses the routines.
func (p *product[T]) plan() {
	p.coder = coderFor[T](p.Arithmetic)
	if dtype := dtypeOf[T](); p.Arithmetic != BFloat16 {
		p.plainA, p.plainB = p.a.DType == dtype, p.b.DType == dtype && !p.b.packed
	}
	if !p.plainB {
		integers := suitsQuads(p.Arithmetic) && p.b.DType == array.Int8 && p.b.RowStride == 1 && p.b.group > 1
		if p.byDots = p.suitsDots(integers); p.byDots {
			p.engine = &active.float32
		} else if integers {
			p.engine, p.whole, p.plainA = active.quads, p.Arithmetic == Whole, false
		}
	}
	p.depth = p.engine.depthOfBlocks(p.a.Cols)
}

func suitsQuads(a Arithmetic) bool {
	return active.quads != nil && (a == Int8 || a == Whole && active.quads.takeWhole != nil)
}

// runThroughCopy serves a c whose rows are not contiguous.
func (p *product[T]) runThroughCopy(w *parallel.Worker) {
	c := p.c
	p.c = rowMajor(parallel.Scratch[T](w, c.Rows*c.Cols), c.Rows, c.Cols)
	if p.Accumulate {
		p.c.copyFrom(&c)
	}
	p.distribute(w)
	c.copyFrom(&p.c)
}

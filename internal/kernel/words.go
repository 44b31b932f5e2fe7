package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// A tile multiplies words. A word is one element or, for the narrow engines, four
// bytes that hold neighbouring terms of a sum: a pair of bfloat16 or a quad of
// int8. Those are moved about as if they were float32.
//
// A line is a row of a or a column of b. In each block, a line of quads ends in
// a trailer: an integer to add to the sum, which only a has, and a float32 scale.
const trailerWords = 2

// FastBFloat16 reports whether this CPU has instructions for products of bfloat16.
func FastBFloat16() bool { return active.pairs != nil }

// forWords returns the engine that has the tiles of e, and moves words as floats does.
func (e engine) forWords(floats engine) *engine {
	e.copyWords = floats.copyWords
	e = e.withBlocks(floats.blockDepth*e.wordTerms, floats.blockCols)
	return &e
}

// steps returns the words that hold so many terms.
func (e *engine) steps(terms int) int { return (terms + e.wordTerms - 1) >> (e.wordTerms / 2) }

// lineWords returns the length of a line of a block.
func (e *engine) lineWords(terms int) int {
	if e.quantize != nil {
		return e.steps(terms) + trailerWords
	}
	return e.steps(terms)
}

// A coder turns the elements of operands into the words of its engine.
type coder struct {
	engine *engine
	rounds bool // to bfloat16
	whole  bool // floats have the values of int8
}

func coderFor[T array.Number](arithmetic Arithmetic) coder {
	if arithmetic == BFloat16 && active.pairs != nil {
		return coder{engine: active.pairs, rounds: true}
	}
	return coder{engine: engineFor[T](), rounds: arithmetic == BFloat16}
}

// newLines returns a matrix whose rows keep out of each other's cache sets.
func newLines[T array.Number](w *parallel.Worker, rows, cols int) Matrix[T] {
	stride := roundUp(cols, 16) | 16
	return Matrix[T]{parallel.Scratch[T](w, rows*stride), rows, cols, stride, 1}
}

func (m *Matrix[T]) row(i int) []T { return m.Data[i*m.RowStride:][:m.Cols] }

// words returns the words of some rows of o, in whichever order is cheaper to make.
func (c coder) words(w *parallel.Worker, o *Operand, lines, terms span) Matrix[float32] {
	switch across := o.RowStride == 1 && o.ColStride != 1; {
	case c.engine.quantize != nil && o.scales != nil:
		return c.quads(w, o, lines, terms)
	case c.engine.quantize != nil:
		return c.quantized(w, o, lines, terms)
	case c.engine.wordTerms == 2 && across:
		return c.engine.pairsAcross(w, o, lines, terms)
	case c.engine.wordTerms == 2:
		return c.engine.pairsAlong(w, o, lines, terms)
	case across:
		flipped := o.T()
		return c.floats(w, &flipped, terms, lines).T()
	default:
		return c.floats(w, o, lines, terms)
	}
}

// floats returns a part of o with contiguous rows.
func (c coder) floats(w *parallel.Worker, o *Operand, rows, cols span) Matrix[float32] {
	if o.DType == array.Float32 && !c.rounds && o.ColStride == 1 {
		return partOf[float32](o, rows, cols)
	}
	m := newLines[float32](w, rows.n, cols.n)
	if o.DType == array.Float32 && o.ColStride != 1 {
		Copy(m, partOf[float32](o, rows, cols))
		copied := m.Operand()
		o, rows.start, cols.start = &copied, 0, 0
	}
	for i := range rows.n {
		if x := o.floats(m.row(i), rows.start+i, cols.start); c.rounds && o.DType != array.BFloat16 {
			RoundToBFloat16(m.row(i), x)
		}
	}
	return m
}

// quads returns the words of an int8 operand with contiguous rows.
func (c coder) quads(w *parallel.Worker, o *Operand, lines, terms span) Matrix[float32] {
	m := newLines[float32](w, lines.n, c.engine.lineWords(terms.n))
	for i := range lines.n {
		row := m.row(i)
		clear(row[len(row)-trailerWords-1:]) // What pads a row of a then does not matter.
		row[len(row)-1] = *o.scale((lines.start + i) * o.RowStride)
		dst, x := raw.As[uint8](row)[:terms.n], unsafe.Slice((*uint8)(o.address(lines.start+i, terms.start)), terms.n)
		if c.engine.unsigned {
			add128(dst, x)
		} else {
			copy(dst, x)
		}
	}
	return m
}

// quantized rounds each row to whole steps of its own scale.
func (c coder) quantized(w *parallel.Worker, o *Operand, lines, terms span) Matrix[float32] {
	round := c.engine.quantize
	if c.whole {
		round = c.engine.takeWhole
	}
	return roundRows(w, round, c.floats(w, o, lines, terms), c.engine.lineWords(terms.n))
}

// roundRows returns the lines, of so many words with their trailers, that round makes of the rows of x.
func roundRows(w *parallel.Worker, round func(*sheet), x Matrix[float32], words int) Matrix[float32] {
	m := newLines[float32](w, x.Rows, words)
	var s sheet
	s.operands[0] = RowsOf(m.Data, m.RowStride).operand(m.Rows, m.Cols)
	s.operands[1] = RowsOf(x.Data, x.RowStride).operand(x.Rows, x.Cols)
	s.operands[2] = RowsOf(m.Data[m.Cols-trailerWords:], m.RowStride).operand(m.Rows, trailerWords)
	s.run(round, x.Rows, x.Cols)
	return m
}

// wordsAs is for generic code, which meets words only when T is float32.
func wordsAs[T array.Number](m Matrix[float32]) Matrix[T] {
	return Matrix[T]{raw.As[T](m.Data), m.Rows, m.Cols, m.RowStride, m.ColStride}
}

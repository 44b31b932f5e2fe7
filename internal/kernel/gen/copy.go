package main

import "github.com/mmcloughlin/avo/reg"

// The routines in this file pack a row-major matrix. The Go type transfer
// describes their argument.

const copyParams = "(t *transfer)"

// prefetchRows is how far ahead a copy asks for its source. Rows of a large
// matrix lie on different pages, where hardware prefetch does not follow.
const prefetchRows = 4

// A copier makes each row of words from one or two rows of its source.
type copier struct {
	size, rows int // of the source's elements, and for each row of words
	words      func(t target, rows []vector) vector
}

func plainCopier(e element) copier {
	return copier{e.size, 1, func(_ target, rows []vector) vector { return rows[0] }}
}

// emit fills a field of the Go type copier.
func (c copier) emit(f *file, e *engine, field, name string) {
	e.fill(field, literal("copier", []string{e.add(f, name+"Panels", copyParams, c.panels), e.add(f, name+"Edge", copyParams, c.edge)}))
}

// panels deals each row out to whole panels, dstStride apart.
func (c copier) panels(t target) {
	field, panel := t.fields("transfer"), t.set.panelVectors*t.lanes()
	dstRow, srcRow := t.integer(field("dst")), t.integer(field("src"))
	dstStride, srcStride := t.integer(field("dstStride")), t.integer(field("srcStride"))
	t.repeat("row", t.integer(field("rows")), func() {
		dst, src := t.integer(dstRow), c.cursor(t, srcRow, srcStride)
		t.consume("panel", t.integer(field("cols")), panel, func() {
			for j := 0; j < panel; j += t.lanes() {
				t.store(at(dst, j*t.size), src.read(j, nil), nil)
			}
			src.skip(panel)
			t.increase(dst, dstStride)
		})
		t.increase(dstRow, imm(panel*t.size))
		t.advance(srcRow, srcStride, c.rows)
	})
}

// edge lays rows end to end, each padded with zeros to whole vectors.
func (c copier) edge(t target) {
	field := t.fields("transfer")
	dst, srcRow, srcStride := t.integer(field("dst")), t.integer(field("src")), t.integer(field("srcStride"))
	left := t.remainder(field("cols"), t.lanes())
	last := t.newTail(left)
	t.repeat("row", t.integer(field("rows")), func() {
		src := c.cursor(t, srcRow, srcStride)
		move := func(part *tail) {
			t.store(at(dst, 0), src.read(0, part), nil)
			src.skip(t.lanes())
			t.increase(dst, imm(t.set.width))
		}
		t.consume("vector", t.integer(field("cols")), t.lanes(), func() { move(nil) })
		t.unlessZero(left, func() { move(last) })
		t.advance(srcRow, srcStride, c.rows)
	})
}

// A copyCursor walks along the rows that make one row of words.
type copyCursor struct {
	copier
	t        target
	pointers []reg.Register
	stride   reg.Register
}

func (c copier) cursor(t target, first, stride reg.Register) copyCursor {
	pointers := []reg.Register{t.integer(first)}
	if c.rows == 2 {
		pointers = append(pointers, t.address(indexed(first, stride, 1)))
	}
	return copyCursor{c, t, pointers, stride}
}

// read returns the words from so many columns on. Whole vectors ask for the rows below.
func (c copyCursor) read(col int, part *tail) vector {
	var rows []vector
	for _, pointer := range c.pointers {
		if col*c.size%cacheLine == 0 && part == nil {
			c.t.prefetch(indexed(pointer, c.stride, prefetchRows*c.rows).Offset(col * c.size))
		}
		rows = append(rows, c.t.loadPacked(at(pointer, col*c.size), c.size, part))
	}
	return c.words(c.t, rows)
}

func (c copyCursor) skip(cols int) {
	for _, pointer := range c.pointers {
		c.t.increase(pointer, imm(cols*c.size))
	}
}

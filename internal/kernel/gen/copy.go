package main

// The routines in this file pack a row-major matrix. The Go type transfer
// describes their argument.

const copyParams = "(t *transfer)"

// prefetchRows is how far ahead a copy asks for its source. Rows of a large
// matrix lie on different pages, where hardware prefetch does not follow.
const prefetchRows = 4

func emitCopies(f *file, e *engine) {
	e.fill("copyPanels", e.add(f, "CopyPanels", copyParams, target.copyPanels))
	e.fill("copyEdge", e.add(f, "CopyEdge", copyParams, target.copyEdge))
}

// copyPanels deals each row out to whole panels, dstStride apart.
func (t target) copyPanels() {
	field := t.fields("transfer")
	panelBytes := t.set.panelVectors * t.set.width
	dstRow, srcRow := t.integer(field("dst")), t.integer(field("src"))
	dstStride, srcStride := t.integer(field("dstStride")), t.integer(field("srcStride"))
	t.repeat("row", t.integer(field("rows")), func() {
		dst, src := t.integer(dstRow), t.integer(srcRow)
		t.consume("panel", t.integer(field("cols")), panelBytes/t.size, func() {
			for offset := 0; offset < panelBytes; offset += t.set.width {
				if offset%cacheLine == 0 {
					t.prefetch(indexed(src, srcStride, prefetchRows).Offset(offset))
				}
				t.store(at(dst, offset), t.load(at(src, offset), nil), nil)
			}
			t.increase(src, imm(panelBytes))
			t.increase(dst, dstStride)
		})
		t.increase(dstRow, imm(panelBytes))
		t.increase(srcRow, srcStride)
	})
}

// copyEdge copies rows end to end, each padded with zeros to whole vectors.
func (t target) copyEdge() {
	field := t.fields("transfer")
	dst, srcRow := t.integer(field("dst")), t.integer(field("src"))
	left := t.remainder(field("cols"), t.lanes())
	last := t.newTail(left)
	t.repeat("row", t.integer(field("rows")), func() {
		src := t.integer(srcRow)
		move := func(part *tail) {
			t.store(at(dst, 0), t.load(at(src, 0), part), nil)
			t.increase(src, imm(t.set.width))
			t.increase(dst, imm(t.set.width))
		}
		t.consume("vector", t.integer(field("cols")), t.lanes(), func() { move(nil) })
		t.unlessZero(left, func() { move(last) })
		t.increase(srcRow, field("srcStride"))
	})
}

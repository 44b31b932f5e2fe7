package main

// The routines in this file pack a row-major matrix. The Go type transfer
// describes their argument.

// prefetchRows is how far ahead a copy asks for its source. Rows of a large
// matrix lie on different pages, where hardware prefetch does not follow.
const prefetchRows = 4

func emitCopies(t target, e *engine) {
	e.set("copyPanels", emitCopyPanels(t, e))
	e.set("copyEdge", emitCopyEdge(t, e))
}

// emitCopyPanels deals each row out to whole panels, dstStride apart.
func emitCopyPanels(t target, e *engine) string {
	name := e.declare("CopyPanels", copyParams)
	t.begin(name, copyParams)
	field := t.fields("transfer")
	panelBytes := t.set.panelVectors * t.set.width
	dstRow, srcRow := t.integer(field("dst")), t.integer(field("src"))
	dstStride, srcStride := t.integer(field("dstStride")), t.integer(field("srcStride"))
	t.repeat("row", t.integer(field("rows")), func() {
		dst, src := t.integer(dstRow), t.integer(srcRow)
		t.consume("panel", t.integer(field("cols")), panelBytes/t.size, func() {
			for offset := 0; offset < panelBytes; offset += t.set.width {
				if offset%cacheLine == 0 {
					t.PREFETCHT0(indexed(src, srcStride, prefetchRows).Offset(offset))
				}
				t.store(at(dst, offset), t.load(at(src, offset), nil), nil)
			}
			t.ADDQ(imm(panelBytes), src)
			t.ADDQ(dstStride, dst)
		})
		t.ADDQ(imm(panelBytes), dstRow)
		t.ADDQ(srcStride, srcRow)
	})
	t.end()
	return name
}

// emitCopyEdge copies rows end to end, each padded with zeros to whole vectors.
func emitCopyEdge(t target, e *engine) string {
	name := e.declare("CopyEdge", copyParams)
	t.begin(name, copyParams)
	field := t.fields("transfer")
	dst, srcRow := t.integer(field("dst")), t.integer(field("src"))
	left := t.integer(field("cols"))
	t.ANDQ(imm(t.lanes()-1), left)
	last := t.newTail(left)
	t.repeat("row", t.integer(field("rows")), func() {
		src := t.integer(srcRow)
		move := func(part *tail) {
			t.store(at(dst, 0), t.load(at(src, 0), part), nil)
			t.ADDQ(imm(t.set.width), src)
			t.ADDQ(imm(t.set.width), dst)
		}
		t.consume("vector", t.integer(field("cols")), t.lanes(), func() { move(nil) })
		t.TESTQ(left, left)
		t.JZ(to("copied"))
		move(last)
		t.Label("copied")
		t.ADDQ(field("srcStride"), srcRow)
	})
	t.end()
	return name
}

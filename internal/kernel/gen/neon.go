package main

import (
	"bytes"
	"fmt"
	"strings"
)

// avo does not know arm64, so this file prints the assembly itself.

const (
	neonWidth        = 16
	neonPanelVectors = 4

	// The sums take the vector registers below neonB.
	neonB       = 24 // four registers for a row of a panel
	neonFactors = 28 // four registers for elements of a, used in turn

	// The general registers.
	rTile, rA, rCLeft, rDown, rB, rC, rAcross = "R0", "R1", "R2", "R3", "R4", "R5", "R6"
	rAStep, rBStep, rDepth, rStride, rTemp    = "R7", "R8", "R9", "R10", "R11"
	firstBPointer                             = 12 // one for each panel
	firstRowPointer                           = 19 // one for each row, of a and then of c
)

func generateARM64() error {
	var text bytes.Buffer
	text.WriteString(header + "#include \"go_asm.h\"\n#include \"textflag.h\"\n")
	var engines []*engine
	for _, size := range []int{4, 8} {
		e := &engine{isa: "neon", size: size, lanes: neonWidth / size, panelVectors: neonPanelVectors}
		e.addTiles(func(name string, rows, vectors int) { neonTiler{&text, size, rows, vectors}.emit(name) })
		engines = append(engines, e)
	}
	if err := writeOutput("product_neon_arm64.s", text.Bytes()); err != nil {
		return err
	}
	return writeEngines("engines_arm64.go", engines)
}

// A neonTiler is a tiler for NEON.
type neonTiler struct {
	text                *bytes.Buffer
	size, rows, vectors int
}

func (t neonTiler) line(format string, args ...any) { fmt.Fprintf(t.text, "\t"+format+"\n", args...) }

func (t neonTiler) label(name string) { fmt.Fprintf(t.text, "\n%s:\n", name) }

func (t neonTiler) field(name, register string) {
	t.line("MOVD tile_%s(%s), %s", name, rTile, register)
}

func (t neonTiler) lanes() int { return neonWidth / t.size }

func (t neonTiler) panels() int { return (t.vectors-1)/neonPanelVectors + 1 }

func (t neonTiler) sum(i, j int) int { return i*t.vectors + j }

// element returns the assembler's letter for the element size.
func (t neonTiler) element() string {
	if t.size == 4 {
		return "S"
	}
	return "D"
}

func (t neonTiler) vector(n int) string { return fmt.Sprintf("V%d.%s%d", n, t.element(), t.lanes()) }

func (t neonTiler) list(first, count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = t.vector(first + i)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

func (t neonTiler) repeat(label, count string, body func()) {
	t.label(label)
	body()
	t.line("SUB $1, %s", count)
	t.line("CBNZ %s, %s", count, label)
}

func (t neonTiler) advance(pointer, strideField string, times int) {
	t.field(strideField, rStride)
	t.line("MOVD $%d, %s", times, rTemp)
	t.line("MADD %s, %s, %s, %s", rStride, pointer, rTemp, pointer)
}

// spread points count registers, from first on, at equally spaced addresses.
func (t neonTiler) spread(first, count int, start, strideField string) {
	t.field(strideField, rStride)
	t.line("MOVD %s, R%d", start, first)
	for r := first + 1; r < first+count; r++ {
		t.line("ADD %s, R%d, R%d", rStride, r-1, r)
	}
}

func (t neonTiler) emit(name string) {
	fmt.Fprintf(t.text, "\n// func %s%s\nTEXT ·%[1]s(SB), NOSPLIT, $0-8\n", name, tileParams)
	t.line("MOVD t+0(FP), %s", rTile)
	t.field("a", rA)
	t.field("c", rCLeft)
	t.field("aStep", rAStep)
	t.field("bStep", rBStep)
	t.field("down", rDown)
	t.repeat("down", rDown, func() {
		t.field("b", rB)
		t.field("across", rAcross)
		t.line("MOVD %s, %s", rCLeft, rC)
		t.repeat("across", rAcross, func() {
			t.multiply()
			t.finish()
			t.advance(rB, "bPanel", t.panels())
			t.line("ADD $%d, %s", t.vectors*neonWidth, rC)
		})
		t.advance(rA, "aRow", t.rows)
		t.advance(rCLeft, "cRow", t.rows)
	})
	t.line("RET")
}

func (t neonTiler) multiply() {
	t.spread(firstRowPointer, t.rows, rA, "aRow")
	t.spread(firstBPointer, t.panels(), rB, "bPanel")
	for n := range t.rows * t.vectors {
		t.zero(n)
	}
	t.field("depth", rDepth)
	t.repeat("step", rDepth, func() {
		for panel := range t.panels() {
			count := min(t.vectors, neonPanelVectors)
			t.line("VLD1.P (R%d)(%s), %s", firstBPointer+panel, rBStep, t.list(neonB, count))
			for i := range t.rows {
				factor := neonFactors + i%4
				if panel == 0 {
					t.line("VLD1R.P (R%d)(%s), %s", firstRowPointer+i, rAStep, t.list(factor, 1))
				}
				for j := range count {
					t.addProduct(t.sum(i, panel*neonPanelVectors+j), factor, neonB+j)
				}
			}
		}
	})
}

func (t neonTiler) zero(n int) { t.line("VEOR V%d.B16, V%[1]d.B16, V%[1]d.B16", n) }

func (t neonTiler) addProduct(sum, x, y int) {
	t.line("VFMLA %s, %s, %s", t.vector(x), t.vector(y), t.vector(sum))
}

// finish writes the tile to c. Go's assembler has no vector addition of floats,
// so the old values are multiplied by one and added, which rounds the same.
func (t neonTiler) finish() {
	const old, ones = neonB, neonFactors
	t.line("FMOV%s $1.0, F%d", t.element(), ones)
	t.line("VDUP V%d.%s[0], %s", ones, t.element(), t.vector(ones))
	t.line("MOVBU tile_accumulate(%s), %s", rTile, rTemp)
	t.line("CBZ %s, store", rTemp)
	t.eachVector("added", func(pointer, sum, lane int) {
		if lane == wholeVector {
			t.line("VLD1.P %d(R%d), %s", neonWidth, pointer, t.list(old, 1))
		} else {
			// The other lanes have zero added to them.
			t.zero(old)
			t.line("VLD1.P %d(R%d), V%d.%s[%d]", t.size, pointer, old, t.element(), lane)
		}
		t.addProduct(sum, old, ones)
	})
	t.label("store")
	t.eachVector("stored", func(pointer, sum, lane int) {
		if lane == wholeVector {
			t.line("VST1.P %s, %d(R%d)", t.list(sum, 1), neonWidth, pointer)
		} else {
			t.line("VST1.P V%d.%s[%d], %d(R%d)", sum, t.element(), lane, t.size, pointer)
		}
	})
}

const wholeVector = -1

// eachVector visits the tile's place in c, each row from left to right, and a
// partial last vector lane by lane. visit must move the row's pointer along.
func (t neonTiler) eachVector(end string, visit func(pointer, sum, lane int)) {
	column := func(j, lane int) {
		for i := range t.rows {
			visit(firstRowPointer+i, t.sum(i, j), lane)
		}
	}
	t.spread(firstRowPointer, t.rows, rC, "cRow")
	last := t.vectors - 1
	for j := range last {
		column(j, wholeVector)
	}
	t.field("tail", rTemp)
	t.line("CBNZ %s, %s_lanes", rTemp, end)
	column(last, wholeVector)
	t.line("B %s", end)
	t.label(end + "_lanes")
	for lane := range t.lanes() - 1 {
		column(last, lane)
		t.line("SUB $1, %s", rTemp)
		t.line("CBZ %s, %s", rTemp, end)
	}
	t.label(end)
}

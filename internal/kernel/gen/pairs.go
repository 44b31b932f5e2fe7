package main

// A halver rounds floats to bfloat16.
type halver struct {
	packed func(t target, x vector) vector         // side by side, in the low half of the vector
	paired func(t target, low, high vector) vector // one of each in a lane

	hasInstruction bool // which the set's loops do not count on
}

var (
	byIntegers = halver{target.toBFloat16, func(t target, low, high vector) vector {
		return t.or(t.shiftRight(t.bfloat16(low), 16), t.roundToBFloat16(high))
	}, false}
	byInstruction = halver{func(t target, x vector) vector { return t.convertTwo(x, x) }, func(t target, low, high vector) vector {
		return t.interleaveHalves(t.convertTwo(low, high))
	}, true}
)

func (t target) convertTwo(low, high vector) vector {
	both := t.vector()
	t.encode(vcvtne2ps2bf16.evex(), both, high, low)
	return both
}

// interleaveHalves takes 16 bits from the low and the high half of a vector of AVX-512 in turn.
func (t target) interleaveHalves(x vector) vector {
	var order []byte
	for lane := range t.lanes() {
		order = append(order, byte(lane), 0, byte(t.lanes()+lane), 0)
	}
	m := t.machine.(x86)
	return m.binary(m.VPERMW, m.table("interleavedHalves", order), x)
}

// emitPairing emits the routines that make the words of an engine for bfloat16.
func (h halver) emitPairing(f *file, e *engine) {
	if h.hasInstruction {
		e.fill("toBFloat16", e.add(f, "ToBFloat16", loopParams, func(t target) { resized("", 4, 2, h.packed).emit(t, inTurn(4)) }))
		transforms := func(field, suffix string, from coding) {
			add := func(name string, m [][]float64) string {
				row := func(r *rowWriter) { r.transformBetween(m, from, coding{2, h.packed}) }
				return "op" + name + ": " + e.add(f, name+suffix, "(t *sheet)", rowLoop{operands: 2, row: row}.emit)
			}
			e.fill(field, literal("[rowOpCount]func(*sheet)", []string{add("WinogradInput", inputTransform), add("WinogradGrad", gradTransform)}))
		}
		transforms("rowLoops", "", coding{4, unchanged})
		transforms("halfRowLoops", "OfHalves", coding{2, target.fromBFloat16})
	}
	e.fill("halveRows", e.add(f, "HalveRows", "(t *sheet)", rowLoop{operands: 2, row: h.halveRow}.emit))
	copier{4, 2, func(t target, rows []vector) vector { return h.paired(t, rows[0], rows[1]) }}.emit(f, e, "pairFloats", "Floats")
	copier{2, 2, func(t target, rows []vector) vector {
		return t.or(t.widen(rows[0], 2, false), t.fromBFloat16(rows[1]))
	}}.emit(f, e, "pairHalves", "Halves")
}

func (h halver) halveRow(r *rowWriter) {
	to, from := slice{r.integer(r.pointers[0]), 2}, slice{r.integer(r.pointers[1]), r.size}
	r.sweep(r.integer(r.field("cols")), inTurn(4), r.stepper(to, from), func(p position) { r.write(to, p, h.packed(r.target, r.read(from, p))) })
}

package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/reg"
)

const sheetParams = "(t *sheet)"

// A rowLoop is a routine that visits the rows of its operands together. The Go
// type sheet describes its argument.
type rowLoop struct {
	name     string
	operands int
	row      func(r *rowWriter)
}

var rowLoops = []rowLoop{
	{"AddRows", 2, func(r *rowWriter) { r.update(func(p position) op { return r.add(r.get(0, p), r.get(1, p)) }) }},
	{"CopyRows", 2, func(r *rowWriter) { r.update(func(p position) op { return r.get(1, p) }) }},
	{"MaxRows", 2, (*rowWriter).raise},
	{"MulAddRows", 3, func(r *rowWriter) {
		r.update(func(p position) op { return r.add(r.get(0, p), r.mul(r.get(1, p), r.get(2, p))) })
	}},
	{"RouteRows", 4, (*rowWriter).route},
	{"SoftmaxGradRows", 3, (*rowWriter).softmaxGrad},
	{"LayerNormRows", 5, func(r *rowWriter) { r.norm(true) }},
	{"RMSNormRows", 5, func(r *rowWriter) { r.norm(false) }},
	{"LayerNormGradRows", 7, func(r *rowWriter) { r.normGrad(true) }},
	{"RMSNormGradRows", 7, func(r *rowWriter) { r.normGrad(false) }},
	{"WinogradInput", 2, func(r *rowWriter) { r.transform(inputTransform) }},
	{"WinogradOutput", 2, func(r *rowWriter) { r.transform(outputTransform) }},
	{"WinogradGrad", 2, func(r *rowWriter) { r.transform(gradTransform) }},
	{"WinogradWeights", 2, func(r *rowWriter) { r.transform(weightTransform) }},
	{"WinogradTaps", 2, func(r *rowWriter) { r.transform(tapTransform) }},
}

var float32RowLoops = []rowLoop{
	{"PeakRows", 2, (*rowWriter).peak},
	{"ExpRows", 4, (*rowWriter).exponentials},
	{"DivideRows", 2, (*rowWriter).divide},
}

func emitRowLoops(t target, e *engine) {
	loops := rowLoops
	if t.size == 4 {
		loops = append(loops, float32RowLoops...)
	}
	var table []string
	for _, loop := range loops {
		t.begin(e.declare(loop.name, sheetParams), sheetParams)
		emitRowLoop(t, loop)
		t.end()
		table = append(table, "op"+loop.name+": "+e.name(loop.name))
	}
	e.set("rowLoops", literal("[rowOpCount]func(*sheet)", table))
}

// A rowWriter emits the code for one row.
type rowWriter struct {
	target
	field    func(string) mem
	pointers []reg.Register // to the current row of each operand
	offset   reg.Register   // of the current vector in its row
	passes   int
}

func emitRowLoop(t target, loop rowLoop) {
	const operandBytes, strideOffset = 16, 8
	r := &rowWriter{target: t, field: t.fields("sheet")}
	for i := range loop.operands {
		r.pointers = append(r.pointers, t.integer(r.field("operands").Offset(i*operandBytes)))
	}
	t.repeat("row", t.local(r.field("rows")), func() {
		loop.row(r)
		for i, pointer := range r.pointers {
			t.ADDQ(r.field("operands").Offset(i*operandBytes+strideOffset), pointer)
		}
	})
}

// pass visits the row a vector at a time. The last vector is masked.
func (r *rowWriter) pass(unroll int, visit func(position)) {
	r.passes++
	label := func(name string) string { return fmt.Sprintf("%s%d", name, r.passes) }
	left := r.integer(r.field("cols"))
	r.offset = r.integer(imm(0))
	whole := func(name string, vectors int) {
		r.consume(label(name), left, vectors*r.lanes(), func() {
			visitSlot := func(slot int) { visit(position{slot: slot, offset: slot * r.set.width}) }
			if unroll == longUnroll {
				r.interleave(vectors, visitSlot)
			} else {
				for slot := range vectors {
					visitSlot(slot)
				}
			}
			r.ADDQ(imm(vectors*r.set.width), r.offset)
		})
	}
	if unroll > 1 {
		whole("unrolled", unroll)
	}
	whole("single", 1)
	r.TESTQ(left, left)
	r.JZ(to(label("done")))
	visit(position{tail: r.newTail(left)})
	r.Label(label("done"))
}

func (r *rowWriter) element(operand int, p position) mem {
	return indexed(r.pointers[operand], r.offset, 1).Offset(p.offset)
}

func (r *rowWriter) get(operand int, p position) vector { return r.load(r.element(operand, p), p.tail) }

func (r *rowWriter) put(operand int, p position, v op) { r.store(r.element(operand, p), v, p.tail) }

// scalar returns the first element of an operand's row in every lane.
func (r *rowWriter) scalar(operand int) vector { return r.broadcast(at(r.pointers[operand], 0)) }

// update writes each vector of operand 0.
func (r *rowWriter) update(value func(position) op) {
	r.pass(2, func(p position) { r.put(0, p, value(p)) })
}

// totals combines each of count terms along the row, and returns the results in every lane.
func (r *rowWriter) totals(count, unroll int, identity mem, combine func(x, y op) vector, terms func(position) []vector) []vector {
	partials := make([][]vector, count)
	for i := range partials {
		for range unroll {
			partials[i] = append(partials[i], r.load(identity, nil))
		}
	}
	r.pass(unroll, func(p position) {
		for i, x := range terms(p) {
			if p.tail != nil {
				x = r.choose(p.tail.mask, x, identity)
			}
			r.VMOVUPS(combine(x, partials[i][p.slot]), partials[i][p.slot])
		}
	})
	results := make([]vector, count)
	for i, left := range partials {
		for len(left) > 1 {
			left = append(left[2:], combine(left[0], left[1]))
		}
		results[i] = r.fold(left[0], combine)
	}
	return results
}

func (r *rowWriter) sum(unroll int, term func(position) vector) vector {
	return r.totals(1, unroll, r.constant(0), r.add, func(p position) []vector { return []vector{term(p)} })[0]
}

// raise keeps a NaN that is there, as the second operand, and sets all bits for a new one.
func (r *rowWriter) raise() {
	r.update(func(p position) op {
		x := r.get(1, p)
		greater, isNaN := r.maxOrSecond(x, r.get(0, p)), r.compare(x, unordered, x)
		if r.set == avx2 {
			return r.or(greater, isNaN)
		}
		return r.choose(isNaN, x, greater)
	})
}

func (r *rowWriter) route() {
	const dst, left, x, greatest = 0, 1, 2, 3
	r.pass(2, func(p position) {
		g, v := r.get(left, p), r.get(x, p)
		moved := r.or(r.keep(r.compare(v, equal, r.get(greatest, p)), g), r.keep(r.compare(v, unordered, v), g))
		r.put(dst, p, r.add(r.get(dst, p), moved))
		r.put(left, p, r.binary(r.VXORPS, g, moved))
	})
}

// peak skips NaNs, which reach the sum of the exponentials all the same.
func (r *rowWriter) peak() {
	const dst, x = 0, 1
	peak := r.totals(1, 2, r.constant(-math.MaxFloat32), r.maxOrSecond, func(p position) []vector { return []vector{r.get(x, p)} })[0]
	r.VMOVSS(peak.AsX(), at(r.pointers[dst], 0))
}

func (r *rowWriter) exponentials() {
	const dst, x, peaks, sums = 0, 1, 2, 3
	peak, sum := r.scalar(peaks), r.zero()
	r.pass(longUnroll, func(p position) {
		e := r.flushedExp(r.sub(r.get(x, p), peak))
		r.put(dst, p, e)
		if p.tail != nil {
			e = r.keep(p.tail.mask, e)
		}
		r.VADDPS(e, sum, sum)
	})
	r.VMOVSS(r.atLeast(r.fold(sum, r.add), 1).AsX(), at(r.pointers[sums], 0))
}

func (r *rowWriter) divide() {
	share := r.div(r.constant(1), r.scalar(1))
	r.update(func(p position) op { return r.mul(r.get(0, p), share) })
}

func (r *rowWriter) softmaxGrad() {
	const g, y = 1, 2
	mean := r.sum(2, func(p position) vector { return r.mul(r.get(g, p), r.get(y, p)) })
	r.update(func(p position) op { return r.mul(r.sub(r.get(g, p), mean), r.get(y, p)) })
}

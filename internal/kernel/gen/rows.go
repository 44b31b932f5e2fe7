package main

import "github.com/mmcloughlin/avo/reg"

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
	{"PeakRows", 2, (*rowWriter).peak},
	{"ExpRows", 4, (*rowWriter).exponentials},
	{"DivideRows", 2, (*rowWriter).divide},
	{"SoftmaxGradRows", 3, (*rowWriter).softmaxGrad},
	{"LayerNormRows", 5, func(r *rowWriter) { r.norm(true) }},
	{"RMSNormRows", 5, func(r *rowWriter) { r.norm(false) }},
	{"LayerNormGradRows", 7, func(r *rowWriter) { r.normGrad(true) }},
	{"RMSNormGradRows", 7, func(r *rowWriter) { r.normGrad(false) }},
	{"DeviationRows", 4, (*rowWriter).deviations},
	{"DeviationGradRows", 7, (*rowWriter).deviations},
	{"RescaleRows", 5, (*rowWriter).rescale},
	{"RescaleGradRows", 7, (*rowWriter).rescale},
	{"WinogradInput", 2, func(r *rowWriter) { r.transform(inputTransform) }},
	{"WinogradOutput", 2, func(r *rowWriter) { r.transform(outputTransform) }},
	{"WinogradGrad", 2, func(r *rowWriter) { r.transform(gradTransform) }},
	{"WinogradWeights", 2, func(r *rowWriter) { r.transform(weightTransform) }},
	{"WinogradTaps", 2, func(r *rowWriter) { r.transform(tapTransform) }},
}

func emitRowLoops(f *file, e *engine) {
	table := []string{"opFilterRows: " + e.add(f, "FilterRows", "(t *sheet)", target.filter)}
	for _, l := range rowLoops {
		table = append(table, "op"+l.name+": "+e.add(f, l.name, "(t *sheet)", l.emit))
	}
	e.fill("rowLoops", literal("[rowOpCount]func(*sheet)", table))
}

// A rowWriter emits the code for one row.
type rowWriter struct {
	target
	field    func(string) mem
	pointers []reg.Register // to the current row of each operand
	offset   reg.Register   // of the current vector in its row
}

const operandBytes, strideOffset = 16, 8

func sheetOperand(field func(string) mem, i int) mem {
	return field("operands").Offset(i * operandBytes)
}

func (l rowLoop) emit(t target) {
	r := &rowWriter{target: t, field: t.fields("sheet")}
	for i := range l.operands {
		r.pointers = append(r.pointers, t.integer(sheetOperand(r.field, i)))
	}
	t.repeat("row", t.local(r.field("rows")), func() {
		l.row(r)
		for i, pointer := range r.pointers {
			t.increase(pointer, sheetOperand(r.field, i).Offset(strideOffset))
		}
	})
}

// pass is the sweeper over the row.
func (r *rowWriter) pass(u unrolling, visit func(position)) {
	r.offset = r.integer(imm(0))
	r.sweep(r.integer(r.field("cols")), u, r.stepper(slice{r.offset, r.size}), visit)
}

func (r *rowWriter) element(operand int, p position) mem {
	return indexed(r.pointers[operand], r.offset, 1).Offset(p.index * r.size)
}

func (r *rowWriter) get(operand int, p position) vector { return r.load(r.element(operand, p), p.tail) }

// streamed is get for an operand whose rows go through memory in order. It asks for what comes later.
func (r *rowWriter) streamed(operand int, p position) vector {
	r.askAhead(operand, p)
	return r.get(operand, p)
}

func (r *rowWriter) askAhead(operand int, p position) {
	const distance = 4096
	if p.index*r.size%cacheLine == 0 {
		r.prefetch(r.element(operand, p).Offset(distance))
	}
}

func (r *rowWriter) put(operand int, p position, v op) { r.store(r.element(operand, p), v, p.tail) }

// scalar returns the first element of an operand's row in every lane.
func (r *rowWriter) scalar(operand int) vector { return r.broadcast(at(r.pointers[operand], 0)) }

// update writes each vector of operand 0.
func (r *rowWriter) update(value func(position) op) {
	r.pass(inTurn(2), func(p position) { r.put(0, p, value(p)) })
}

func (r *rowWriter) sum(vectors int, term func(position) vector) vector {
	return r.total(r.pass, inTurn(vectors), r.summing(), term)
}

func (r *rowWriter) twoSums(terms func(position) []vector) []vector {
	return r.totals(r.pass, inTurn(2), r.summing(), 2, terms)
}

func (r *rowWriter) raise() {
	r.update(func(p position) op {
		x := r.streamed(1, p)
		return r.nanWhere(r.isNaN(x), r.raised(r.get(0, p), x))
	})
}

func (r *rowWriter) route() {
	const dst, left, x, greatest = 0, 1, 2, 3
	r.pass(inTurn(2), func(p position) {
		g, v := r.get(left, p), r.streamed(x, p)
		moved := r.keep(r.either(r.compare(v, equal, r.get(greatest, p)), r.isNaN(v)), g)
		r.put(dst, p, r.add(r.get(dst, p), moved))
		r.put(left, p, r.xor(g, moved))
	})
}

// peak skips NaNs, which reach the sum of the exponentials all the same.
func (r *rowWriter) peak() {
	const dst, x = 0, 1
	peak := r.total(r.pass, inTurn(2), reducer{r.constant(-r.greatest()), r.maxSkippingNaN}, func(p position) vector { return r.get(x, p) })
	r.storeFirst(at(r.pointers[dst], 0), peak)
}

func (r *rowWriter) exponentials() {
	const dst, x, peaks, sums = 0, 1, 2, 3
	peak, sum := r.scalar(peaks), r.zero()
	r.pass(abreast(3), func(p position) {
		e := r.flushedExp(r.sub(r.get(x, p), peak))
		r.put(dst, p, e)
		if p.tail != nil {
			e = r.keep(r.lanesOf(p.tail), e)
		}
		r.addTo(sum, e)
	})
	r.storeFirst(at(r.pointers[sums], 0), r.atLeast(r.fold(sum, r.add), 1))
}

func (r *rowWriter) divide() {
	share := r.reciprocal(r.scalar(1))
	r.update(func(p position) op { return r.mul(r.get(0, p), share) })
}

func (r *rowWriter) softmaxGrad() {
	const g, y = 1, 2
	mean := r.sum(2, func(p position) vector { return r.mul(r.get(g, p), r.get(y, p)) })
	r.update(func(p position) op { return r.mul(r.sub(r.get(g, p), mean), r.get(y, p)) })
}

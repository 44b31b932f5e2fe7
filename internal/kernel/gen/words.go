package main

import "math"

// A multiplier is an instruction that multiplies the terms in two words of four
// bytes, and adds all the products to a lane. The Go file words.go has the layouts.
type multiplier struct {
	name        string
	terms       int // in a word: 2 of bfloat16, or 4 of int8
	multiplyAdd func(t target, sum, a, b vector)

	halver halver // for bfloat16

	// For int8: the greatest magnitude in a, and whether b is unsigned, with 128 added.
	levels   float64
	unsigned bool

	// split has tiles keep each sum in two vectors; see split.go.
	split bool
}

func encoded(e encoding) func(t target, sum, a, b vector) {
	return func(t target, sum, a, b vector) { t.encode(e, sum, b, a) }
}

// A stand-in is for tests on a CPU that lacks an instruction: it differs in that one alone.
var multipliers = map[*instructionSet][]multiplier{
	avx512: {
		{name: "Pairs", terms: 2, multiplyAdd: encoded(vdpbf16ps.evex()), halver: byInstruction},
		{name: "PairsStandIn", terms: 2, multiplyAdd: target.addPairsByHalves, halver: byIntegers},
		{name: "Quads", terms: 4, multiplyAdd: encoded(vpdpbusd.evex()), levels: 127, unsigned: true},
	},
	avx2: {
		// VPMADDUBSW adds two products in 16 bits, which 2·255·63 cannot overflow.
		{name: "Quads", terms: 4, multiplyAdd: target.addQuadsByPairs, levels: 63, unsigned: true},
		{name: "SplitQuads", terms: 4, multiplyAdd: target.addQuadsByPairs, levels: 63, unsigned: true, split: true},
		{name: "VNNIQuads", terms: 4, multiplyAdd: encoded(vpdpbusd.vex()), levels: 127, unsigned: true},
		{name: "VNNIQuadsStandIn", terms: 4, multiplyAdd: target.addQuadsByAVX512, levels: 127, unsigned: true},
	},
	neon: {
		{name: "Pairs", terms: 2, multiplyAdd: encoded(bfdot), halver: byIntegers},
		{name: "Quads", terms: 4, multiplyAdd: encoded(sdot), levels: 127},
	},
}

func (t target) addQuadsByAVX512(sum, a, b vector) { t.code.VPDPBUSD(a, b, sum) }

// addPairsByHalves does what Intel's manual says VDPBF16PS does, in its order.
func (t target) addPairsByHalves(sum, a, b vector) {
	const highHalf = constant(0xffff0000)
	t.addProduct(sum, t.and(a, highHalf), t.and(b, highHalf))
	t.addProduct(sum, t.shiftLeft(a, 16), t.shiftLeft(b, 16))
}

const twoOnes = constant(0x00010001)

func (t target) addQuadsByPairs(sum, a, b vector) {
	m := t.machine.(x86)
	pairs := m.binary(m.VPMADDUBSW, b, a)
	m.VPADDD(m.binary(m.VPMADDWD, pairs, twoOnes), sum, sum)
}

// emitWords emits an engine for each of the set's multipliers, and returns their Go source.
func emitWords(f *file) (source string) {
	for _, m := range multipliers[f.set] {
		e := &engine{set: f.set, element: element{m.name, 4}}
		emitProducts(f, e, &m)
		e.fill("wordTerms", m.terms)
		if m.terms == 2 {
			m.halver.emitPairing(f, e)
		} else {
			e.fill("quantize", e.add(f, "Quantize", "(t *sheet)", rowLoop{operands: 3, row: m.rounding(1)}.emit))
			e.fill("unsigned", m.unsigned)
		}
		if m.levels == math.MaxInt8 {
			e.fill("takeWhole", e.add(f, "TakeWhole", "(t *sheet)", rowLoop{operands: 3, row: m.takeWhole}.emit))
		}
		if m.unsigned {
			e.fill("nibbleDots", literal("[]func(*storedTile)", []string{e.add(f, "NibbleDots", storedParams, func(t target) { m.emitNibbleDots(t, false) })}))
			e.fill("spreadNibbleDots", literal("[]func(*storedTile)", []string{e.add(f, "SpreadNibbleDots", storedParams, func(t target) { m.emitNibbleDots(t, true) })}))
		}
		source += e.source()
	}
	return source
}

func (m multiplier) rounding(size int) func(*rowWriter) {
	return func(r *rowWriter) { m.quantize(r, size) }
}

// The operands of the routines that make lines.
const lineWords, lineFloats, lineTrailer = 0, 1, 2

// quantize rounds a row to integers of so many bytes, and writes its trailer.
func (m multiplier) quantize(r *rowWriter, size int) {
	peak := r.total(r.pass, inTurn(4), reducer{0, r.maxMagnitude}, func(p position) vector { return r.abs(r.get(lineFloats, p)) })
	// A tiny peak would make the factor infinite, so its row takes fewer steps. An infinite one makes it zero, and the product NaN.
	r.storeFirst(at(r.pointers[lineTrailer], 4), r.atLeast(r.div(peak, r.constant(m.levels)), 1/math.MaxFloat32))
	m.writeSteps(r, size, r.atMost(r.div(r.constant(m.levels), peak), math.MaxFloat32))
}

// takeWhole is quantize for a row that holds the values of int8 already.
func (m multiplier) takeWhole(r *rowWriter) {
	one := r.add(r.zero(), r.constant(1))
	r.storeFirst(at(r.pointers[lineTrailer], 4), one)
	m.writeSteps(r, 1, one)
}

func (m multiplier) writeSteps(r *rowWriter, size int, factor vector) {
	to, from, total := slice{r.integer(r.pointers[lineWords]), size}, slice{r.integer(r.pointers[lineFloats]), r.size}, r.zero()
	r.sweep(r.integer(r.field("cols")), inTurn(4), r.stepper(to, from), func(p position) {
		steps := r.subIntegers(r.fma(r.read(from, p), factor, r.rounder(0)), r.rounder(0))
		r.write(to, p, r.narrow(steps, size))
		if m.unsigned {
			r.assign(total, r.subIntegers(total, steps))
		}
	})
	r.storeFirst(at(r.pointers[lineTrailer], 0), r.shiftLeft(r.fold(total, r.addIntegers), 7))
}

// scaleSums turns sums of integers into floats, by the trailers that the cursors have reached.
func (t tiler) scaleSums(sums [][]vector, a, b cursor) {
	for i := range sums {
		correction := a.element(i)
		for _, sum := range sums[i] {
			t.assign(sum, t.toFloat(t.addIntegers(sum, correction)))
		}
	}
	a.next()
	b.next()
	for i := range sums {
		scale := a.element(i)
		for j, sum := range sums[i] {
			t.assign(sum, t.mul(sum, t.mul(scale, t.vectorOf(b, j))))
		}
	}
}

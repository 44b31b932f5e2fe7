package main

import "github.com/mmcloughlin/avo/reg"

// The shapes of loops over a run of elements, which slices and rows share.

// A position is one vector's place in a run.
type position struct {
	slot  int   // which of the unrolled vectors it is
	index int   // of its first element, from that of slot 0
	tail  *tail // nil for a whole vector
}

// An unrolling says how many vectors a turn of a loop takes, and whether their
// instructions alternate, which suits long formulas but takes more registers.
type unrolling struct {
	vectors int
	abreast bool
}

func inTurn(vectors int) unrolling  { return unrolling{vectors, false} }
func abreast(vectors int) unrolling { return unrolling{vectors, true} }

// A sweeper visits each position of a run.
type sweeper func(u unrolling, visit func(position))

// walk takes n elements: several vectors at a time, then one, and then a tail,
// which so gets the same arithmetic as the rest. A turn of several may jump to
// the label fewer, before it has had any effect.
func (t target) walk(n reg.Register, vectors int, step func(elements int), turn func(positions []position, fewer string)) {
	if vectors > 1 {
		t.walkWhole("unrolled", n, vectors, step, turn)
	}
	t.walkWhole("single", n, 1, step, turn)
	t.unlessZero(n, func() { turn([]position{{tail: t.newTail(n)}}, "") })
}

// walkWhole is the part of walk that takes so many vectors at a time.
func (t target) walkWhole(name string, n reg.Register, vectors int, step func(elements int), turn func(positions []position, fewer string)) {
	positions, fewer := make([]position, vectors), t.newLabel("fewer")
	for slot := range positions {
		positions[slot] = position{slot: slot, index: slot * t.lanes()}
	}
	t.consume(name, n, vectors*t.lanes(), func() {
		turn(positions, fewer)
		step(vectors * t.lanes())
	})
	t.label(fewer)
}

func (t target) sweep(n reg.Register, u unrolling, step func(elements int), visit func(position)) {
	t.walk(n, u.vectors, step, func(positions []position, _ string) {
		if u.abreast {
			t.interleave(len(positions), func(i int) { visit(positions[i]) })
			return
		}
		for _, p := range positions {
			visit(p)
		}
	})
}

// A slice is a pointer that moves along elements of some size.
type slice struct {
	pointer reg.Register
	size    int
}

func (t target) slice(param string) slice { return slice{t.param(param), t.size} }

func (t target) read(s slice, p position) vector {
	return t.loadPacked(at(s.pointer, p.index*s.size), s.size, p.tail)
}

func (t target) write(s slice, p position, v op) {
	t.storePacked(at(s.pointer, p.index*s.size), v, s.size, p.tail)
}

func (t target) stepper(slices ...slice) func(elements int) {
	return func(elements int) {
		for _, s := range slices {
			t.increase(s.pointer, imm(elements*s.size))
		}
	}
}

// along returns the sweeper over the slices, whose length is the parameter n.
func (t target) along(slices ...slice) sweeper {
	return func(u unrolling, visit func(position)) { t.sweep(t.param("n"), u, t.stepper(slices...), visit) }
}

// A reducer is an operation and its identity. The total so far is its second operand.
type reducer struct {
	identity constant
	combine  func(x, total op) vector
}

func (t target) summing() reducer { return reducer{0, t.add} }

// totals combines each of count terms along a run, and returns the results in
// every lane. It keeps one partial result for each unrolled vector.
func (t target) totals(over sweeper, u unrolling, r reducer, count int, terms func(position) []vector) []vector {
	partials := make([][]vector, count)
	for i := range partials {
		for range u.vectors {
			partials[i] = append(partials[i], t.copy(r.identity))
		}
	}
	over(u, func(p position) {
		for i, x := range terms(p) {
			if p.tail != nil {
				x = t.choose(t.lanesOf(p.tail), x, r.identity)
			}
			t.assign(partials[i][p.slot], r.combine(x, partials[i][p.slot]))
		}
	})
	results := make([]vector, count)
	for i, left := range partials {
		for len(left) > 1 {
			left = append(left[2:], r.combine(left[0], left[1]))
		}
		results[i] = t.fold(left[0], r.combine)
	}
	return results
}

func (t target) total(over sweeper, u unrolling, r reducer, term func(position) vector) vector {
	return t.totals(over, u, r, 1, func(p position) []vector { return []vector{term(p)} })[0]
}

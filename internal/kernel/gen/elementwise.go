package main

import (
	"cmp"
	"slices"
)

const loopParams = "(dst, a, b, c *byte, n int)"

// A loop is a routine with the parameters of the Go type loop.
type loop struct {
	name     string
	size     int // of a lane, if that is not the size of the element type
	versions []func(target)
}

// A formula computes one vector of results from its operands.
type formula func(t target, in []vector) op

// An elementwise loop applies a formula to slices, which are at a, b and c, and
// then to scalars, which lie side by side at c. The elements of a slice are
// packed if they are smaller than a lane.
type elementwise struct {
	name    string
	result  int   // the size of its elements; wholeLane for that of the element type
	slices  []int // likewise
	scalars int
	formula formula
}

const wholeLane = 0

func mixed(name string, slices, scalars int, f formula) elementwise {
	return elementwise{name, wholeLane, make([]int, slices), scalars, f}
}

func unary(name string, f func(t target, x op) vector) elementwise {
	return mixed(name, 1, 0, func(t target, in []vector) op { return f(t, in[0]) })
}

func binary(name string, f func(t target, x, y op) vector) elementwise {
	return mixed(name, 2, 0, func(t target, in []vector) op { return f(t, in[0], in[1]) })
}

func ternary(name string, f func(t target, a, b, c op) vector) elementwise {
	return mixed(name, 3, 0, func(t target, in []vector) op { return f(t, in[0], in[1], in[2]) })
}

// resized returns a loop from elements of one size to those of another.
func resized(name string, from, result int, f func(t target, x vector) vector) elementwise {
	return elementwise{name, result, []int{from}, 0, func(t target, in []vector) op { return f(t, in[0]) }}
}

// short returns the loops of formulas that take a few instructions.
func short(formulas ...elementwise) (loops []loop) {
	for _, e := range formulas {
		loops = append(loops, loop{e.name, slices.Max(append([]int{e.result}, e.slices...)), []func(target){
			func(t target) { e.emit(t, inTurn(4)) },
		}})
	}
	return loops
}

// long returns loops that work on as many vectors at once as the registers hold.
func long(formulas ...elementwise) (loops []loop) {
	for _, e := range formulas {
		loops = append(loops, widest(e.name, func(t target, vectors int) { e.emit(t, abreast(vectors)) }))
	}
	return loops
}

func widest(name string, emit func(t target, vectors int)) loop {
	l := loop{name: name}
	for fewer := range avx512.mostAbreast {
		l.versions = append(l.versions, func(t target) { emit(t, max(t.set.mostAbreast-fewer, 1)) })
	}
	return l
}

// operands returns the slices of a loop, and a function that reads all its operands at a position.
func (e elementwise) operands(t target) (dst slice, inputs []slice, read func(position) []vector) {
	for i, size := range e.slices {
		inputs = append(inputs, slice{t.param([]string{"a", "b", "c"}[i]), cmp.Or(size, t.size)})
	}
	var scalars []vector
	for i := range e.scalars {
		scalars = append(scalars, t.broadcast(at(t.param("c"), i*t.size)))
	}
	return slice{t.param("dst"), cmp.Or(e.result, t.size)}, inputs, func(p position) (in []vector) {
		for _, input := range inputs {
			in = append(in, t.read(input, p))
		}
		return append(in, scalars...)
	}
}

func (e elementwise) emit(t target, u unrolling) {
	dst, inputs, read := e.operands(t)
	t.along(append(inputs, dst)...)(u, func(p position) { t.write(dst, p, e.formula(t, read(p))) })
}

// partial returns the loop of a formula that fails for some rare operands, which
// its mask picks. The loop stops after the first vector that has such lanes,
// leaves those as they are in dst, and fills in the Go struct pause at c.
func partial(name string, slices int, f func(t target, in []vector) (result vector, rare op)) loop {
	return widest(name, func(t target, vectors int) {
		dst, inputs, read := mixed(name, slices, 0, nil).operands(t)
		n, pause, stopped := t.param("n"), t.param("c"), t.newLabel("stopped")
		t.walk(n, vectors, t.stepper(append(inputs, dst)...), func(positions []position, fewer string) {
			results, masks := make([]vector, len(positions)), make([]op, len(positions))
			t.interleave(len(positions), func(i int) { results[i], masks[i] = f(t, read(positions[i])) })
			rare := masks[0]
			for _, mask := range masks[1:] {
				rare = t.either(rare, mask)
			}
			marks := t.marks(rare)
			if len(positions) > 1 {
				t.jumpIf(marks, isNot, 0, fewer)
			} else {
				t.unlessZero(marks, func() {
					t.write(dst, positions[0], t.choose(rare, t.read(dst, positions[0]), results[0]))
					t.storeInteger(fieldOf(pause, "pause", "left"), n)
					t.storeInteger(fieldOf(pause, "pause", "marks"), marks)
					t.jump(stopped)
				})
			}
			for i, p := range positions {
				t.write(dst, p, results[i])
			}
		})
		t.label(stopped)
	})
}

package main

import "github.com/mmcloughlin/avo/reg"

const adamParams = "(t *adamOperands, n int)"

// emitAdam emits the loop of the Go function Adam.
func emitAdam(t target, e *engine) {
	const value, mean, square, pointerBytes = 0, 1, 2, 8
	e.set("adam", e.declare("Adam", adamParams))
	t.begin(e.name("Adam"), adamParams)
	field := t.fields("adamOperands")
	var factors [4]vector
	first := t.integer(field("factors"))
	for i := range factors {
		factors[i] = t.broadcast(at(first, i*t.size))
	}
	var dst, src [3]reg.Register
	for i := range dst {
		dst[i], src[i] = t.integer(field("dst").Offset(i*pointerBytes)), t.integer(field("src").Offset(i*pointerBytes))
	}
	grad, eps, size := t.integer(field("grad")), t.integer(field("eps")), t.integer(field("size"))
	t.sweep(append(append(dst[:], src[:]...), grad, eps, size), longestUnroll, func(p position) {
		var next [3]vector
		g := t.read(grad, p)
		next[mean] = t.add(t.mul(t.read(src[mean], p), factors[0]), t.mul(g, factors[1]))
		next[square] = t.add(t.mul(t.read(src[square], p), factors[2]), t.mul(t.mul(g, g), factors[3]))
		direction := t.div(next[mean], t.add(t.sqrt(next[square]), t.read(eps, p)))
		next[value] = t.sub(t.read(src[value], p), t.mul(direction, t.read(size, p)))
		for i, v := range next {
			t.store(at(dst[i], p.offset), v, p.tail)
		}
	})
	t.end()
}

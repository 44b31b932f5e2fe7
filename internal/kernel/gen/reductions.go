package main

import "math"

// The order of a sum depends on its unrolling, so that is the same for all instruction sets.
var reductions = []loop{
	reduction("Sum", func(t target) vector {
		x := t.slice("a")
		return t.total(t.along(x), inTurn(4), t.summing(), func(p position) vector { return t.read(x, p) })
	}),
	reduction("Dot", func(t target) vector {
		a, b := t.slice("a"), t.slice("b")
		return t.total(t.along(a, b), inTurn(4), t.summing(), func(p position) vector { return t.mul(t.read(a, p), t.read(b, p)) })
	}),
	reduction("MaxOf", func(t target) vector {
		x := t.slice("a")
		return t.total(t.along(x), abreast(3), reducer{t.constant(math.Inf(-1)), t.max}, func(p position) vector { return t.read(x, p) })
	}),
	reduction("MaxAbs", func(t target) vector {
		x := t.slice("a")
		return t.total(t.along(x), inTurn(4), reducer{0, t.maxMagnitude}, func(p position) vector { return t.abs(t.read(x, p)) })
	}),
	reduction("ExpSum", func(t target) vector {
		dst, x, shift := t.slice("dst"), t.slice("a"), t.broadcast(at(t.param("b"), 0))
		return t.total(t.along(dst, x), abreast(3), t.summing(), func(p position) vector {
			e := t.flushedExp(t.sub(t.read(x, p), shift))
			t.write(dst, p, e)
			return e
		})
	}),
}

// reduction returns a loop that writes its total to *c.
func reduction(name string, total func(target) vector) loop {
	return loop{name: name, versions: []func(target){func(t target) {
		result := total(t)
		t.storeFirst(at(t.param("c"), 0), result)
	}}}
}

package main

// emitAdam emits the loop of the Go function Adam.
func emitAdam(f *file, e *engine) {
	e.fill("adam", e.add(f, "Adam", "(t *adamOperands, n int)", target.adam))
}

func (t target) adam() {
	const value, mean, square, pointerBytes = 0, 1, 2, 8
	field := t.fields("adamOperands")
	sliceAt := func(name string, i int) slice { return slice{t.integer(field(name).Offset(i * pointerBytes)), t.size} }
	var factors [4]vector
	first := t.integer(field("factors"))
	for i := range factors {
		factors[i] = t.broadcast(at(first, i*t.size))
	}
	var dst, src [3]slice
	for i := range dst {
		dst[i], src[i] = sliceAt("dst", i), sliceAt("src", i)
	}
	grad, eps, size := sliceAt("grad", 0), sliceAt("eps", 0), sliceAt("size", 0)
	t.along(append(append(dst[:], src[:]...), grad, eps, size)...)(abreast(2), func(p position) {
		var next [3]vector
		g := t.read(grad, p)
		next[mean] = t.blend(t.read(src[mean], p), g, factors[0], factors[1])
		next[square] = t.blend(t.read(src[square], p), t.mul(g, g), factors[2], factors[3])
		direction := t.divRoot(next[mean], next[square], t.read(eps, p))
		next[value] = t.sub(t.read(src[value], p), t.mul(direction, t.read(size, p)))
		for i, v := range next {
			t.write(dst[i], p, v)
		}
	})
}

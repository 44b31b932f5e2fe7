package main

// The operands of the norms. The settings are the row's length, epsilon, and a
// total to which each row adds its variance.
const (
	normDst = iota
	normX
	normSettings
	normWeight
	normBias // In a gradient, that of the bias.
	normGrad
	normWeightGrad
)

// A standardizer turns a row of x into (x − mean − residue)·scale. The residue
// is what rounding lost of the mean. Without centring, both are nil.
type standardizer struct {
	*rowWriter
	length, mean, residue, scale vector
}

func (r *rowWriter) newStandardizer(centred bool) *standardizer {
	s := &standardizer{rowWriter: r, length: r.scalar(normSettings)}
	var variance vector
	if centred {
		s.mean = r.div(r.sum(4, func(p position) vector { return r.get(normX, p) }), s.length)
		sums := r.twoSums(func(p position) []vector {
			d := r.sub(r.get(normX, p), s.mean)
			return []vector{d, r.mul(d, d)}
		})
		s.residue = r.div(sums[0], s.length)
		variance = r.atLeast(r.sub(r.div(sums[1], s.length), r.mul(s.residue, s.residue)), 0)
	} else {
		variance = r.div(r.sum(4, func(p position) vector {
			x := r.get(normX, p)
			return r.mul(x, x)
		}), s.length)
	}
	total := at(r.pointers[normSettings], 2*r.size)
	r.storeFirst(total, r.add(r.broadcast(total), variance))
	epsilon := r.broadcast(at(r.pointers[normSettings], r.size))
	s.scale = r.reciprocal(r.sqrt(r.add(variance, epsilon)))
	return s
}

func (s *standardizer) at(p position) vector {
	x := s.streamed(normX, p)
	s.askAhead(normDst, p)
	if s.mean != nil {
		x = s.sub(s.sub(x, s.mean), s.residue)
	}
	return s.mul(x, s.scale)
}

func (r *rowWriter) norm(centred bool) {
	s := r.newStandardizer(centred)
	r.update(func(p position) op { return r.fma(s.at(p), r.get(normWeight, p), r.get(normBias, p)) })
}

// normGrad keeps the standardized row in dst until the last pass.
func (r *rowWriter) normGrad(centred bool) {
	s := r.newStandardizer(centred)
	sums := r.twoSums(func(p position) []vector {
		z, g, total := s.at(p), r.streamed(normGrad, p), r.get(normWeightGrad, p)
		r.put(normDst, p, z)
		r.addProduct(total, g, z)
		r.put(normWeightGrad, p, total)
		r.put(normBias, p, r.add(r.get(normBias, p), g))
		weighted := r.mul(g, r.get(normWeight, p))
		return []vector{weighted, r.mul(weighted, z)}
	})
	level, slope := r.div(sums[0], s.length), r.neg(r.div(sums[1], s.length))
	r.update(func(p position) op {
		dz := r.mul(r.get(normGrad, p), r.get(normWeight, p))
		if centred {
			dz = r.sub(dz, level)
		}
		r.addProduct(dz, slope, r.get(normDst, p))
		return r.mul(dz, s.scale)
	})
}

// deviations and rescale are the loops of the Go file channels.go. They take a gradient if they have operands for it.
func (r *rowWriter) deviations() {
	const x, centre, sums, squares, g, grads, products = 0, 1, 2, 3, 4, 5, 6
	r.pass(inTurn(2), func(p position) {
		d := r.sub(r.streamed(x, p), r.get(centre, p))
		r.put(sums, p, r.add(r.get(sums, p), d))
		r.put(squares, p, r.fma(d, d, r.get(squares, p)))
		if len(r.pointers) > g {
			grad := r.streamed(g, p)
			r.put(grads, p, r.add(r.get(grads, p), grad))
			r.put(products, p, r.fma(grad, d, r.get(products, p)))
		}
	})
}

func (r *rowWriter) rescale() {
	const dst, x, centre, slope, shift, g, gain = 0, 1, 2, 3, 4, 5, 6
	r.update(func(p position) op {
		r.askAhead(dst, p)
		y := r.fma(r.sub(r.streamed(x, p), r.get(centre, p)), r.get(slope, p), r.get(shift, p))
		if len(r.pointers) > g {
			r.addProduct(y, r.streamed(g, p), r.get(gain, p))
		}
		return y
	})
}

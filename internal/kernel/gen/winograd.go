package main

import (
	"slices"

	"github.com/mmcloughlin/avo/reg"
)

// The matrices of Winograd's F(2×2, 3×3), as in package kernel.
var (
	inputTransform  = [][]float64{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, 0, 1}}
	outputTransform = [][]float64{{1, 1, 1, 0}, {0, 1, -1, 1}}
	gradTransform   = [][]float64{{1, 0}, {1, 1}, {1, -1}, {0, 1}}
	weightTransform = [][]float64{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}
	tapTransform    = [][]float64{{1, 0.5, 0.5, 0}, {0, 0.5, -0.5, 0}, {0, 0.5, 0.5, 1}}
)

// transform sets the grid at operand 0 to m·x·mᵀ, where x is the grid at operand 1.
func (r *rowWriter) transform(m [][]float64) {
	r.transformBetween(m, coding{r.size, unchanged}, coding{r.size, unchanged})
}

// A coding is the bytes of a stored element, and what turns vectors to or from such elements.
type coding struct {
	size    int
	convert func(target, vector) vector
}

func unchanged(_ target, x vector) vector { return x }

// transformBetween reads elements that are at least as large as those that it writes.
func (r *rowWriter) transformBetween(m [][]float64, from, to coding) {
	dstAcross, srcAcross := r.integer(r.field("dstAcross")), r.integer(r.field("srcAcross"))
	offset := r.integer(imm(0))
	dst, src := indexed(r.pointers[0], offset, 1), indexed(r.pointers[1], offset, from.size/to.size)
	r.sweep(r.integer(r.field("cols")), inTurn(1), r.stepper(slice{offset, to.size}), func(p position) {
		// Each row of x·mᵀ is made when it is first needed, so that few registers are live.
		halves := make([][]vector, len(m[0]))
		half := func(i int) []vector {
			if halves[i] == nil {
				var x []vector
				r.walkGrid(src, "srcDown", i, srcAcross, len(m[0]), func(_ int, cell mem) {
					x = append(x, from.convert(r.target, r.loadPacked(cell, from.size, p.tail)))
				})
				for _, factors := range m {
					halves[i] = append(halves[i], r.weightedSum(factors, func(k int) vector { return x[k] }))
				}
			}
			return halves[i]
		}
		for i, factors := range m {
			r.walkGrid(dst, "dstDown", i, dstAcross, len(m), func(j int, cell mem) {
				r.storePacked(cell, to.convert(r.target, r.weightedSum(factors, func(k int) vector { return half(k)[j] })), to.size, p.tail)
			})
		}
	})
}

// walkGrid visits the cells of row i of a grid.
func (r *rowWriter) walkGrid(first mem, down string, i int, across reg.Register, cells int, visit func(j int, cell mem)) {
	cell := r.address(first)
	for range i {
		r.increase(cell, r.field(down))
	}
	for j := range cells {
		if j > 0 {
			r.increase(cell, across)
		}
		visit(j, at(cell, 0))
	}
}

// weightedSum adds the terms times their factors, of which one at least is positive.
func (t target) weightedSum(factors []float64, term func(k int) vector) vector {
	first := slices.Index(factors, slices.Max(factors))
	sum := term(first)
	if factors[first] != 1 {
		sum = t.mul(sum, t.constant(factors[first]))
	}
	for k, factor := range factors {
		switch {
		case factor == 0 || k == first:
		case factor == 1:
			sum = t.add(sum, term(k))
		case factor == -1:
			sum = t.sub(sum, term(k))
		default:
			sum = t.fma(term(k), t.constant(factor), sum)
		}
	}
	return sum
}

package main

import (
	"slices"

	"github.com/mmcloughlin/avo/reg"
)

// The matrices of Winograd's F(2×2, 3×3), as in package kernel.
var (
	inputTransform  = [][]int{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}
	outputTransform = [][]int{{1, 1, 1, 0}, {0, 1, -1, 1}}
	gradTransform   = [][]int{{1, 0}, {1, 1}, {1, -1}, {0, 1}}
)

// transform sets the grid at operand 0 to m·x·mᵀ, where x is the grid at operand 1.
func (r *rowWriter) transform(m [][]int) {
	dstAcross, srcAcross := r.integer(r.field("dstAcross")), r.integer(r.field("srcAcross"))
	r.pass(1, func(p position) {
		// Each row of x·mᵀ is made when it is first needed, so that few registers are live.
		halves := make([][]vector, len(m[0]))
		half := func(i int) []vector {
			if halves[i] == nil {
				var x []vector
				r.walkGrid(1, "srcDown", i, srcAcross, len(m[0]), func(_ int, cell mem) { x = append(x, r.load(cell, p.tail)) })
				for _, signs := range m {
					halves[i] = append(halves[i], r.signedSum(signs, func(k int) vector { return x[k] }))
				}
			}
			return halves[i]
		}
		for i, signs := range m {
			r.walkGrid(0, "dstDown", i, dstAcross, len(m), func(j int, cell mem) {
				r.store(cell, r.signedSum(signs, func(k int) vector { return half(k)[j] }), p.tail)
			})
		}
	})
}

// walkGrid visits the cells of row i of an operand's grid.
func (r *rowWriter) walkGrid(operand int, down string, i int, across reg.Register, cells int, visit func(j int, cell mem)) {
	cell := r.address(r.element(operand, position{}))
	for range i {
		r.ADDQ(r.field(down), cell)
	}
	for j := range cells {
		if j > 0 {
			r.ADDQ(across, cell)
		}
		visit(j, at(cell, 0))
	}
}

// signedSum adds the terms whose sign is 1, of which there is one at least, and subtracts those whose sign is −1.
func (t target) signedSum(signs []int, term func(k int) vector) vector {
	first := slices.Index(signs, 1)
	sum := term(first)
	for k, sign := range signs {
		switch {
		case sign > 0 && k != first:
			sum = t.add(sum, term(k))
		case sign < 0:
			sum = t.sub(sum, term(k))
		}
	}
	return sum
}

package export

import (
	"math"
	"slices"
)

// A polynomial in the free lengths has a whole coefficient for the product of
// each subset of them. Bit i of the index says whether length i is in the subset.
type polynomial []int

// A grid holds the free lengths of some samples. The first 2ⁿ are the corners of
// a box: bit i of the index says whether length i is the higher of its two.
type grid [][]int

// fit returns the polynomial that gives each sample's value, or nil.
func (g grid) fit(values []float64) polynomial {
	const greatest = 1 << 50
	if slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) || math.Abs(v) > greatest }) {
		return nil
	}
	p := make(polynomial, 1<<len(g[0]))
	for corner := range p {
		p[corner] = int(values[corner])
	}
	for i, low := range g[0] {
		for without := range p {
			if with := without | 1<<i; with != without {
				p[with] = (p[with] - p[without]) / (g[1<<i][i] - low)
				p[without] -= p[with] * low
			}
		}
	}
	for sample, lengths := range g {
		if float64(p.at(lengths)) != values[sample] {
			return nil
		}
	}
	return p
}

func (p polynomial) at(lengths []int) (sum int) {
	for subset, term := range p {
		for i, length := range lengths {
			if subset>>i&1 == 1 {
				term *= length
			}
		}
		sum += term
	}
	return sum
}

func (p polynomial) varies() bool {
	return slices.ContainsFunc(p[1:], func(c int) bool { return c != 0 })
}

// is reports whether p is free length i itself.
func (p polynomial) is(i int) bool {
	length := make(polynomial, len(p))
	length[1<<i] = 1
	return slices.Equal(p, length)
}

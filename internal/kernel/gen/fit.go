package main

import "slices"

// fit returns the coefficients, constant term first, of the polynomial that
// meets f at the Chebyshev nodes of [low, high]. Its greatest error is close to
// the least that the degree allows.
func fit(f func(number) number, low, high float64, degree int) []float64 {
	n := degree + 1
	nodes, differences := make([]number, n), make([]number, n)
	for i := range nodes {
		// The nudge keeps a middle node off zero, where f may be 0/0.
		cosine := pi.times(float64(i) + 0.5).over(float64(n)).plus(0x1p-80).cos()
		nodes[i] = cosine.times((high - low) / 2).plus((low + high) / 2)
		differences[i] = f(nodes[i])
	}
	for order := 1; order < n; order++ {
		for i := degree; i >= order; i-- {
			differences[i] = differences[i].sub(differences[i-1]).div(nodes[i].sub(nodes[i-order]))
		}
	}
	// Multiply out Newton's form, from the innermost factor.
	exact := slices.Repeat([]number{exactly(0)}, n)
	for i := degree; i >= 0; i-- {
		for j := degree; j > 0; j-- {
			exact[j] = exact[j-1].sub(nodes[i].mul(exact[j]))
		}
		exact[0] = differences[i].sub(nodes[i].mul(exact[0]))
	}
	coefficients := make([]float64, n)
	for i, c := range exact {
		coefficients[i] = c.rounded()
	}
	return coefficients
}

// fitBoth fits f with one degree for float32, and another for float64.
func fitBoth(f func(number) number, low, high float64, single, double int) [2][]float64 {
	return [2][]float64{fit(f, low, high, single), fit(f, low, high, double)}
}

func scaled(coefficients []float64, factor float64) []float64 {
	result := make([]float64, len(coefficients))
	for i, c := range coefficients {
		result[i] = c * factor
	}
	return result
}

// parts returns n floats of a lane's precision whose sum is close to x, greatest first.
func (t target) parts(x number, n int) []constant {
	parts := make([]constant, n)
	for i := range parts {
		part := x.rounded()
		if t.size == 4 {
			part = float64(float32(part))
		}
		parts[i], x = t.constant(part), x.plus(-part)
	}
	return parts
}

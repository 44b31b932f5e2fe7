package main

import "math"

// fit returns the coefficients, constant term first, of the polynomial that
// meets f at the Chebyshev nodes of [low, high]. Its greatest error is close to
// the least that the degree allows.
func fit(f func(float64) float64, low, high float64, degree int) []float64 {
	n := degree + 1
	nodes, differences := make([]float64, n), make([]float64, n)
	for i := range nodes {
		nodes[i] = (low+high)/2 + (high-low)/2*math.Cos(math.Pi*(float64(i)+0.5)/float64(n))
		differences[i] = f(nodes[i])
	}
	for order := 1; order < n; order++ {
		for i := degree; i >= order; i-- {
			differences[i] = (differences[i] - differences[i-1]) / (nodes[i] - nodes[i-order])
		}
	}
	// Multiply out Newton's form, from the innermost factor.
	coefficients := make([]float64, n)
	for i := degree; i >= 0; i-- {
		for j := degree; j > 0; j-- {
			coefficients[j] = coefficients[j-1] - nodes[i]*coefficients[j]
		}
		coefficients[0] = differences[i] - nodes[i]*coefficients[0]
	}
	return coefficients
}

// series returns the function whose Taylor coefficients are term(0), term(1), …
// It serves for quotients that would cancel near zero if written directly.
func series(term func(k int) float64) func(float64) float64 {
	return func(x float64) float64 {
		sum := 0.0
		for k := 60; k >= 0; k-- {
			sum = sum*x + term(k)
		}
		return sum
	}
}

func factorial(n int) float64 { return math.Gamma(float64(n + 1)) }

func alternating(k int) float64 { return float64(1 - k%2*2) }

func scaled(coefficients []float64, factor float64) []float64 {
	result := make([]float64, len(coefficients))
	for i, c := range coefficients {
		result[i] = c * factor
	}
	return result
}

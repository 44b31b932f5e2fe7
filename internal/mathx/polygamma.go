package mathx

import "math"

// bernoulli holds the Bernoulli numbers B₂, B₄… B₁₄.
var bernoulli = [...]float64{1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6}

// Polygamma returns the n-th derivative of the digamma function.
func Polygamma(n int, x float64) float64 {
	sign := float64(n%2*2 - 1) // (−1)ⁿ⁺¹
	if x < 0 {
		return -sign*Polygamma(n, 1-x) - cotangentDerivative(n, x)
	}
	// Each step towards where the asymptotic series holds adds n!/xⁿ⁺¹.
	factorial, sum := math.Gamma(float64(n+1)), 0.0
	for ; x < float64(12+2*n); x++ {
		sum += factorial / power(x, n+1)
	}
	if n == 0 {
		sum -= math.Log(x)
	} else {
		sum += factorial / float64(n) / power(x, n)
	}
	term := factorial / power(x, n+1)
	sum, term = sum+term/2, term*float64(n+1)/(2*x)
	for i, b := range bernoulli { // term is (k+n−1)! / (k! xᵏ⁺ⁿ)
		k := 2*i + 2
		sum += b * term
		term *= float64((k+n)*(k+n+1)) / float64((k+1)*(k+2)) / (x * x)
	}
	return sign * sum
}

func power(x float64, n int) float64 {
	product := x
	for range n - 1 {
		product *= x
	}
	return product
}

// cotangentDerivative returns the n-th derivative of π·cot(πx), which is a polynomial in the cotangent.
func cotangentDerivative(n int, x float64) float64 {
	fraction := x - math.Round(x)
	if fraction == 0 {
		return math.NaN()
	}
	var derive func(n, exponent int) float64 // of cotangent^exponent
	cotangent := 1 / math.Tan(math.Pi*fraction)
	derive = func(n, exponent int) float64 {
		if n == 0 {
			return math.Pow(cotangent, float64(exponent))
		}
		if exponent == 0 {
			return 0
		}
		return -math.Pi * float64(exponent) * (derive(n-1, exponent-1) + derive(n-1, exponent+1))
	}
	return math.Pi * derive(n, 1)
}

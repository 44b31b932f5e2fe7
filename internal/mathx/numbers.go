// Package mathx holds the small pieces of arithmetic that the standard library lacks.
package mathx

// CeilDiv returns a / b rounded up, for a ≥ 0 and b > 0 whose sum is an int.
func CeilDiv(a, b int) int { return (a + b - 1) / b }

// As returns the values, each converted as Go does.
func As[To, From int | int32 | int64 | float32 | float64](values []From) []To {
	results := make([]To, len(values))
	for i, v := range values {
		results[i] = To(v)
	}
	return results
}

// Below returns 0, 1, …, n−1.
func Below(n int) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = i
	}
	return values
}

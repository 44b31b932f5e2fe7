// Package intmath holds the integer arithmetic that the standard library lacks.
package intmath

// CeilDiv returns a / b rounded up, for a ≥ 0 and b > 0 whose sum is an int.
func CeilDiv(a, b int) int { return (a + b - 1) / b }

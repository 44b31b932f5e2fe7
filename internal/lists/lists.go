// Package lists holds the functions on slices that the standard library lacks.
package lists

import "slices"

// Map returns f of each value.
func Map[T, U any](values []T, f func(T) U) []U {
	results := make([]U, len(values))
	for i, v := range values {
		results[i] = f(v)
	}
	return results
}

// Every reports whether all values have a property.
func Every[T any](values []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return !holds(v) })
}

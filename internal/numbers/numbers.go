// Package numbers converts slices from one numeric type to another.
package numbers

// As returns the values, each converted as Go does.
func As[To, From int | int32 | int64 | float32 | float64](values []From) []To {
	results := make([]To, len(values))
	for i, v := range values {
		results[i] = To(v)
	}
	return results
}

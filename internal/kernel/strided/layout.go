package strided

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
)

// Contiguous reports whether the strides lay the shape out in row-major order without gaps.
func Contiguous(shape array.Shape, strides []int) bool {
	step := 1
	for i, length := range slices.Backward(shape) {
		if length > 1 && strides[i] != step {
			return shape.Size() == 0
		}
		step *= length
	}
	return true
}

// Broadcast returns the strides that stretch an array of shape from to rank axes.
func Broadcast(from array.Shape, strides []int, rank int) []int {
	stretched := make([]int, rank)
	for i, length := range from {
		if length != 1 {
			stretched[rank-len(from)+i] = strides[i]
		}
	}
	return stretched
}

// Last returns how far the last element lies past the first, in a shape that is not empty.
func Last(shape array.Shape, strides []int) int {
	offset := 0
	for axis, length := range shape {
		offset += (length - 1) * strides[axis]
	}
	return offset
}

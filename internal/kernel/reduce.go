package kernel

import (
	"math"

	"github.com/reprise-ml/reprise/array"
)

// Sum returns the sum of x.
func Sum[T array.Number](x []T) T {
	if len(x) > 64 {
		return Sum(x[:len(x)/2]) + Sum(x[len(x)/2:])
	}
	var sum T
	for _, v := range x {
		sum += v
	}
	return sum
}

// Dot returns the sum of a·b.
func Dot[T array.Number](a, b []T) T {
	if half := len(a) / 2; half > 32 {
		return Dot(a[:half], b[:half]) + Dot(a[half:], b[half:])
	}
	var sum T
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

// MaxOf returns the greatest element of x, or NaN if there is one. For an empty
// x it returns −Inf, or the least integer.
func MaxOf[T array.Number](x []T) T {
	greatest := lowest[T]()
	for _, v := range x {
		greatest = max(greatest, v)
	}
	return greatest
}

// ExpSum sets dst = exp(x − shift) and returns its sum.
func ExpSum[T array.Float](dst, x []T, shift T) T {
	for i := range dst {
		dst[i] = T(math.Exp(float64(x[i] - shift)))
	}
	return Sum(dst)
}

func lowest[T array.Number]() T {
	var least int64
	switch array.DTypeOf[T]() {
	case array.Float32, array.Float64:
		return T(math.Inf(-1))
	case array.Int32:
		least = math.MinInt32
	case array.Int64:
		least = math.MinInt64
	}
	return T(least)
}

package kernel

import (
	"math"

	"github.com/reprise-ml/reprise/array"
)

// Long sums are added pairwise, so their error grows with the logarithm of the
// length. The twins have one running sum where the assembly has 16 or more, so
// they halve down to this length.
const twinSumLen = 64

// halve returns where to cut n elements so that the first part is whole vectors.
func halve(n int) int { return roundUp(n/2, twinSumLen) }

// Sum returns the sum of x.
func Sum[T array.Number](x []T) (sum T) {
	f := loopFor[T](opSum)
	switch {
	case f != nil && len(x) <= callLen:
		f(nil, first(x), nil, address(&sum), len(x))
	case len(x) > twinSumLen:
		half := halve(len(x))
		return Sum(x[:half]) + Sum(x[half:])
	default:
		return sumGo(x)
	}
	return sum
}

// Dot returns the sum of a·b.
func Dot[T array.Number](a, b []T) (sum T) {
	f := loopFor[T](opDot)
	switch {
	case f != nil && len(a) <= callLen:
		f(nil, first(a), start(b, a), address(&sum), len(a))
	case len(a) > twinSumLen:
		half := halve(len(a))
		return Dot(a[:half], b[:half]) + Dot(a[half:], b[half:])
	default:
		return dotGo(a, b)
	}
	return sum
}

// ExpSum sets dst = exp(x − shift) and returns its sum. Results under twice the
// least normal number may be zero.
func ExpSum[T array.Float](dst, x []T, shift T) (sum T) {
	f := loopFor[T](opExpSum)
	switch {
	case f == nil:
		return expSumGo(dst, x, shift)
	case len(dst) > callLen:
		half := halve(len(dst))
		return ExpSum(dst[:half], x[:half], shift) + ExpSum(dst[half:], x[half:], shift)
	}
	f(first(dst), start(x, dst), address(&shift), address(&sum), len(dst))
	return sum
}

// MaxOf returns the greatest element of x, or NaN if there is one. For an empty
// x it returns −Inf, or the least integer.
func MaxOf[T array.Number](x []T) (greatest T) {
	f := loopFor[T](opMaxOf)
	switch {
	case f == nil:
		return maxOfGo(x)
	case len(x) > callLen:
		half := halve(len(x))
		return max(MaxOf(x[:half]), MaxOf(x[half:]))
	}
	f(nil, first(x), nil, address(&greatest), len(x))
	return greatest
}

// MaxAbs returns the greatest magnitude in x, or NaN if there is one. For an empty x it returns 0.
func MaxAbs[T array.Float](x []T) (greatest T) {
	f := loopFor[T](opMaxAbs)
	switch {
	case f == nil:
		return maxAbsGo(x)
	case len(x) > callLen:
		half := halve(len(x))
		return max(MaxAbs(x[:half]), MaxAbs(x[half:]))
	}
	f(nil, first(x), nil, address(&greatest), len(x))
	return greatest
}

func sumGo[T array.Number](x []T) (sum T) {
	for _, v := range x {
		sum += v
	}
	return sum
}

func dotGo[T array.Number](a, b []T) (sum T) {
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

func expSumGo[T array.Float](dst, x []T, shift T) T {
	for i := range dst {
		dst[i] = T(exp(float64(x[i] - shift)))
	}
	return Sum(dst)
}

func maxOfGo[T array.Number](x []T) T {
	greatest := lowest[T]()
	for _, v := range x {
		greatest = max(greatest, v)
	}
	return greatest
}

func maxAbsGo[T array.Float](x []T) (greatest T) {
	for _, v := range x {
		greatest = max(greatest, abs(v))
	}
	return greatest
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

package kernel

import (
	"math"

	"github.com/reprise-ml/reprise/array"
)

var castOps = [typeCount]int{ofFloat32: opToFloat32, ofFloat64: opToFloat64, ofInt32: opToInt32, ofInt64: opToInt64, ofUint8: opToUint8}

// Cast converts as Go does, except that a float becomes an integer by rounding
// toward zero and clipping to the integer's range, and NaN becomes 0.
func Cast[D, T array.Number](dst []D, x []T) { unary(castOps[typeOf[D]()], castGo, dst, x) }

func castGo[D, T array.Number](dst []D, x []T) {
	if array.DTypeOf[D]().IsInteger() && !array.DTypeOf[T]().IsInteger() {
		saturateGo(dst, x)
		return
	}
	for i := range dst {
		dst[i] = D(x[i])
	}
}

// saturateGo settles the cases that Go leaves to the hardware.
func saturateGo[D, T array.Number](dst []D, x []T) {
	least := lowest[D]()
	greatest := least - 1 // It wraps around.
	for i := range dst {
		switch v := float64(x[i]); {
		case v <= float64(least):
			dst[i] = least
		case v >= float64(greatest):
			dst[i] = greatest
		case math.IsNaN(v):
			dst[i] = 0
		default:
			dst[i] = D(v)
		}
	}
}

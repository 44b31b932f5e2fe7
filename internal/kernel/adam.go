package kernel

import (
	"math"

	"github.com/reprise-ml/reprise/array"
)

// AdamState is what one step of Adam reads and writes.
type AdamState[T array.Float] struct{ Value, Mean, Square []T }

// adamOperands is the argument of the assembly.
type adamOperands struct {
	dst, src                 [3]*byte // as in AdamState
	grad, eps, size, factors *byte
}

// Adam does the work of [Blend], [BlendSquare], [DivRoot] and [SubProduct] in
// one pass, in which all else waits for the divider at once:
//
//	dst.Mean = src.Mean·factors[0] + grad·factors[1]
//	dst.Square = src.Square·factors[2] + grad²·factors[3]
//	dst.Value = src.Value − dst.Mean / (√dst.Square + eps) · size
//
// Any slice of dst may be any of the operands.
func Adam[T array.Float](dst, src AdamState[T], grad, eps, size []T, factors [4]T) {
	f := engineFor[T]().adam
	if f == nil {
		adamGo(dst, src, grad, eps, size, factors)
		return
	}
	for done := 0; done < len(grad); done += callLen {
		n := min(callLen, len(grad)-done)
		at := func(x []T) *byte { return part(x, done, n) }
		f(noEscape(&adamOperands{
			dst:  [3]*byte{at(dst.Value), at(dst.Mean), at(dst.Square)},
			src:  [3]*byte{at(src.Value), at(src.Mean), at(src.Square)},
			grad: at(grad), eps: at(eps), size: at(size), factors: address(&factors[0]),
		}), n)
	}
}

//nolint:unconvert // The conversions forbid fused multiply-adds.
func adamGo[T array.Float](dst, src AdamState[T], grad, eps, size []T, factors [4]T) {
	for i, g := range grad {
		mean := T(src.Mean[i]*factors[0]) + T(g*factors[1])
		square := T(src.Square[i]*factors[2]) + T(T(g*g)*factors[3])
		value := src.Value[i] - T(mean/(T(math.Sqrt(float64(square)))+eps[i])*size[i])
		dst.Value[i], dst.Mean[i], dst.Square[i] = value, mean, square
	}
}

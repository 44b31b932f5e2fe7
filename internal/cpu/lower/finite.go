package lower

import (
	"math"
	"slices"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/narrow"
)

// checkingFinite makes a kernel fail if it writes a NaN or an infinity. It may
// pass on the −∞ of an operand, which is how masks are written.
func checkingFinite(run func(*graph.Call) error) func(*graph.Call) error {
	return func(c *graph.Call) error {
		if err := run(c); err != nil {
			return err
		}
		isBad := notFinite
		if slices.ContainsFunc(c.In, holdsMask) {
			isBad = func(x float64) bool { return notFinite(x) && !isMask(x) }
		}
		for _, out := range c.Out {
			bad, found := firstFloat(out, isBad)
			if !found {
				continue
			}
			for i, in := range c.In {
				if given, found := firstFloat(in, notFinite); found {
					return errors.Wrapf(compile.ErrNotFinite, "gives %v, from an operand %d that already holds %v", bad, i, given)
				}
			}
			return errors.Wrapf(compile.ErrNotFinite, "gives %v from finite operands", bad)
		}
		return nil
	}
}

func notFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
func isMask(x float64) bool    { return math.IsInf(x, -1) }

func holdsMask(v graph.View) bool {
	_, found := firstFloat(v, isMask)
	return found
}

// firstFloat returns the first float of v that is wanted.
func firstFloat(v graph.View, wanted func(float64) bool) (float64, bool) {
	switch {
	case v.Shape.Size() == 0:
		return 0, false
	case v.DType == array.Float32:
		return search(v.Base, v.Shape, v.Strides, func(x float32) float32 { return x }, wanted)
	case v.DType == array.Float64:
		return search(v.Base, v.Shape, v.Strides, func(x float64) float64 { return x }, wanted)
	case v.DType == array.BFloat16:
		return search(v.Base, v.Shape, v.Strides, narrow.FromBFloat16, wanted)
	case v.DType == array.Float16:
		return search(v.Base, v.Shape, v.Strides, narrow.FromFloat16, wanted)
	default:
		return 0, false
	}
}

func search[S array.Float | uint16, T array.Float](data unsafe.Pointer, shape array.Shape, strides []int, widen func(S) T, wanted func(float64) bool) (float64, bool) {
	if len(shape) == 0 {
		x := float64(widen(*(*S)(data)))
		return x, wanted(x)
	}
	for i := range shape[0] {
		if x, found := search(unsafe.Add(data, i*strides[0]*int(unsafe.Sizeof(S(0)))), shape[1:], strides[1:], widen, wanted); found {
			return x, true
		}
	}
	return 0, false
}

package lower

import (
	"math"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/narrow"
)

// checkingFinite makes a kernel fail if it writes a NaN or an infinity.
func checkingFinite(run func(*graph.Call) error) func(*graph.Call) error {
	return func(c *graph.Call) error {
		if err := run(c); err != nil {
			return err
		}
		for _, out := range c.Out {
			bad, found := firstNotFinite(out)
			if !found {
				continue
			}
			for i, in := range c.In {
				if given, found := firstNotFinite(in); found {
					return errors.Wrapf(compile.ErrNotFinite, "gives %v, from an operand %d that already holds %v", bad, i, given)
				}
			}
			return errors.Wrapf(compile.ErrNotFinite, "gives %v from finite operands", bad)
		}
		return nil
	}
}

func firstNotFinite(v graph.View) (float64, bool) {
	switch {
	case v.Shape.Size() == 0:
		return 0, false
	case v.DType == array.Float32:
		return searchNotFinite(v.Base, v.Shape, v.Strides, func(x float32) float32 { return x })
	case v.DType == array.Float64:
		return searchNotFinite(v.Base, v.Shape, v.Strides, func(x float64) float64 { return x })
	case v.DType == array.BFloat16:
		return searchNotFinite(v.Base, v.Shape, v.Strides, narrow.FromBFloat16)
	case v.DType == array.Float16:
		return searchNotFinite(v.Base, v.Shape, v.Strides, narrow.FromFloat16)
	default:
		return 0, false
	}
}

func searchNotFinite[S array.Float | uint16, T array.Float](data unsafe.Pointer, shape array.Shape, strides []int, widen func(S) T) (float64, bool) {
	if len(shape) == 0 {
		x := float64(widen(*(*S)(data)))
		return x, math.IsNaN(x) || math.IsInf(x, 0)
	}
	for i := range shape[0] {
		if x, found := searchNotFinite(unsafe.Add(data, i*strides[0]*int(unsafe.Sizeof(S(0)))), shape[1:], strides[1:], widen); found {
			return x, true
		}
	}
	return 0, false
}

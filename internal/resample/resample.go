// Package resample rebuilds an axis from weighted sums of its positions. Which
// positions those are differs among libraries, and is left to the caller.
package resample

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// A Tap is one term of a sum.
type Tap struct {
	Pixel  int
	Weight float64
}

// Axis gives an axis of x one position for each list of taps, none of which may be
// empty. If every list is a single pixel of weight 1, x may have any element type.
func Axis(x *graph.Node, axis int, all [][]Tap) *graph.Node {
	most, weighted := 1, false
	for _, taps := range all {
		most, weighted = max(most, len(taps)), weighted || len(taps) > 1 || taps[0].Weight != 1
	}
	var sum *graph.Node
	for k := range most {
		from := array.Zeros(array.Int64, len(all))
		weights := array.Zeros(array.Float64, append([]int{len(all)}, slices.Repeat([]int{1}, x.Rank()-1-axis)...)...)
		for i, taps := range all {
			if from.SetFloat(i, float64(taps[min(k, len(taps)-1)].Pixel)); k < len(taps) {
				weights.SetFloat(i, taps[k].Weight)
			}
		}
		term := nodes.Gather(x, axis, x.Graph().Const(from))
		if weighted {
			term = nodes.Mul(term, x.Graph().Const(weights.As(x.DType())))
		}
		if k > 0 {
			term = nodes.Add(sum, term)
		}
		sum = term
	}
	return sum
}

// Normalize makes the weights add up to 1.
func Normalize(taps []Tap) []Tap {
	total := 0.0
	for _, t := range taps {
		total += t.Weight
	}
	for i := range taps {
		taps[i].Weight /= total
	}
	return taps
}

// Weight is the linear kernel, of radius 1, or the cubic one, of radius 2, at a
// distance. The slope is that of the cubic kernel at distance 1.
func Weight(radius int, distance, slope float64) float64 {
	switch d := math.Abs(distance); {
	case d >= float64(radius):
		return 0
	case radius == 1:
		return 1 - d
	case d < 1:
		return ((slope+2)*d-(slope+3))*d*d + 1
	default:
		return slope * (d - 1) * (d - 2) * (d - 2)
	}
}

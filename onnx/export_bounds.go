package onnx

import (
	"maps"
	"math"
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// A model may treat lengths past some bound apart, as one that keeps the last 4,096 tokens does. Samples
// below the bound do not show that, so the builder of an export notes the bounds that it comes by.

// bounds holds numbers that lengths have been clipped to or compared with.
type bounds map[int]bool

// greatestBound leaves out what stands for "to the end".
const greatestBound = 1 << 24

func (all bounds) note(n *Node) {
	isShapeArithmetic := !slices.ContainsFunc(n.in, func(x *graph.Node) bool { return x != nil && (x.Constant() == nil || x.Rank() > 1) })
	switch {
	case n.step.is("Slice"):
		longest := 0
		for _, axis := range n.axes(n.setting("axes", 3), n.Input(0).Rank(), len(n.setting("starts", 1))) {
			longest = max(longest, n.Input(0).Dim(axis))
		}
		for _, position := range slices.Concat(n.setting("starts", 1), n.setting("ends", 2)) {
			if position > longest || position < -longest {
				all.add(float64(position))
			}
		}
	case n.step.isAmong("SplitToSequence Trilu ") && n.Input(1).Shape().Size() == 1:
		all.add(n.constantFloat(1, 0))
	case isShapeArithmetic && n.step.isAmong("Clip Greater GreaterOrEqual Less LessOrEqual Max Min "):
		for _, x := range n.in {
			if a := x.Constant(); a != nil && a.DType().IsNumber() && a.Size() <= proto.MaxRank {
				all.add(a.Float64s()...)
			}
		}
	}
}

func (all bounds) add(numbers ...float64) {
	for _, number := range numbers {
		if magnitude := math.Abs(number); magnitude <= greatestBound {
			all[int(magnitude)] = true
		}
	}
}

// lengthsPast returns lengths beyond the bounds, of which each is at least twice the one before.
func (all bounds) lengthsPast(longestTried int) (lengths []int) {
	for _, bound := range slices.Sorted(maps.Keys(all)) {
		if bound >= longestTried-1 {
			longestTried = 2*bound + 1
			lengths = append(lengths, longestTried)
		}
	}
	return lengths
}

package hlo

import (
	"fmt"
	"slices"

	"github.com/reprise-ml/reprise/internal/lists"
)

// Window is one axis of a sliding window. Spread puts the positions of the operand that far apart, before it is padded.
type Window struct{ Size, Stride, Dilation, Spread, Before, After int }

// Whole is the window of an axis that stays as it is.
var Whole = Window{Size: 1, Stride: 1, Dilation: 1, Spread: 1}

func (w Window) slide(length int) int {
	if length == 0 {
		return 0
	}
	return ((length-1)*w.Spread+w.Before+w.After-(w.Size-1)*w.Dilation)/w.Stride + 1
}

// windows returns the attributes for windows, under an op's names for the dilation and the spread.
func windows(all []Window, dilation, spread string) string {
	field := func(name string, of func(Window) int) string { return integers(name, lists.Map(all, of)) }
	pads := lists.Map(all, func(w Window) string { return fmt.Sprintf("[%d, %d]", w.Before, w.After) })
	return attributes(field("window_strides", func(w Window) int { return w.Stride }),
		field(dilation, func(w Window) int { return w.Dilation }), field(spread, func(w Window) int { return w.Spread }),
		fmt.Sprintf("padding = dense<[%s]> : tensor<%dx2xi64>", list(pads), len(all)))
}

// ReduceWindows folds each window. There is a Window for each axis.
func (v Value) ReduceWindows(f Fold, all []Window) Value { return v.folded(f).inWindows(all)[0] }

// GreatestInWindows returns the least of the positions that go with the greatest element of each window.
func (v Value) GreatestInWindows(positions Value, all []Window) Value {
	return v.searched(positions, false).inWindows(all)[1]
}

func (r reduction) inWindows(all []Window) []Value {
	shape := slices.Clone(r.operands[0].Shape)
	for axis, w := range all {
		shape[axis] = w.slide(shape[axis])
	}
	sizes := integers("window_dimensions", lists.Map(all, func(w Window) int { return w.Size }))
	return r.emit("stablehlo.reduce_window", attributes(sizes, windows(all, "window_dilations", "base_dilations")), shape)
}

// Accumulate folds, for each position of an axis, those up to it; or with fromEnd, those from it on.
func (v Value) Accumulate(f Fold, axis int, fromEnd bool) Value {
	if v.Shape.Size() == 0 {
		return v
	}
	all := slices.Repeat([]Window{Whole}, v.Rank())
	if all[axis].Size = v.Dim(axis); fromEnd {
		all[axis].After = v.Dim(axis) - 1
	} else {
		all[axis].Before = v.Dim(axis) - 1
	}
	return v.ReduceWindows(f, all)
}

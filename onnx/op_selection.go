package onnx

import (
	"cmp"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
)

// The shapes that these operators give depend on elements, so they are computed on constants.

func init() {
	register("", table{
		"Compress": one("input condition!", "axis", compress).cutting(),
		"NonMaxSuppression": one("boxes! scores! max_output_boxes_per_class?! iou_threshold?! score_threshold?!", "center_point_box",
			nonMaxSuppression).cutting().withoutGradient(),
		"NonZero": one("X!", "", nonZero).cutting().withoutGradient(),
		"Unique":  define("X!", "axis sorted", unique).cutting(),
	})
}

func (n *Node) indices(values []int, shape ...int) *graph.Node {
	return n.builder.constant(array.Must(array.FromSlice(mathx.As[int64](values), shape...)))
}

// nonZeros lists the positions of the elements that are not zero, false or empty.
func nonZeros(a *array.Array) (found []int) {
	for i := range a.Size() {
		if a.DType() == array.String && array.Data[string](a)[i] != "" || a.DType() != array.String && a.Float(i) != 0 {
			found = append(found, i)
		}
	}
	return found
}

func nonZero(n *Node) *graph.Node {
	a := n.Constant(0)
	if a == nil {
		return nil
	}
	found := nonZeros(a)
	coordinates := make([]int, a.Rank()*len(found))
	for i, at := range found {
		for axis, length := range slices.Backward(a.Shape()) {
			coordinates[axis*len(found)+i], at = at%length, at/length
		}
	}
	return n.indices(coordinates, a.Rank(), len(found))
}

// alongAxis returns input 0 and the attribute axis, or the flattened input and 0 if there is none.
func (n *Node) alongAxis() (x *graph.Node, axis int) {
	if x = n.Input(0); !n.Has("axis") {
		return nodes.Reshape(x, x.Shape().Size()), 0
	}
	return x, n.axis(n.Int("axis", 0), x.Rank())
}

func compress(n *Node) *graph.Node {
	x, axis := n.alongAxis()
	condition := n.Constant(1)
	if condition == nil || condition.DType() != array.Bool || condition.Rank() != 1 {
		return n.failf("the condition must be a vector of bools")
	}
	// Like ONNX Runtime, it ignores what the condition has past the end.
	kept := slices.DeleteFunc(nonZeros(condition), func(i int) bool { return i >= x.Dim(axis) })
	return nodes.Gather(x, axis, n.indices(kept, len(kept)))
}

func unique(n *Node) []*graph.Node {
	x, axis := n.alongAxis()
	a := n.Constant(0)
	if n.failed() {
		return nil
	}
	length := x.Dim(axis)
	compare, order := sliceOrder(a, x.Shape()[:axis].Size(), length, x.Shape()[axis+1:].Size()), mathx.Below(length)
	slices.SortStableFunc(order, compare)
	var groups [][]int // the positions of equal slices
	for i, at := range order {
		if i == 0 || compare(order[i-1], at) != 0 {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], at)
	}
	if n.Int("sorted", 1) == 0 {
		slices.SortFunc(groups, func(a, b []int) int { return a[0] - b[0] })
	}
	inverse := make([]int, length)
	for i, group := range groups {
		for _, at := range group {
			inverse[at] = i
		}
	}
	firsts := n.indices(lists.Map(groups, func(group []int) int { return group[0] }), len(groups))
	counts := n.indices(lists.Map(groups, func(group []int) int { return len(group) }), len(groups))
	return []*graph.Node{nodes.Gather(x, axis, firsts), firsts, n.indices(inverse, length), counts}
}

// sliceOrder compares two slices along the middle axis of an array that is seen with three.
func sliceOrder(a *array.Array, outer, length, inner int) func(i, j int) int {
	compare := func(i, j int) int {
		x, y := a.Float(i), a.Float(j)
		return cmp.Compare(-y, -x) // NaN comes last, as in NumPy.
	}
	switch a.DType() {
	case array.String:
		compare = elementOrder(array.Data[string](a))
	case array.Int64:
		compare = elementOrder(array.Data[int64](a))
	}
	return func(i, j int) int {
		for k := range outer * inner {
			at := k/inner*length*inner + k%inner
			if order := compare(at+i*inner, at+j*inner); order != 0 {
				return order
			}
		}
		return 0
	}
}

func elementOrder[T cmp.Ordered](values []T) func(i, j int) int {
	return func(i, j int) int { return cmp.Compare(values[i], values[j]) }
}

// A box has its least and its greatest coordinates.
type box struct{ low, high [2]float32 }

func boxOf(c []float32, centered bool) box {
	if centered {
		return box{[2]float32{c[0] - c[2]/2, c[1] - c[3]/2}, [2]float32{c[0] + c[2]/2, c[1] + c[3]/2}}
	}
	return box{[2]float32{min(c[0], c[2]), min(c[1], c[3])}, [2]float32{max(c[0], c[2]), max(c[1], c[3])}}
}

// The conversion keeps a multiplication from being fused, which would move ties.
func (b box) area() float32 { return float32(max(b.high[0]-b.low[0], 0) * max(b.high[1]-b.low[1], 0)) }

// overlap is the intersection over the union.
func (b box) overlap(c box) float32 {
	common := box{[2]float32{max(b.low[0], c.low[0]), max(b.low[1], c.low[1])}, [2]float32{min(b.high[0], c.high[0]), min(b.high[1], c.high[1])}}.area()
	if common == 0 {
		return 0
	}
	return common / (b.area() + c.area() - common)
}

func nonMaxSuppression(n *Node) *graph.Node {
	corners, scores := n.Constant(0), n.Constant(1)
	most, threshold, floor := n.constantInt(2, 0), float32(n.constantFloat(3, 0)), float32(n.constantFloat(4, 0))
	switch {
	case n.failed():
		return nil
	case corners.DType() != array.Float32 || scores.DType() != array.Float32 || scores.Rank() != 3 ||
		!corners.Shape().Equal(array.Shape{scores.Shape()[0], scores.Shape()[2], 4}):
		return n.failf("the boxes must be float32 [batch, boxes, 4], and the scores [batch, classes, boxes]")
	case !(threshold >= 0 && threshold <= 1):
		return n.failf("iou_threshold must be from 0 to 1")
	}
	classes, count, centered := scores.Shape()[1], scores.Shape()[2], n.flag("center_point_box")
	var selected []int
	for row := range scores.Size() / max(count, 1) {
		batch, own := row/classes, array.Data[float32](scores)[row*count:][:count]
		candidates := slices.DeleteFunc(mathx.Below(count), func(i int) bool { return n.Input(4) != nil && !(own[i] > floor) })
		slices.SortStableFunc(candidates, func(i, j int) int { return cmp.Compare(own[j], own[i]) })
		var kept []box
		for _, i := range candidates {
			if len(kept) >= most {
				break
			}
			b := boxOf(array.Data[float32](corners)[4*(batch*count+i):], centered)
			if !slices.ContainsFunc(kept, func(c box) bool { return b.overlap(c) > threshold }) {
				kept, selected = append(kept, b), append(selected, batch, row%classes, i)
			}
		}
	}
	return n.indices(selected, len(selected)/3, 3)
}

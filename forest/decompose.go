package forest

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
)

// These rules spell the walk out in plain ops, for other back ends. All trees
// take one step at a time, and a row that has reached a leaf stays there.

func decomposeLeaves(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
	ends, _ := attrs.(*Forest).descend(in[0], false)
	return ends
}

func decomposePaths(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
	f, x := attrs.(*Forest), in[0]
	_, steps := f.descend(x, true)
	byTree := func(steps *graph.Node) *graph.Node { return nodes.Flatten(nodes.MoveAxis(steps, 0, -1), -2) }
	ids, moved := byTree(steps[0]), byTree(steps[1])
	counts := nodes.Cast(moved, array.Int64)
	// What is no step goes to a place past the end.
	places := nodes.Where(moved, nodes.Shift(nodes.CumSum(counts, -1), -1), nodes.Like(counts, float64(f.depths)))
	paths := nodes.ScatterElements(nodes.Zeros(x.Graph(), array.Int64, withLast(x.Shape(), f.depths+1)...), -1, places, ids)
	return []*graph.Node{nodes.Slice(paths, -1, 0, f.depths), nodes.Sum(counts, -1)}
}

// descend returns where the rows end in each tree, and if asked, where each step led and whether it moved.
func (f *Forest) descend(x *graph.Node, keepsSteps bool) (ends, steps []*graph.Node) {
	g := x.Graph()
	left, right, depths := make([]int64, f.Nodes()), make([]int64, f.Nodes()), make([]int, f.Nodes()+1)
	for id, s := range f.splits {
		switch left[id], right[id] = int64(id+1), int64(s.right); s.test {
		case leaf:
			left[id], right[id] = int64(id), int64(id)
			continue
		case pass:
			right[id] = left[id]
		}
		depths[left[id]], depths[right[id]] = depths[id]+1, depths[id]+1
	}
	roots := nodes.BroadcastTo(nodes.Cast(g.Const(array.Vector(f.roots...)), array.Int64), withLast(x.Shape(), f.Trees())...)
	// A leaf reads feature 0, so there has to be one.
	rows := nodes.Pad(nodes.Cast(x, array.Float64), nodes.PadOptions{After: []int{max(1-f.features, 0)}})
	return nodes.Scan([]*graph.Node{roots}, nil, func(at, _ []*graph.Node) (next, outputs []*graph.Node) {
		goesLeft := f.leftWhere(rows, at[0])
		to := nodes.Where(goesLeft, lookUp(left, at[0]), lookUp(right, at[0]))
		if keepsSteps {
			outputs = []*graph.Node{to, nodes.NotEqual(to, at[0])}
		}
		return []*graph.Node{to}, outputs
	}, nodes.ScanOptions{Turns: slices.Max(depths)})
}

func lookUp[T array.Element](table []T, ids *graph.Node) *graph.Node {
	return nodes.Gather(ids.Graph().Const(array.Vector(table...)), 0, ids)
}

func fieldOf[T array.Element](f *Forest, ids *graph.Node, field func(s split) T) *graph.Node {
	return lookUp(lists.Map(f.splits, field), ids)
}

// leftWhere is goesLeft for the node that each row is at in each tree.
func (f *Forest) leftWhere(rows, ids *graph.Node) *graph.Node {
	x := nodes.GatherElements(rows, -1, fieldOf(f, ids, func(s split) int32 { return s.feature }))
	threshold := fieldOf(f, ids, func(s split) float64 { return s.threshold })
	missingLeft := fieldOf(f, ids, func(s split) bool { return s.missingLeft })
	tests := fieldOf(f, ids, func(s split) int32 { return int32(s.test) })
	rounded := func(v *graph.Node) *graph.Node { return nodes.Cast(nodes.Cast(v, array.Float32), array.Float64) }
	isZero := nodes.LessEqual(nodes.Abs(x), nodes.Like(x, lightGBMZero))
	goesLeft := missingLeft
	for _, t := range slices.Compact(slices.Sorted(slices.Values(lists.Map(f.splits, func(s split) test { return s.test })))) {
		var holds *graph.Node
		switch t {
		case leaf, pass:
			continue
		case below:
			holds = nodes.Less(x, threshold)
		case atMost:
			holds = nodes.LessEqual(x, threshold)
		case among:
			holds = inSets(f, f.sets, x, ids)
		case xgboostBelow:
			holds = nodes.Less(rounded(x), rounded(threshold))
		case lightGBMAtMost:
			holds = nodes.LessEqual(nodes.Where(isZero, nodes.Like(x, 0), x), threshold)
		case lightGBMNonZero:
			holds = nodes.Where(isZero, missingLeft, nodes.LessEqual(x, threshold))
		case xgboostCategory:
			isCategory := nodes.And(nodes.GreaterEqual(rounded(x), nodes.Like(x, 0)), nodes.Less(rounded(x), nodes.Like(x, xgboostCategories)))
			holds = nodes.Not(nodes.And(isCategory, inSets(f, f.categories, nodes.Trunc(rounded(x)), ids)))
		case lightGBMCategory:
			holds = nodes.And(nodes.LessEqual(x, nodes.Like(x, math.MaxInt32)), inSets(f, f.categories, nodes.Trunc(x), ids))
		default:
			return graph.Fail("forest", errors.Errorf("test %d has no decomposition", t), rows)
		}
		goesLeft = nodes.Where(nodes.Equal(tests, nodes.Like(tests, float64(t))), holds, goesLeft)
	}
	return nodes.Where(nodes.IsNaN(x), missingLeft, goesLeft)
}

// inSets reports whether x is in the set of each node.
func inSets[T int32 | float64](f *Forest, all [][]T, x, ids *graph.Node) *graph.Node {
	width := slices.Max(lists.Map(all, func(set []T) int { return len(set) }))
	padded := slices.Repeat([]float64{math.NaN()}, len(all)*width)
	for i, set := range all {
		for k, category := range set {
			padded[i*width+k] = float64(category)
		}
	}
	sets := x.Graph().Const(array.Must(array.FromSlice(padded, len(all), width)))
	members := nodes.Gather(sets, 0, fieldOf(f, ids, func(s split) int32 { return s.set }))
	return nodes.Any(nodes.Equal(members, nodes.Unsqueeze(x, -1)), -1)
}

func decomposeLinear(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
	f, rows, ids := attrs.(*Forest), in[0], in[1]
	width := 0
	for _, l := range f.linear {
		width = max(width, len(l.features))
	}
	// Padding reads a further feature, which is 0.
	constants, features, coefficients := slices.Clone(f.values), slices.Repeat([]int64{int64(f.features)}, f.Nodes()*width), make([]float64, f.Nodes()*width)
	for id, l := range f.linear {
		constants[id] = l.constant
		copy(coefficients[int(id)*width:], l.coefficients)
		for k, feature := range l.features {
			features[int(id)*width+k] = int64(feature)
		}
	}
	ofLeaves := func(table *array.Array, _ error) *graph.Node { return nodes.Gather(ids.Graph().Const(table), 0, ids) }
	used := ofLeaves(array.FromSlice(features, f.Nodes(), width))
	x := nodes.Reshape(nodes.GatherElements(nodes.Pad(rows, nodes.PadOptions{After: []int{1}}), -1, nodes.Flatten(used, -2)), used.Shape()...)
	sum := nodes.Add(lookUp(constants, ids), nodes.Sum(nodes.Mul(x, ofLeaves(array.FromSlice(coefficients, f.Nodes(), width))), -1))
	return []*graph.Node{nodes.Where(nodes.Any(nodes.IsNaN(x), -1), lookUp(f.values, ids), sum)}
}

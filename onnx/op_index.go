package onnx

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func gather(n *Node) *graph.Node {
	x, indices, axis := n.Input(0), n.Input(1), n.Int("axis", 0)
	if indices.Constant() != nil && indices.Rank() == 0 {
		return nodes.Index(x, axis, n.constantInt(1, 0)) // a view
	}
	return n.picked(x, func(table *graph.Node) *graph.Node { return nodes.Gather(table, axis, indices) })
}

func gatherElements(n *Node) *graph.Node {
	return nodes.GatherElements(n.Input(0), n.Int("axis", 0), n.Input(1))
}

func gatherND(n *Node) *graph.Node {
	table, rows := n.rowsOf(n.Input(0), n.Input(1), n.Int("batch_dims", 0))
	return nodes.Gather(table, 0, rows)
}

// rowsOf joins the axes of data that are indexed, the batch's and one for each
// element of the last axis of indices, and returns the index into the joined axis.
func (n *Node) rowsOf(data, indices *graph.Node, batch int) (table, rows *graph.Node) {
	shape, g := data.Shape(), n.Graph()
	if batch < 0 || batch >= indices.Rank() || batch+indices.Dim(-1) > len(shape) || !indices.Shape()[:batch].Equal(shape[:batch]) {
		failed := n.failf("the indices do not fit the data, with %d batch axes", batch)
		return failed, failed
	}
	indexed, outer := batch+indices.Dim(-1), indices.Shape()[:indices.Rank()-1]
	rows = positions(g, slices.Concat(shape[:batch], ones(len(outer)-batch))...)
	for i, length := range shape[batch:indexed] {
		// Looking an index up checks it, and counts a negative one from the end.
		position := nodes.Gather(positions(g, length), 0, nodes.Index(indices, -1, i))
		rows = nodes.Add(nodes.Scale(rows, float64(length)), position)
	}
	return nodes.Reshape(data, slices.Concat([]int{shape[:indexed].Size()}, shape[indexed:])...), nodes.BroadcastTo(rows, outer...)
}

var scatterReductions = map[string]func(a, b *graph.Node) *graph.Node{"mul": nodes.Mul, "max": nodes.Maximum, "min": nodes.Minimum}

func scatterReduction(n *Node) string {
	return n.choice("reduction", "none", "add", "mul", "max", "min")
}

func scatterElements(n *Node) *graph.Node {
	data, indices, updates, axis := n.Input(0), n.Input(1), n.Input(2), n.Int("axis", 0)
	switch reduction := scatterReduction(n); {
	case !updates.Shape().Equal(indices.Shape()):
		return n.failf("the updates must have the shape of the indices")
	case reduction == "none":
		return nodes.ScatterElements(data, axis, indices, updates)
	case reduction == "add":
		return nodes.ScatterAddElements(data, axis, indices, updates)
	default:
		places := nodes.GatherElements(positions(n.Graph(), data.Shape()...), axis, indices)
		elements := nodes.Reshape(data, data.Shape().Size())
		return nodes.Reshape(scatterWith(scatterReductions[reduction], elements, places, updates), data.Shape()...)
	}
}

func scatterND(n *Node) *graph.Node {
	data, updates := n.Input(0), n.Input(2)
	table, rows := n.rowsOf(data, n.Input(1), 0)
	switch reduction := scatterReduction(n); {
	case n.failed() || !updates.Shape().Equal(slices.Concat(rows.Shape(), table.Shape()[1:])):
		return n.failf("the updates must have the shape that the indices pick from the data")
	case reduction == "none":
		table = nodes.Scatter(table, 0, rows, updates)
	case reduction == "add":
		table = nodes.ScatterAdd(table, 0, rows, updates)
	default:
		table = scatterWith(scatterReductions[reduction], table, rows, updates)
	}
	return nodes.Reshape(table, data.Shape()...)
}

// scatterWith combines rows of a table with their updates, by an associative
// function. Sorting brings the updates of a row together, and a scan in doubling
// steps leaves their total in the last, which is the one that Scatter keeps.
func scatterWith(f func(a, b *graph.Node) *graph.Node, table, rows, updates *graph.Node) *graph.Node {
	count := rows.Shape().Size()
	rows = nodes.Reshape(rows, count)
	updates = nodes.Reshape(updates, slices.Concat([]int{count}, table.Shape()[1:])...)
	order := nodes.ArgSort(rows, 0, nodes.Ascending)
	rows, updates = nodes.Gather(rows, 0, order), nodes.Gather(updates, 0, order)
	for step := 1; step < count; step *= 2 {
		earlier := func(x *graph.Node) *graph.Node { return nodes.Slice(x, 0, 0, count-step) }
		later := func(x *graph.Node) *graph.Node { return nodes.Slice(x, 0, step, count) }
		same := nodes.Reshape(nodes.Equal(earlier(rows), later(rows)), slices.Concat([]int{count - step}, ones(table.Rank()-1))...)
		combined := nodes.Where(same, f(earlier(updates), later(updates)), later(updates))
		updates = nodes.Concat(0, nodes.Slice(updates, 0, 0, step), combined)
	}
	return nodes.Scatter(table, 0, rows, f(nodes.Gather(table, 0, rows), updates))
}

// oneHot gives an index that is out of range no position.
func oneHot(n *Node) *graph.Node {
	indices, depth, values := cast(n.Input(0), array.Int64), n.constantFloat(1, 1), n.Input(2)
	if !(depth >= 1 && depth < 1<<31) || !values.Shape().Equal(array.Shape{2}) {
		return n.failf("the depth, %v, must be positive, and there must be two values", depth)
	}
	classes, axis := int(depth), n.axis(n.Int("axis", -1), indices.Rank()+1)
	if n.Opset() >= 11 {
		indices = nodes.Where(nodes.Less(indices, nodes.Like(indices, 0)), nodes.Shift(indices, float64(classes)), indices)
	}
	alongAxis := positions(n.Graph(), slices.Concat([]int{classes}, ones(max(indices.Rank()-axis, 0)))...)
	return nodes.Where(nodes.Equal(nodes.Unsqueeze(indices, axis), alongAxis), nodes.Index(values, 0, 1), nodes.Index(values, 0, 0))
}

// topK always sorts, which the attribute sorted also allows when it is 0.
func topK(n *Node) []*graph.Node {
	if n.Input(1) == nil {
		n.require("k")
	}
	order := nodes.Descending
	if n.Int("largest", 1) == 0 {
		order = nodes.Ascending
	}
	values, indices := nodes.TopK(n.Input(0), n.Int("axis", -1), n.constantInt(1, n.Int("k", 0)), order)
	return []*graph.Node{values, indices}
}

func reverseSequence(n *Node) *graph.Node {
	x, g := n.Input(0), n.Graph()
	batch, time := n.axis(n.Int("batch_axis", 1), 2), n.axis(n.Int("time_axis", 0), 2)
	if !n.expect(batch != time && n.Input(1).Shape().Equal(array.Shape{x.Dim(batch)}), "the two axes must differ, and each row must have a length") {
		return nil
	}
	steps := along(g, x.Dim(time), x.Rank()-1-time)
	lengths := nodes.Gather(n.Input(1), 0, along(g, x.Dim(batch), x.Rank()-1-batch))
	lengths = inRange(lengths, x.Dim(time)+1)
	from := nodes.Where(nodes.Less(steps, lengths), nodes.Sub(nodes.Shift(lengths, -1), steps), steps)
	return nodes.GatherElements(x, time, nodes.BroadcastTo(from, x.Shape()...))
}

// inRange returns indices as int64, and fails the run unless they are from 0 to count-1.
func inRange(indices *graph.Node, count int) *graph.Node {
	return nodes.Squeeze(nodes.Embedding(along(indices.Graph(), count, 1), indices), -1)
}

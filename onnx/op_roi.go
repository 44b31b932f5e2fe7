package onnx

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func init() {
	register("", table{
		"RoiAlign": one("X rois batch_indices", "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale", roiAlign),
	})
}

// A boxAxis is one side of the regions. Its nodes broadcast to [regions, rows, columns, 1].
type boxAxis struct {
	pixels       int
	starts       *graph.Node // of the bins
	bin, samples *graph.Node // the length of a bin, and how many points are taken along it
}

func (n *Node) boxAxis(axis int, attribute string) boxAxis {
	x, boxes := n.Input(0), n.Input(1)
	// Until opset 16 there was only the other mode.
	centred := n.Opset() >= 16 && n.choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel") == "half_pixel"
	edge := func(i int) *graph.Node {
		at := nodes.Scale(nodes.Unsqueeze(nodes.Index(boxes, 1, i), 1, 2, 3), n.Float("spatial_scale", 1))
		if centred {
			return nodes.Shift(at, -0.5)
		}
		return at
	}
	start, bins := edge(3-axis), n.count(attribute, 1)
	length := nodes.Sub(edge(5-axis), start)
	if !centred {
		length = nodes.Maximum(length, nodes.Like(x, 1))
	}
	a := boxAxis{pixels: x.Dim(axis), bin: nodes.Div(length, nodes.Like(x, float64(bins)))}
	a.starts = nodes.Add(start, nodes.Mul(cast(along(n.Graph(), bins, 4-axis), x.DType()), a.bin))
	if a.samples = nodes.Maximum(nodes.Ceil(a.bin), nodes.Like(x, 0)); n.Int("sampling_ratio", 0) > 0 {
		a.samples = nodes.Like(x, float64(n.count("sampling_ratio", 0)))
	}
	return a
}

// neighbours returns the two pixels around the point with some number in each bin, and their weights.
func (a boxAxis) neighbours(number *graph.Node) (pixels, weights [2]*graph.Node) {
	like := func(v int) *graph.Node { return nodes.Like(a.bin, float64(v)) }
	at := nodes.Add(a.starts, nodes.Div(nodes.Mul(nodes.Shift(number, 0.5), a.bin), nonzero(a.samples)))
	inside := cast(nodes.And(nodes.GreaterEqual(at, like(-1)), nodes.LessEqual(at, like(a.pixels))), at.DType())
	at = nodes.Clip(at, like(0), like(a.pixels-1))
	below := nodes.Floor(at)
	upper := nodes.Mul(inside, nodes.Sub(at, below))
	above := nodes.Minimum(nodes.Shift(below, 1), like(a.pixels-1))
	return [2]*graph.Node{cast(below, array.Int64), cast(above, array.Int64)}, [2]*graph.Node{nodes.Sub(inside, upper), upper}
}

// roiAlign takes one point of every bin in each turn of a loop, so that it needs little more memory than its result.
func roiAlign(n *Node) *graph.Node {
	x, boxes, g := n.Input(0), n.Input(1), n.Graph()
	if !n.expect(x.Rank() == 4 && n.Input(2).Rank() == 1 && boxes.Shape().Equal(array.Shape{n.Input(2).Dim(0), 4}), "it takes images [n, c, h, w], boxes [r, 4] and indices [r]") {
		return nil
	}
	rows, columns, averages := n.boxAxis(2, "output_height"), n.boxAxis(3, "output_width"), n.choice("mode", "avg", "max") == "avg"
	merge, neutral := nodes.Add, 0.0
	if !averages {
		merge, neutral = nodes.Maximum, math.Inf(-1)
	}
	images := nodes.Scale(nodes.Unsqueeze(inRange(n.Input(2), x.Dim(0)), 1, 2, 3), float64(rows.pixels))
	pixels := nodes.Reshape(nodes.MoveAxis(x, 1, -1), x.Dim(0)*rows.pixels*columns.pixels, x.Dim(1))
	points := nodes.Mul(rows.samples, columns.samples)
	turn := func(states []*graph.Node) []*graph.Node {
		number, across := cast(states[0], x.DType()), nonzero(columns.samples)
		ys, yWeights := rows.neighbours(nodes.Floor(nodes.Div(number, across)))
		xs, xWeights := columns.neighbours(nodes.Mod(number, across))
		var corners []*graph.Node
		for i := range 4 {
			at := nodes.Add(nodes.Scale(nodes.Add(images, ys[i/2]), float64(columns.pixels)), xs[i%2])
			corners = append(corners, nodes.Mul(nodes.Gather(pixels, 0, nodes.Squeeze(at, -1)), nodes.Mul(yWeights[i/2], xWeights[i%2])))
		}
		return []*graph.Node{nodes.Shift(states[0], 1), nodes.Where(nodes.Less(number, points), merge(states[1], combine(merge, corners)), states[1])}
	}
	result := nodes.Full(g, neutral, x.DType(), boxes.Dim(0), rows.starts.Dim(1), columns.starts.Dim(2), x.Dim(1))
	if !n.failed() && boxes.Dim(0) > 0 {
		result = n.forEachPoint(points, []*graph.Node{positions(g), result}, turn)[1]
	}
	if averages {
		result = nodes.Div(result, nonzero(points))
	}
	return nodes.MoveAxis(nodes.Where(nodes.Equal(points, nodes.Like(x, 0)), nodes.Like(x, 0), result), -1, 1)
}

// forEachPoint runs as many turns as the bin with the most points needs. The first state counts them.
func (n *Node) forEachPoint(points *graph.Node, states []*graph.Node, turn func([]*graph.Node) []*graph.Node) []*graph.Node {
	const maxPoints = 1 << 16
	if ratio := n.Int("sampling_ratio", 0); ratio > 0 && n.expect(ratio*ratio <= maxPoints, "a bin may have at most %d points", maxPoints) {
		states, _ = nodes.Scan(states, nil, func(states, _ []*graph.Node) (next, _ []*graph.Node) { return turn(states), nil }, nodes.ScanOptions{Turns: ratio * ratio})
		return states
	}
	most := nodes.Max(points)
	most = nodes.After(most, nodes.Assert(nodes.LessEqual(most, nodes.Like(most, maxPoints)), n.step.Type+": a box is NaN, or has bins of more than 65536 pixels"))
	return nodes.While(states, func(states []*graph.Node) *graph.Node { return nodes.Less(cast(states[0], most.DType()), most) }, turn, nodes.WhileOptions{})
}

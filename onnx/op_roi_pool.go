package onnx

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func init() {
	register("", table{"MaxRoiPool": one("X rois", "pooled_shape spatial_scale", maxRoiPool)})
}

// wholeBins returns the first pixel of each bin along an axis, and how many it has. Both broadcast to [regions, rows, columns, 1].
func (n *Node) wholeBins(axis, bins int) (first, count *graph.Node) {
	x := n.Input(0)
	edge := func(i int) *graph.Node {
		at := nodes.Scale(nodes.Unsqueeze(nodes.Index(n.Input(1), 1, i), 1, 2, 3), n.Float("spatial_scale", 1))
		return nodes.Mul(nodes.Sign(at), nodes.Floor(nodes.Shift(nodes.Abs(at), 0.5))) // Halves go away from zero.
	}
	start, number := edge(4-axis), cast(along(n.Graph(), bins, 4-axis), x.DType())
	bin := nodes.Div(nodes.Maximum(nodes.Shift(nodes.Sub(edge(6-axis), start), 1), nodes.Like(x, 1)), nodes.Like(x, float64(bins)))
	inImage := func(offset *graph.Node) *graph.Node {
		return nodes.Clip(nodes.Add(start, offset), nodes.Like(x, 0), nodes.Like(x, float64(x.Dim(axis))))
	}
	first = inImage(nodes.Floor(nodes.Mul(number, bin)))
	return first, nodes.Sub(inImage(nodes.Ceil(nodes.Mul(nodes.Shift(number, 1), bin))), first)
}

// maxRoiPool takes one pixel of every bin in each turn, as roiAlign does.
func maxRoiPool(n *Node) *graph.Node {
	x, boxes, bins := n.Input(0), n.Input(1), n.windowSetting("pooled_shape", 2, 1)
	if n.require("pooled_shape"); !n.expect(x.Rank() == 4 && boxes.Rank() == 2 && boxes.Dim(1) == 5, "it takes images [n, c, h, w] and boxes [r, 5]") {
		return nil
	}
	top, height := n.wholeBins(2, bins[0])
	left, width := n.wholeBins(3, bins[1])
	images := nodes.Unsqueeze(inRange(cast(nodes.Index(boxes, 1, 0), array.Int64), x.Dim(0)), 1, 2, 3)
	pixels, points := nodes.Reshape(nodes.MoveAxis(x, 1, -1), x.Dim(0)*x.Dim(2)*x.Dim(3), x.Dim(1)), nodes.Mul(height, width)
	turn := func(states []*graph.Node) []*graph.Node {
		number := cast(states[0], x.DType())
		row, column := nodes.Add(top, nodes.Floor(nodes.Div(number, nonzero(width)))), nodes.Add(left, nodes.Mod(number, nonzero(width)))
		at := nodes.Add(nodes.Scale(nodes.Add(nodes.Scale(images, float64(x.Dim(2))), cast(row, array.Int64)), float64(x.Dim(3))), cast(column, array.Int64))
		inBin := nodes.Less(number, points)
		pixel := nodes.Gather(pixels, 0, nodes.Squeeze(nodes.Where(inBin, at, nodes.Like(at, 0)), -1))
		return []*graph.Node{nodes.Shift(states[0], 1), nodes.Where(inBin, nodes.Maximum(states[1], pixel), states[1])}
	}
	result := nodes.Full(n.Graph(), math.Inf(-1), x.DType(), boxes.Dim(0), bins[0], bins[1], x.Dim(1))
	if !n.failed() && boxes.Dim(0) > 0 {
		result = n.forEachPoint(points, []*graph.Node{positions(n.Graph()), result}, turn)[1]
	}
	return nodes.MoveAxis(nodes.Where(nodes.Equal(points, nodes.Like(x, 0)), nodes.Like(x, 0), result), -1, 1)
}

package vision

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Padding says what GridSample finds beyond the edges of an image.
type Padding uint8

// The paddings, which PyTorch calls "zeros", "border" and "reflection".
const (
	PadZeros Padding = iota
	PadBorder
	PadReflect
)

// GridOptions are the settings of GridSample.
type GridOptions struct {
	_ sealed.Growable

	Padding Padding
	// AlignCorners puts −1 and 1 at the centres of the corner pixels, and not at their outer edges.
	AlignCorners bool
}

// GridSample is PyTorch's grid_sample. It reads images [n, c, h, w] at the points of a grid
// [n, rows, columns, 2], and gives [n, c, rows, columns]. A point is x and then y, from −1 to 1.
// Any other number of spatial axes works alike. Both operands get gradients.
func GridSample(x, grid *graph.Node, mode Mode, options GridOptions) *graph.Node {
	axes := x.Rank() - 2
	switch {
	case axes < 1 || grid.Rank() < 2 || grid.Dim(0) != x.Dim(0) || grid.Dim(-1) != axes || x.Shape()[2:].Size() == 0:
		return graph.Fail("GridSample", errors.New("it needs images [n, c, spatial...] with pixels, and a grid [n, ..., a coordinate for each spatial axis]"), x, grid)
	case !x.DType().IsFloat() || grid.DType() != x.DType():
		return graph.Fail("GridSample", errors.New("the images and the grid must be floats of one type; Cast them"), x, grid)
	case mode > Cubic || options.Padding > PadReflect:
		return graph.Fail("GridSample", errors.Errorf("there is no mode %d with the padding %d", mode, options.Padding), x, grid)
	}
	images := nodes.Range(x.Graph(), array.Int64, 0, float64(x.Dim(0)), 1)
	corners := []corner{{row: nodes.Reshape(images, append([]int{x.Dim(0)}, slices.Repeat([]int{1}, grid.Rank()-2)...)...), weight: nodes.Like(x, 1)}}
	for axis, length := range x.Shape()[2:] {
		corners = options.along(corners, mode, nodes.Index(grid, -1, axes-1-axis), length)
	}
	pixels := nodes.Reshape(nodes.MoveAxis(x, 1, -1), x.Dim(0)*x.Shape()[2:].Size(), x.Dim(1))
	var sum *graph.Node
	for _, c := range corners {
		value := nodes.Gather(pixels, 0, c.row)
		if c.inside != nil {
			value = nodes.Where(nodes.Unsqueeze(c.inside, -1), value, nodes.Like(x, 0))
		}
		sum = plus(sum, nodes.Mul(value, nodes.Unsqueeze(c.weight, -1)))
	}
	return nodes.MoveAxis(sum, -1, 1)
}

// A corner is one of the pixels around each point. inside is nil if all count.
type corner struct{ row, weight, inside *graph.Node }

// along splits each corner into those of one more axis.
func (o GridOptions) along(corners []corner, mode Mode, coordinate *graph.Node, length int) (split []corner) {
	span := float64(length)
	if o.AlignCorners {
		span--
	}
	position := nodes.Shift(nodes.Scale(coordinate, span/2), float64(length-1)/2)
	if mode != Cubic { // That one folds each of its pixels instead.
		position = o.folded(position, length)
	}
	first, weights := neighbours(mode, position)
	for i, weight := range weights {
		pixel := nodes.Shift(first, float64(i))
		if mode == Cubic {
			pixel = o.folded(pixel, length)
		}
		index := nodes.Cast(pixel, array.Int64)
		within := nodes.Clip(index, nodes.Like(index, 0), nodes.Like(index, float64(length-1)))
		for _, c := range corners {
			next := corner{nodes.Add(nodes.Mul(c.row, nodes.Like(index, float64(length))), within), nodes.Mul(c.weight, weight), c.inside}
			if o.Padding == PadZeros {
				if next.inside = nodes.Equal(index, within); c.inside != nil {
					next.inside = nodes.And(next.inside, c.inside)
				}
			}
			split = append(split, next)
		}
	}
	return split
}

// neighbours returns the first pixel around each position, and the weights of it and those after it.
func neighbours(mode Mode, position *graph.Node) (first *graph.Node, weights []*graph.Node) {
	if mode < Linear {
		return nodes.Round(position), []*graph.Node{nodes.Shift(nodes.Scale(position, 0), 1)} // NaN stays NaN.
	}
	below := nodes.Floor(position)
	t := nodes.Sub(position, below)
	rest := nodes.Shift(nodes.Neg(t), 1)
	if mode == Linear {
		return below, []*graph.Node{rest, t}
	}
	near := func(d *graph.Node) *graph.Node {
		return nodes.Shift(nodes.Mul(nodes.Shift(nodes.Scale(d, cubicSlope+2), -(cubicSlope+3)), nodes.Square(d)), 1)
	}
	far := func(a, b *graph.Node) *graph.Node { return nodes.Scale(nodes.Mul(a, nodes.Square(b)), cubicSlope) }
	return nodes.Shift(below, -1), []*graph.Node{far(t, rest), near(t), near(rest), far(rest, t)}
}

// folded brings positions onto the axis, unless there are zeros beside it.
func (o GridOptions) folded(position *graph.Node, length int) *graph.Node {
	if o.Padding == PadZeros {
		return position
	}
	edge, span := -0.5, float64(length)
	if o.AlignCorners {
		edge, span = 0, span-1
	}
	if o.Padding == PadReflect && span > 0 {
		phase := nodes.Mod(nodes.Shift(position, -edge), nodes.Like(position, 2*span))
		position = nodes.Shift(nodes.Neg(nodes.Abs(nodes.Shift(phase, -span))), span+edge)
	}
	return nodes.Clip(position, nodes.Like(position, 0), nodes.Like(position, float64(length-1)))
}

// plus adds to a sum that is nil at first.
func plus(sum, term *graph.Node) *graph.Node {
	if sum == nil {
		return term
	}
	return nodes.Add(sum, term)
}

package vision

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// AugmentOptions say how Augment may change an image. The zero value changes nothing.
type AugmentOptions struct {
	_ sealed.Growable

	// Shift moves the image by up to so many pixels each way, and fills in zeros. That
	// is torchvision's RandomCrop with this padding.
	Shift int
	// MinArea, if it is not 0, crops a share of the area between it and 1, with the
	// same proportions and in any place, and stretches that to the full size.
	MinArea float64
	// Flip mirrors half of the images from left to right.
	Flip bool
	// Each of these scales its quality by a factor within so much of 1, such as 0.2.
	// Black must be 0, and the results are not clipped.
	Brightness, Contrast, Saturation float64
}

// Augment changes each of the float images [n, c, h, w] at random, in a graph for training. In one
// for evaluation it changes nothing. It draws as dropout does, so a resumed run of train.Fit repeats its choices.
func Augment(x *graph.Node, options AugmentOptions) *graph.Node {
	o, g := options, x.Graph()
	switch isShare := func(v float64) bool { return v >= 0 && v <= 1 }; {
	case x.Rank() != 4 || !x.DType().IsFloat():
		return graph.Fail("Augment", errors.New("it needs float images [n, c, h, w]; Cast them"), x)
	case o.Shift < 0 || !lists.Every([]float64{o.MinArea, o.Brightness, o.Contrast, o.Saturation}, isShare):
		return graph.Fail("Augment", errors.New("Shift cannot be negative, and the other numbers must be from 0 to 1"), x)
	case g.Mode() == graph.Unspecified:
		return graph.Fail("Augment", errors.New("the graph is for neither training nor evaluation; give it a graph.Mode"), x)
	case g.Mode() == graph.Evaluation:
		return x
	}
	if o.Shift > 0 {
		x = shifted(shifted(x, 2, o.Shift), 3, o.Shift)
	}
	if o.MinArea > 0 {
		x = zoomed(x, o.MinArea)
	}
	if o.Flip {
		x = nodes.Where(nodes.Less(between(x, 0, 1), nodes.Like(x, 0.5)), nodes.Flip(x, 3), x)
	}
	x = jittered(x, o.Brightness, nodes.Like(x, 0))
	x = jittered(x, o.Contrast, nodes.KeepDims(nodes.Mean, gray(x), 2, 3))
	return jittered(x, o.Saturation, gray(x))
}

// between draws a number for each image.
func between(x *graph.Node, low, high float64) *graph.Node {
	return nodes.Shift(nodes.Scale(nodes.Uniform(x.Graph(), x.DType(), x.Dim(0), 1, 1, 1), high-low), low)
}

func shifted(x *graph.Node, axis, most int) *graph.Node {
	length, widths := x.Dim(axis), append([]int{most}, make([]int, 3-axis)...)
	starts := nodes.Cast(nodes.Reshape(between(x, 0, float64(2*most+1)), x.Dim(0)), array.Int64)
	return nodes.Vmap(func(image ...*graph.Node) []*graph.Node {
		positions := nodes.Add(nodes.Minimum(image[1], nodes.Like(starts, float64(2*most))), nodes.Range(x.Graph(), array.Int64, 0, float64(length), 1))
		return []*graph.Node{nodes.Gather(nodes.Pad(image[0], nodes.PadOptions{Before: widths, After: widths}), axis-1, positions)}
	})(x, starts)[0]
}

func zoomed(x *graph.Node, minArea float64) *graph.Node {
	side := nodes.Sqrt(between(x, minArea, 1))
	// along returns the coordinates of an axis of the crop, in the grid's shape.
	along := func(length int, shape ...int) *graph.Node {
		whole := nodes.Shift(nodes.Scale(nodes.Range(x.Graph(), x.DType(), 0, float64(length), 1), 2/float64(length)), 1/float64(length)-1)
		centre := nodes.Mul(between(x, -1, 1), nodes.Shift(nodes.Neg(side), 1))
		return nodes.BroadcastTo(nodes.Add(nodes.Mul(nodes.Reshape(whole, shape...), side), centre), x.Dim(0), x.Dim(2), x.Dim(3), 1)
	}
	grid := nodes.Concat(-1, along(x.Dim(3), x.Dim(3), 1), along(x.Dim(2), x.Dim(2), 1, 1))
	return GridSample(x, grid, Linear, GridOptions{Padding: PadBorder})
}

// jittered moves each image away from a neutral one, or towards it.
func jittered(x *graph.Node, amount float64, neutral *graph.Node) *graph.Node {
	if amount == 0 {
		return x
	}
	return nodes.Add(neutral, nodes.Mul(nodes.Sub(x, neutral), between(x, 1-amount, 1+amount)))
}

// gray weighs three channels as red, green and blue, and any other number equally.
func gray(x *graph.Node) *graph.Node {
	if x.Dim(1) != 3 {
		return nodes.KeepDims(nodes.Mean, x, 1)
	}
	weights := array.Must(array.FromSlice([]float64{0.299, 0.587, 0.114}, 3, 1, 1)).As(x.DType())
	return nodes.KeepDims(nodes.Sum, nodes.Mul(x, x.Graph().Const(weights)), 1)
}

// Package vision builds ops that move the pixels of images, which are [batch, channels,
// spatial axes...]. Results follow PyTorch, and can be differentiated to any order.
// Mistakes are reported as in package nodes.
package vision

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Mode says how values between pixels are made.
type Mode uint8

// The modes, by PyTorch's names.
const (
	Nearest      Mode = iota // "nearest", which in Resize rounds down
	NearestExact             // "nearest-exact", which agrees with Pillow
	Linear                   // "linear", "bilinear" and "trilinear"
	Cubic                    // "bicubic"
)

// The parameter of the cubic kernel: PyTorch's, and Pillow's, which PyTorch takes for antialiasing.
const cubicSlope, smoothCubicSlope = -0.75, -0.5

// PixelShuffle turns [..., c·factor², h, w] into [..., c, h·factor, w·factor].
func PixelShuffle(x *graph.Node, factor int) *graph.Node {
	if x.Rank() < 3 || factor < 1 || x.Dim(-3)%factor != 0 || x.Dim(-3)/factor%factor != 0 {
		return graph.Fail("PixelShuffle", errors.Errorf("the channels of [..., c, h, w] must be a multiple of the square of %d", factor), x)
	}
	batch, c, h, w := x.Shape()[:x.Rank()-3], x.Dim(-3)/(factor*factor), x.Dim(-2), x.Dim(-1)
	blocks := nodes.Transpose(nodes.Reshape(x, batch.Size()*c, factor, factor, h, w), 0, 3, 1, 4, 2)
	return nodes.Reshape(blocks, slices.Concat(batch, []int{c, h * factor, w * factor})...)
}

// PixelUnshuffle undoes PixelShuffle.
func PixelUnshuffle(x *graph.Node, factor int) *graph.Node {
	if x.Rank() < 3 || factor < 1 || x.Dim(-2)%factor != 0 || x.Dim(-1)%factor != 0 {
		return graph.Fail("PixelUnshuffle", errors.Errorf("the sides of [..., c, h, w] must be multiples of %d", factor), x)
	}
	batch, c, h, w := x.Shape()[:x.Rank()-3], x.Dim(-3), x.Dim(-2)/factor, x.Dim(-1)/factor
	blocks := nodes.Transpose(nodes.Reshape(x, batch.Size()*c, h, factor, w, factor), 0, 2, 4, 1, 3)
	return nodes.Reshape(blocks, slices.Concat(batch, []int{c * factor * factor, h, w})...)
}

// Format implements fmt.Formatter.
func (o ResizeOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o AugmentOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (o GridOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

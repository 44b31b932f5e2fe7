package nn

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// Conv is a convolution, or its transpose, over [B, channels, spatial...].
type Conv struct {
	Scope
	Weight *graph.Variable // out × in/groups × window, or in × out/groups × window if transposed
	Bias   *graph.Variable // out; set it to nil for none

	transposed bool
	options    nodes.ConvOptions
}

// NewConv returns a convolution with a spatial axis for each length in window.
// PyTorch's Conv2d(1, 32, 3, padding=1) is:
//
//	nn.NewConv(rng, 1, 32, []int{3, 3}, nodes.ConvOptions{Padding: []int{1}})
func NewConv(rng *rand.Rand, in, out int, window []int, options nodes.ConvOptions) *Conv {
	c := &Conv{options: options}
	c.initialize(rng, out, in, out, window)
	return c
}

// NewConvTranspose returns a transposed convolution with a spatial axis for each length in window.
func NewConvTranspose(rng *rand.Rand, in, out int, window []int, options nodes.ConvOptions) *Conv {
	c := &Conv{transposed: true, options: options}
	c.initialize(rng, in, out, out, window)
	return c
}

// initialize makes a weight of first × second/groups × window.
func (c *Conv) initialize(rng *rand.Rand, first, second, out int, window []int) {
	groups := cmp.Or(c.options.Groups, 1)
	c.require(len(window) > 0 && slices.Min(window) > 0, "a convolution needs a window of positive lengths, not %v", window)
	c.require(first > 0 && second > 0 && groups > 0 && first%groups == 0 && second%groups == 0,
		"a convolution needs positive numbers of channels that its %d groups divide, not %d and %d", groups, first, second)
	shape := append(array.Shape{first, second / groups}, window...)
	init := forFanIn(shape[1:].Size())
	c.Weight, c.Bias = c.parameter(rng, init, shape...), c.parameter(rng, init, out)
}

// Forward applies the convolution.
func (c *Conv) Forward(x *graph.Node) *graph.Node {
	g := x.Graph()
	defer c.Enter(g)()
	convolve := nodes.Conv
	if c.transposed {
		convolve = nodes.ConvTranspose
	}
	return convolve(x, g.Read(c.Weight), readOptional(g, c.Bias), c.options)
}

package nn

import (
	"cmp"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// LayerNorm gives the last axes a mean of 0 and a variance of 1, and then
// scales and shifts them.
type LayerNorm struct {
	Scope
	Weight, Bias *graph.Variable // Bias may be set to nil
	Eps          float64         // added to the variance; default 1e-5
}

// NewLayerNorm returns a norm over last axes of the given shape.
func NewLayerNorm(shape ...int) *LayerNorm {
	n := &LayerNorm{}
	n.require(len(shape) > 0, "NewLayerNorm needs the length of at least one axis")
	n.Weight, n.Bias = n.constant(1, shape...), n.constant(0, shape...)
	return n
}

// Forward normalizes x.
func (n *LayerNorm) Forward(x *graph.Node) *graph.Node {
	g := x.Graph()
	defer n.Enter(g)()
	return nodes.LayerNorm(x, g.Read(n.Weight), readOptional(g, n.Bias), nodes.NormOptions{Eps: n.Eps})
}

// RMSNorm divides the last axes by their root mean square, and then scales them.
type RMSNorm struct {
	Scope
	Weight *graph.Variable
	Eps    float64 // added to the mean square; default the element type's epsilon, as in PyTorch
}

// NewRMSNorm returns a norm over last axes of the given shape.
func NewRMSNorm(shape ...int) *RMSNorm {
	n := &RMSNorm{}
	n.require(len(shape) > 0, "NewRMSNorm needs the length of at least one axis")
	n.Weight = n.constant(1, shape...)
	return n
}

// Forward normalizes x.
func (n *RMSNorm) Forward(x *graph.Node) *graph.Node {
	g := x.Graph()
	defer n.Enter(g)()
	epsilon := 0x1p-23
	if x.DType() == array.Float64 {
		epsilon = 0x1p-52
	}
	return nodes.RMSNorm(x, g.Read(n.Weight), nodes.NormOptions{Eps: cmp.Or(n.Eps, epsilon)})
}

// GroupNorm normalizes each sample over groups of channels. With a group for
// each channel it is instance norm.
type GroupNorm struct {
	Scope
	Weight, Bias *graph.Variable // one element per channel; either may be set to nil
	Eps          float64         // added to the variance; default 1e-5

	groups int
}

// NewGroupNorm returns a norm that cuts the channels into equal groups.
func NewGroupNorm(groups, channels int) *GroupNorm {
	n := &GroupNorm{groups: groups}
	n.require(groups > 0 && channels%groups == 0, "NewGroupNorm cannot cut %d channels into %d equal groups", channels, groups)
	n.Weight, n.Bias = n.constant(1, channels), n.constant(0, channels)
	return n
}

// Forward normalizes x, which is [B, channels, ...].
func (n *GroupNorm) Forward(x *graph.Node) *graph.Node {
	g := x.Graph()
	defer n.Enter(g)()
	return nodes.GroupNorm(x, n.groups, readOptional(g, n.Weight), readOptional(g, n.Bias), nodes.NormOptions{Eps: n.Eps})
}

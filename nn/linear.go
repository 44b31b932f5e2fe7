package nn

import (
	"math/rand/v2"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// Linear computes x·Weightᵀ + Bias over the last axis.
type Linear struct {
	Scope
	Weight *graph.Variable // out × in
	Bias   *graph.Variable // out; set it to nil for none
}

// NewLinear returns a layer from in features to out.
func NewLinear(rng *rand.Rand, in, out int) *Linear {
	l := &Linear{}
	l.require(in > 0 && out > 0, "NewLinear needs positive sizes, not %d and %d", in, out)
	l.Weight = l.parameter(rng, forFanIn(in), out, in)
	l.Bias = l.parameter(rng, forFanIn(in), out)
	return l
}

// Forward maps [..., in] to [..., out].
func (l *Linear) Forward(x *graph.Node) *graph.Node {
	g := x.Graph()
	defer l.Enter(g)()
	return affine(x, g.Read(l.Weight), readOptional(g, l.Bias))
}

// affine returns x·weightᵀ + bias. The bias may be nil.
func affine(x, weight, bias *graph.Node) *graph.Node {
	if x.Rank() == 0 || x.Dim(-1) != weight.Dim(1) {
		return graph.Fail("linear", errors.Errorf("the layer takes %d features in the last axis", weight.Dim(1)), x, weight)
	}
	if x.DType() != weight.DType() {
		return graph.Fail("linear", errors.Errorf("the layer is %v: nodes.Cast the input, or nn.Convert the model", weight.DType()), x, weight)
	}
	y := nodes.MatMul(x, nodes.Transpose(weight))
	if bias == nil {
		return y
	}
	return nodes.Add(y, bias)
}

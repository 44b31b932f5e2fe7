package forest

import (
	"math"
	"math/rand/v2"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// Sparse is rows of sparse features, padded to one capacity. A sparse stream
// of package data has the same form.
type Sparse struct {
	_ sealed.Growable

	IDs     *graph.Node // integers [..., capacity]
	Values  *graph.Node // floats [..., capacity]; nil means 1
	Lengths *graph.Node // integers [...]: how many entries of each row count; nil means all
}

// SparseLinear computes x·Weight + Bias for sparse x, reading only the rows of
// Weight that x lists.
type SparseLinear struct {
	nn.Scope
	Weight *graph.Variable // in × out, as in an embedding
	Bias   *graph.Variable // out; set it to nil for none

	err error // what the constructor found wrong
}

// NewSparseLinear returns a float32 layer from ids in [0, in) to out features.
// Its weights are drawn evenly from ±1/√in, and its bias is zero.
func NewSparseLinear(rng *rand.Rand, in, out int) *SparseLinear {
	if rng == nil || in < 1 || out < 1 {
		return &SparseLinear{err: errors.Errorf("NewSparseLinear needs a generator, and positive sizes; they are %d and %d", in, out)}
	}
	weight, err := array.New(array.Float32, in, out)
	if err != nil {
		return &SparseLinear{err: err}
	}
	for i := range weight.Size() {
		weight.SetFloat(i, (2*rng.Float64()-1)/math.Sqrt(float64(in)))
	}
	return &SparseLinear{Weight: graph.NewVariable(weight), Bias: graph.NewVariable(array.Zeros(array.Float32, out))}
}

// Forward maps sparse rows to [..., out]. It casts the values to the type of the weights.
func (l *SparseLinear) Forward(x Sparse) *graph.Node {
	g := x.IDs.Graph()
	defer l.Enter(g)()
	if l.err != nil {
		return g.Fail("SparseLinear", l.err)
	}
	weight, options := g.Read(l.Weight), nodes.BagOptions{Lengths: x.Lengths}
	if x.Values != nil {
		options.Weights = nodes.Cast(x.Values, weight.DType())
	}
	y := nodes.EmbeddingBag(weight, x.IDs, options)
	if l.Bias == nil {
		return y
	}
	return nodes.Add(y, g.Read(l.Bias))
}

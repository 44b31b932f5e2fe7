package nn

import (
	"cmp"
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Rotary encodes positions by turning pairs of features, so that the product of
// a query and a key depends only on how far apart they are.
type Rotary struct {
	_ sealed.Growable

	// Base sets the longest wavelength. The default is 10000.
	Base float64

	// Interleaved pairs feature 2i with 2i+1. The default pairs i with i+D/2.
	Interleaved bool
}

// Forward turns x, [..., T, D], for the positions 0 to T-1.
func (r Rotary) Forward(x *graph.Node) *graph.Node {
	return r.At(x, countTo(x.Graph(), x.Dim(-2)))
}

// At turns x, [..., T, D], for positions that broadcast to [..., T].
func (r Rotary) At(x, positions *graph.Node) *graph.Node {
	width := x.Dim(-1)
	if width%2 != 0 || !(r.Base >= 0) {
		return graph.Fail("rotary", errors.Errorf("want an even number of features and a positive base, not %d and %v", width, r.Base), x)
	}
	cos, sin := r.turns(positions, width/2, x.DType())
	var a, b *graph.Node
	if r.Interleaved {
		a, b = nodes.SliceStep(x, -1, 0, width, 2), nodes.SliceStep(x, -1, 1, width, 2)
	} else {
		a, b = nodes.Slice(x, -1, 0, width/2), nodes.Slice(x, -1, width/2, width)
	}
	a, b = nodes.Sub(nodes.Mul(a, cos), nodes.Mul(b, sin)), nodes.Add(nodes.Mul(b, cos), nodes.Mul(a, sin))
	if r.Interleaved {
		return nodes.Reshape(nodes.Stack(-1, a, b), x.Shape()...)
	}
	return nodes.Concat(-1, a, b)
}

// turns works in float64: far into a sequence, float32 would blur the angles.
func (r Rotary) turns(positions *graph.Node, pairs int, dtype array.DType) (cos, sin *graph.Node) {
	frequencies := make([]float64, pairs)
	for i := range frequencies {
		frequencies[i] = math.Pow(cmp.Or(r.Base, 10000), -float64(i)/float64(pairs))
	}
	angles := nodes.Mul(nodes.Unsqueeze(nodes.Cast(positions, array.Float64), -1), positions.Graph().Const(array.Vector(frequencies...)))
	return nodes.Cast(nodes.Cos(angles), dtype), nodes.Cast(nodes.Sin(angles), dtype)
}

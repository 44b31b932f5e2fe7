// Package layernorm is a layer norm written as any user could write it, with
// the public API alone. It runs in parallel, allocates nothing when warm, and
// has its own backward op.
package layernorm

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

const epsilon = 1e-5

// Apply gives each row of x, along its last axis, mean 0 and variance 1. It then
// multiplies the row by weight and adds bias.
func Apply(x, weight, bias *graph.Node) *graph.Node {
	return graph.Apply(forwardOp, nil, x, weight, bias)
}

var forwardOp = graph.Register(graph.Op{
	Name:    "example.layer_norm",
	Shape:   shape,
	Prepare: byType(forward[float32], forward[float64]),
	// The decomposition is what an export writes.
	Decompose: func(in []*graph.Node, _ graph.Attrs) []*graph.Node {
		normal, _ := normalize(in[0])
		return []*graph.Node{nodes.Add(nodes.Mul(normal, in[1]), in[2])}
	},
	Backward: func(b *graph.Backward) []*graph.Node {
		x, weight, g := b.In[0], b.In[1], b.Grad[0]
		normal, _ := normalize(x)
		// The gradients of weight and bias are summed over the rows by the caller.
		return []*graph.Node{graph.Apply(backwardOp, nil, x, nodes.Mul(g, weight)), nodes.Mul(g, normal), g}
	},
})

// backwardOp takes x and the gradient of its normalized rows, and gives that of x.
var backwardOp = graph.Register(graph.Op{
	Name:    "example.layer_norm_grad",
	Shape:   func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in[:1], nil },
	Prepare: byType(backward[float32], backward[float64]),
	// The decomposition gives the higher derivatives, and optest checks the loop against it.
	Decompose: func(in []*graph.Node, _ graph.Attrs) []*graph.Node {
		normal, scale := normalize(in[0])
		g := in[1]
		explained := nodes.Add(rowMean(g), nodes.Mul(normal, rowMean(nodes.Mul(g, normal))))
		return []*graph.Node{nodes.Mul(nodes.Sub(g, explained), scale)}
	},
})

func shape(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
	x := in[0]
	if !x.DType.IsFloat() || len(x.Shape) == 0 {
		return nil, errors.New("x must hold floats, and have an axis")
	}
	row := graph.Type{DType: x.DType, Shape: x.Shape[len(x.Shape)-1:]}
	if !in[1].Equal(row) || !in[2].Equal(row) {
		return nil, errors.Errorf("weight and bias must be %v", row)
	}
	return in[:1], nil
}

// byType picks the loop once, at compile time.
func byType(f32, f64 func(*graph.Call) error) func(*graph.Call) func(*graph.Call) error {
	return func(c *graph.Call) func(*graph.Call) error {
		if c.In[0].DType == array.Float32 {
			return f32
		}
		return f64
	}
}

func rowMean(x *graph.Node) *graph.Node { return nodes.KeepDims(nodes.Mean, x, -1) }

// normalize returns the normalized rows of x, and what each was multiplied by.
func normalize(x *graph.Node) (normal, scale *graph.Node) {
	centered := nodes.Sub(x, rowMean(x))
	scale = nodes.Rsqrt(nodes.Shift(rowMean(nodes.Square(centered)), epsilon))
	return nodes.Mul(centered, scale), scale
}

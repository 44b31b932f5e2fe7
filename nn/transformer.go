package nn

import (
	"cmp"
	"math/rand/v2"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// TransformerBlock is self-attention and a two-layer perceptron, each with a
// norm and a residual connection. It is PyTorch's TransformerEncoderLayer.
type TransformerBlock struct {
	Scope
	SelfAttn         *MultiHeadAttention
	Linear1, Linear2 *Linear
	Norm1, Norm2     *LayerNorm

	options TransformerOptions
}

// TransformerOptions shape a [TransformerBlock].
type TransformerOptions struct {
	_ sealed.Growable

	Hidden     int     // the width inside the perceptron; default 4·width
	Activation Func    // default nodes.ReLU
	NormFirst  bool    // normalize the input of each branch, not the sum after it
	Causal     bool    // a step sees no later one
	Rotary     *Rotary // turns the queries and the keys by their positions
	Dropout    float64
}

// NewTransformerBlock returns a block for inputs of [B, T, width].
func NewTransformerBlock(rng *rand.Rand, width, heads int, options TransformerOptions) *TransformerBlock {
	if options.Activation == nil {
		options.Activation = nodes.ReLU
	}
	hidden := cmp.Or(options.Hidden, 4*width)
	return &TransformerBlock{
		SelfAttn: NewMultiHeadAttention(rng, width, heads, AttentionOptions{Causal: options.Causal, Rotary: options.Rotary, Dropout: options.Dropout}),
		Linear1:  NewLinear(rng, width, hidden),
		Linear2:  NewLinear(rng, hidden, width),
		Norm1:    NewLayerNorm(width),
		Norm2:    NewLayerNorm(width),
		options:  options,
	}
}

// Forward maps [B, T, width] to the same shape.
func (b *TransformerBlock) Forward(x *graph.Node) *graph.Node { return b.Attend(x, AttendOptions{}) }

// Attend is Forward with masks, packed rows, or a cache from b.SelfAttn.NewCache.
func (b *TransformerBlock) Attend(x *graph.Node, options AttendOptions) *graph.Node {
	defer b.Enter(x.Graph())()
	x = b.residual(x, b.Norm1, func(x *graph.Node) *graph.Node { return b.SelfAttn.Attend(x, options) })
	return b.residual(x, b.Norm2, func(x *graph.Node) *graph.Node {
		return b.Linear2.Forward(dropout(b.options.Activation(b.Linear1.Forward(x)), b.options.Dropout))
	})
}

func (b *TransformerBlock) residual(x *graph.Node, norm *LayerNorm, branch Func) *graph.Node {
	if b.options.NormFirst {
		return nodes.Add(x, dropout(branch(norm.Forward(x)), b.options.Dropout))
	}
	return norm.Forward(nodes.Add(x, dropout(branch(x), b.options.Dropout)))
}

package arch

import (
	"cmp"
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// Attention is the part of self-attention that has no weights. Each layer needs
// its own, since a [Cache] tells them apart by address.
type Attention struct {
	_ sealed.Growable

	HeadWidth int
	Causal    bool
	Scale     float64    // of the scores; the default is 1/√HeadWidth
	Dropout   nn.Dropout // on the weights
	// Turn, if set, is applied to the queries and the keys, as [B, heads, T, HeadWidth].
	Turn func(heads *graph.Node, in Input) *graph.Node
}

// Attend mixes the values, and honours the input's mask, segments and cache. The
// operands and the result are [B, T, heads·HeadWidth]; k and v may have fewer heads, and q
// only the tokens of [Input.Wanted].
func (a *Attention) Attend(q, k, v *graph.Node, in Input) *graph.Node {
	shape := q.Shape()
	q, k, v = a.split(q), a.split(k), a.split(v)
	if a.Turn != nil {
		q, k = a.Turn(q, in), a.Turn(k, in)
	}
	if in.Cache != nil {
		return nodes.Reshape(in.Cache.attend(a, q, k, v, in), shape...)
	}
	if in.Segments != nil && in.Mask == nil && q.DType() == array.Float32 && q.Graph().Mode() == graph.Evaluation {
		return nodes.Reshape(graph.Apply(packedAttentionOp, scoring{a.scale(), a.Causal}, q, k, v, nodes.Cast(in.Segments, array.Int64)), shape...)
	}
	options := nodes.AttentionOptions{Scale: a.scale(), Causal: a.Causal, Mask: in.visible()}
	if a.Dropout.P > 0 && q.Graph().Mode() != graph.Evaluation {
		options.Dropout = a.Dropout.Forward
	}
	return nodes.Reshape(nodes.SwapAxes(nodes.Attention(q, k, v, options), 1, 2), shape...)
}

func (a *Attention) scale() float64 { return cmp.Or(a.Scale, 1/math.Sqrt(float64(a.HeadWidth))) }

func (a *Attention) split(x *graph.Node) *graph.Node {
	return nodes.SwapAxes(nodes.Reshape(x, x.Dim(0), x.Dim(1), -1, a.HeadWidth), 1, 2)
}

// Share returns width divided by the setting that counts the heads.
func (c *Config) Share(width int, key string, otherwise int) int {
	heads := c.Size(key, otherwise)
	if width%heads != 0 {
		c.Refuse(key, "so many heads cannot share the width equally")
	}
	return width / heads
}

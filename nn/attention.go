package nn

import (
	"math/rand/v2"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// MultiHeadAttention has the variables of PyTorch's MultiheadAttention.
type MultiHeadAttention struct {
	Scope
	InProjWeight *graph.Variable // 3·width × width: queries, keys and values
	InProjBias   *graph.Variable // 3·width; set it to nil for none
	OutProj      *Linear

	width, heads int
	options      AttentionOptions
}

// AttentionOptions shape a [MultiHeadAttention].
type AttentionOptions struct {
	_ sealed.Growable

	Causal  bool    // a step sees no later one
	Rotary  *Rotary // turns the queries and the keys by their positions
	Dropout float64 // on the attention weights
}

// NewMultiHeadAttention returns attention whose heads share width features equally.
func NewMultiHeadAttention(rng *rand.Rand, width, heads int, options AttentionOptions) *MultiHeadAttention {
	a := &MultiHeadAttention{width: width, heads: heads, options: options}
	a.require(width > 0 && heads > 0 && width%heads == 0, "attention cannot share %d features equally among %d heads", width, heads)
	a.InProjWeight, a.InProjBias = a.parameter(rng, XavierUniform(1), 3*width, width), a.constant(0, 3*width)
	a.OutProj = NewLinear(rng, width, width)
	a.OutProj.Bias = a.constant(0, width)
	return a
}

// AttendOptions say what the steps of a batch attend to. Any field may be nil.
type AttendOptions struct {
	_ sealed.Growable

	// Source, [B, S, width], gives the keys and values. The default is the input itself.
	Source *graph.Node

	// KeyMask, bool [B, S], is true at the source's real steps. Note that
	// PyTorch's key_padding_mask is its opposite.
	KeyMask *graph.Node

	// Mask, bool, broadcasts to [B, heads, T, S]. It is true where a query may see a key.
	Mask *graph.Node

	// Segments, integers [B, T], numbers the sequences of packed rows, as a
	// reader's x.segments does. A step sees only steps with its own number, and so
	// no padding. Rotary needs nothing more, since it depends on distances alone.
	Segments *graph.Node

	// Cache holds the keys and values of earlier calls, and Offset, an int64
	// scalar, counts their steps. The input's own are stored from there on, and
	// S is the cache's length.
	Cache  *KVCache
	Offset *graph.Node
}

// Forward is self-attention over x, which is [B, T, width].
func (a *MultiHeadAttention) Forward(x *graph.Node) *graph.Node { return a.Attend(x, AttendOptions{}) }

// Attend is Forward with masks, packed rows, another source, or a cache.
func (a *MultiHeadAttention) Attend(x *graph.Node, options AttendOptions) *graph.Node {
	g := x.Graph()
	defer a.Enter(g)()
	if err := options.check(x); err != nil {
		return graph.Fail("attention", err, x)
	}
	q, k, v := a.project(x, options.Source)
	if rotary := a.options.Rotary; rotary != nil {
		q, k = rotary.At(q, options.positions(q)), rotary.At(k, options.positions(k))
	}
	settings := nodes.AttentionOptions{Causal: a.options.Causal, Mask: options.Mask}
	if options.KeyMask != nil {
		settings.Mask = both(settings.Mask, nodes.Unsqueeze(options.KeyMask, 1, 2))
	}
	if s := options.Segments; s != nil {
		settings.Mask = both(settings.Mask, nodes.Equal(nodes.Unsqueeze(s, 1, 3), nodes.Unsqueeze(s, 1, 2)))
	}
	if options.Cache != nil {
		k, v = options.Cache.extend(k, v, options.Offset)
		settings.Causal, settings.Mask = false, both(settings.Mask, options.visible(q, k, a.options.Causal))
	}
	if a.options.Dropout != 0 && g.Mode() != graph.Evaluation {
		settings.Dropout = Dropout{P: a.options.Dropout}.Forward
	}
	mixed := nodes.SwapAxes(nodes.Attention(q, k, v, settings), 1, 2)
	return a.OutProj.Forward(nodes.Reshape(mixed, x.Shape()...))
}

func (o AttendOptions) check(x *graph.Node) error {
	switch {
	case x.Rank() != 3 || o.Source != nil && o.Source.Rank() != 3:
		return errors.New("want inputs of [batch, steps, features]")
	case o.KeyMask != nil && (o.KeyMask.Rank() != 2 || o.KeyMask.DType() != array.Bool):
		return errors.Errorf("the key mask is %v: want bool [batch, keys]", o.KeyMask.Type())
	case o.Mask != nil && (o.Mask.Rank() == 3 || o.Mask.DType() != array.Bool):
		// With three axes, a mask for each row would be taken as one for each head.
		return errors.Errorf("the mask is %v: want bool [queries, keys] or [batch, 1 or heads, queries, keys]", o.Mask.Type())
	case o.Segments != nil && (!o.Segments.Shape().Equal(x.Shape()[:2]) || !o.Segments.DType().IsInteger()):
		return errors.Errorf("the segments are %v: want integers of [batch, steps], which is %v", o.Segments.Type(), x.Shape()[:2])
	case o.Segments != nil && (o.Source != nil || o.Cache != nil):
		return errors.New("Segments serves self-attention without a cache: use Mask")
	case (o.Cache == nil) != (o.Offset == nil):
		return errors.New("Cache and Offset go together")
	case o.Cache != nil && o.Source != nil:
		return errors.New("a cache serves self-attention only")
	}
	return nil
}

// project returns the queries, keys and values, each [B, heads, steps, features].
func (a *MultiHeadAttention) project(x, source *graph.Node) (q, k, v *graph.Node) {
	g := x.Graph()
	weight, bias := g.Read(a.InProjWeight), readOptional(g, a.InProjBias)
	// thirds applies some of the three projections in one product.
	thirds := func(x *graph.Node, from, to int) []*graph.Node {
		w, b := weight, bias
		if to-from < 3 {
			w = nodes.Slice(w, 0, from*a.width, to*a.width)
			if b != nil {
				b = nodes.Slice(b, 0, from*a.width, to*a.width)
			}
		}
		parts := nodes.Chunk(affine(x, w, b), 2, to-from)
		for i, part := range parts {
			parts[i] = nodes.SwapAxes(nodes.Reshape(part, x.Dim(0), x.Dim(1), a.heads, a.headWidth()), 1, 2)
		}
		return parts
	}
	var parts []*graph.Node
	if source == nil {
		parts = thirds(x, 0, 3)
	} else {
		parts = append(thirds(x, 0, 1), thirds(source, 1, 3)...)
	}
	return parts[0], parts[1], parts[2]
}

func (a *MultiHeadAttention) headWidth() int { return a.width / max(a.heads, 1) }

// positions numbers the steps of queries or keys that are new in this call.
func (o AttendOptions) positions(heads *graph.Node) *graph.Node {
	positions := countTo(heads.Graph(), heads.Dim(2))
	if o.Offset == nil {
		return positions
	}
	return nodes.Add(positions, o.Offset)
}

// visible marks the places in the cache that each query may see.
func (o AttendOptions) visible(q, cached *graph.Node, causal bool) *graph.Node {
	last := o.positions(q)
	if !causal {
		last = nodes.Slice(last, 0, -1, q.Dim(2))
	}
	return nodes.LessEqual(countTo(q.Graph(), cached.Dim(2)), nodes.Unsqueeze(last, 1))
}

// both joins two masks, of which the first may be nil.
func both(optional, mask *graph.Node) *graph.Node {
	if optional == nil {
		return mask
	}
	return nodes.And(optional, mask)
}

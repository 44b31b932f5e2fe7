package onnx

import (
	"cmp"
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func init() {
	register("", table{
		"Attention": define("Q K V attn_mask? past_key? past_value? nonpad_kv_seqlen?",
			"is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size scale softcap softmax_precision", standardAttention),
		"RotaryEmbedding": one("X cos_cache sin_cache position_ids?", "interleaved num_heads rotary_embedding_dim", rotaryEmbedding),
		"TensorScatter":   one("past_cache update write_indices?", "axis mode", tensorScatter),
	})
}

// An attending is what the operators of attention have in common.
type attending struct {
	q, k, v        *graph.Node // [batch, heads, positions, length]
	scale, softcap float64     // 0 means 1/√length, and none
	causal         bool        // query i sees keys 0 to i
	visible, bias  *graph.Node // masks of bools and of floats, or nil
	sink           *graph.Node // the score, in each head, of a key without a value; or nil
}

func (n *Node) attending(q, k, v *graph.Node) (*attending, bool) {
	ok := n.expect(q.Rank() == 4 && k.Rank() == 4 && v.Rank() == 4 && k.Dim(1) > 0 && q.Dim(1)%k.Dim(1) == 0 && v.Dim(1) == k.Dim(1),
		"queries, keys and values must all have heads, and each head of keys must serve as many of queries")
	return &attending{q: q, k: k, v: v, scale: n.Float("scale", 0), softcap: n.Float("softcap", 0)}, ok
}

// splitHeads turns [batch, positions, heads·length] into [batch, heads, positions, length].
func (n *Node) splitHeads(x *graph.Node, heads int) *graph.Node {
	if !n.expect(x.Rank() == 3 && heads > 0 && x.Dim(2)%heads == 0, "%v is not [batch, positions, a multiple of %d heads]", x.Shape(), heads) {
		return x
	}
	return nodes.SwapAxes(nodes.Reshape(x, x.Dim(0), x.Dim(1), heads, x.Dim(2)/heads), 1, 2)
}

func joinHeads(x *graph.Node) *graph.Node { return nodes.Flatten(nodes.SwapAxes(x, 1, 2), 2) }

// repeatHeads gives x so many heads, by repeating each.
func repeatHeads(x *graph.Node, heads int) *graph.Node {
	if !x.Valid() || x.Dim(1) == heads {
		return x
	}
	shape := slices.Insert(slices.Clone(x.Shape()), 2, heads/max(x.Dim(1), 1))
	return nodes.Reshape(nodes.BroadcastTo(nodes.Unsqueeze(x, 2), shape...), slices.Replace(shape, 1, 3, heads)...)
}

// perRow gives the numbers of a vector the axes of the scores.
func perRow(x *graph.Node) *graph.Node {
	return nodes.Reshape(cast(x, array.Int64), x.Shape().Size(), 1, 1, 1)
}

// recall puts a cache before the keys and the values, and returns its length.
func (a *attending) recall(n *Node, keys, values *graph.Node) int {
	if !n.expect((keys == nil) == (values == nil), "past keys and past values go together") || keys == nil {
		return 0
	}
	a.k, a.v = nodes.Concat(2, keys, a.k), nodes.Concat(2, values, a.v)
	return keys.Dim(2)
}

func (a *attending) keyPositions() *graph.Node { return along(a.q.Graph(), a.k.Dim(2), 0) }

// show hides the keys at which a mask is false.
func (a *attending) show(mask *graph.Node) {
	a.visible = combine(nodes.And, []*graph.Node{a.visible, mask})
}

// band lets each query see so many keys before and after its own; a negative number
// means all. The first query belongs to the key at offset.
func (a *attending) band(offset *graph.Node, before, after int) {
	if start, known := number(offset); known && start == 0 && after == 0 {
		a.causal, after = true, -1
	}
	ahead := nodes.Sub(a.keyPositions(), nodes.Add(offset, along(a.q.Graph(), a.q.Dim(2), 1)))
	if before >= 0 {
		a.show(nodes.GreaterEqual(ahead, nodes.Like(ahead, -float64(min(before, math.MaxInt32)))))
	}
	if after >= 0 {
		a.show(nodes.LessEqual(ahead, nodes.Like(ahead, float64(min(after, math.MaxInt32)))))
	}
}

// mask joins the two masks, or returns nil.
func (a *attending) mask() *graph.Node {
	if a.visible == nil || a.bias == nil {
		return cmp.Or(a.visible, a.bias)
	}
	return nodes.Where(a.visible, a.bias, nodes.Like(a.bias, math.Inf(-1)))
}

// stages returns the scores as they are scaled, capped and masked, and then the weights.
func (a attending) stages() (s [4]*graph.Node) {
	g, keys := a.q.Graph(), nodes.SwapAxes(repeatHeads(a.k, a.q.Dim(1)), 2, 3)
	s[0] = nodes.Scale(nodes.MatMul(a.q, keys), cmp.Or(a.scale, 1/math.Sqrt(float64(a.q.Dim(3)))))
	if s[1] = s[0]; a.softcap > 0 {
		s[1] = nodes.Scale(nodes.Tanh(nodes.Scale(s[0], 1/a.softcap)), a.softcap)
	}
	if a.causal {
		a.show(nodes.LessEqual(a.keyPositions(), along(g, a.q.Dim(2), 1)))
	}
	a.bias = plus(s[1], a.bias)
	s[2] = a.mask()
	if s[3] = nodes.Softmax(s[2], -1); a.sink != nil {
		sinks := nodes.BroadcastTo(nodes.Reshape(a.sink, a.sink.Shape().Size(), 1, 1), a.q.Dim(0), a.q.Dim(1), a.q.Dim(2), 1)
		s[3] = nodes.Slice(nodes.Softmax(nodes.Concat(3, s[2], sinks), -1), 3, 0, a.k.Dim(2))
	}
	return s
}

func (a *attending) result() *graph.Node {
	if a.softcap > 0 || a.sink != nil {
		return nodes.MatMul(a.stages()[3], repeatHeads(a.v, a.q.Dim(1)))
	}
	return nodes.Attention(a.q, a.k, a.v, nodes.AttentionOptions{Scale: a.scale, Causal: a.causal, Mask: a.mask()})
}

// standardAttention takes its softmax in the type that it computes in, whatever softmax_precision says.
func standardAttention(n *Node) []*graph.Node {
	heads := func(i int, attribute string) *graph.Node {
		if n.Input(i).Rank() == 3 {
			return n.splitHeads(n.factor(i), n.count(attribute, 0))
		}
		return n.factor(i)
	}
	a, ok := n.attending(heads(0, "q_num_heads"), heads(1, "kv_num_heads"), heads(2, "kv_num_heads"))
	if !ok {
		return nil
	}
	if n.Has("scale") && a.scale == 0 {
		a.q = nodes.Scale(a.q, 0)
	}
	offset := nodes.Full(n.Graph(), float64(a.recall(n, n.factor(4), n.factor(5))), array.Int64)
	if lengths := n.Input(6); lengths != nil && n.expect(n.Input(4) == nil, "nonpad_kv_seqlen does not go with past keys") {
		offset = nodes.Shift(perRow(lengths), -float64(a.q.Dim(2)))
		a.show(nodes.Less(a.keyPositions(), perRow(lengths)))
	}
	// A mask hides the keys that it is too short for.
	switch mask := n.Input(3); {
	case mask == nil:
	case mask.DType() == array.Bool:
		a.show(withLength(mask, -1, max(a.k.Dim(2), mask.Dim(-1))))
	default:
		missing := nodes.PadOptions{After: []int{max(a.k.Dim(2)-mask.Dim(-1), 0)}, Value: nodes.Like(a.q, math.Inf(-1))}
		a.bias = nodes.Pad(n.factor(3), missing)
	}
	after := n.Int("right_window_size", -1)
	if n.flag("is_causal") {
		after = 0
	}
	a.band(offset, n.Int("left_window_size", -1), after)
	outputs := []*graph.Node{a.result(), a.k, cast(a.v, n.Input(2).DType())}
	if n.Input(0).Rank() == 3 {
		outputs[0] = joinHeads(outputs[0])
	}
	if stage := n.Int("qk_matmul_output_mode", 0); n.NumOutputs() > 3 && n.expect(stage >= 0 && stage < 4, "qk_matmul_output_mode must be from 0 to 3") {
		outputs = append(outputs, a.stages()[stage])
	}
	return outputs
}

func rotaryEmbedding(n *Node) *graph.Node {
	heads := 1
	if n.Input(0).Rank() == 3 {
		heads = n.count("num_heads", 0)
	}
	return n.rotateInput(heads, rotation{n.Input(1), n.Input(2), n.Input(3), n.flag("interleaved")})
}

// A rotation turns pairs of elements at the start of each head, as far as there are angles.
type rotation struct {
	cos, sin    *graph.Node // [positions, pairs], or [batch, positions, pairs] without ids
	ids         *graph.Node // [batch, positions], or nil
	interleaved bool
}

// rotateInput turns input 0, whose heads may be joined.
func (n *Node) rotateInput(heads int, r rotation) *graph.Node {
	x := n.Input(0)
	if x.Rank() == 3 {
		x = n.splitHeads(x, heads)
	}
	turned := cmp.Or(n.Int("rotary_embedding_dim", 0), x.Dim(-1))
	n.expect(x.Rank() == 4 && 2*r.cos.Dim(-1) == turned, "the input must have 3 or 4 axes, and the caches an angle for each pair of %d elements", turned)
	if n.Input(0).Rank() == 3 {
		return joinHeads(r.apply(x))
	}
	return r.apply(x)
}

// apply turns [batch, heads, positions, length].
func (r rotation) apply(x *graph.Node) *graph.Node {
	if r.ids != nil {
		r.cos, r.sin = nodes.Embedding(r.cos, r.ids), nodes.Embedding(r.sin, r.ids)
	}
	cos, sin, pairs := nodes.Unsqueeze(r.cos, -3), nodes.Unsqueeze(r.sin, -3), r.cos.Dim(-1)
	a, b, axis := nodes.Slice(x, 3, 0, pairs), nodes.Slice(x, 3, pairs, 2*pairs), 3
	if r.interleaved {
		a, b, axis = nodes.SliceStep(x, 3, 0, 2*pairs, 2), nodes.SliceStep(x, 3, 1, 2*pairs, 2), 4
	}
	turned := nodes.Flatten(nodes.Stack(axis, nodes.Sub(nodes.Mul(a, cos), nodes.Mul(b, sin)), nodes.Add(nodes.Mul(a, sin), nodes.Mul(b, cos))), 3)
	if 2*pairs == x.Dim(3) {
		return turned
	}
	return nodes.Concat(3, turned, nodes.Slice(x, 3, 2*pairs, x.Dim(3)))
}

func tensorScatter(n *Node) *graph.Node {
	cache, update, starts := n.Input(0), n.Input(1), n.Input(2)
	axis := n.axis(n.Int("axis", -2), cache.Rank())
	if !n.expect(axis > 0 && update.Rank() == cache.Rank(), "the update must have the axes of the cache, and the axis must not be the batch's") {
		return nil
	}
	places := along(n.Graph(), update.Dim(axis), 0)
	if starts != nil {
		places = nodes.Add(places, nodes.Reshape(starts, append([]int{cache.Dim(0)}, ones(axis)...)...))
	}
	if n.choice("mode", "linear", "circular") == "circular" {
		places = nodes.Mod(places, nodes.Like(places, float64(cache.Dim(axis))))
	}
	return writeAlong(cache, axis, places, update)
}

// writeAlong writes an update to places along an axis, which broadcast to its shape as far as that axis.
func writeAlong(cache *graph.Node, axis int, places, update *graph.Node) *graph.Node {
	if !cache.Valid() {
		return cache
	}
	shape := cache.Shape()
	first := nodes.Scale(nodes.Unsqueeze(positions(cache.Graph(), shape[:axis]...), -1), float64(shape[axis]))
	rows := nodes.Reshape(cache, slices.Concat([]int{shape[:axis+1].Size()}, shape[axis+1:])...)
	return nodes.Reshape(nodes.Scatter(rows, 0, nodes.Add(first, inRange(places, shape[axis])), update), shape...)
}

package onnx

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func init() {
	const masking = "mask_filter_value num_heads scale unidirectional"
	register(microsoft, table{
		"Attention": define("input weights bias? mask_index? past? attention_bias? past_sequence_length?",
			masking+" do_rotary past_present_share_buffer qkv_hidden_sizes", func(n *Node) []*graph.Node {
				return projectedAttention(n, nodes.MatMul(n.Input(0), n.Input(1)), n.Input(3), n.Input(4), n.Input(5))
			}),
		"GroupQueryAttention": define("query key? value? past_key? past_value? seqlens_k total_sequence_length! cos_cache? sin_cache? position_ids? attention_bias? head_sink?",
			"do_rotary kv_num_heads local_window_size num_heads rotary_interleaved scale smooth_softmax softcap", groupQueryAttention),
		"MultiHeadAttention": define("query key? value? bias? key_padding_mask? attention_bias? past_key? past_value? past_sequence_length? cache_indirection?",
			masking, multiHeadAttention),
		"RotaryEmbedding": one("input position_ids cos_cache sin_cache", "interleaved is_packed_batching num_heads rotary_embedding_dim scale", offsetRotaryEmbedding),
	})
}

// hide applies ONNX Runtime's masks, which lower the scores of padding by a finite amount. The mask
// of padding holds ones and zeros, or where each row ends, and after those where each starts.
func (a *attending) hide(n *Node, padding, bias *graph.Node, past int) {
	batch, keys := a.q.Dim(0), a.keyPositions()
	var kept *graph.Node
	switch {
	case padding == nil:
	case padding.Rank() == 2:
		kept = nodes.Unsqueeze(nodes.Greater(padding, nodes.Like(padding, 0)), 1, 2)
	case padding.Rank() == 3:
		kept = nodes.Unsqueeze(nodes.Greater(padding, nodes.Like(padding, 0)), 1)
	case padding.Shape().Equal(array.Shape{batch}):
		kept = nodes.Less(keys, perRow(padding))
	case padding.Shape().Equal(array.Shape{2 * batch}):
		kept = nodes.And(nodes.Less(keys, perRow(nodes.Slice(padding, 0, 0, batch))), nodes.GreaterEqual(keys, perRow(nodes.Slice(padding, 0, batch, 2*batch))))
	default:
		n.lack(fmt.Sprintf("with a mask of shape %v", padding.Shape()))
	}
	lowered := n.Float("mask_filter_value", -10000)
	switch {
	case !n.flag("unidirectional") || a.q.Dim(2) == 1:
	case kept != nil && lowered <= -math.MaxFloat32:
		// Later keys are then no lower than padding, so a query that has only padding before it weighs all alike.
		kept = nodes.And(kept, nodes.LessEqual(keys, nodes.Shift(along(n.Graph(), a.q.Dim(2), 1), float64(past))))
	default:
		a.band(nodes.Full(n.Graph(), float64(past), array.Int64), -1, 0)
	}
	if a.bias = bias; kept != nil {
		a.bias = plus(bias, nodes.Where(kept, nodes.Like(a.q, 0), nodes.Like(a.q, lowered)))
	}
}

// projectedAttention starts from the product that, with input 2 added, is the queries, keys and values.
func projectedAttention(n *Node, product, padding, cache, bias *graph.Node) []*graph.Node {
	if n.flag("do_rotary") || n.flag("past_present_share_buffer") {
		return []*graph.Node{n.lack("with do_rotary or past_present_share_buffer")}
	}
	all, heads := plus(product, n.Input(2)), n.count("num_heads", 0)
	widths := slices.Repeat([]int{all.Dim(-1) / 3}, 3)
	if n.Has("qkv_hidden_sizes") {
		widths = n.Ints("qkv_hidden_sizes")
	}
	if !n.expect(len(widths) == 3, "qkv_hidden_sizes must have three values") {
		return nil
	}
	parts := nodes.Split(all, -1, widths...)
	a, ok := n.attending(n.splitHeads(parts[0], heads), n.splitHeads(parts[1], heads), n.splitHeads(parts[2], heads))
	if !ok {
		return nil
	}
	past := 0
	if cache != nil {
		past = a.recall(n, nodes.Index(cache, 0, 0), nodes.Index(cache, 0, 1))
	}
	a.hide(n, padding, bias, past)
	if n.NumOutputs() == 1 {
		return []*graph.Node{joinHeads(a.result())}
	}
	return []*graph.Node{joinHeads(a.result()), nodes.Stack(0, a.k, a.v)}
}

func multiHeadAttention(n *Node) []*graph.Node {
	parts, heads := []*graph.Node{n.Input(0), n.Input(1), n.Input(2)}, n.count("num_heads", 0)
	if slices.Contains(parts, nil) || n.Input(8) != nil || n.Input(9) != nil || n.NumOutputs() > 3 {
		return []*graph.Node{n.lack("with packed inputs, a shared buffer for the past, or its scores as an output")}
	}
	// Keys and values that have their heads already come from a cache, and have had their bias.
	start := 0
	for i, x := range parts {
		if x.Rank() == 4 {
			continue
		}
		if bias := n.Input(3); bias != nil {
			x, start = nodes.Add(x, nodes.Slice(bias, 0, start, start+x.Dim(-1))), start+x.Dim(-1)
		}
		parts[i] = n.splitHeads(x, heads)
	}
	a, ok := n.attending(parts[0], parts[1], parts[2])
	if !ok {
		return nil
	}
	a.hide(n, n.Input(4), n.Input(5), a.recall(n, n.Input(6), n.Input(7)))
	return []*graph.Node{joinHeads(a.result()), a.k, a.v}
}

// groupQueryAttention keeps a cache whose rows are filled to lengths of their own.
func groupQueryAttention(n *Node) []*graph.Node {
	heads, keyHeads, g := n.count("num_heads", 0), n.count("kv_num_heads", 0), n.Graph()
	var parts []*graph.Node
	if n.Input(1) == nil || n.Input(2) == nil {
		parts = nodes.Split(n.splitHeads(n.Input(0), heads+2*keyHeads), 1, heads, keyHeads, keyHeads)
	} else {
		parts = []*graph.Node{n.splitHeads(n.Input(0), heads), n.splitHeads(n.Input(1), keyHeads), n.splitHeads(n.Input(2), keyHeads)}
	}
	a, ok := n.attending(parts[0], parts[1], parts[2])
	total := n.constantInt(6, 0)
	if !ok || !n.expect(total >= a.q.Dim(2) && total < math.MaxInt32, "total_sequence_length, %d, must count the queries too", total) {
		return nil
	}
	lengths := nodes.Shift(perRow(n.Input(5)), 1)
	past := nodes.Shift(lengths, -float64(a.q.Dim(2)))
	if total == a.q.Dim(2) { // A first prompt starts at 0, also in rows that end with padding.
		past = nodes.Like(lengths, 0)
	}
	places := nodes.BroadcastTo(nodes.Add(past, along(g, a.q.Dim(2), 0)), a.q.Dim(0), 1, 1, a.q.Dim(2))
	if n.flag("do_rotary") && n.expect(n.Input(7) != nil && n.Input(8) != nil, "do_rotary needs both caches") {
		r := rotation{n.Input(7), n.Input(8), cmp.Or(n.Input(9), nodes.Squeeze(places, 1, 2)), n.flag("rotary_interleaved")}
		a.q, a.k = r.apply(a.q), r.apply(a.k)
	}
	remember := func(cache, x *graph.Node) *graph.Node {
		cache = cmp.Or(cache, nodes.Slice(x, 2, 0, 0))
		cache = withLength(cache, -2, max(total, cache.Dim(2)))
		cache = nodes.Where(nodes.Less(along(g, cache.Dim(2), 1), past), cache, nodes.Like(x, 0))
		return writeAlong(cache, 2, nodes.Squeeze(places, 1), x)
	}
	keys, values := remember(n.Input(3), a.k), remember(n.Input(4), a.v)
	a.k, a.v = nodes.Slice(keys, 2, 0, total), nodes.Slice(values, 2, 0, total)
	a.show(nodes.Less(a.keyPositions(), lengths))
	a.band(past, max(n.Int("local_window_size", -1), 0)-1, 0)
	if a.sink = n.Input(11); a.sink == nil && n.Int("smooth_softmax", 0) == 1 {
		a.sink = nodes.Like(a.q, 0)
	}
	if bias := n.Input(10); bias != nil {
		a.bias = nodes.Slice(bias, -1, 0, total)
	}
	return []*graph.Node{joinHeads(a.result()), keys, values}
}

// offsetRotaryEmbedding may be given only the first position.
func offsetRotaryEmbedding(n *Node) *graph.Node {
	if n.flag("is_packed_batching") || n.Float("scale", 1) != 1 {
		return n.lack("with is_packed_batching or a scale")
	}
	x, r := n.Input(0), rotation{n.Input(2), n.Input(3), n.Input(1), n.flag("interleaved")}
	if r.ids.Rank() < 2 {
		r.ids = nodes.Add(n.scalar(1), along(n.Graph(), x.Dim(-2), 0))
	}
	return n.rotateInput(cmp.Or(n.Int("num_heads", 0), x.Dim(-1)/max(2*r.cos.Dim(-1), 1)), r)
}

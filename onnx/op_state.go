package onnx

import (
	"cmp"
	"math"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// These operators take the place of attention in some language models, and carry a state of fixed size.
func init() {
	register("", table{
		"CausalConvWithState": define("input weight bias? past_state?", "activation", causalConv),
		"LinearAttention":     define("query key value past_state? decay? beta?", "chunk_size kv_num_heads q_num_heads scale update_rule", linearAttention),
	})
}

func causalConv(n *Node) []*graph.Node {
	x := n.Input(0)
	shape := array.Shape{x.Dim(0), x.Dim(1), n.Input(1).Dim(2) - 1}
	past := cmp.Or(n.Input(3), nodes.Zeros(n.Graph(), x.DType(), shape...))
	n.expect(past.Shape().Equal(shape), "the past state must have shape %v", shape)
	all := nodes.Concat(2, past, x)
	y := nodes.Conv(all, n.Input(1), n.Input(2), nodes.ConvOptions{Groups: x.Dim(1)})
	if n.choice("activation", "none", "silu", "swish") != "none" {
		y = nodes.SiLU(y)
	}
	return []*graph.Node{y, nodes.Slice(all, 2, x.Dim(2), all.Dim(2))}
}

// linearAttention keeps a matrix from keys to values for each head. The attribute chunk_size is only a hint.
func linearAttention(n *Node) []*graph.Node {
	queryHeads, heads := n.count("q_num_heads", 0), n.count("kv_num_heads", 0)
	rule := n.choice("update_rule", "gated_delta", "linear", "gated", "delta")
	decay, beta := n.factor(4), n.factor(5)
	n.expect(strings.HasPrefix(rule, "gated") == (decay != nil) && strings.HasSuffix(rule, "delta") == (beta != nil), "a gated rule alone takes decay, and a delta rule alone takes beta")
	a, ok := n.attending(n.splitHeads(n.Input(0), queryHeads), n.splitHeads(n.Input(1), heads), n.splitHeads(n.Input(2), heads))
	if !ok {
		return nil
	}
	batch, turns, length := a.q.Dim(0), a.q.Dim(2), a.q.Dim(3)
	// Each sequence is [turns, batch, heads, rows, columns].
	byTurn := func(x *graph.Node) *graph.Node { return nodes.Unsqueeze(nodes.MoveAxis(x, 2, 0), 3) }
	queries := nodes.Reshape(nodes.SwapAxes(n.Input(0), 0, 1), turns, batch, heads, queryHeads/heads, length)
	sequences := []*graph.Node{queries, byTurn(a.k), byTurn(a.v)}
	if decay != nil {
		sequences = append(sequences, nodes.SwapAxes(byTurn(nodes.Exp(n.splitHeads(decay, heads))), 3, 4))
	}
	if beta != nil {
		sequences = append(sequences, byTurn(n.splitHeads(beta, beta.Dim(-1))))
	}
	past := cmp.Or(n.factor(3), nodes.Zeros(n.Graph(), a.q.DType(), batch, heads, length, a.v.Dim(3)))
	last, reads := nodes.Scan([]*graph.Node{past}, sequences, func(states, rows []*graph.Node) (next, outputs []*graph.Node) {
		state, key, value := states[0], rows[1], rows[2]
		if decay != nil {
			state = nodes.Mul(state, rows[3])
		}
		if beta != nil {
			value = nodes.Mul(rows[len(rows)-1], nodes.Sub(value, nodes.MatMul(key, state)))
		}
		state = nodes.Add(state, nodes.Mul(nodes.SwapAxes(key, 2, 3), value))
		return []*graph.Node{state}, []*graph.Node{nodes.MatMul(rows[0], state)}
	}, nodes.ScanOptions{})
	if n.failed() {
		return nil
	}
	y := nodes.Flatten(nodes.SwapAxes(reads[0], 0, 1), 2)
	return []*graph.Node{nodes.Scale(y, cmp.Or(a.scale, 1/math.Sqrt(float64(length)))), last[0]}
}

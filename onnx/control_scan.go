package onnx

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
)

func init() {
	const attributes = "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions"
	register("", table{"Scan": general("initial_state_and_scan_inputs*", attributes, scan).running("body").from(9)})
}

func scan(n *Node) []operand {
	count := n.Int("num_scan_inputs", 0)
	if count < 1 || count > len(n.operands) {
		n.failf("num_scan_inputs must be from 1 to %d", len(n.operands))
		return nil
	}
	given := lists.Map(n.operands, func(v operand) operand { return n.ofKind(v, aTensor) })
	initial, sequences := given[:len(given)-count], given[len(given)-count:]
	body := n.block("body", len(given), max(len(initial), n.NumOutputs()))
	n.orient(sequences, "scan_input", func(x *graph.Node, axis int, reverse bool) *graph.Node {
		return flippedIf(reverse, nodes.MoveAxis(x, axis, 0))
	})
	if n.failed() {
		return nil
	}
	states, stacked := n.scanned(body, initial, sequences)
	n.orient(stacked, "scan_output", func(x *graph.Node, axis int, reverse bool) *graph.Node {
		return nodes.MoveAxis(flippedIf(reverse, x), 0, axis)
	})
	return slices.Concat(states, stacked)
}

func flippedIf(reverse bool, x *graph.Node) *graph.Node {
	if reverse {
		return nodes.Flip(x, 0)
	}
	return x
}

// orient replaces each tensor by what f makes of it, given its axis and its direction.
func (n *Node) orient(tensors []operand, prefix string, f func(x *graph.Node, axis int, reverse bool) *graph.Node) {
	setting := func(attribute string) []int {
		if list := n.Ints(attribute); len(list) == len(tensors) {
			return list
		} else if len(list) > 0 {
			n.failf("%s must have %d values", attribute, len(tensors))
		}
		return make([]int, len(tensors))
	}
	axes, directions := setting(prefix+"_axes"), setting(prefix+"_directions")
	for i, v := range tensors {
		tensors[i] = tensorOf(f(v.tensor(), axes[i], directions[i] != 0), v.elem)
	}
}

// scanned runs a body along the first axis of the sequences.
func (n *Node) scanned(body *block, initial, sequences []operand) (states, stacked []operand) {
	b, turns := n.builder, sequences[0].tensor().Dim(0)
	if !lists.Every(sequences, func(v operand) bool { return v.tensor().Dim(0) == turns }) {
		n.failf("the scanned inputs differ in length")
		return nil, nil
	}
	take := func(states []operand, rows []*graph.Node) (next, outputs []operand) {
		results := b.call(body, slices.Concat(states, withParts(sequences, rows)))
		results = lists.Map(results, func(v operand) operand { return n.ofKind(v, aTensor) })
		return results[:len(states)], results[len(states):]
	}
	if b.runBlock != nil && turns > 0 {
		outputs := make([][]operand, turns)
		for t := 0; t < turns && !n.failed(); t++ {
			initial, outputs[t] = take(initial, lists.Map(partsOf(sequences), func(x *graph.Node) *graph.Node { return nodes.Index(x, 0, t) }))
			outputs[t] = lists.Map(outputs[t], b.adopted)
		}
		if n.failed() {
			return nil, nil
		}
		return initial, n.stacked(outputs)
	}
	final, outputs := nodes.Scan(partsOf(initial), partsOf(sequences), func(states, rows []*graph.Node) (_, _ []*graph.Node) {
		var next []operand
		next, stacked = take(withParts(initial, states), rows)
		return partsOf(next), partsOf(stacked)
	}, nodes.ScanOptions{})
	return withParts(initial, final), withParts(stacked, outputs)
}

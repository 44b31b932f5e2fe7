package onnx

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

var (
	rnnCell  = cell{gates: 1, states: 1, activations: []string{"Tanh"}, bind: bindRNN}
	gruCell  = cell{gates: 3, states: 1, activations: []string{"Sigmoid", "Tanh"}, bind: bindGRU}
	lstmCell = cell{gates: 4, states: 2, activations: []string{"Sigmoid", "Tanh", "Tanh"}, bind: bindLSTM}
)

// bothBiases returns the sum of the biases of W and of R, or nil.
func (d direction) bothBiases() *graph.Node {
	biases := d.parts(recurrentB, 2)
	return plus(biases[0], biases[1])
}

func bindRNN(d direction) (*graph.Node, cellStep) {
	recur := d.multiplier(recurrentR)
	return d.bothBiases(), func(fromX *graph.Node, states []*graph.Node) []*graph.Node {
		return []*graph.Node{d.gate(0, nodes.Add(fromX, recur(states[0])))}
	}
}

// bindLSTM has its gates in the order input, output, forget and candidate.
func bindLSTM(d direction) (*graph.Node, cellStep) {
	recur, peepholes := d.multiplier(recurrentR), d.parts(recurrentP, 3)
	coupled := d.flag("input_forget")
	return d.bothBiases(), func(fromX *graph.Node, states []*graph.Node) []*graph.Node {
		sums := nodes.Chunk(nodes.Add(fromX, recur(states[0])), 1, 4)
		gate := func(i int, c *graph.Node) *graph.Node {
			if peepholes[i] == nil {
				return d.gate(0, sums[i])
			}
			return d.gate(0, nodes.Add(sums[i], nodes.Mul(peepholes[i], c)))
		}
		input, forget := gate(0, states[1]), gate(2, states[1])
		if coupled {
			forget = nodes.Sub(nodes.Like(input, 1), input)
		}
		c := nodes.Add(nodes.Mul(forget, states[1]), nodes.Mul(input, d.gate(1, sums[3])))
		return []*graph.Node{nodes.Mul(gate(1, c), d.activations[2](c)), c}
	}
}

// bindGRU has its gates in the order update, reset and candidate.
func bindGRU(d direction) (*graph.Node, cellStep) {
	recurrence := nodes.Transpose(d.own(recurrentR))
	finish := func(h, update, sum *graph.Node) []*graph.Node {
		candidate := d.gate(1, sum)
		return []*graph.Node{nodes.Add(candidate, nodes.Mul(update, nodes.Sub(h, candidate)))}
	}
	if d.flag("linear_before_reset") {
		biases := d.parts(recurrentB, 2)
		return biases[0], func(fromX *graph.Node, states []*graph.Node) []*graph.Node {
			x, h := nodes.Chunk(fromX, 1, 3), nodes.Chunk(plus(nodes.MatMul(states[0], recurrence), biases[1]), 1, 3)
			update, reset := d.gate(0, nodes.Add(x[0], h[0])), d.gate(0, nodes.Add(x[1], h[1]))
			return finish(states[0], update, nodes.Add(x[2], nodes.Mul(reset, h[2])))
		}
	}
	weights := nodes.Split(recurrence, 1, 2*d.hidden, d.hidden) // of the gates, and of the candidate
	return d.bothBiases(), func(fromX *graph.Node, states []*graph.Node) []*graph.Node {
		x := nodes.Split(fromX, 1, 2*d.hidden, d.hidden)
		gates := nodes.Chunk(d.gate(0, nodes.Add(x[0], nodes.MatMul(states[0], weights[0]))), 1, 2)
		return finish(states[0], gates[0], nodes.Add(x[1], nodes.MatMul(nodes.Mul(gates[1], states[0]), weights[1])))
	}
}

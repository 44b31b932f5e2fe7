package nn

import (
	"fmt"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// CellWeights are the variables of one direction of one layer of a [Recurrent].
// The gates are stacked along the first axis in PyTorch's order: input, forget,
// cell and output for an LSTM; reset, update and new for a GRU.
type CellWeights struct {
	_ sealed.Growable

	WeightIH *graph.Variable // gates·hidden × in
	WeightHH *graph.Variable // gates·hidden × hidden
	BiasIH   *graph.Variable // gates·hidden
	BiasHH   *graph.Variable // gates·hidden

	layer   int
	reverse bool
}

func (w CellWeights) nameSuffix() string {
	if w.reverse {
		return fmt.Sprintf("_l%d_reverse", w.layer)
	}
	return fmt.Sprintf("_l%d", w.layer)
}

// cellKind is what tells an RNN, an LSTM and a GRU apart.
type cellKind struct {
	name   string
	gates  int
	states int // h, and for an LSTM also c
	bind   func(g *graph.Graph, w CellWeights) cellStep
}

// cellStep maps one step's input and state to the next state, whose first part is the output.
type cellStep func(x *graph.Node, state []*graph.Node) []*graph.Node

var (
	rnnCell  = cellKind{"RNN", 1, 1, bindRNN}
	lstmCell = cellKind{"LSTM", 4, 2, bindLSTM}
	gruCell  = cellKind{"GRU", 3, 1, bindGRU}
)

// bindSum returns the sum of both projections, with the two biases added once for all steps.
func bindSum(g *graph.Graph, w CellWeights) func(x, h *graph.Node) *graph.Node {
	bias := nodes.Add(g.Read(w.BiasIH), g.Read(w.BiasHH))
	input, hidden := g.Read(w.WeightIH), g.Read(w.WeightHH)
	return func(x, h *graph.Node) *graph.Node {
		return nodes.Add(affine(x, input, bias), affine(h, hidden, nil))
	}
}

func bindRNN(g *graph.Graph, w CellWeights) cellStep {
	project := bindSum(g, w)
	return func(x *graph.Node, state []*graph.Node) []*graph.Node {
		return []*graph.Node{nodes.Tanh(project(x, state[0]))}
	}
}

func bindLSTM(g *graph.Graph, w CellWeights) cellStep {
	project := bindSum(g, w)
	return func(x *graph.Node, state []*graph.Node) []*graph.Node {
		gates := nodes.Chunk(project(x, state[0]), 1, 4)
		input, forget, candidate, output := nodes.Sigmoid(gates[0]), nodes.Sigmoid(gates[1]), nodes.Tanh(gates[2]), nodes.Sigmoid(gates[3])
		c := nodes.Add(nodes.Mul(forget, state[1]), nodes.Mul(input, candidate))
		return []*graph.Node{nodes.Mul(output, nodes.Tanh(c)), c}
	}
}

func bindGRU(g *graph.Graph, w CellWeights) cellStep {
	input, hidden := g.Read(w.WeightIH), g.Read(w.WeightHH)
	inputBias, hiddenBias := g.Read(w.BiasIH), g.Read(w.BiasHH)
	return func(x *graph.Node, state []*graph.Node) []*graph.Node {
		fromX := nodes.Chunk(affine(x, input, inputBias), 1, 3)
		fromH := nodes.Chunk(affine(state[0], hidden, hiddenBias), 1, 3)
		reset := nodes.Sigmoid(nodes.Add(fromX[0], fromH[0]))
		update := nodes.Sigmoid(nodes.Add(fromX[1], fromH[1]))
		candidate := nodes.Tanh(nodes.Add(fromX[2], nodes.Mul(reset, fromH[2])))
		return []*graph.Node{nodes.Add(candidate, nodes.Mul(update, nodes.Sub(state[0], candidate)))}
	}
}

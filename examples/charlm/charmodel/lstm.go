package charmodel

import (
	"math/rand/v2"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// lstm is written out as a plain loop, with both products inside it. The
// compiler finds the loop, and batches all that does not depend on the last step.
type lstm struct {
	Embed         *nn.Embedding
	Input, Hidden *nn.Linear
	Head          *nn.Linear
}

const lstmEmbedding, lstmWidth = 64, 256

func newLSTM(rng *rand.Rand, characters int) *lstm {
	m := &lstm{
		Embed:  nn.NewEmbedding(rng, characters, lstmEmbedding),
		Input:  nn.NewLinear(rng, lstmEmbedding, 4*lstmWidth),
		Hidden: nn.NewLinear(rng, lstmWidth, 4*lstmWidth),
		Head:   nn.NewLinear(rng, lstmWidth, characters),
	}
	m.Hidden.Bias = nil // one bias is enough for the sum
	return m
}

func (m *lstm) Forward(ids *graph.Node) *graph.Node {
	x := m.Embed.Forward(ids)
	h := nodes.Zeros(x.Graph(), x.DType(), x.Dim(0), lstmWidth)
	c := h
	outputs := make([]*graph.Node, x.Dim(1))
	for t := range outputs {
		h, c = m.step(nodes.Index(x, 1, t), h, c)
		outputs[t] = h
	}
	return m.Head.Forward(nodes.Stack(1, outputs...))
}

func (m *lstm) step(x, h, c *graph.Node) (nextH, nextC *graph.Node) {
	gates := nodes.Chunk(nodes.Add(m.Input.Forward(x), m.Hidden.Forward(h)), 1, 4)
	input, forget, candidate, output := nodes.Sigmoid(gates[0]), nodes.Sigmoid(gates[1]), nodes.Tanh(gates[2]), nodes.Sigmoid(gates[3])
	c = nodes.Add(nodes.Mul(forget, c), nodes.Mul(input, candidate))
	return nodes.Mul(output, nodes.Tanh(c)), c
}

func (m *lstm) decode(id, _ *graph.Node, _ int) *graph.Node {
	g := id.Graph()
	lastH, lastC := nn.NewCarry(1, lstmWidth), nn.NewCarry(1, lstmWidth)
	h, c := m.step(nodes.Index(m.Embed.Forward(id), 1, 0), lastH.Load(g, 1), lastC.Load(g, 1))
	lastH.Store(h)
	lastC.Store(c)
	return m.Head.Forward(nodes.Unsqueeze(h, 1))
}

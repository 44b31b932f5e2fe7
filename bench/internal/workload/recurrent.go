package workload

import (
	"cmp"
	"math/rand/v2"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// The sizes of the recurrent workloads.
const rows, defaultSteps, embedding, hidden = 32, 64, 64, 256

// recurrent puts a layer between an embedding and a linear head.
func recurrent(newLayer func(rng *rand.Rand) nn.Layer) func(*rand.Rand, int) task {
	return func(rng *rand.Rand, steps int) task {
		model := nn.Sequential{nn.NewEmbedding(rng, tokens, embedding), newLayer(rng), nn.NewLinear(rng, hidden, tokens)}
		return onTokens(rng, model, tokens, rows, cmp.Or(steps, defaultSteps))
	}
}

// newLSTM returns the built-in layer, which is a naive loop with both products inside.
func newLSTM(rng *rand.Rand) *nn.Recurrent {
	return nn.NewLSTM(rng, embedding, hidden, nn.RecurrentOptions{})
}

// cell is a recurrent cell that no library has a kernel for, as a naive loop.
type cell struct {
	X, H *nn.Linear
	Norm *nn.LayerNorm
}

func newCell(rng *rand.Rand) *cell {
	c := &cell{nn.NewLinear(rng, embedding, 3*hidden), nn.NewLinear(rng, hidden, 3*hidden), nn.NewLayerNorm(3 * hidden)}
	c.H.Bias = nil
	return c
}

func (c *cell) next(x, h *graph.Node) *graph.Node {
	gates := nodes.Chunk(c.Norm.Forward(nodes.Add(c.X.Forward(x), c.H.Forward(h))), 1, 3)
	return nodes.Add(nodes.Mul(nodes.Sigmoid(gates[0]), h), nodes.Mul(nodes.Sigmoid(gates[1]), nodes.Tanh(gates[2])))
}

func (c *cell) Forward(x *graph.Node) *graph.Node {
	h := nodes.Zeros(x.Graph(), x.DType(), x.Dim(0), hidden)
	outputs := make([]*graph.Node, x.Dim(1))
	for t := range outputs {
		h = c.next(nodes.Index(x, 1, t), h)
		outputs[t] = h
	}
	return nodes.Stack(1, outputs...)
}

// scannedCell runs a cell with Scan, and gives its last state.
type scannedCell struct{ Cell *cell }

func (s scannedCell) Forward(x *graph.Node) *graph.Node {
	first := []*graph.Node{nodes.Zeros(x.Graph(), x.DType(), x.Dim(0), hidden)}
	last, _ := nodes.Scan(first, []*graph.Node{nodes.Transpose(x, 1, 0, 2)}, func(h, row []*graph.Node) (next, _ []*graph.Node) {
		return []*graph.Node{s.Cell.next(row[0], h[0])}, nil
	}, nodes.ScanOptions{})
	return last[0]
}

// scanned gives each sequence one label.
func scanned(rng *rand.Rand, steps int) task {
	model := nn.Sequential{nn.NewEmbedding(rng, tokens, embedding), scannedCell{newCell(rng)}, nn.NewLinear(rng, hidden, tokens)}
	return classifier(model, integers(rng, inputSets, 0, tokens, rows, cmp.Or(steps, defaultSteps)), integers(rng, labelSets, 0, tokens, rows))
}

const gruLayers, gruHidden, gruDropout = 2, 128, 0.1

// gruForward runs a two-layer, bidirectional GRU with dropout over the real steps of x.
type gruForward func(gru *nn.Recurrent, x, mask *graph.Node) *graph.Node

func naiveGRU(gru *nn.Recurrent, x, mask *graph.Node) *graph.Node {
	y, _ := gru.Run(x, nn.RunOptions{Mask: mask})
	return y
}

// maskedGRU tags sequences that fill from half to all of their row.
func maskedGRU(forward gruForward) func(*rand.Rand, int) task {
	return func(rng *rand.Rand, steps int) task {
		steps = cmp.Or(steps, defaultSteps)
		embed := nn.NewEmbedding(rng, tokens, embedding)
		gru := nn.NewGRU(rng, embedding, gruHidden, nn.RecurrentOptions{Layers: gruLayers, Bidirectional: true, Dropout: gruDropout})
		head := nn.NewLinear(rng, 2*gruHidden, tokens)
		t := onTokens(rng, nn.Sequential{embed, gru, head}, tokens, rows, steps)
		t.data["lengths"] = integers(rng, inputSets, steps/2, steps+1, rows)
		t.loss = func(in graph.Inputs) nn.Loss {
			nodes.DrawFrom(in.Graph(), nodes.NewRandomKey(0))
			mask := nn.LengthMask(in.Get("lengths"), steps)
			logits := head.Forward(forward(gru, embed.Forward(in.Get("x")), mask))
			return nn.CrossEntropy(logits, in.Get("y"), nn.CrossEntropyOptions{Mask: mask})
		}
		return t
	}
}

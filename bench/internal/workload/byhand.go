package workload

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// The models here compute what the naive loops do, from the same weights, but
// project the inputs of all steps in one product before the loop. They are the
// yardstick for the compiler's batching.

type batchedLSTM struct{ *nn.Recurrent }

func (l batchedLSTM) Forward(x *graph.Node) *graph.Node {
	g, w := x.Graph(), l.Cells[0]
	projected := nodes.Add(project(x, w.WeightIH), nodes.Add(g.Read(w.BiasIH), g.Read(w.BiasHH)))
	h := nodes.Zeros(g, x.DType(), x.Dim(0), hidden)
	c := h
	outputs := make([]*graph.Node, x.Dim(1))
	for t := range outputs {
		gates := nodes.Chunk(nodes.Add(nodes.Index(projected, 1, t), project(h, w.WeightHH)), 1, 4)
		c = nodes.Add(nodes.Mul(nodes.Sigmoid(gates[1]), c), nodes.Mul(nodes.Sigmoid(gates[0]), nodes.Tanh(gates[2])))
		h = nodes.Mul(nodes.Sigmoid(gates[3]), nodes.Tanh(c))
		outputs[t] = h
	}
	return nodes.Stack(1, outputs...)
}

func project(x *graph.Node, weight *graph.Variable) *graph.Node {
	return nodes.MatMul(x, nodes.Transpose(x.Graph().Read(weight)))
}

func batchedGRU(gru *nn.Recurrent, x, mask *graph.Node) *graph.Node {
	mask = nodes.Unsqueeze(mask, 2)
	x = nodes.Where(mask, x, nodes.Like(x, 0)) // as the layer does, so that padding may hold anything
	for layer := range gruLayers {
		if layer > 0 {
			x = nodes.Dropout(x, gruDropout)
		}
		x = nodes.Concat(2, gruDirection(gru.Cells[2*layer], x, mask, false), gruDirection(gru.Cells[2*layer+1], x, mask, true))
	}
	return nodes.Where(mask, x, nodes.Like(x, 0))
}

func gruDirection(w nn.CellWeights, x, mask *graph.Node, reverse bool) *graph.Node {
	g := x.Graph()
	projected := nodes.Add(project(x, w.WeightIH), g.Read(w.BiasIH))
	h := nodes.Zeros(g, x.DType(), x.Dim(0), gruHidden)
	outputs := make([]*graph.Node, x.Dim(1))
	for turn := range outputs {
		t := turn
		if reverse {
			t = len(outputs) - 1 - turn
		}
		fromX := nodes.Chunk(nodes.Index(projected, 1, t), 1, 3)
		fromH := nodes.Chunk(nodes.Add(project(h, w.WeightHH), g.Read(w.BiasHH)), 1, 3)
		reset, update := nodes.Sigmoid(nodes.Add(fromX[0], fromH[0])), nodes.Sigmoid(nodes.Add(fromX[1], fromH[1]))
		candidate := nodes.Tanh(nodes.Add(fromX[2], nodes.Mul(reset, fromH[2])))
		h = nodes.Where(nodes.Index(mask, 1, t), nodes.Add(candidate, nodes.Mul(update, nodes.Sub(h, candidate))), h)
		outputs[t] = h
	}
	return nodes.Stack(1, outputs...)
}

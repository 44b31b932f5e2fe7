package tests

import (
	"fmt"
	"testing"

	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
)

// The models are written as a user would write them: naive loops, with every product inside.

const (
	batch   = 3
	width   = 8
	symbols = 5
)

func (m *model) linear(in, out int) func(*graph.Node) *graph.Node {
	weight, bias := m.weight(out, in), m.weight(out)
	return func(x *graph.Node) *graph.Node { return nodes.Add(nodes.MatMul(x, nodes.Transpose(weight)), bias) }
}

func (m *model) zeros(shape ...int) *graph.Node { return nodes.Zeros(m.Graph, m.dtype, shape...) }

func squaredError(m *model, y *graph.Node) *graph.Node {
	return nodes.Mean(nodes.Square(nodes.Sub(y, m.input(y.Shape()...))))
}

func lstmLoss(m *model, steps int) *graph.Node {
	x := nodes.Embedding(m.weight(symbols, 4), m.ids(symbols, batch, steps))
	fromInput, fromState := m.linear(4, 4*width), m.linear(width, 4*width)
	h, c := m.zeros(batch, width), m.zeros(batch, width)
	var outputs []*graph.Node
	for t := range steps {
		gates := nodes.Chunk(nodes.Add(fromInput(nodes.Index(x, 1, t)), fromState(h)), 1, 4)
		c = nodes.Add(nodes.Mul(nodes.Sigmoid(gates[1]), c), nodes.Mul(nodes.Sigmoid(gates[0]), nodes.Tanh(gates[2])))
		h = nodes.Mul(nodes.Sigmoid(gates[3]), nodes.Tanh(c))
		outputs = append(outputs, h)
	}
	return squaredError(m, m.linear(width, symbols)(nodes.Stack(1, outputs...)))
}

func (m *model) gruCell(in int) func(x, h *graph.Node) *graph.Node {
	fromInput, fromState := m.linear(in, 3*width), m.linear(width, 3*width)
	return func(x, h *graph.Node) *graph.Node {
		a, b := nodes.Chunk(fromInput(x), 1, 3), nodes.Chunk(fromState(h), 1, 3)
		reset, keep := nodes.Sigmoid(nodes.Add(a[0], b[0])), nodes.Sigmoid(nodes.Add(a[1], b[1]))
		candidate := nodes.Tanh(nodes.Add(a[2], nodes.Mul(reset, b[2])))
		return nodes.Add(candidate, nodes.Mul(keep, nodes.Sub(h, candidate)))
	}
}

// gruLoss has two layers and two directions, with masks and dropout inside the loops.
func gruLoss(m *model, steps int) *graph.Node {
	m.SetRandomKey(m.ids(100, 2))
	x := m.input(batch, steps, 4)
	mask := nodes.Greater(m.input(batch, steps, 1), nodes.Like(x, -0.5))
	sequence := make([]*graph.Node, steps)
	for t := range sequence {
		sequence[t] = nodes.Index(x, 1, t)
	}
	for range 2 {
		var directions [2][]*graph.Node
		for d := range directions {
			cell, h := m.gruCell(sequence[0].Dim(1)), m.zeros(batch, width)
			directions[d] = make([]*graph.Node, steps)
			for i := range steps {
				t := []int{i, steps - 1 - i}[d]
				h = nodes.Where(nodes.Index(mask, 1, t), cell(nodes.Dropout(sequence[t], 0.25), h), h)
				directions[d][t] = h
			}
		}
		for t := range sequence {
			sequence[t] = nodes.Concat(1, directions[0][t], directions[1][t])
		}
	}
	return squaredError(m, nodes.Stack(1, sequence...))
}

// interleavedLoss has the lookup, two like layers, the head and the loss all inside one loop.
func interleavedLoss(m *model, steps int) *graph.Node {
	table, ids, targets := m.weight(symbols, width), m.ids(symbols, steps, batch), m.input(steps, batch, symbols)
	lower, upper, head := m.gruCell(width), m.gruCell(width), m.linear(width, symbols)
	below, above, total := m.zeros(batch, width), m.zeros(batch, width), m.zeros()
	for t := range steps {
		below = lower(nodes.Embedding(table, nodes.Index(ids, 0, t)), below)
		above = upper(below, above)
		total = nodes.Add(total, nodes.Sum(nodes.Square(nodes.Sub(head(above), nodes.Index(targets, 0, t)))))
	}
	return total
}

// scanLoss leaves the loop to Scan.
func scanLoss(m *model, steps int) *graph.Node {
	cell := m.gruCell(4)
	_, ys := nodes.Scan([]*graph.Node{m.zeros(batch, width)}, []*graph.Node{m.input(steps, batch, 4)},
		func(state, x []*graph.Node) (next, y []*graph.Node) {
			h := []*graph.Node{cell(x[0], state[0])}
			return h, h
		}, nodes.ScanOptions{})
	return squaredError(m, ys[0])
}

// descend assigns each weight a step of gradient descent, and returns the loss.
func descend(m *model, loss *graph.Node) *graph.Node {
	for i, grad := range autodiff.Grad(loss, m.weights()...) {
		m.Assign(m.variables[i], nodes.Sub(m.Read(m.variables[i]), nodes.Scale(grad, 0.1)))
	}
	return loss
}

func (m *model) norm() func(*graph.Node) *graph.Node {
	gain, bias := m.weight(width), m.weight(width)
	return func(x *graph.Node) *graph.Node { return nodes.LayerNorm(x, gain, bias, nodes.NormOptions{}) }
}

func transformerLoss(m *model, blocks int) *graph.Node {
	const steps, heads = 6, 2
	m.SetRandomKey(m.ids(100, 2))
	x := nodes.Embedding(m.weight(symbols, width), m.ids(symbols, batch, steps))
	for i := range blocks {
		leave := m.Scope(fmt.Sprint("blocks.", i))
		packed := m.linear(width, 3*width)(m.norm()(x))
		packed = nodes.Transpose(nodes.Reshape(packed, batch, steps, 3, heads, -1), 2, 0, 3, 1, 4)
		mixed := nodes.Attention(nodes.Index(packed, 0, 0), nodes.Index(packed, 0, 1), nodes.Index(packed, 0, 2), nodes.AttentionOptions{Causal: true})
		x = nodes.Add(x, m.linear(width, width)(nodes.Flatten(nodes.SwapAxes(mixed, 1, 2), 2)))
		hidden := nodes.GELUTanh(m.linear(width, 4*width)(m.norm()(x)))
		x = nodes.Add(x, nodes.Dropout(m.linear(4*width, width)(hidden), 0.1))
		leave()
	}
	return squaredError(m, m.linear(width, symbols)(m.norm()(x)))
}

// clippedAdam is descend with the library's optimizer, whose state it adds to the model's variables.
func clippedAdam(t *testing.T) func(*model, *graph.Node) *graph.Node {
	return func(m *model, loss *graph.Node) *graph.Node {
		vars, err := nn.Variables(&struct{ Weights []*graph.Variable }{m.variables})
		if err != nil {
			t.Fatal(err)
		}
		updater, err := optim.New(vars, optim.AdamW{LR: 1e-3, Eps: 1e-3}, optim.Options{ClipNorm: 0.1})
		if err != nil {
			t.Fatal(err)
		}
		m.variables = append(m.variables, updater.State().All()...)
		updater.Minimize(nn.Loss{Sum: loss, Weight: nodes.Like(loss, 1)})
		return loss
	}
}

// Package exprmodel builds classifiers as a user of Gorgonia would, for the
// tests and benchmarks of the importer.
package exprmodel

import (
	"fmt"
	"math"
	"math/rand/v2"

	gg "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Model is a float32 graph whose inputs are bound to a random batch.
type Model struct {
	Graph   *gg.ExprGraph
	Inputs  gg.Nodes
	Weights gg.Nodes
	Loss    *gg.Node

	rng *rand.Rand
}

func newModel() *Model { return &Model{Graph: gg.NewGraph(), rng: rand.New(rand.NewPCG(1, 2))} }

func (m *Model) leaf(name string, values []float32, shape ...int) *gg.Node {
	value := tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values))
	return gg.NewTensor(m.Graph, tensor.Float32, len(shape), gg.WithShape(shape...), gg.WithName(name), gg.WithValue(value))
}

func (m *Model) uniform(bound float64, shape ...int) []float32 {
	values := make([]float32, tensor.Shape(shape).TotalSize())
	for i := range values {
		values[i] = float32(bound * (2*m.rng.Float64() - 1))
	}
	return values
}

func (m *Model) oneHot(shape ...int) []float32 {
	values, classes := make([]float32, tensor.Shape(shape).TotalSize()), shape[len(shape)-1]
	for row := 0; row < len(values); row += classes {
		values[row+m.rng.IntN(classes)] = 1
	}
	return values
}

func (m *Model) input(name string, values []float32, shape ...int) *gg.Node {
	m.Inputs = append(m.Inputs, m.leaf(name, values, shape...))
	return m.Inputs[len(m.Inputs)-1]
}

func (m *Model) weight(fanIn int, shape ...int) *gg.Node {
	m.Weights = append(m.Weights, m.leaf(fmt.Sprint("w", len(m.Weights)), m.uniform(1/math.Sqrt(float64(fanIn)), shape...), shape...))
	return m.Weights[len(m.Weights)-1]
}

func (m *Model) linear(in, out int) func(*gg.Node) *gg.Node {
	weight, bias := m.weight(in, in, out), m.weight(in, 1, out)
	return func(x *gg.Node) *gg.Node {
		return gg.Must(gg.BroadcastAdd(gg.Must(gg.Mul(x, weight)), bias, nil, []byte{0}))
	}
}

// crossEntropy is spelled out, since the gradient of Gorgonia's softmax cannot serve as a reference.
func crossEntropy(logits, labels *gg.Node) *gg.Node {
	total := gg.Must(gg.Log(gg.Must(gg.Sum(gg.Must(gg.Exp(logits)), 1))))
	return gg.Must(gg.Mean(gg.Must(gg.Sub(total, gg.Must(gg.Sum(gg.Must(gg.HadamardProd(logits, labels)), 1))))))
}

func (m *Model) classify(x *gg.Node, activation func(*gg.Node) (*gg.Node, error), widths []int) *Model {
	for i, width := range widths {
		if x = m.linear(x.Shape()[1], width)(x); i < len(widths)-1 {
			x = gg.Must(activation(x))
		}
	}
	m.Loss = crossEntropy(x, m.input("y", m.oneHot(x.Shape()...), x.Shape()...))
	return m
}

// MLP has a layer from each width to the next.
func MLP(batch int, activation func(*gg.Node) (*gg.Node, error), widths ...int) *Model {
	m := newModel()
	return m.classify(m.input("x", m.uniform(1, batch, widths[0]), batch, widths[0]), activation, widths[1:])
}

// ConvNet has a 3×3 convolution, a ReLU and a pooling per count of channels, and then an MLP.
func ConvNet(batch, side int, channels []int, widths ...int) *Model {
	m := newModel()
	x := m.input("x", m.uniform(1, batch, side, side), batch, 1, side, side)
	for _, out := range channels {
		in := x.Shape()[1]
		x = gg.Must(gg.Conv2d(x, m.weight(9*in, out, in, 3, 3), tensor.Shape{3, 3}, []int{1, 1}, []int{1, 1}, []int{1, 1}))
		x = gg.Must(gg.BroadcastAdd(x, m.weight(9*in, 1, out, 1, 1), nil, []byte{0, 2, 3}))
		x = gg.Must(gg.MaxPool2D(gg.Must(gg.Rectify(x)), tensor.Shape{2, 2}, []int{0, 0}, []int{2, 2}))
	}
	return m.classify(gg.Must(gg.Reshape(x, tensor.Shape{batch, x.Shape().TotalSize() / batch})), gg.Rectify, widths)
}

// LSTM predicts a symbol at each step. It has a product per gate, and takes its symbols one-hot.
func LSTM(batch, steps, symbols, embedding, width int) *Model {
	m := newModel()
	xs := m.input("x", m.oneHot(steps, batch, symbols), steps, batch, symbols)
	ys := m.input("y", m.oneHot(steps, batch, symbols), steps, batch, symbols)
	table, head := m.weight(1, symbols, embedding), m.linear(width, symbols)
	var gates [4]func(x, h *gg.Node) *gg.Node
	for i := range gates {
		fromInput, fromState := m.linear(embedding, width), m.weight(width, width, width)
		gates[i] = func(x, h *gg.Node) *gg.Node { return gg.Must(gg.Add(fromInput(x), gg.Must(gg.Mul(h, fromState)))) }
	}
	gated := func(gate, value *gg.Node) *gg.Node { return gg.Must(gg.HadamardProd(gg.Must(gg.Sigmoid(gate)), value)) }
	h, c := m.input("h", make([]float32, batch*width), batch, width), m.input("c", make([]float32, batch*width), batch, width)
	total := gg.NewConstant(float32(0))
	for t := range steps {
		x := gg.Must(gg.Mul(gg.Must(gg.Slice(xs, gg.S(t))), table))
		c = gg.Must(gg.Add(gated(gates[0](x, h), c), gated(gates[1](x, h), gg.Must(gg.Tanh(gates[2](x, h))))))
		h = gated(gates[3](x, h), gg.Must(gg.Tanh(c)))
		total = gg.Must(gg.Add(total, crossEntropy(head(h), gg.Must(gg.Slice(ys, gg.S(t))))))
	}
	m.Loss = gg.Must(gg.Div(total, gg.NewConstant(float32(steps))))
	return m
}

// Tensors returns the values of the inputs, by name.
func (m *Model) Tensors() map[string]tensor.Tensor {
	tensors := map[string]tensor.Tensor{}
	for _, n := range m.Inputs {
		tensors[n.Name()] = n.Value().(tensor.Tensor)
	}
	return tensors
}

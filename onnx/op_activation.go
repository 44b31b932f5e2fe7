package onnx

import (
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// An activation is an operator of its own, or a part of a recurrent one.
type activation struct {
	defaults []float64 // of alpha and beta, as far as it takes them
	apply    func(x *graph.Node, alpha, beta float64) *graph.Node
}

// activations are found by their names in lower case.
var activations = map[string]activation{
	"relu":     plain(relu),
	"sigmoid":  plain(nodes.Sigmoid),
	"softplus": plain(nodes.Softplus),
	"softsign": plain(func(x *graph.Node) *graph.Node { return nodes.Div(x, nodes.Shift(nodes.Abs(x), 1)) }),
	"tanh":     plain(nodes.Tanh),

	"elu":       {[]float64{1}, func(x *graph.Node, alpha, _ float64) *graph.Node { return nodes.ELU(x, alpha) }},
	"leakyrelu": {[]float64{0.01}, func(x *graph.Node, alpha, _ float64) *graph.Node { return nodes.LeakyReLU(x, alpha) }},
	"thresholdedrelu": {[]float64{1}, func(x *graph.Node, alpha, _ float64) *graph.Node {
		return nodes.Where(nodes.Greater(x, nodes.Like(x, alpha)), x, nodes.Like(x, 0))
	}},

	"affine": {[]float64{1, 0}, affine},
	"hardsigmoid": {[]float64{0.2, 0.5}, func(x *graph.Node, alpha, beta float64) *graph.Node {
		return nodes.Clip(affine(x, alpha, beta), nodes.Like(x, 0), nodes.Like(x, 1))
	}},
	"scaledtanh": {[]float64{1, 1}, func(x *graph.Node, alpha, beta float64) *graph.Node {
		return nodes.Scale(nodes.Tanh(nodes.Scale(x, beta)), alpha)
	}},
}

func plain(f func(*graph.Node) *graph.Node) activation {
	return activation{apply: func(x *graph.Node, _, _ float64) *graph.Node { return f(x) }}
}

// bind returns the function for the given values of alpha and beta, as far as it takes them.
func (a activation) bind(value func(parameter int, otherwise float64) float64) func(*graph.Node) *graph.Node {
	var values [2]float64
	for i, otherwise := range a.defaults {
		values[i] = value(i, float64(float32(otherwise))) // attributes, and so their defaults, are float32
	}
	return func(x *graph.Node) *graph.Node { return a.apply(x, values[0], values[1]) }
}

func activationOperator(name string) *operator {
	a := activations[strings.ToLower(name)]
	attributes := []string{"alpha", "beta"}[:len(a.defaults)]
	return one("X", strings.Join(attributes, " "), func(n *Node) *graph.Node {
		return a.bind(func(i int, otherwise float64) float64 { return n.Float(attributes[i], otherwise) })(n.Input(0))
	})
}

func affine(x *graph.Node, alpha, beta float64) *graph.Node {
	return nodes.Shift(nodes.Scale(x, alpha), beta)
}

func relu(x *graph.Node) *graph.Node {
	if x.DType().IsInteger() {
		return nodes.Maximum(x, nodes.Like(x, 0))
	}
	return nodes.ReLU(x)
}

func prelu(x, slope *graph.Node) *graph.Node {
	return nodes.Where(nodes.Greater(x, nodes.Like(x, 0)), x, nodes.Mul(x, slope))
}

func mish(x *graph.Node) *graph.Node { return nodes.Mul(x, nodes.Tanh(nodes.Softplus(x))) }

func celu(n *Node) *graph.Node {
	alpha := n.Float("alpha", 1)
	return scaled(nodes.ELU(scaled(n.Input(0), 1/alpha), 1), alpha)
}

func selu(n *Node) *graph.Node {
	return nodes.Scale(nodes.ELU(n.Input(0), n.Float("alpha", 1.6732631921768188)), n.Float("gamma", 1.0507010221481323))
}

func shrink(n *Node) *graph.Node {
	return inFloats(func(x *graph.Node) *graph.Node {
		bias, limit := n.Float("bias", 0), n.Float("lambd", 0.5)
		above := nodes.Where(nodes.Greater(x, nodes.Like(x, limit)), nodes.Shift(x, -bias), nodes.Like(x, 0))
		return nodes.Where(nodes.Less(x, nodes.Like(x, -limit)), nodes.Shift(x, bias), above)
	})(n.Input(0))
}

func swishOf(x *graph.Node, alpha float64) *graph.Node {
	if alpha == 1 {
		return nodes.SiLU(x)
	}
	return nodes.Mul(x, nodes.Sigmoid(nodes.Scale(x, alpha)))
}

func swish(n *Node) *graph.Node { return swishOf(n.Input(0), n.Float("alpha", 1)) }

func swiGLU(n *Node) *graph.Node { return nodes.Mul(swish(n), n.Input(1)) }

func hardmax(x *graph.Node, axis int) *graph.Node {
	return nodes.MoveAxis(nodes.OneHot(nodes.ArgMax(x, axis), x.Dim(axis), x.DType()), -1, axis)
}

func gelu(n *Node) *graph.Node {
	if n.choice("approximate", "none", "tanh") == "tanh" {
		return nodes.GELUTanh(n.Input(0))
	}
	return nodes.GELU(n.Input(0))
}

func softmaxOperator(f func(x *graph.Node, axis int) *graph.Node) *operator {
	return one("input", "axis", func(n *Node) *graph.Node {
		x, axis := n.Input(0), softmaxAxis(n)
		if n.Opset() >= 13 || axis >= x.Rank()-1 {
			return f(x, axis)
		}
		// Until opset 13 the axis and all after it count as one.
		return nodes.Reshape(f(nodes.Flatten(x, axis), axis), x.Shape()...)
	})
}

func softmaxAxis(n *Node) int {
	otherwise := -1
	if n.Opset() < 13 {
		otherwise = 1
	}
	return n.axis(n.Int("axis", otherwise), n.Input(0).Rank())
}

// dropout draws from the random key of the graph, which takes the place of the attribute seed.
func dropout(n *Node) []*graph.Node {
	x, g := n.Input(0), n.Graph()
	ratio, training := n.constantFloat(1, 0.5), n.constantFloat(2, 0) != 0
	maskType := array.Bool
	if n.Opset() < 10 {
		maskType = x.DType()
	}
	if !training || ratio == 0 || n.builder.infers() {
		return []*graph.Node{x, nodes.Full(g, 1, maskType, x.Shape()...)}
	}
	if g.RandomKey() == nil || g.Mode() != graph.Training {
		return []*graph.Node{n.lack("in training mode, outside a graph for training with a random key")}
	}
	factors := nodes.Dropout(nodes.OnesLike(x), ratio)
	return []*graph.Node{nodes.Mul(x, factors), nodes.Cast(factors, array.Bool)}
}

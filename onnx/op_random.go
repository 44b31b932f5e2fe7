package onnx

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// The random operators draw from the key of the graph or else of the options, which takes the place of the attribute seed.
func init() {
	register("", table{
		"Bernoulli":         randomOperator("input", "", bernoulli),
		"Multinomial":       randomOperator("input", "sample_size", multinomial),
		"RandomNormal":      randomOperator("", "mean scale shape", randomNormal),
		"RandomNormalLike":  randomOperator("input~", "mean scale", randomNormal),
		"RandomUniform":     randomOperator("", "high low shape", randomUniform),
		"RandomUniformLike": randomOperator("input~", "high low", randomUniform),
	})
}

func randomOperator(inputs, attributes string, draw func(n *Node) *graph.Node) *operator {
	return one(inputs, "dtype seed "+attributes, func(n *Node) *graph.Node {
		if key := n.builder.model.options.RandomKey; n.Graph().RandomKey() == nil {
			if key == nil {
				return n.lack("without a seed: give Options.RandomKey, or the command's -seed")
			}
			nodes.DrawFrom(n.Graph(), key)
		}
		return draw(n)
	}).withoutGradient()
}

// noise draws a standard distribution in the type and the shape of the input, or of the attributes.
func (n *Node) noise(standard func(*graph.Graph, array.DType, ...int) *graph.Node, scale, shift float64) *graph.Node {
	like := graph.Type{DType: array.Float32, Shape: n.perAxis(n.Ints("shape"))}
	if x := n.Input(0); x != nil {
		like = x.Type()
	} else {
		n.require("shape")
	}
	return n.typed("dtype", like.DType, func(dtype array.DType) *graph.Node {
		return affine(standard(n.Graph(), dtype, like.Shape...), scale, shift)
	})
}

func randomNormal(n *Node) *graph.Node {
	return n.noise(nodes.Normal, n.Float("scale", 1), n.Float("mean", 0))
}

func randomUniform(n *Node) *graph.Node {
	low := n.Float("low", 0)
	return n.noise(nodes.Uniform, n.Float("high", 1)-low, low)
}

func bernoulli(n *Node) *graph.Node {
	return n.typed("dtype", n.Input(0).DType(), func(array.DType) *graph.Node { return nodes.Bernoulli(n.Input(0)) })
}

func multinomial(n *Node) *graph.Node {
	logits := n.Input(0)
	repeated := nodes.BroadcastTo(nodes.Unsqueeze(logits, 1), logits.Dim(0), n.count("sample_size", 1), logits.Dim(1))
	return n.typed("dtype", array.Int32, func(array.DType) *graph.Node { return nodes.Categorical(repeated) })
}

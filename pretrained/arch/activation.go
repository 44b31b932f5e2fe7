package arch

import (
	"maps"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

var activations = map[string]nn.Func{
	"gelu": nodes.GELU, "gelu_python": nodes.GELU,
	"gelu_new": nodes.GELUTanh, "gelu_fast": nodes.GELUTanh, "gelu_accurate": nodes.GELUTanh, "gelu_pytorch_tanh": nodes.GELUTanh,
	"relu": nodes.ReLU, "relu6": nodes.ReLU6, "silu": nodes.SiLU, "swish": nodes.SiLU, "sigmoid": nodes.Sigmoid, "tanh": nodes.Tanh,
	"quick_gelu": func(x *graph.Node) *graph.Node { return nodes.Mul(x, nodes.Sigmoid(nodes.Scale(x, 1.702))) },
	"linear":     func(x *graph.Node) *graph.Node { return x },
}

// Activation returns the function that a setting names.
func (c *Config) Activation(key, otherwise string) nn.Func {
	f := activations[Get(c, key, otherwise)]
	if f == nil {
		c.Refuse(key, "the supported ones are "+strings.Join(slices.Sorted(maps.Keys(activations)), ", "))
	}
	return f
}

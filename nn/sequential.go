package nn

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Layer is anything that maps one node to another.
type Layer interface {
	Forward(x *graph.Node) *graph.Node
}

// Sequential applies layers in turn. As in PyTorch, each is named by its index.
type Sequential []Layer

// Forward passes x through every layer.
func (s Sequential) Forward(x *graph.Node) *graph.Node {
	for i, layer := range s {
		if layer == nil {
			return graph.Fail("sequential", errors.Errorf("layer %d is nil", i), x)
		}
		x = layer.Forward(x)
	}
	return x
}

// Func makes a layer of a function without variables, as in Func(nodes.ReLU).
type Func func(x *graph.Node) *graph.Node

// Forward calls f.
func (f Func) Forward(x *graph.Node) *graph.Node { return f(x) }

// Flatten joins all axes but the first.
type Flatten struct{}

// Forward maps [B, ...] to [B, n].
func (Flatten) Forward(x *graph.Node) *graph.Node { return nodes.Flatten(x, 1) }

// Dropout zeroes each element with probability P while training, and scales the
// others to keep the mean. In an evaluation graph it changes nothing.
type Dropout struct {
	_ sealed.Growable

	P float64
}

// Forward applies the dropout.
func (d Dropout) Forward(x *graph.Node) *graph.Node { return nodes.Dropout(x, d.P) }

// dropout is for layers in which it is optional: without it they need no mode.
func dropout(x *graph.Node, p float64) *graph.Node {
	if p == 0 {
		return x
	}
	return nodes.Dropout(x, p)
}

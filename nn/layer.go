package nn

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// Layer is anything that maps one node to another.
type Layer interface {
	Forward(x *graph.Node) *graph.Node
}

// Func makes a layer of a function without variables, as in Func(nodes.ReLU).
type Func func(x *graph.Node) *graph.Node

// Forward calls f.
func (f Func) Forward(x *graph.Node) *graph.Node { return f(x) }

// Flatten joins all axes but the first.
type Flatten struct{}

// Forward maps [B, ...] to [B, n].
func (Flatten) Forward(x *graph.Node) *graph.Node { return nodes.Flatten(x, 1) }

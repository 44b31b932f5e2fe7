package nn

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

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

package attr

import (
	"github.com/reprise-ml/reprise/graph"
)

// StopGradient passes its operand on, and differentiation takes it for a constant.
type StopGradient struct{}

// Flows reports whether a gradient passes through n.
func Flows(n *graph.Node) bool {
	_, stopped := n.Attrs().(StopGradient)
	return !stopped && IsReal(n.DType())
}

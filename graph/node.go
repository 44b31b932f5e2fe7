package graph

import (
	"fmt"

	"github.com/reprise-ml/reprise/array"
)

// Node is one value in a graph: an output of an op applied to other nodes.
// Every method is safe on a nil or invalid node. The slices that they return
// are the node's own: do not change them.
type Node struct {
	graph    *Graph
	region   *Region
	op       *Op // nil in an invalid node
	attrs    Attrs
	inputs   []*Node
	siblings *[]*Node // all outputs, if the op has several
	typ      Type
	id       int
	provenance
}

var nilNode Node

func (n *Node) orInvalid() *Node {
	if n == nil {
		return &nilNode
	}
	return n
}

// Valid reports whether the node was built without a fault.
func (n *Node) Valid() bool { return n != nil && n.op != nil }

// Graph returns the graph of n. For a nil node it is a new graph that holds a fault.
func (n *Node) Graph() *Graph {
	if n == nil || n.graph == nil {
		return faultyGraph(errNilNode)
	}
	return n.graph
}

// Op returns the op that makes n, or nil if n is invalid.
func (n *Node) Op() *Op { return n.orInvalid().op }

// Attrs returns the attributes that the op was applied with.
func (n *Node) Attrs() Attrs { return n.orInvalid().attrs }

// Inputs returns the operands of the op.
func (n *Node) Inputs() []*Node { return n.orInvalid().inputs }

// Outputs returns all outputs of the application that made n, n among them.
func (n *Node) Outputs() []*Node {
	if siblings := n.orInvalid().siblings; siblings != nil {
		return *siblings
	}
	return []*Node{n}
}

// Index returns the position of n in Outputs.
func (n *Node) Index() int {
	if n == nil || n.siblings == nil {
		return 0
	}
	return n.id - (*n.siblings)[0].id
}

// ID numbers nodes in the order they were built, so operands have lower IDs.
// In a finished Region it is the node's position in Nodes.
func (n *Node) ID() int { return n.orInvalid().id }

// Type returns the element type and the shape.
func (n *Node) Type() Type { return n.orInvalid().typ }

// DType returns the element type.
func (n *Node) DType() array.DType { return n.Type().DType }

// Shape returns the lengths of the axes.
func (n *Node) Shape() array.Shape { return n.Type().Shape }

// Rank returns the number of axes.
func (n *Node) Rank() int { return len(n.Shape()) }

// Dim returns the length of an axis; a negative axis counts from the end. An
// axis that n lacks is a fault of the graph, and has length 1.
func (n *Node) Dim(axis int) int {
	if !n.Valid() {
		return 1
	}
	i, err := n.typ.Axis(axis)
	if err != nil {
		n.graph.fail("Dim", err, n)
		return 1
	}
	return n.typ.Shape[i]
}

// String names the op and the type, as in "add float32[2 3]".
func (n *Node) String() string {
	if !n.Valid() {
		return "invalid node"
	}
	return fmt.Sprintf("%s %v", n.op.Name, n.typ)
}

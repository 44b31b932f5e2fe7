package graph

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// Type is what is known of a value before a run.
type Type struct {
	DType array.DType
	Shape array.Shape
}

// TypeOf returns the type of an array.
func TypeOf(a *array.Array) Type { return Type{a.DType(), a.Shape()} }

// Equal reports whether t and u are the same type.
func (t Type) Equal(u Type) bool { return t.DType == u.DType && t.Shape.Equal(u.Shape) }

// Bytes returns the memory that a value of this type takes.
func (t Type) Bytes() int { return t.DType.Size() * t.Shape.Size() }

// String formats the type as in "float32[2 3]".
func (t Type) String() string { return t.DType.String() + t.Shape.String() }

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
		g := New()
		g.fail("", errNilNode)
		return g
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

// Axis turns an axis that may count from the end into an index of the shape.
func (t Type) Axis(axis int) (int, error) {
	rank := len(t.Shape)
	if axis < -rank || axis >= rank {
		return 0, errors.Errorf("shape %v has no axis %d", t.Shape, axis)
	}
	return (axis + rank) % rank, nil
}

// String names the op and the type, as in "add float32[2 3]".
func (n *Node) String() string {
	if !n.Valid() {
		return "invalid node"
	}
	return fmt.Sprintf("%s %v", n.op.Name, n.typ)
}

// Ancestors returns the roots and every node that they depend on, operands
// first, in the order they were built. All outputs of an op come together. The
// roots must be of one graph; invalid ones are left out.
func Ancestors(roots ...*Node) []*Node {
	var found []*Node
	seen := map[int]uint64{} // a sparse bit set: the cost follows the result, not the graph
	visit := func(n *Node) {
		if !n.Valid() || seen[n.id/64]&(1<<(n.id%64)) != 0 {
			return
		}
		for _, out := range n.Outputs() {
			seen[out.id/64] |= 1 << (out.id % 64)
			found = append(found, out)
		}
	}
	for _, root := range roots {
		visit(root)
	}
	for i := 0; i < len(found); i++ {
		if found[i].Index() == 0 {
			for _, in := range found[i].inputs {
				visit(in)
			}
		}
	}
	return sortedByID(found)
}

// sortedByID sorts nodes with distinct IDs, in linear time if they are dense.
func sortedByID(nodes []*Node) []*Node {
	last := 0
	for _, n := range nodes {
		last = max(last, n.id)
	}
	if last > 8*len(nodes) {
		slices.SortFunc(nodes, func(a, b *Node) int { return a.id - b.id })
		return nodes
	}
	byID := make([]*Node, last+1)
	for _, n := range nodes {
		byID[n.id] = n
	}
	return slices.DeleteFunc(byID, func(n *Node) bool { return n == nil })
}

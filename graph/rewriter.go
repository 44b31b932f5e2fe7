package graph

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// rewriter is a Graph as this module's transformations see it.
type rewriter struct{ graph *Graph }

type sealedRewriter = sealed.Box[rewriter]

// Const is Graph.Const without the copy, for an array that never changes.
func (w rewriter) Const(a *array.Array) *Node { return w.graph.constant(a) }

// Copy builds the application that made n, on other operands of the same
// types, and returns its first output. The copy keeps n's source line.
func (w rewriter) Copy(n *Node, inputs ...*Node) *Node {
	g := w.graph
	if !n.Valid() {
		return g.Fail("copy", errNilNode)
	}
	if name, ok := n.InputName(); ok {
		return g.Input(name, n.typ.DType, n.typ.Shape...)
	}
	if v := n.Variable(); v != nil {
		return g.readStored(v)
	}
	if c := n.Constant(); c != nil {
		return g.constant(c)
	}
	if !g.accept(n.op.Name, inputs) {
		return g.invalid()
	}
	if !slices.EqualFunc(inputs, n.inputs, func(a, b *Node) bool { return a.typ.Equal(b.typ) }) {
		return g.Fail(n.op.Name, errors.New("a copy needs operands of the original's types"), inputs...)
	}
	g.types = g.types[:0]
	for _, out := range n.Outputs() {
		g.types = append(g.types, out.typ)
	}
	from := n.provenance
	if g.inherited != nil && from.origin == nil {
		from.origin = g.inherited.origin
	}
	return g.add(g.open, n.op, n.attrs, inputs, g.types, from)
}

// BuildFor runs build, whose nodes and faults take the source line and scope
// of n. Transformations use it, so that messages point at the user's code.
func (w rewriter) BuildFor(n *Node, build func()) { w.graph.inherit(n.orInvalid().provenance, build) }

// BuildBackward is BuildFor for the nodes of n's backward pass: their Origin is n's op.
func (w rewriter) BuildBackward(n *Node, build func()) {
	from := n.orInvalid().provenance
	if from.origin == nil {
		from.origin = n.Op()
	}
	if from.part != nil {
		from.part = from.part.gradient
	}
	w.graph.inherit(from, build)
}

func (g *Graph) inherit(from provenance, build func()) {
	outer := g.inherited
	g.inherited = &from
	defer func() { g.inherited = outer }()
	build()
}

// IsParameter reports whether n is a parameter of a region.
func (rewriter) IsParameter(n *Node) bool { return n.Op() == paramOp }

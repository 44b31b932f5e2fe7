package attr

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
)

// A part is small if the whole has room for this many.
const smallParts = 8

// IsSmallPart reports whether so many elements of a whole are worth keeping apart from it.
func IsSmallPart(part, whole int) bool { return part > 0 && part <= whole/smallParts }

// ReadsSmallPart reports whether n slices or gathers a small part of operand 0.
// Its gradient should cost that part, and not the whole.
func ReadsSmallPart(n *graph.Node) bool {
	switch n.Attrs().(type) {
	case Slice, Indexing:
		return !n.Op().InPlace && IsSmallPart(n.Shape().Size(), n.Inputs()[0].Shape().Size())
	default:
		return false
	}
}

// ReadInPart returns the operands of which n, or one of its branches, reads a small part.
func ReadInPart(n *graph.Node) (operands []*graph.Node) {
	if ReadsSmallPart(n) {
		return n.Inputs()[:1]
	}
	if cond, ok := n.Attrs().(Cond); ok && n.Index() == 0 {
		for _, inner := range slices.Concat(cond.Then.Nodes(), cond.Else.Nodes()) {
			for _, whole := range ReadInPart(inner) {
				if whole.ID() < len(cond.Then.Params()) {
					operands = append(operands, n.Inputs()[1+whole.ID()])
				}
			}
		}
	}
	return operands
}

// Terms takes a sum apart: it returns the ops that accumulate on top of each other
// to give n, from the first to the last, and what the first adds to. It does not
// look into nodes whose ID is below floor.
func Terms(n *graph.Node, floor int) (base *graph.Node, terms []*graph.Node) {
	for base = n; base.Valid() && base.ID() >= floor && base.Op().Accumulates && base.Inputs()[0].Type().Equal(n.Type()); base = base.Inputs()[0] {
		terms = append(terms, base)
	}
	slices.Reverse(terms)
	return base, terms
}

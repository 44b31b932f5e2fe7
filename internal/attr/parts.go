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

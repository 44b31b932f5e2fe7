package attr

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
)

// AddsRows reports whether n adds its operand 2 to the rows of operand 0 that operand 1 names.
func AddsRows(n *graph.Node) bool {
	indexing, ok := n.Attrs().(Indexing)
	return ok && indexing.PicksRows() && n.Op().Accumulates
}

// RowTerms returns the nodes, each of which [AddsRows], whose rows added to
// zeros make up n, in the order of the sum. That is the form of the gradient of
// a table that is only looked up. If n is anything else, it returns nil.
func RowTerms(n *graph.Node) (terms []*graph.Node) {
	seen := map[*graph.Node]bool{}
	for pending := []*graph.Node{n}; len(pending) > 0; {
		last := pending[len(pending)-1]
		switch pending = pending[:len(pending)-1]; {
		case IsZeros(last):
			continue
		case seen[last] || !last.Type().Equal(n.Type()): // A term that counts twice could count 2ⁿ times.
			return nil
		case AddsRows(last):
			terms, pending = append(terms, last), append(pending, last.Inputs()[0])
		case last.Valid() && last.Op().Name == "add":
			pending = append(pending, last.Inputs()...)
		default:
			return nil
		}
		seen[last] = true
	}
	slices.Reverse(terms)
	return terms
}

package ir

import "github.com/reprise-ml/reprise/graph"

type application struct {
	op            *graph.Op
	attrs         graph.Attrs
	inputs        [3]*graph.Node
	fullPrecision bool
}

// applications remembers the node that each application has made.
type applications struct {
	// first holds, by the ID of a node, the first application whose newest operand
	// that is. Most are, and a table that is read in order beats a large map.
	first []made
	size  int // that first may grow to
	rest  map[application]*graph.Node
}

type made struct {
	application
	node *graph.Node
}

// once calls build unless the same application has been built before.
func (as *applications) once(a application, build func() *graph.Node) *graph.Node {
	if newest := max(a.inputs[0].ID(), a.inputs[1].ID(), a.inputs[2].ID()); newest < as.size {
		if newest >= len(as.first) { // Append would grow a long table by a quarter, and so copy it often.
			longer := make([]made, min(4*(newest+1), as.size))
			copy(longer, as.first)
			as.first = longer
		}
		first := &as.first[newest]
		if first.node == nil {
			*first = made{a, build()}
			return first.node
		}
		if first.application == a {
			return first.node
		}
	}
	n := as.rest[a]
	if n == nil {
		if n = build(); as.rest == nil {
			as.rest = map[application]*graph.Node{}
		}
		as.rest[a] = n
	}
	return n
}

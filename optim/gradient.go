package optim

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sparse"
	"github.com/reprise-ml/reprise/nodes"
)

// A gradient is that of a whole variable, or of some of its rows.
type gradient struct {
	values *graph.Node
	// ids names the row of each of the values, or is nil. Rows that it repeats have the same values.
	ids *graph.Node
	// counted has the norm of the gradient: it is values without the repeats.
	counted *graph.Node
}

// gradientFor keeps a gradient as rows if it has that form, and the rule asks for it or gains by it.
func gradientFor(spec Spec, grad *graph.Node) gradient {
	if spec.Sparse || spec.Lazy {
		if rows, ok := sparse.Of(grad); ok && (spec.Lazy || 2*rows.IDs.Dim(0) <= grad.Dim(0)) {
			once, each := rows.Totals()
			return gradient{each, rows.IDs, once}
		}
	}
	return gradient{values: grad, counted: grad}
}

// read returns the part of a variable that the gradient is for.
func (d gradient) read(g *graph.Graph, v *graph.Variable) *graph.Node {
	if d.ids == nil {
		return g.Read(v)
	}
	return nodes.Embedding(g.Read(v), d.ids)
}

// assign stores a value in the part that read returns.
func (d gradient) assign(g *graph.Graph, v *graph.Variable, value *graph.Node) {
	if d.ids != nil {
		value = nodes.Scatter(g.Read(v), 0, d.ids, value)
	}
	g.Assign(v, value)
}

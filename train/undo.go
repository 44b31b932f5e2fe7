package train

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// An undo takes back what programs have assigned, such as running means and
// carried state, since it was last marked.
type undo struct {
	variables []*graph.Variable
	values    []*array.Array
	watched   map[*graph.Variable]bool
}

// watch adds the variables that g assigns. Call it before g's program runs.
func (u *undo) watch(g *graph.Graph) {
	if u.watched == nil {
		u.watched = map[*graph.Variable]bool{}
	}
	for _, a := range g.Assignments() {
		if !u.watched[a.Variable] {
			u.watched[a.Variable] = true
			u.variables, u.values = append(u.variables, a.Variable), append(u.values, a.Variable.Value())
		}
	}
}

func (u *undo) mark() {
	if len(u.variables) > 0 {
		u.values = graph.Snapshot(u.variables...)
	}
}

func (u *undo) revert() {
	_ = graph.Restore(u.variables, u.values) // the values are the variables' own
}

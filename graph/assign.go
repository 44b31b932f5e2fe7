package graph

import (
	"slices"

	"github.com/pkg/errors"
)

// Assignment is a value that a successful run stores in a variable.
type Assignment struct {
	Variable *Variable
	Value    *Node
}

// Assign stores value in v at the end of each successful run of any program
// compiled from g. Throughout the run, v reads as it was at the start. A second
// Assign to v is a fault, since it would lose the first; see [Graph.Update].
func (g *Graph) Assign(v *Variable, value *Node) { g.orFaulty().assign(v, nil, value) }

// Update is Assign for a variable that one run may change several times, such
// as the running mean of a layer that is applied twice. It gives next the value
// that has been assigned so far, or else that of Read, and assigns the result.
func (g *Graph) Update(v *Variable, next func(current *Node) *Node) {
	g = g.orFaulty()
	if next == nil {
		g.fail("assign", errors.New("the function that gives the next value is nil"))
		return
	}
	var pending *Node
	if i, ok := g.assigned[v]; ok {
		pending = g.assignments[i].Value
	}
	current := pending
	if current == nil {
		current = g.Read(v)
	}
	g.assign(v, pending, next(current))
}

// assign stores value in v, in place of the assignment of replaced, which is nil if there is none.
func (g *Graph) assign(v *Variable, replaced, value *Node) {
	switch i, assigned := g.assigned[v]; {
	case !g.accept("assign", []*Node{value}):
	case v.value() == nil:
		g.fail("assign", errNoVariable, value)
	case v.decode != nil:
		g.fail("assign", errors.Errorf("variable %s is encoded, and a graph cannot assign it", v), value)
	case g.substitutes[v] != nil:
		g.fail("assign", errors.Errorf("variable %s has a substitute, and so cannot be assigned: leave it out of Substitute", v), value)
	case g.open != g.top:
		g.fail("assign", errors.New("a loop body or a branch cannot assign: return the value and assign it outside"), value)
	case !v.Type().Equal(value.typ):
		g.fail("assign", errors.Errorf("variable %s holds %v", v, v.Type()), value)
	case assigned && g.assignments[i].Value != replaced:
		g.fail("assign", errors.Errorf("variable %s is already assigned in this graph: take one step of each optimizer, "+
			"and use Update to build on an assignment of your own", v), value)
	case assigned:
		g.assignments[i].Value = value
	default:
		g.assigned[v] = len(g.assignments)
		g.assignments = append(g.assignments, Assignment{v, value})
	}
}

// Assignments returns the graph's assignments in the order they were first made,
// one for each variable.
func (g *Graph) Assignments() []Assignment { return slices.Clone(g.orFaulty().assignments) }

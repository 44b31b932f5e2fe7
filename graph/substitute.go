package graph

import (
	"maps"

	"github.com/pkg/errors"
)

// Substitute has Read give a node in place of each variable, until the returned
// function is called. So a model can be applied with other weights than its own:
//
//	leave := g.Substitute(vars.Trainable(), adapted)
//	y := model.Forward(x)
//	leave()
//
// Each node has the type and shape that Read would give. Substitutions nest.
func (g *Graph) Substitute(variables []*Variable, values []*Node) (leave func()) {
	g = g.orFaulty()
	outer, inner := g.substitutes, map[*Variable]*Node{}
	maps.Copy(inner, outer)
	if len(variables) != len(values) {
		g.Fail("Substitute", errors.Errorf("%d nodes for %d variables", len(values), len(variables)))
	}
	for i, v := range variables {
		if g.fault != nil || !g.accept("Substitute", values[i:i+1]) {
			break
		}
		if inner[v] = values[i]; !g.Read(v).Type().Equal(values[i].typ) {
			g.Fail("Substitute", errors.Errorf("node %d does not fit variable %s", i, v), values[i])
		}
	}
	g.substitutes = inner
	return func() { g.substitutes = outer }
}

package gorgonia

import (
	"slices"

	"github.com/pkg/errors"
	gg "gorgonia.org/gorgonia"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

type expressions struct {
	inOrder []*expression
	byNode  map[*gg.Node]*expression
}

// expressionsOf returns what the outputs depend on, in the order it was built,
// which is the order in which the compiler can find the turns of a loop.
func expressionsOf(outputs gg.Nodes) (expressions, error) {
	all := expressions{byNode: map[*gg.Node]*expression{}}
	visit := func(n *gg.Node) *expression {
		if all.byNode[n] == nil {
			all.byNode[n] = &expression{node: n, typ: graph.Type{DType: dtypes[n.Dtype()], Shape: array.Shape(n.Shape())}}
			all.inOrder = append(all.inOrder, all.byNode[n])
		}
		return all.byNode[n]
	}
	g := outputs[0].Graph()
	for _, out := range outputs {
		if g == nil || out.Graph() != g {
			return all, errors.New("gorgonia: the outputs are not of one graph")
		}
		visit(out)
	}
	age := map[*gg.Node]int{} // 0 for constants, which may be of no graph
	for i, n := range g.AllNodes() {
		age[n] = i + 1
	}
	for i := 0; i < len(all.inOrder); i++ {
		e := all.inOrder[i]
		if e.typ.DType == array.Invalid {
			return all, errors.Errorf("gorgonia: %s has the element type %v, which arrays lack", e, e.node.Dtype())
		}
		if e.node.Op() == nil || e.isConstant() {
			age[e.node] = 0
			continue
		}
		for children := g.From(e.node.ID()); children != nil && children.Next(); {
			e.operands = append(e.operands, visit(children.Node().(*gg.Node)))
		}
	}
	slices.SortStableFunc(all.inOrder, func(a, b *expression) int { return age[a.node] - age[b.node] })
	return all, nil
}

package autodiff

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
)

// firstEquals maps each array of which the tape reads a small part to the first
// such array that is built in the same way. A loop that builds Transpose(x) anew in
// each turn, to read one row, then adds the gradients of all rows to one array.
func (t *tape) firstEquals(targets []*graph.Node, floor int) map[*graph.Node]*graph.Node {
	var wholes []*graph.Node
	for _, e := range t.entries {
		for _, in := range attr.ReadInPart(e.node) {
			if whole := t.find(in); whole != nil && whole.node != nil {
				wholes = append(wholes, in)
			}
		}
	}
	slices.SortFunc(wholes, byID)
	if wholes = slices.Compact(wholes); len(wholes) < 2 {
		return nil
	}
	classOf := classesApartFrom(targets, floor)
	firstOf, equals := map[*graph.Node]*graph.Node{}, map[*graph.Node]*graph.Node{}
	for _, whole := range wholes {
		class := classOf(whole)
		if firstOf[class] == nil {
			firstOf[class] = whole
		}
		equals[whole] = firstOf[class]
	}
	return equals
}

// maxRebuiltDepth bounds the ops that are compared on the way to an array.
const maxRebuiltDepth = 16

// classesApartFrom returns a function that gives the same node for equal ones. A
// target equals nothing, since it has a gradient of its own, and neither does a
// node below floor, which the pass takes for independent, nor one whose rule is not linear.
func classesApartFrom(targets []*graph.Node, floor int) func(*graph.Node) *graph.Node {
	type application struct {
		op            *graph.Op
		attrs         graph.Attrs
		inputs        [4]*graph.Node
		index         int
		fullPrecision bool
	}
	class, known := map[*graph.Node]*graph.Node{}, map[application]*graph.Node{}
	for _, target := range targets {
		class[target] = target
	}
	var find func(n *graph.Node, depth int) *graph.Node
	find = func(n *graph.Node, depth int) *graph.Node {
		key := application{op: n.Op(), attrs: n.Attrs(), index: n.Index(), fullPrecision: n.FullPrecision()}
		switch count := len(n.Inputs()); {
		case class[n] != nil:
			return class[n]
		case depth == 0 || n.ID() < floor || count == 0 || count > len(key.inputs) || n.HasEffect() || n.Op().Nonlinear:
			return n
		}
		for i, in := range n.Inputs() {
			key.inputs[i] = find(in, depth-1)
		}
		if known[key] == nil {
			known[key] = n
		}
		class[n] = known[key]
		return class[n]
	}
	return func(n *graph.Node) *graph.Node { return find(n, maxRebuiltDepth) }
}

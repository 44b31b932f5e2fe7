package autodiff

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
)

// entry is what a backward pass knows of a node.
type entry struct {
	node    *graph.Node // nil unless the pass may run the node's backward rule
	grad    *graph.Node // the sum of the contributions so far
	active  bool        // a target, or a float that depends on one
	reached bool        // it has had a contribution, if only a zero that was not built
}

// tape holds an entry for each ID from the newest output down to the oldest op
// that leads to one. So a pass over a few new nodes costs little in a big graph.
type tape struct {
	newest  int
	entries []entry
	outside map[*graph.Node]*entry // the targets beyond that range
}

// record finds the ops between the targets and the outputs. Nodes with an ID
// below floor count as leaves.
func record(outputs, targets []*graph.Node, floor int) tape {
	t := tape{outside: map[*graph.Node]*entry{}}
	for _, out := range outputs {
		t.newest = max(t.newest, out.ID()-out.Index()+len(out.Outputs())-1)
	}
	t.include(outputs, floor)
	for i := 0; i < len(t.entries); i++ {
		if n := t.entries[i].node; n != nil && n.Index() == 0 {
			t.include(n.Inputs(), floor)
		}
	}
	for _, target := range targets {
		if t.find(target) == nil {
			t.outside[target] = &entry{}
		}
		t.find(target).active = target.DType().IsFloat()
	}
	t.activate()
	return t
}

func (t *tape) include(values []*graph.Node, floor int) {
	for _, n := range values {
		if !attr.Flows(n) || n.ID() < floor || len(n.Inputs()) == 0 {
			continue
		}
		if missing := t.newest - (n.ID() - n.Index()) + 1 - len(t.entries); missing > 0 {
			t.entries = append(t.entries, make([]entry, missing)...)
		}
		if t.find(n).node == nil {
			for _, out := range n.Outputs() {
				t.find(out).node = out
			}
		}
	}
}

// activate marks what depends on a target, and forgets the ops that do not.
func (t *tape) activate() {
	depends := false
	for i := len(t.entries) - 1; i >= 0; i-- {
		e := &t.entries[i]
		if e.node == nil {
			continue
		}
		if e.node.Index() == 0 {
			depends = slices.ContainsFunc(e.node.Inputs(), t.isActive)
		}
		if depends {
			e.active = attr.IsReal(e.node.DType())
		} else {
			e.node = nil
		}
	}
}

// find returns the entry of n, or nil if it has none.
func (t *tape) find(n *graph.Node) *entry {
	if i := t.newest - n.ID(); i >= 0 && i < len(t.entries) {
		return &t.entries[i]
	}
	return t.outside[n]
}

func (t *tape) isActive(n *graph.Node) bool {
	e := t.find(n)
	return e != nil && e.active
}

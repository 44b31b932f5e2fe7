package compile

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// commitPlan says which nodes wait for the commit. There they write straight
// into their variables, so an optimizer needs no second copy of its state.
type commitPlan struct {
	groups   []commitGroup
	deferred map[*graph.Node]bool
}

// commitGroup is a connected chain of elementwise nodes and the assignments
// that it feeds; or one change of a part; or one assignment of a value that is
// computed beforehand.
type commitGroup struct {
	nodes       []*graph.Node
	assignments []graph.Assignment
	inPlace     bool // the one node changes a part of the variable
}

func (p commitPlan) defers(n *graph.Node) bool { return p.deferred[n] }

// planCommit takes all nodes in order, and those whose values are needed before the commit.
func planCommit(all, always []*graph.Node, assignments []graph.Assignment, fused bool) commitPlan {
	var plan commitPlan
	var inPlace []commitGroup
	if fused && len(assignments) > 0 {
		inPlace, assignments = changesOfParts(assignments)
		always = slices.Clone(always)
		for _, group := range inPlace {
			always = append(always, group.nodes[0].Inputs()[1:]...)
		}
		plan.deferred = deferrable(all, always, assignments, inPlace)
	}
	assigns := map[*graph.Node]graph.Assignment{}
	for _, a := range assignments {
		assigns[a.Value] = a
	}
	for _, chain := range connected(all, plan.deferred) {
		group := commitGroup{nodes: chain}
		for _, n := range chain {
			if a, ok := assigns[n]; ok {
				group.assignments = append(group.assignments, a)
			}
			plan.deferred[n] = len(chain) <= MaxUpdateOps
		}
		if len(chain) <= MaxUpdateOps {
			plan.groups = append(plan.groups, group)
		}
	}
	for _, a := range assignments {
		if !plan.deferred[a.Value] {
			plan.groups = append(plan.groups, commitGroup{assignments: []graph.Assignment{a}})
		}
	}
	plan.groups = append(plan.groups, inPlace...)
	return plan
}

// changesOfParts takes out the assignments whose value is their own variable
// after some ops that can change it in place, and returns a group for each op.
func changesOfParts(assignments []graph.Assignment) (groups []commitGroup, others []graph.Assignment) {
	for _, a := range assignments {
		var changes []commitGroup
		n := a.Value
		for ; changesPart(n); n = n.Inputs()[0] {
			changes = append(changes, commitGroup{[]*graph.Node{n}, []graph.Assignment{a}, true})
		}
		if slices.Reverse(changes); len(changes) > 0 && n.Variable() == a.Variable {
			groups = append(groups, changes...)
		} else {
			others = append(others, a)
		}
	}
	return groups, others
}

func changesPart(n *graph.Node) bool {
	op := n.Op()
	return op.InPlace && op.Validate != nil && !op.Effect && (op.Forward != nil || op.Prepare != nil) &&
		len(n.Outputs()) == 1 && ir.SameType(n, n.Inputs()[0])
}

// deferrable returns the nodes that feed nothing but assignments, through
// nodes of their own shape that can wait for the commit.
func deferrable(all, always []*graph.Node, assignments []graph.Assignment, inPlace []commitGroup) map[*graph.Node]bool {
	early := make([]bool, all[len(all)-1].ID()+1)
	for _, n := range always {
		early[n.ID()] = true
	}
	values, variables := map[*graph.Node]bool{}, map[*graph.Variable]bool{}
	for _, a := range assignments {
		early[a.Value.ID()] = early[a.Value.ID()] || values[a.Value] // a kernel writes a value to one place
		values[a.Value], variables[a.Variable] = true, true
	}
	readsState := make([]bool, len(early))
	for _, n := range all {
		readsState[n.ID()] = n.Op().Elementwise != nil && slices.ContainsFunc(ir.FullOperands(n), func(in *graph.Node) bool {
			return readsState[in.ID()] || variables[in.Variable()]
		})
	}
	// A change of a part is computed beforehand too, on a copy, if anything else reads the result.
	changes, readWhole := map[*graph.Node]bool{}, map[*graph.Node]bool{}
	for _, group := range inPlace {
		changes[group.nodes[0]] = true
	}
	deferred := map[*graph.Node]bool{}
	for _, n := range slices.Backward(all) {
		if changes[n] && !early[n.ID()] && !values[n] && !readWhole[n] {
			deferred[n] = true
			continue
		}
		for _, in := range ir.OperandsOnce(n) {
			if changes[in] {
				readWhole[in] = true
			}
		}
		// A sum of gradients is better done early than its terms kept.
		waits := !early[n.ID()] && ir.Fusable(n) && n.Op().Infallible && (readsState[n.ID()] || len(ir.FullOperands(n)) <= 1)
		if waits {
			deferred[n] = true
		}
		for _, in := range ir.OperandsOnce(n) {
			early[in.ID()] = early[in.ID()] || !waits || !in.Shape().Equal(n.Shape())
		}
	}
	return deferred
}

// connected returns the connected parts of a set of nodes, each in order.
func connected(all []*graph.Node, set map[*graph.Node]bool) [][]*graph.Node {
	if len(set) == 0 {
		return nil
	}
	sets := mathx.NewSets(all[len(all)-1].ID() + 1)
	var members []*graph.Node
	for _, n := range all {
		if !set[n] || !ir.Fusable(n) {
			continue
		}
		members = append(members, n)
		for _, in := range n.Inputs() {
			if set[in] {
				sets.Union(n.ID(), in.ID())
			}
		}
	}
	var parts [][]*graph.Node
	index := map[int]int{}
	for _, n := range members {
		i, ok := index[sets.Find(n.ID())]
		if !ok {
			i, parts = len(parts), append(parts, nil)
			index[sets.Find(n.ID())] = i
		}
		parts[i] = append(parts[i], n)
	}
	return parts
}

package ir

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
)

// A Pattern describes a node by the ops that lead to it. Each pattern is also a
// variable: where one stands twice in a larger one, it is the same node twice.
type Pattern struct {
	op       *graph.Op
	operands []*Pattern
	choices  []*Pattern
	holds    func(*graph.Node) bool
}

// Any matches every node.
func Any() *Pattern { return &Pattern{} }

// Where matches the nodes that have a property.
func Where(holds func(*graph.Node) bool) *Pattern { return &Pattern{holds: holds} }

// Op matches an application of op. If that is commutative, the operands may be in either order.
func Op(op *graph.Op, operands ...*Pattern) *Pattern { return &Pattern{op: op, operands: operands} }

// OneOf matches what any of the choices does, and tries them in order.
func OneOf(choices ...*Pattern) *Pattern { return &Pattern{choices: choices} }

// A Match is the node that each part of a pattern stands for, outermost first.
type Match []binding

type binding struct {
	pattern *Pattern
	node    *graph.Node
}

// Node returns what a part of the pattern matched, or nil if it is in a choice that was not taken.
func (m Match) Node(p *Pattern) *graph.Node {
	for _, b := range m {
		if b.pattern == p {
			return b.node
		}
	}
	return nil
}

// Ops returns the nodes that Op patterns matched.
func (m Match) Ops() (ops []*graph.Node) {
	for _, b := range m {
		if b.pattern.op != nil {
			ops = append(ops, b.node)
		}
	}
	return ops
}

// Match returns the first way in which n has this form, or nil. If accept is not
// nil, the ways that it refuses are passed over.
func (p *Pattern) Match(n *graph.Node, accept func(Match) bool) Match {
	if !p.mayMatch(n) {
		return nil
	}
	return solve(nil, []binding{{p, n}}, accept)
}

// mayMatch compares the ops alone. That refuses most nodes, and allocates nothing.
func (p *Pattern) mayMatch(n *graph.Node) bool {
	if p.choices != nil {
		return slices.ContainsFunc(p.choices, func(choice *Pattern) bool { return choice.mayMatch(n) })
	}
	if p.op == nil {
		return true
	}
	in := n.Inputs()
	return p.op == n.Op() && (slices.EqualFunc(p.operands, in, (*Pattern).mayMatch) ||
		p.commutes() && p.operands[0].mayMatch(in[1]) && p.operands[1].mayMatch(in[0]))
}

func (p *Pattern) commutes() bool { return len(p.operands) == 2 && p.op.Commutative }

// solve extends m by the goals that are still open.
func solve(m Match, goals []binding, accept func(Match) bool) Match {
	if len(goals) == 0 {
		if accept != nil && !accept(m) {
			return nil
		}
		return m
	}
	p, n, rest := goals[0].pattern, goals[0].node, goals[1:]
	switch bound := m.Node(p); {
	case bound == n:
		return solve(m, rest, accept)
	case bound != nil, p.holds != nil && !p.holds(n), p.op != nil && (p.op != n.Op() || len(p.operands) != len(n.Inputs())):
		return nil
	}
	for _, way := range p.ways(n) {
		if found := solve(append(m, goals[0]), append(way, rest...), accept); found != nil {
			return found
		}
	}
	return nil
}

// ways returns the lists of goals of which one has to be met for n to match p.
func (p *Pattern) ways(n *graph.Node) [][]binding {
	if p.choices != nil {
		return lists.Map(p.choices, func(choice *Pattern) []binding { return []binding{{choice, n}} })
	}
	in := n.Inputs()
	straight := make([]binding, len(p.operands))
	for i, operand := range p.operands {
		straight[i] = binding{operand, in[i]}
	}
	if !p.commutes() {
		return [][]binding{straight}
	}
	return [][]binding{straight, {{p.operands[0], in[1]}, {p.operands[1], in[0]}}}
}

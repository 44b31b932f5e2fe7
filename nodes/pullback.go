package nodes

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// pullback is the backward pass of a region, as a region of its own that runs
// the forward pass again and then differentiates it.
type pullback struct {
	graph   *graph.Graph
	forward *graph.Region
	// region takes the parameters of forward, the cotangents and the captured
	// nodes. It gives the gradients of targets, then its copy of each node of forward.
	region   *graph.Region
	captured []*graph.Node
	targets  []int
}

// newPullback differentiates the results of forward that seeds lists by the
// parameters that wanted lists. Those that they depend on become the targets.
func newPullback(g *graph.Graph, forward *graph.Region, seeds, wanted []int, vjp func(outputs, cotangents, targets []*graph.Node) []*graph.Node) pullback {
	p := pullback{graph: g, forward: forward}
	if len(seeds) == 0 {
		return p
	}
	types, count := typesOf(slices.Concat(forward.Params(), pick(forward.Results(), seeds))), len(forward.Params())
	p.region, p.captured = g.Region(types, func(params []*graph.Node) []*graph.Node {
		c := newCopier(g, forward)
		c.bind(forward.Params(), params)
		var results []*graph.Node
		for i, grad := range vjp(c.copyAll(pick(forward.Results(), seeds)), params[count:], pick(params, wanted)) {
			if grad != nil {
				p.targets, results = append(p.targets, wanted[i]), append(results, grad)
			}
		}
		return append(results, c.copies...)
	})
	return p
}

// rowTerms is attr.RowTerms of the gradient of a parameter that is among the targets.
func (p pullback) rowTerms(param int) []*graph.Node {
	i, _ := slices.BinarySearch(p.targets, param)
	return attr.RowTerms(p.region.Results()[i])
}

// apply builds the gradient of each parameter of the forward region, or nil.
// The known nodes of that region are not computed again, and take the given
// values. The outputs of its effects must be among them, so that none runs twice.
func (p pullback) apply(args, known, values, cotangents []*graph.Node) []*graph.Node {
	c := newCopier(p.graph, p.region)
	c.bind(p.region.Params(), slices.Concat(args, cotangents, p.captured))
	replayed := p.region.Results()[len(p.targets):]
	for i, n := range known {
		if n.Constant() == nil {
			c.copies[replayed[n.ID()].ID()] = values[i]
		}
	}
	grads := make([]*graph.Node, len(args))
	for i, grad := range c.copyAll(p.region.Results()[:len(p.targets)]) {
		grads[p.targets[i]] = grad
	}
	return grads
}

// copier builds the nodes of a region again. Unlike Inline, it lets any of
// them be replaced, and unused parameters be left out.
type copier struct {
	graph  *graph.Graph
	region *graph.Region
	copies []*graph.Node // by ID
}

func newCopier(g *graph.Graph, r *graph.Region) copier {
	return copier{g, r, make([]*graph.Node, len(r.Nodes()))}
}

// bind replaces each of the nodes by its value.
func (c copier) bind(nodes, values []*graph.Node) {
	for i, n := range nodes {
		c.copies[n.ID()] = values[i]
	}
}

// copyAll builds every node that is not bound, and returns the copies of the wanted ones.
func (c copier) copyAll(wanted []*graph.Node) []*graph.Node {
	for _, n := range c.region.Nodes()[len(c.region.Params()):] {
		c.copy(n)
	}
	return c.copiesOf(wanted)
}

// copy builds n, unless it is bound or built.
func (c copier) copy(n *graph.Node) {
	if c.copies[n.ID()] != nil {
		return
	}
	for i, out := range sealed.Open(c.graph).Copy(n, c.copiesOf(n.Inputs())...).Outputs() {
		if id := n.Outputs()[i].ID(); c.copies[id] == nil {
			c.copies[id] = out
		}
	}
}

func (c copier) copiesOf(nodes []*graph.Node) []*graph.Node {
	copies := make([]*graph.Node, len(nodes))
	for i, n := range nodes {
		copies[i] = c.copies[n.ID()]
	}
	return copies
}

// usedNodes counts, by ID, the uses of each node of a region as an operand or a result.
func usedNodes(r *graph.Region) []int {
	uses := make([]int, len(r.Nodes()))
	for _, n := range r.Nodes() {
		if n.Index() == 0 {
			for _, in := range n.Inputs() {
				uses[in.ID()]++
			}
		}
	}
	for _, result := range r.Results() {
		uses[result.ID()]++
	}
	return uses
}

// effectValues returns the outputs of the nodes of a region that have an effect.
func effectValues(r *graph.Region) []*graph.Node {
	return slices.DeleteFunc(slices.Clone(r.Nodes()), func(n *graph.Node) bool { return !n.HasEffect() })
}

// pick returns the nodes at the given positions.
func pick(nodes []*graph.Node, positions []int) []*graph.Node {
	picked := make([]*graph.Node, len(positions))
	for i, position := range positions {
		picked[i] = nodes[position]
	}
	return picked
}

// orZeros returns grad, or if that is nil the zero gradient of x.
func orZeros(grad, x *graph.Node) *graph.Node {
	if grad == nil {
		return ZerosLike(x)
	}
	return grad
}

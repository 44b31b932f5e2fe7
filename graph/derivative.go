package graph

import (
	"slices"

	"github.com/pkg/errors"
)

// A derivative is one that was taken inside a region, and so took its parameters for constants.
type derivative struct {
	caller  string
	from    provenance
	params  []*Node // that the outputs depend on
	targets []*Node
}

var errHiddenDependence = errors.New("inside a Scan, While or Vmap, the output depends on a target through a state or a row, " +
	"which a derivative cannot follow; take it outside, write a Go loop, or put StopGradient around that state or row")

// NoteDerivative remembers a derivative for CheckDerivatives. It passes through the nodes that flow.
func (w rewriter) NoteDerivative(caller string, outputs, targets []*Node, flows func(*Node) bool) {
	if g := w.graph; g.open != g.top {
		reached := reach(outputs, func(n *Node) []*Node {
			if n.region == g.top || !flows(n) {
				return nil
			}
			return n.inputs
		})
		g.derivatives = append(g.derivatives, derivative{caller, g.provenance(), paramsAmong(reached), slices.Clone(targets)})
	}
}

// CheckDerivatives is called last in a region, with the nodes whose values each parameter
// takes. It is a fault if those lead to an outer target of a derivative that was taken inside.
func (w rewriter) CheckDerivatives(sources map[*Node][]*Node, flows func(*Node) bool) {
	g := w.graph
	isInner := func(n *Node) bool { return n.region == g.open || n.region.closed }
	isOuter := func(n *Node) bool { return !isInner(n) }
	for i, d := range g.derivatives {
		own := slices.DeleteFunc(slices.Clone(d.params), isOuter)
		d.targets = slices.DeleteFunc(d.targets, isInner)
		reached := reach(own, func(n *Node) []*Node {
			switch {
			case !flows(n) || len(d.targets) == 0:
				return nil
			case n.op == paramOp:
				return sources[n]
			default:
				return n.inputs
			}
		})
		if slices.ContainsFunc(d.targets, func(n *Node) bool { return reached[n] }) {
			g.inherit(d.from, func() { g.fail(d.caller, errHiddenDependence) })
		}
		d.params = slices.DeleteFunc(append(d.params, paramsAmong(reached)...), isInner)
		g.derivatives[i] = d
	}
}

// reach returns the nodes that next leads to, the first ones among them.
func reach(first []*Node, next func(*Node) []*Node) map[*Node]bool {
	reached := map[*Node]bool{}
	for pending := slices.Clone(first); len(pending) > 0; {
		n := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; n.Valid() && !reached[n] {
			reached[n], pending = true, append(pending, next(n)...)
		}
	}
	return reached
}

func paramsAmong(nodes map[*Node]bool) (params []*Node) {
	for n := range nodes {
		if n.op == paramOp {
			params = append(params, n)
		}
	}
	return params
}

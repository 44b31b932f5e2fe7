package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// loopBackward runs the body's own backward in a loop that goes the other way.
// Its states are the gradients of the states, then the totals of the gradients
// of the captured nodes. A table that is only looked up has no total: the loop
// outputs the ids and the rows of each turn, so that its gradient stays rows.
func loopBackward(b *graph.Backward) []*graph.Node {
	loop, g := b.Attrs.(attr.Loop), b.Out[0].Graph()
	grads := make([]*graph.Node, len(b.In))
	if loop.Tabled > 0 {
		g.Fail("loop", errors.New("a loop that the compiler has rolled has no gradient"))
		return grads
	}
	seeds, wanted := gradientPaths(loop, b)
	back := newPullback(g, loop.Body, seeds, wanted, b.VJP)
	if back.region == nil {
		return grads
	}

	var states, totals, rows, tables []int // parameters of the forward body
	for p := range b.In {
		_, isSeed := slices.BinarySearch(seeds, p)
		switch _, isTarget := slices.BinarySearch(back.targets, p); {
		case p < loop.Carried && isSeed:
			states = append(states, p)
		case p < loop.Carried || !isTarget:
		case loop.IsSliced(p):
			rows = append(rows, p)
		case back.rowTerms(p) != nil:
			tables = append(tables, p)
		default:
			totals = append(totals, p)
		}
	}
	if len(states)+len(totals)+len(rows)+len(tables) == 0 {
		return grads
	}
	reversed := scan{graph: g, turns: loop.Turns, reverse: !loop.Reverse}
	for _, p := range states {
		reversed.initial = append(reversed.initial, orZeros(b.Grad[p], b.In[p]))
	}
	for _, p := range totals {
		reversed.initial = append(reversed.initial, ZerosLike(b.In[p]))
	}
	known, values := knownPerTurn(loop, b)
	reversed.sequences = slices.Concat(values, pick(b.Grad, seeds[len(states):]))

	final, outputs := reversed.build(func(carried, row []*graph.Node) (next, outputs []*graph.Node) {
		// A state that was not kept is never read, so its first value can stand in for it.
		turn := back.apply(b.In, known, row[:len(known)], slices.Concat(carried[:len(states)], row[len(known):]))
		for i, p := range states {
			next = append(next, orZeros(turn[p], carried[i]))
		}
		for i, p := range totals {
			next = append(next, addedTo(carried[len(states)+i], turn[p]))
		}
		outputs = pick(turn, rows)
		for _, p := range tables {
			for _, term := range attr.RowTerms(turn[p]) {
				outputs = append(outputs, term.Inputs()[1:]...)
			}
		}
		return next, outputs
	})
	for i, p := range slices.Concat(states, totals) {
		grads[p] = final[i]
	}
	for i, p := range rows {
		grads[p] = outputs[i]
	}
	outputs = outputs[len(rows):]
	for _, p := range tables {
		grads[p] = ZerosLike(b.In[p])
		for _, term := range back.rowTerms(p) {
			grads[p], outputs = graph.Apply(scatterAddOp, term.Attrs(), grads[p], outputs[0], outputs[1]), outputs[2:]
		}
	}
	return grads
}

// addedTo returns total + grad. The sums that make up grad in this turn are
// built again on total, so that a lookup adds to its own rows of a table's
// gradient, and not to a table of zeros in every turn.
func addedTo(total, grad *graph.Node) *graph.Node {
	firstID := total.ID() // earlier nodes are not this turn's own
	var links []*graph.Node
	for ; grad.ID() > firstID && isAddition(grad); grad = grad.Inputs()[0] {
		links = append(links, grad)
	}
	if !attr.IsZeros(grad) {
		total = Add(total, grad)
	}
	for _, link := range slices.Backward(links) {
		if term := link.Inputs()[1]; link.Op() == addOp && term.ID() > firstID && isAddition(term) && term.Type().Equal(link.Type()) &&
			attr.IsZeros(term.Inputs()[0]) {
			link = term
		}
		total = sealed.Open(total.Graph()).Copy(link, slices.Concat([]*graph.Node{total}, link.Inputs()[1:])...)
	}
	return total
}

// knownPerTurn returns the nodes of a loop's body whose value in every turn is
// at hand after the loop, and the arrays that hold those values.
func knownPerTurn(loop attr.Loop, b *graph.Backward) (known, values []*graph.Node) {
	from, to := loop.Carried, loop.Carried+loop.Sliced
	return slices.Concat(loop.Body.Params()[from:to], loop.Body.Results()[from:]), slices.Concat(b.In[from:to], b.Out[from:])
}

// gradientPaths returns the results of a loop's body that have a gradient in
// some turn, and the parameters that need one. It leaves out states that are off
// the path from a needed operand to a result with a gradient, since their ops
// may have no derivative, or an infinite one that would turn a zero into NaN.
func gradientPaths(loop attr.Loop, b *graph.Backward) (seeds, wanted []int) {
	body := loop.Body
	varies, matters := make([]bool, len(body.Nodes())), make([]bool, len(body.Nodes()))
	copy(varies, b.Needs)
	for i, result := range body.Results() {
		matters[result.ID()] = matters[result.ID()] || b.Grad[i] != nil
	}
	for changed := true; changed; {
		spreadForward(body, varies)
		spreadBackward(body, matters)
		changed = false
		for p, result := range body.Results()[:loop.Carried] {
			if varies[result.ID()] && !varies[p] {
				varies[p], changed = true, true
			}
			if matters[p] && !matters[result.ID()] {
				matters[result.ID()], changed = true, true
			}
		}
	}
	for i, result := range body.Results() {
		if i < loop.Carried && varies[i] && (matters[i] || b.Grad[i] != nil) || i >= loop.Carried && varies[result.ID()] && b.Grad[i] != nil {
			seeds = append(seeds, i)
		}
	}
	for p := range body.Params() {
		if varies[p] {
			wanted = append(wanted, p)
		}
	}
	return seeds, wanted
}

// spreadForward marks the floats of a region that depend on a marked node.
func spreadForward(r *graph.Region, marked []bool) {
	for _, n := range r.Nodes() {
		if n.Index() == 0 && slices.ContainsFunc(n.Inputs(), func(in *graph.Node) bool { return marked[in.ID()] }) {
			for _, out := range n.Outputs() {
				marked[out.ID()] = marked[out.ID()] || attr.IsReal(out.DType())
			}
		}
	}
}

// spreadBackward marks the floats of a region that a marked node depends on.
func spreadBackward(r *graph.Region, marked []bool) {
	for _, n := range slices.Backward(r.Nodes()) {
		if n.Index() == 0 && slices.ContainsFunc(n.Outputs(), func(out *graph.Node) bool { return marked[out.ID()] }) {
			for _, in := range n.Inputs() {
				marked[in.ID()] = marked[in.ID()] || attr.IsReal(in.DType())
			}
		}
	}
}

package nodes

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
)

// condBackward is a Cond between the backward passes of the branches. For an
// operand of which they read only small parts, it yields the gradients of those
// parts and their places, and they are added up outside.
func condBackward(b *graph.Backward) []*graph.Node {
	cond, g, args := b.Attrs.(attr.Cond), b.In[0].Graph(), b.In[1:]
	var seeds, wanted []int
	for i, grad := range b.Grad {
		if grad != nil {
			seeds = append(seeds, i)
		}
	}
	for p := range args {
		if b.Needs[1+p] {
			wanted = append(wanted, p)
		}
	}
	sides := [2]pullback{newPullback(g, cond.Then, seeds, wanted, b.VJP), newPullback(g, cond.Else, seeds, wanted, b.VJP)}
	targets := slices.Compact(slices.Sorted(slices.Values(slices.Concat(sides[0].targets, sides[1].targets))))
	grads := make([]*graph.Node, len(b.In))
	if len(targets) == 0 || g.Err() != nil {
		return grads
	}
	parts := lists.Map(targets, func(p int) [2][]*graph.Node { return partsOfBoth(sides, p) })
	backward := func(side int) func() []*graph.Node {
		return func() (results []*graph.Node) {
			own := sides[side].apply(args, sides[side].forward.Results(), b.Out, pick(b.Grad, seeds))
			for i, p := range targets {
				if len(parts[i][0])+len(parts[i][1]) == 0 {
					results = append(results, orZeros(own[p], args[p]))
				}
				for of, terms := range parts[i] {
					if of == side && len(terms) > 0 {
						_, terms = attr.Terms(own[p], 0)
					}
					for _, term := range terms {
						results = append(results, termOperands(g, term, of == side)...)
					}
				}
			}
			return results
		}
	}
	results := Cond(b.In[0], backward(0), backward(1))
	if g.Err() != nil {
		return grads
	}
	for i, p := range targets {
		terms := slices.Concat(parts[i][:]...)
		if len(terms) == 0 {
			grads[1+p], results = results[0], results[1:]
			continue
		}
		grads[1+p] = ZerosLike(args[p])
		for _, term := range terms {
			grads[1+p], results = addTerm(grads[1+p], term, results[0], results[1]), results[2:]
		}
	}
	return grads
}

// partsOfBoth returns each branch's terms of the gradient of a parameter, if they
// are few and small in both. Otherwise it returns none.
func partsOfBoth(sides [2]pullback, param int) (parts [2][]*graph.Node) {
	for i, side := range sides {
		at, found := slices.BinarySearch(side.targets, param)
		if !found {
			continue
		}
		base, terms := attr.Terms(side.region.Results()[at], 0)
		if parts[i] = terms; !attr.IsZeros(base) || !areSmallParts(terms, base) {
			return [2][]*graph.Node{}
		}
	}
	return parts
}

func areSmallParts(terms []*graph.Node, whole *graph.Node) bool {
	size := 0
	for _, term := range terms {
		switch term.Op() {
		case sliceAddOp:
			size += term.Inputs()[1].Shape().Size()
		case scatterAddOp:
			size += term.Inputs()[2].Shape().Size()
		default:
			return false
		}
	}
	return attr.IsSmallPart(size, whole.Shape().Size())
}

// termOperands returns what a slice_add or a scatter_add adds, and where. If its
// branch is not taken, that is zeros in a place that exists.
func termOperands(g *graph.Graph, term *graph.Node, taken bool) []*graph.Node {
	operands := term.Inputs()[1:]
	if taken {
		return operands
	}
	blanks := lists.Map(operands, func(n *graph.Node) *graph.Node { return Zeros(g, n.DType(), n.Shape()...) })
	if part, ok := term.Attrs().(attr.Slice); ok && part.Step < 0 {
		blanks[1] = indexConstant(g, term.Dim(part.Axis)-1)
	}
	return blanks
}

// addTerm applies the op of term to sum, with operands that may be blanks.
func addTerm(sum, term, first, second *graph.Node) *graph.Node {
	attrs := term.Attrs()
	if ix, ok := attrs.(indexing); ok {
		ix.blanks = true
		attrs = ix
	}
	return graph.Apply(term.Op(), attrs, sum, first, second)
}

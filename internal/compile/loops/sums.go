package loops

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// longSum is the fewest additions that make a running total. A shorter sum
// keeps the order that the user wrote; that of a gradient nobody chose.
const longSum = 16

// A sum is a chain of additions whose partial results nothing else reads, so
// that its terms can be added in any order, up to rounding.
type sum struct {
	last  *graph.Node
	terms []addend
}

// An addend is a value, or else what an op that Accumulates adds to its operand 0.
type addend struct {
	link  *graph.Node // the op of the chain that adds it
	value *graph.Node
}

func (a addend) reads() []*graph.Node {
	if a.value != nil {
		return []*graph.Node{a.value}
	}
	return a.link.Inputs()[1:]
}

// addTo adds the term to a total, which is nil at first. It is given what its reads have become.
func (a addend) addTo(g *graph.Graph, total *graph.Node, reads []*graph.Node) *graph.Node {
	sealed.Open(g).BuildFor(a.link, func() {
		switch {
		case a.value == nil:
			total = sealed.Open(g).Copy(a.link, slices.Concat([]*graph.Node{orZeros(g, total, a.link)}, reads)...)
		case total == nil:
			total = reads[0]
		default:
			total = nodes.Add(total, reads[0])
		}
	})
	return total
}

func orZeros(g *graph.Graph, total, like *graph.Node) *graph.Node {
	if total == nil {
		return nodes.Zeros(g, like.DType(), like.Shape()...)
	}
	return total
}

// sumsOf returns, by the ID of each of their links, the sums of r that have at least so many links.
func sumsOf(r *graph.Region, minLinks int) []*sum {
	uses, length := ir.Uses(r), make([]int32, len(r.Nodes()))
	// before returns which operand of a link is the total so far, and the links behind that.
	before := func(link *graph.Node) (operand int, links int32) {
		for k, in := range link.Inputs() {
			if (k == 0 || link.Op() == ir.Add) && uses[in.ID()] == 1 && length[in.ID()] > links {
				operand, links = k, length[in.ID()]
			}
		}
		return operand, links
	}
	for id, n := range r.Nodes() {
		if isLink(n) {
			_, links := before(n)
			length[id] = links + 1
		}
	}
	sums := make([]*sum, len(r.Nodes()))
	for id, last := range slices.Backward(r.Nodes()) {
		if sums[id] != nil || int(length[id]) < minLinks {
			continue
		}
		s, link, isGradient := &sum{last: last}, last, true
		for range length[id] {
			operand, _ := before(link)
			term := addend{link: link}
			if link.Op() == ir.Add {
				term.value = link.Inputs()[1-operand]
			}
			s.terms, isGradient, link = append(s.terms, term), isGradient && link.Origin() != nil, link.Inputs()[operand]
		}
		if !isGradient && len(s.terms) < longSum {
			continue
		}
		if !attr.IsZeros(link) {
			s.terms = append(s.terms, addend{s.terms[len(s.terms)-1].link, link})
		}
		slices.Reverse(s.terms)
		for _, term := range s.terms {
			sums[term.link.ID()] = s
		}
	}
	return sums
}

func isLink(n *graph.Node) bool {
	if n.Op() == ir.Add {
		return ir.SameType(n.Inputs()[0], n.Inputs()[1])
	}
	return n.Op().Accumulates && !n.HasEffect() && len(n.Outputs()) == 1 && n.DType().IsNumber() && ir.SameType(n, n.Inputs()[0])
}

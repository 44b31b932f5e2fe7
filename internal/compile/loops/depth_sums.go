package loops

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
)

// productOf returns the product that a term is, and the views in between, if nothing else reads any of them.
func (d *depthBatcher) productOf(term addend) (product *graph.Node, views []*graph.Node) {
	for n := term.value; n != nil && d.uses[n.ID()] == 1; n = n.Inputs()[0] {
		if ir.IsProduct(n) {
			return n, views
		}
		if !ir.IsView(n) || len(n.Inputs()) > 1 || n.DType() != n.Inputs()[0].DType() {
			break
		}
		views = append(views, n)
	}
	return nil, nil
}

// total builds a sum, with its like terms together.
func (d *depthBatcher) total(s *sum) (total *graph.Node) {
	var groups [][]addend
	place := map[string]int{}
	for _, term := range s.terms {
		var way []*graph.Node
		if product, views := d.productOf(term); product != nil {
			way = slices.Concat(views, []*graph.Node{product})
		} else if term.value == nil {
			way = []*graph.Node{term.link}
		}
		key := fmt.Sprint(lists.Map(way, d.kindOf))
		if _, seen := place[key]; !seen {
			place[key], groups = len(groups), append(groups, nil)
		}
		groups[place[key]] = append(groups[place[key]], term)
	}
	for _, terms := range groups {
		if all := d.addAtOnce(total, terms); all != nil {
			total = all
			continue
		}
		for _, term := range terms {
			if product, _ := d.productOf(term); product != nil {
				d.keep(d.Position[product.ID()], d.Position[product.ID()]+1)
			}
			total = term.addTo(d.Graph, total, lists.Map(term.reads(), d.nodeOf))
		}
	}
	return total
}

// addAtOnce adds like terms to a total, or returns nil if it cannot.
func (d *depthBatcher) addAtOnce(total *graph.Node, terms []addend) *graph.Node {
	first := terms[0]
	var part *graph.Node
	switch product, views := d.productOf(first); {
	case len(terms) == 1:
	case first.value == nil:
		links := lists.Map(terms, func(term addend) *graph.Node { return term.link })
		slices.SortStableFunc(links, func(a, b *graph.Node) int { return cmp.Compare(offsetOf(a), offsetOf(b)) })
		if b := d.batch(links, 1); b != nil {
			b.In[0] = orZeros(d.Graph, total, first.link)
			return summedIfAble(b)
		}
	case product != nil:
		part = summedIfAble(d.batch(lists.Map(terms, func(term addend) *graph.Node {
			product, _ := d.productOf(term)
			return product
		}), 0))
		for i := len(views) - 1; i >= 0 && part != nil; i-- {
			part = d.Copy(views[i], part)
		}
	case first.value.Shape().Size() <= maxStackedSize && first.value.DType().IsFloat():
		part = nodes.Sum(d.stack(lists.Map(terms, func(term addend) *graph.Node { return term.value }), maxViewDepth), 0)
	}
	if part == nil {
		return nil
	}
	return first.addTo(d.Graph, total, []*graph.Node{part})
}

// offsetOf returns where a link adds its part, if that is fixed. Parts in order may make up one.
func offsetOf(link *graph.Node) int {
	offset, _ := attr.ConstantIndex(link.Inputs()[len(link.Inputs())-1])
	return offset
}

func summedIfAble(b *graph.Batch) *graph.Node {
	if b == nil || summed(rehearsal(b)) == nil {
		return nil
	}
	return summed(b)
}

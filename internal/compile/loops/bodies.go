package loops

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// differInScalars reports whether generalize can make one application of a and b.
func differInScalars(a, b *graph.Node) bool {
	if !ir.SameFamily(a, b) {
		return false
	}
	switch x := a.Attrs().(type) {
	case attr.Cond:
		y := b.Attrs().(attr.Cond)
		return alike(x.Then, y.Then) && alike(x.Else, y.Else)
	case attr.Loop:
		y := b.Attrs().(attr.Loop)
		body := x.Body
		x.Body = y.Body
		return x == y && alike(body, y.Body)
	default:
		return a.Attrs() == b.Attrs() || mayVary(a) && mayVary(b)
	}
}

// looseHash is equal for nodes that differ in scalars.
func looseHash(n *graph.Node) uint64 {
	hash := ir.FamilyHash(n)
	if holder, ok := n.Attrs().(graph.RegionHolder); ok {
		for _, r := range holder.Regions() {
			for _, inner := range computed(r) {
				hash = 31*hash + ir.FamilyHash(inner)
			}
		}
	}
	return hash
}

// computed returns the nodes of r that are neither parameters nor constants. They come last.
func computed(r *graph.Region) []*graph.Node {
	first := len(r.Params())
	for first < len(r.Nodes()) && r.Nodes()[first].Constant() != nil {
		first++
	}
	return r.Nodes()[first:]
}

// alike reports whether two regions differ at most in scalar constants, and in attributes that may vary.
func alike(a, b *graph.Region) bool {
	sameValue := func(x, y *graph.Node) bool {
		switch {
		case x.Constant() != nil && y.Constant() != nil:
			return ir.SameType(x, y) && (isScalarConstant(x) || ir.SameKind(x, y))
		case x.Constant() != nil || y.Constant() != nil:
			return false
		case x.ID() < len(a.Params()) || y.ID() < len(b.Params()):
			return x.ID() == y.ID()
		default:
			return len(a.Nodes())-x.ID() == len(b.Nodes())-y.ID()
		}
	}
	return a == b || slices.EqualFunc(a.Params(), b.Params(), ir.SameType) && slices.EqualFunc(a.Results(), b.Results(), sameValue) &&
		slices.EqualFunc(computed(a), computed(b), func(x, y *graph.Node) bool {
			return differInScalars(x, y) && slices.EqualFunc(ir.OperandsOnce(x), ir.OperandsOnce(y), sameValue)
		})
}

// generalizeBodies is generalize for branches and loops. The scalars that differ become their last parameters.
func generalizeBodies(turns []*graph.Node) (attrs graph.Attrs, columns [][]*graph.Node) {
	o := opener{graph: graph.New(), columns: map[*graph.Node][]*graph.Node{}}
	regionsOf := func(n *graph.Node) []*graph.Region { return n.Attrs().(graph.RegionHolder).Regions() }
	first := regionsOf(turns[0])
	drafts, captured := make([]*graph.Region, len(first)), make([][]*graph.Node, len(first))
	for i := range drafts {
		drafts[i], captured[i] = o.open(lists.Map(turns, func(n *graph.Node) *graph.Region { return regionsOf(n)[i] }))
		columns = append(columns, lists.Map(captured[i], func(standIn *graph.Node) []*graph.Node { return o.columns[standIn] })...)
	}
	// Both branches take the scalars of both.
	declared := len(first[0].Params())
	bodies, next := make([]*graph.Region, len(drafts)), declared
	for i, draft := range drafts {
		bodies[i], _ = o.graph.Region(slices.Concat(ir.TypesOf(first[i].Params()), columnTypes(columns)), func(params []*graph.Node) []*graph.Node {
			return o.graph.Inline(draft, slices.Concat(params[:declared], params[next:next+len(captured[i])])...)
		})
		next += len(captured[i])
	}
	if loop, ok := turns[0].Attrs().(attr.Loop); ok {
		loop.Body = bodies[0]
		return loop, columns
	}
	return attr.Cond{Then: bodies[0], Else: bodies[1]}, columns
}

func columnTypes(columns [][]*graph.Node) []graph.Type {
	return lists.Map(columns, func(column []*graph.Node) graph.Type { return column[0].Type() })
}

// An opener builds regions that capture a stand-in for each scalar that differs between turns.
type opener struct {
	graph   *graph.Graph
	columns map[*graph.Node][]*graph.Node // by stand-in
}

func (o opener) standIn(column []*graph.Node) *graph.Node {
	n := o.graph.Input(strconv.Itoa(len(o.columns)), column[0].DType())
	o.columns[n] = column
	return n
}

// open takes the regions of all turns, which are alike.
func (o opener) open(turns []*graph.Region) (r *graph.Region, captured []*graph.Node) {
	first := turns[0]
	return o.graph.Region(ir.TypesOf(first.Params()), func(params []*graph.Node) []*graph.Node {
		made := make([]*graph.Node, len(first.Nodes()))
		copy(made, params)
		value := func(inAllTurns []*graph.Node) *graph.Node {
			switch n := inAllTurns[0]; {
			case n.Constant() == nil:
				return made[n.ID()]
			case isScalarConstant(n) && !lists.Every(inAllTurns, func(other *graph.Node) bool { return bytes.Equal(other.Constant().Bytes(), n.Constant().Bytes()) }):
				return o.standIn(inAllTurns)
			default:
				return sealed.Open(o.graph).Copy(n)
			}
		}
		for _, n := range computed(first) {
			if n.Index() > 0 {
				continue
			}
			fromEnd := len(first.Nodes()) - n.ID()
			ops := lists.Map(turns, func(r *graph.Region) *graph.Node { return r.Nodes()[len(r.Nodes())-fromEnd] })
			inputs := make([]*graph.Node, len(n.Inputs()))
			for k := range inputs {
				inputs[k] = value(operandsAt(ops, k))
			}
			general, columns := generalize(ops)
			inputs = append(inputs, lists.Map(columns, o.standIn)...)
			copy(made[n.ID():], sealed.Open(o.graph).Copy(cmp.Or(general, n), inputs...).Outputs())
		}
		results := make([]*graph.Node, len(first.Results()))
		for i := range results {
			results[i] = value(lists.Map(turns, func(r *graph.Region) *graph.Node { return r.Results()[i] }))
		}
		return results
	})
}

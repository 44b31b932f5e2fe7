package graph_test

import (
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

var oneScalar = []graph.Type{{DType: array.Float64}}

func opNames(all []*graph.Node) (names []string) {
	for _, n := range all {
		names = append(names, n.Op().Name)
	}
	return names
}

func TestRegionCapturesDropsAndInlines(t *testing.T) {
	g := graph.New()
	outer, unused := g.Input("outer", array.Float64), g.Input("unused", array.Float64)
	r, captured := g.Region(oneScalar, func(p []*graph.Node) []*graph.Node {
		nodes.Exp(unused)
		return list(nodes.Mul(nodes.Add(p[0], outer), nodes.Like(outer, 2)), outer, p[0])
	})
	if got := opNames(r.Nodes()); !slices.Equal(got, []string{"parameter", "parameter", "constant", "add", "mul"}) || !slices.Equal(captured, list(outer)) {
		t.Fatalf("the region holds %v and captures %v", got, captured)
	}
	if err := sealed.Open(r).Verify(); err != nil {
		t.Fatal(err)
	}
	other := graph.New()
	got, err := eval.Run(other.Inline(r, other.Const(array.Scalar(3.0)), other.Const(array.Scalar(4.0))), nil)
	if err != nil || got[0].Float(0) != 14 || got[1].Float(0) != 4 || got[2].Float(0) != 3 {
		t.Error(got, err)
	}
	if results := other.Inline(r); len(results) != 3 {
		t.Errorf("a failed Inline gives %v", results)
	}
	wantError(t, other.Err(), "do not match")
}

// call builds a region and a node that runs it.
func call(g *graph.Graph, build func() *graph.Node) *graph.Node {
	r, captured := g.Region(nil, func([]*graph.Node) []*graph.Node { return list(build()) })
	return graph.Apply(graph.Lookup("call"), attr.Call{Body: r}, captured...)
}

func TestNestedRegionsPassCapturesAndEffectsOutward(t *testing.T) {
	g := graph.New()
	x := g.Input("x", array.Float64)
	plain := call(g, func() *graph.Node { return nodes.Neg(x) })
	checked := call(g, func() *graph.Node {
		call(g, func() *graph.Node { return nodes.Assert(nodes.IsFinite(x), "finite") })
		return x
	})
	if !slices.Equal(g.Effects(), list(checked)) || plain.HasEffect() || !slices.Equal(checked.Inputs(), list(x)) {
		t.Errorf("the effects are %v, and the operands %v", g.Effects(), checked.Inputs())
	}
}

func TestWhatARegionMayNotDo(t *testing.T) {
	g := graph.New()
	var escaped *graph.Node
	g.Region(oneScalar, func(p []*graph.Node) []*graph.Node { escaped = nodes.Neg(p[0]); return p })
	nodes.Neg(escaped)
	wantError(t, g.Err(), "that has ended")

	g = graph.New()
	r, _ := g.Region(oneScalar, func(p []*graph.Node) []*graph.Node {
		g.Assign(graph.NewVariable(array.Scalar(0.0)), p[0])
		return p
	})
	if wantError(t, g.Err(), "cannot assign"); r != nil {
		t.Error("a faulty region is not nil")
	}
}

func TestVerifyFindsAChangedTypeInAnInnerRegion(t *testing.T) {
	g := graph.New()
	fickle := &graph.Type{DType: array.Float64}
	r, _ := g.Region(oneScalar, func(p []*graph.Node) []*graph.Node {
		return list(call(g, func() *graph.Node { return graph.Apply(echo, fickle, p[0]) }))
	})
	fickle.DType = array.Bool
	wantError(t, sealed.Open(r).Verify(), "the shape rule gives [bool[]]")
}

func TestVerifyFindsBrokenWiring(t *testing.T) {
	for want, damage := range map[string]func(r *graph.Region, outer *graph.Node){
		"not an earlier node":    func(r *graph.Region, _ *graph.Node) { r.Nodes()[1].Inputs()[0] = r.Nodes()[2] },
		"is not an earlier node": func(r *graph.Region, outer *graph.Node) { r.Nodes()[2].Inputs()[0] = outer },
		"not in its place":       func(r *graph.Region, _ *graph.Node) { slices.Reverse(r.Nodes()) },
		"a result is not a node": func(r *graph.Region, outer *graph.Node) { r.Results()[0] = outer },
	} {
		g := graph.New()
		outer := g.Input("x", array.Float64)
		r, _ := g.Region(oneScalar, func(p []*graph.Node) []*graph.Node { return list(nodes.Exp(nodes.Neg(p[0]))) })
		damage(r, outer)
		wantError(t, sealed.Open(r).Verify(), want)
	}
}

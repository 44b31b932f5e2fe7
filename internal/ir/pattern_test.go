package ir_test

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/nodes"
)

func TestPatterns(t *testing.T) {
	g := graph.New()
	x, y := g.Input("x", array.Float32), g.Input("y", array.Float32)
	a, b := ir.Any(), ir.Any()
	sub, square := ir.BuiltIn("sub"), ir.BuiltIn("square")
	squared := ir.OneOf(ir.Op(square, a), ir.Op(ir.Mul, a, a))
	isY := ir.Where(func(n *graph.Node) bool { return n == y })
	for name, c := range map[string]struct {
		pattern *ir.Pattern
		node    *graph.Node
		wantA   *graph.Node // nil for no match
	}{
		"in order":                {ir.Op(ir.Add, ir.Op(square, a), b), nodes.Add(nodes.Square(x), y), x},
		"swapped":                 {ir.Op(ir.Add, ir.Op(square, a), b), nodes.Add(y, nodes.Square(x)), x},
		"sub does not commute":    {ir.Op(sub, ir.Op(square, a), b), nodes.Sub(y, nodes.Square(x)), nil},
		"a second choice":         {squared, nodes.Mul(y, y), y},
		"a variable is one node":  {squared, nodes.Mul(x, y), nil},
		"a property":              {ir.Op(ir.Mul, a, isY), nodes.Mul(y, x), x},
		"a late clash backtracks": {ir.Op(sub, ir.Op(ir.Mul, a, b), a), nodes.Sub(nodes.Mul(x, y), y), y},
	} {
		if got := c.pattern.Match(c.node, nil).Node(a); got != c.wantA {
			t.Errorf("%s: a is %v, want %v", name, got, c.wantA)
		}
	}
	m := ir.Op(ir.Add, a, b).Match(nodes.Add(x, y), func(m ir.Match) bool { return m.Node(a) != x })
	if m.Node(a) != y || m.Node(b) != x || len(m.Ops()) != 1 {
		t.Errorf("after a refusal, got %v", m)
	}
}

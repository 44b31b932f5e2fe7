package autodiff_test

import (
	"errors"
	"testing"

	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

func clipped(b *graph.Backward) []*graph.Node {
	return list(nodes.Clip(b.Grad[0], nodes.Like(b.Grad[0], -1), nodes.Like(b.Grad[0], 1)))
}

func sameTangents(t *graph.Tangent) []*graph.Node { return t.Tangents }

var clipping = autodiff.Custom{Name: "clipping", Forward: func(in []*graph.Node) []*graph.Node { return in }, Backward: clipped}

// scaledExp gives a·eˣ, and eˣ for its backward rule.
var scaledExp = autodiff.Custom{
	Forward: func(in []*graph.Node) []*graph.Node {
		e := opaque(nodes.Exp(in[1]))
		return list(nodes.Mul(in[0], e), e)
	},
	Backward: func(b *graph.Backward) []*graph.Node {
		g := nodes.ZerosLike(b.Out[0])
		if b.Grad[0] != nil {
			g = b.Grad[0]
		}
		ofExp := nodes.Mul(g, b.In[0])
		if b.Grad[1] != nil {
			ofExp = nodes.Add(ofExp, b.Grad[1])
		}
		return list(nodes.Mul(g, b.Out[1]), nodes.Mul(ofExp, b.Out[1]))
	},
	Linear: true,
}

func TestCustomGradientToThirdOrder(t *testing.T) {
	random := optest.NewRandom(1)
	optest.CheckWith(t, func(in []*graph.Node) []*graph.Node { return scaledExp.Apply(in...) },
		optest.Options{Order: 3}, random.Normal(), random.Normal(3))
}

func TestCustomGradientInsideALoopBody(t *testing.T) {
	g := graph.New()
	x := scalar(g, 1)
	final, _ := nodes.Scan(list(x), list(vector(g, 0.5, 4, 4)), func(h, row []*graph.Node) (next, _ []*graph.Node) {
		return list(nodes.Mul(clipping.Apply(h[0])[0], row[0])), nil
	}, nodes.ScanOptions{})
	expect(t, final[0], 8)
	expect(t, autodiff.Grad(final[0], x)[0], 0.5)
}

func TestCustomGradientLeavesOtherUsesAlone(t *testing.T) {
	x := scalar(graph.New(), 1)
	expect(t, autodiff.Grad(nodes.Scale(nodes.Add(clipping.Apply(x)[0], x), 5), x)[0], 1+5)
}

var (
	clippingOp  = copying("test.clipping", graph.Op{Backward: clipped, Nonlinear: true})
	withTangent = copying("test.clipping_tangent", graph.Op{Backward: clipped, Nonlinear: true, Tangent: sameTangents})
	onlyTangent = copying("test.only_tangent", graph.Op{Tangent: sameTangents})
)

func TestForwardModeRefusesNonlinearRulesByName(t *testing.T) {
	for name, f := range map[string]func(...*graph.Node) *graph.Node{
		"clipping(":      func(in ...*graph.Node) *graph.Node { return clipping.Apply(in...)[0] },
		"test.clipping(": clippingOp,
		": test.clipping(": func(in ...*graph.Node) *graph.Node {
			branch := func() []*graph.Node { return list(clippingOp(in...)) }
			return nodes.Cond(nodes.IsNaN(in[0]), branch, branch)[0]
		},
	} {
		g := graph.New()
		x := scalar(g, 1)
		autodiff.JVP(list(f(x)), list(x), list(x))
		expectFault(t, g, name)
		if !errors.Is(g.Err(), autodiff.ErrNoTangent) {
			t.Error(g.Err())
		}
	}
}

func TestForwardModeUsesATangentRule(t *testing.T) {
	custom := clipping
	custom.Tangent = sameTangents
	x := scalar(graph.New(), 3)
	for _, h := range list(custom.Apply(x)[0], withTangent(x)) {
		expect(t, autodiff.JVP(list(nodes.Square(h)), list(x), list(nodes.Like(x, 10)))[0], 60)
		expect(t, autodiff.Grad(nodes.Square(h), x)[0], 1)
	}
	expect(t, autodiff.Grad(nodes.Square(onlyTangent(x)), x)[0], 6)
}

func TestCustomGradientRefusesToDropACapturedTarget(t *testing.T) {
	g := graph.New()
	x, w := scalar(g, 2), scalar(g, 3)
	custom := clipping
	custom.Forward = func(in []*graph.Node) []*graph.Node { return list(nodes.Mul(in[0], w)) }
	y := nodes.Add(custom.Apply(x)[0], w)
	expect(t, autodiff.Grad(y, x)[0], 1)
	autodiff.Grad(y, w)
	expectFault(t, g, "clipping(", "pass it to Apply")
}

func TestBadCustomGradientsAreFaults(t *testing.T) {
	g := graph.New()
	autodiff.Custom{}.Apply(scalar(g, 1))
	expectFault(t, g, "needs a Forward")

	g = graph.New()
	x := scalar(g, 1)
	autodiff.Grad(clipping.Apply(x, x)[0], x)
	expectFault(t, g, "gave 1 gradients for 2 inputs")

	if out := scaledExp.Apply(nil, nil); len(out) != 2 || out[1].Valid() {
		t.Errorf("nil inputs gave %v", out)
	}
}

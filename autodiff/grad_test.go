package autodiff_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func TestAnyOrder(t *testing.T) {
	x := scalar(graph.New(), 0.5)
	y := nodes.Mul(x, nodes.Exp(x))
	for order := 1.0; order <= 6; order++ {
		y = autodiff.Grad(y, x)[0]
		expect(t, y, (0.5+order)*math.Exp(0.5))
	}
}

func TestInnerRepeatedAndOwnTargets(t *testing.T) {
	x := scalar(graph.New(), 3)
	h := nodes.Square(x)
	y := nodes.Mul(h, x)
	for i, grad := range autodiff.Grad(y, h, x, h, y) {
		expect(t, grad, []float64{3, 27, 3, 1}[i])
	}
}

func TestBroadcastingIsUndone(t *testing.T) {
	g := graph.New()
	column, row, s := nodes.Reshape(vector(g, 1, 2), 2, 1), vector(g, 10, 20, 30), scalar(g, 2)
	grads := autodiff.Grad(nodes.Sum(nodes.Mul(nodes.Mul(column, row), s)), column, row, s)
	expect(t, grads[0], 120, 120)
	expect(t, grads[1], 6, 6, 6)
	expect(t, grads[2], 180)
	if !grads[0].Type().Equal(column.Type()) {
		t.Errorf("the gradient of %v is %v", column, grads[0])
	}
}

var (
	opaque = copying("test.opaque", graph.Op{})
	// byDecomposition claims to be a·b + a, which only its gradients can tell.
	byDecomposition = copying("test.decomposed", graph.Op{Decompose: func(in []*graph.Node, _ graph.Attrs) []*graph.Node {
		return list(nodes.Add(nodes.Mul(in[0], in[1]), in[0]))
	}})
)

func TestDecompositionTreatsOperandsAsIndependent(t *testing.T) {
	x := scalar(graph.New(), 3)
	expect(t, autodiff.Grad(byDecomposition(x, x), x)[0], 7)                // x² + x
	expect(t, autodiff.Grad(byDecomposition(x, nodes.Square(x)), x)[0], 28) // x³ + x
	expect(t, autodiff.Grad(byDecomposition(x, nodes.Like(x, 1)), x)[0], 2)
}

func TestOpsOffThePathNeedNoGradient(t *testing.T) {
	g := graph.New()
	x, other := scalar(g, 3), scalar(g, 5)
	factors := list(opaque(other), opaque(nodes.StopGradient(x)), nodes.StopGradient(opaque(x)),
		nodes.Cast(nodes.Cast(opaque(x), array.Int64), array.Float64))
	y := x
	for _, factor := range factors {
		y = nodes.Mul(y, factor)
	}
	expect(t, autodiff.Grad(y, x)[0], 5*3*3*3)
}

func TestFlatFunctionsGiveZerosAndBuildNothingUpstream(t *testing.T) {
	x := vector(graph.New(), 0, 2)
	grad := autodiff.Grad(nodes.Sum(nodes.Floor(nodes.Sqrt(x))), x)[0]
	expect(t, grad, 0, 0)
	if count := len(graph.Ancestors(grad)); count != 2 {
		t.Errorf("the zeros take %d nodes", count)
	}
}

func TestGradOrNilTellsWhatIsUnused(t *testing.T) {
	g := graph.New()
	used, unused, stopped := scalar(g, 1), scalar(g, 2), scalar(g, 3)
	y := nodes.Mul(used, nodes.StopGradient(stopped))
	grads := autodiff.GradOrNil(y, used, unused, stopped, scalar(g, 4))
	expect(t, grads[0], 3)
	if !slices.Equal(grads[1:], list(nil, nil, nil)) {
		t.Errorf("unused targets got %v", grads[1:])
	}
}

func withBackward(name string, rule func(b *graph.Backward) []*graph.Node) func(...*graph.Node) *graph.Node {
	return copying(name, graph.Op{Backward: rule})
}

var (
	tooMany    = withBackward("test.count", func(b *graph.Backward) []*graph.Node { return list(b.Grad[0], b.Grad[0]) })
	wrongType  = withBackward("test.dtype", func(b *graph.Backward) []*graph.Node { return list(nodes.Cast(b.Grad[0], array.Float32)) })
	tooSmall   = withBackward("test.shape", func(b *graph.Backward) []*graph.Node { return list(nodes.Sum(b.Grad[0])) })
	panicking  = withBackward("test.panic", func(b *graph.Backward) []*graph.Node { return list(b.Grad[1]) })
	foreign    = withBackward("test.foreign", func(*graph.Backward) []*graph.Node { return list(vector(graph.New(), 1, 2)) })
	faultyRule = withBackward("test.faulty", func(b *graph.Backward) []*graph.Node { return list(nodes.Reshape(b.Grad[0], 7)) })
	endless    = copying("test.endless", graph.Op{Decompose: func(in []*graph.Node, _ graph.Attrs) []*graph.Node {
		return list(graph.Apply(graph.Lookup("test.endless"), nil, in...))
	}})
)

func TestBadRulesAreFaultsThatNameTheOp(t *testing.T) {
	for want, op := range map[string]func(...*graph.Node) *graph.Node{
		"test.opaque(float64[2]) in the gradient of test.opaque: the op has no gradient": opaque,
		"of test.count: the backward rule gave 2 gradients for 1 operands":               tooMany,
		"of test.dtype: the backward rule gave a gradient of float32[2]":                 wrongType,
		"of test.shape: the backward rule gave a gradient of float64[]":                  tooSmall,
		"of test.panic: the backward rule panicked":                                      panicking,
		"of test.foreign: the operands belong to different graphs":                       foreign,
		"reshape(float64[2]) in the gradient of test.faulty":                             faultyRule,
		"does a decomposition contain its own op?":                                       endless,
	} {
		g := graph.New()
		x := vector(g, 1, 2)
		if grads := autodiff.Grad(nodes.Sum(op(x)), x, x); len(grads) != 2 || grads[1].Valid() {
			t.Errorf("%s: got %v", want, grads)
		}
		expectFault(t, g, want, "_test.go:")
	}
}

func TestBadArgumentsAreFaults(t *testing.T) {
	type call = func(x *graph.Node) []*graph.Node
	integers := func(x *graph.Node) *graph.Node { return nodes.Cast(x, array.Int64) }
	for want, build := range map[string]call{
		"must be a single float":    func(x *graph.Node) []*graph.Node { return autodiff.Grad(x, x) },
		"only floats have gradient": func(x *graph.Node) []*graph.Node { return autodiff.Grad(nodes.Sum(x), integers(x)) },
		"is a constant":             func(x *graph.Node) []*graph.Node { return autodiff.Grad(nodes.Sum(x), nodes.Like(x, 1)) },
		"nil node":                  func(x *graph.Node) []*graph.Node { return autodiff.Grad(nodes.Sum(x), nil) },
		"different graphs":          func(x *graph.Node) []*graph.Node { return autodiff.Grad(nodes.Sum(x), scalar(graph.New(), 1)) },
		`input "b": the output does not depend on it`: func(x *graph.Node) []*graph.Node {
			return autodiff.Grad(nodes.Sum(x), x.Graph().Input("b", array.Float64))
		},
		"as many cotangents":           func(x *graph.Node) []*graph.Node { return autodiff.VJP(list(x), nil, list(x)) },
		"cotangent 0 and its node":     func(x *graph.Node) []*graph.Node { return autodiff.VJP(list(x), list(nodes.Sum(x)), list(x)) },
		"as many tangents":             func(x *graph.Node) []*graph.Node { return autodiff.JVP(list(x), list(x), nil) },
		"as many vectors":              func(x *graph.Node) []*graph.Node { return autodiff.HVP(nodes.Sum(x), list(x), nil) },
		"JVP(int64[2]): output 0":      func(x *graph.Node) []*graph.Node { return autodiff.JVP(list(integers(x)), list(x), list(x)) },
		"JVP(float64[2]): target 0":    func(x *graph.Node) []*graph.Node { return autodiff.JVP(list(x), list(nodes.Neg(x)), list(x)) },
		"Jacobian(int64[2]): output 0": func(x *graph.Node) []*graph.Node { return autodiff.Jacobian(integers(x), x) },
		"of test.opaque":               func(x *graph.Node) []*graph.Node { return autodiff.Hessian(nodes.Sum(opaque(x)), x)[0] },
	} {
		g := graph.New()
		if got := build(vector(g, 1, 2)); len(got) != 1 || got[0] == nil || got[0].Valid() {
			t.Errorf("%s: got %v, want one invalid node", want, got)
		}
		expectFault(t, g, want)
	}
}

func TestNilOutputIsAFaultOfTheTargetsGraph(t *testing.T) {
	x := scalar(graph.New(), 1)
	if grads := autodiff.Grad(nil, x, x); len(grads) != 2 || grads[0].Graph().Err() == nil {
		t.Errorf("got %v", grads)
	}
}

func TestFaultsWorkWithErrorsIs(t *testing.T) {
	x := scalar(graph.New(), 1)
	if err := autodiff.Grad(opaque(x), x)[0].Graph().Err(); !errors.Is(err, autodiff.ErrNoGradient) {
		t.Error(err)
	}
	x = scalar(graph.New(), 1)
	if err := autodiff.Grad(x, nodes.Neg(x))[0].Graph().Err(); !errors.Is(err, autodiff.ErrUnused) {
		t.Error(err)
	}
}

func TestGradientInsideALoopBodyByAnOuterTarget(t *testing.T) {
	g := graph.New()
	w := scalar(g, 3)
	squared := nodes.Square(w)
	_, rows := nodes.Scan(nil, list(vector(g, 1, 10)), func(_, row []*graph.Node) (_, outputs []*graph.Node) {
		return nil, autodiff.Grad(nodes.Mul(row[0], squared), w)
	}, nodes.ScanOptions{})
	expect(t, rows[0], 6, 60)
}

// recurrence reads one row of x per step, as a recurrent net does.
func recurrence(x, w *graph.Node) *graph.Node {
	h := nodes.ZerosLike(w)
	for step := range x.Dim(0) {
		h = nodes.Tanh(nodes.Add(nodes.Mul(h, w), nodes.Index(x, 0, step)))
	}
	return nodes.Sum(h)
}

func TestBackwardPassRepeatsAndSlicesShareOneArray(t *testing.T) {
	const steps = 20
	g := graph.New()
	x, w := g.Input("x", array.Float32, steps, 4), g.Input("w", array.Float32, 4)
	var ops []string
	for _, n := range graph.Ancestors(autodiff.Grad(recurrence(x, w), x, w)...) {
		if n.Origin() == nil {
			continue
		}
		ops = append(ops, n.Op().Name)
		if n.Op().Name == "add" && n.Type().Equal(x.Type()) {
			t.Fatal("a step adds a whole array")
		}
	}
	const period = 5 // tanh_grad, slice_add, two products and their sum
	if middle := ops[3*period : len(ops)-2*period]; len(middle) < steps/2*period || !slices.Equal(middle[period:], middle[:len(middle)-period]) {
		t.Errorf("the backward pass does not repeat: %v", ops)
	}
}

// A cotangent may become the target of a later pass, even if it is zeros or an accumulation.
func TestCotangentsAreNotLookedInto(t *testing.T) {
	g := graph.New()
	x := vector(g, 1, 2)
	outputs := list(nodes.Add(x, x), nodes.Index(x, 0, 1))
	cotangents := list(nodes.ZerosLike(x), nodes.ZerosLike(outputs[1]))
	again := autodiff.Grad(nodes.Sum(autodiff.VJP(outputs, cotangents, list(x))[0]), cotangents...)
	expect(t, again[0], 2, 2)
	expect(t, again[1], 1)
}

// The zeros that a user accumulates into may be a target too.
func TestForwardNodesAreNotLookedInto(t *testing.T) {
	g := graph.New()
	x := vector(g, 1, 2)
	base := nodes.ZerosLike(x)
	weights := nodes.ScatterAdd(base, 0, g.Const(array.Vector[int64](1)), vector(g, 5))
	y := nodes.Add(nodes.Sum(withBackwardOfSecond(x, weights)), nodes.Sum(x))
	grad := autodiff.Grad(y, x)[0]
	expect(t, grad, 1, 6)
	expect(t, autodiff.Grad(nodes.Sum(grad), base)[0], 1, 1)
}

var withBackwardOfSecond = withBackward("test.second", func(b *graph.Backward) []*graph.Node { return list(b.In[1], nil) })

// BenchmarkGrad differentiates 250,000 nodes, which makes a graph of about 750,000.
func BenchmarkGrad(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		g := graph.New()
		x, w := g.Input("x", array.Float32, 62_500, 4), g.Input("w", array.Float32, 4)
		y := recurrence(x, w)
		b.StartTimer()
		b.ReportMetric(float64(autodiff.Grad(y, x, w)[1].ID()), "nodes")
	}
}

package nodes_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/testkit/xlatest"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

// giving returns the options of a check of values alone.
func giving(want ...*array.Array) optest.Options {
	return optest.Options{Want: want, Order: optest.NoGradient}
}

// converted returns the values as a vector of an element type.
func converted(dtype array.DType, values ...float64) *array.Array {
	a := array.Zeros(dtype, len(values))
	for i, v := range values {
		a.SetFloat(i, v)
	}
	return a
}

// exactly evaluates a node without inputs, and compares its bits.
func exactly(t *testing.T, n *graph.Node, want *array.Array) {
	t.Helper()
	if got, err := xlatest.Eval(list(n), nil); err != nil || !got[0].Equal(want) {
		t.Errorf("%v: got %v, %v, want %v", n, got, err, want)
	}
}

var numberTypes = []array.DType{array.Float32, array.Float64, array.Int32, array.Int64, array.Uint8}

func TestElementwiseOnScalarsAndEmptyArrays(t *testing.T) {
	random := optest.NewRandom(1)
	for name, f := range unaryOps {
		t.Run(name, func(t *testing.T) {
			optest.CheckWith(t, f, optest.Options{Order: 3}, random.Uniform(0.1, 0.4))
			optest.Check(t, f, random.Normal(2, 0))
		})
	}
	for name, f := range binaryOps {
		t.Run(name, func(t *testing.T) {
			optest.Check(t, f, array.Scalar(1.7), array.Scalar(0.6))
			optest.Check(t, f, random.Normal(0, 1), random.Uniform(1, 2, 3))
		})
	}
}

func TestArithmeticInEveryNumberType(t *testing.T) {
	all := func(in []*graph.Node) []*graph.Node {
		a, b := in[0], in[1]
		return list(nodes.Add(a, b), nodes.Sub(a, b), nodes.Mul(a, b), nodes.Mod(a, b), nodes.FMod(a, b), nodes.Pow(a, b),
			nodes.Div(nodes.Mul(a, b), b), nodes.Maximum(a, b), nodes.Minimum(a, b), nodes.Clip(a, b, nodes.Like(a, 5)),
			nodes.Neg(nodes.Neg(a)), nodes.Abs(a), nodes.ReLU(a), nodes.Sign(a), nodes.Square(a), nodes.Scale(a, 3), nodes.Shift(a, 3),
			nodes.Where(nodes.Equal(a, b), b, a), nodes.Where(nodes.Less(a, b), a, b), nodes.Where(nodes.LessEqual(a, b), b, a))
	}
	for _, dtype := range numberTypes {
		var want []*array.Array
		for _, v := range []float64{9, 5, 14, 1, 1, 49, 7, 7, 2, 5, 7, 7, 7, 1, 49, 21, 10, 7, 2, 7} {
			want = append(want, converted(dtype, v))
		}
		optest.CheckWith(t, all, giving(want...), converted(dtype, 7), converted(dtype, 2))
	}
}

func TestWhereBroadcastsItsCondition(t *testing.T) {
	random := optest.NewRandom(1)
	condition := random.Bools(8, 1)
	if picks := condition.Float64s(); slices.Min(picks) == slices.Max(picks) {
		t.Fatalf("the condition %v takes one branch only", condition)
	}
	optest.Check(t, nodes.Where, condition, random.Normal(8, 3), random.Normal(3))
}

func TestEqualAndWhereOnStringsAndBools(t *testing.T) {
	pickEqual := func(a, b, other *graph.Node) *graph.Node { return nodes.Where(nodes.Equal(a, b), other, a) }
	optest.CheckWith(t, pickEqual, giving(array.Vector("a", "?", "")), array.Vector("a", "b", ""), array.Scalar("b"), array.Scalar("?"))
	optest.CheckWith(t, pickEqual, giving(array.Vector(false, false)), array.Vector(true, false), array.Scalar(true), array.Scalar(false))
}

func TestIntegerFaultsFailTheRun(t *testing.T) {
	for _, dtype := range numberTypes[2:] {
		for _, name := range []string{"div", "mod", "fmod"} {
			g := graph.New()
			_, err := xlatest.Eval(list(binaryOps[name](g.Const(converted(dtype, 4)), g.Const(converted(dtype, 2, 0)))), nil)
			if err == nil || !strings.Contains(err.Error(), "element 1: integer division by zero") || !strings.Contains(err.Error(), "elementwise_test.go:") {
				t.Errorf("%s of %v: %v", name, dtype, err)
			}
		}
	}
	g := graph.New()
	minusOne := g.Const(array.Scalar[int64](-1))
	exactly(t, nodes.Div(g.Const(array.Scalar[int64](math.MinInt64)), minusOne), array.Scalar[int64](math.MinInt64))
	if _, err := xlatest.Eval(list(nodes.Pow(minusOne, minusOne)), nil); err == nil || !strings.Contains(err.Error(), "no negative power") {
		t.Error(err)
	}
}

func TestCastBetweenAllTypes(t *testing.T) {
	types := append(slices.Clone(numberTypes), array.Bool)
	for _, from := range types {
		for _, to := range types {
			x := converted(from, 0, 1, 100)
			cast := func(x *graph.Node) *graph.Node { return nodes.Cast(x, to) }
			optest.CheckWith(t, cast, giving(converted(to, x.Float64s()...)), x)
		}
	}
	optest.Check(t, func(x *graph.Node) *graph.Node { return nodes.Sin(nodes.Cast(x, array.Float32)) }, optest.NewRandom(1).Normal(3))
}

func TestCastSaturates(t *testing.T) {
	for _, from := range numberTypes[:2] {
		g := graph.New()
		x := g.Const(converted(from, math.NaN(), math.Inf(1), math.Inf(-1), 1<<63, -1e30, 1<<31, 300, -1.9, 2.9))
		exactly(t, nodes.Cast(x, array.Uint8), array.Vector[uint8](0, 255, 0, 255, 0, 255, 255, 0, 2))
		exactly(t, nodes.Cast(x, array.Int32), array.Vector[int32](0, math.MaxInt32, math.MinInt32, math.MaxInt32, math.MinInt32, math.MaxInt32, 300, -1, 2))
		exactly(t, nodes.Cast(x, array.Int64), array.Vector[int64](0, math.MaxInt64, math.MinInt64, math.MaxInt64, math.MinInt64, 1<<31, 300, -1, 2))
	}
	g := graph.New()
	exactly(t, nodes.Cast(g.Const(array.Vector[int64](-1, 257)), array.Uint8), array.Vector[uint8](255, 1))
	exactly(t, nodes.Cast(g.Const(array.Vector(math.NaN(), -0.5, 0)), array.Bool), array.Vector(true, true, false))
}

func TestAccuracyNearZero(t *testing.T) {
	tiny := graph.New().Const(array.Scalar(1e-20))
	exactly(t, nodes.Log1p(tiny), array.Scalar(1e-20))
	exactly(t, nodes.Expm1(tiny), array.Scalar(1e-20))
	exactly(t, nodes.Softplus(nodes.Like(tiny, -50)), array.Scalar(math.Exp(-50)))
}

func TestNaNIsNeverSwallowed(t *testing.T) {
	for _, dtype := range numberTypes[:2] {
		g := graph.New()
		nan, one := nodes.Full(g, math.NaN(), dtype, 2), nodes.Full(g, 1.5, dtype, 2)
		results := list(nodes.Clip(nan, one, one))
		for _, f := range unaryOps {
			results = append(results, f(nan))
		}
		for _, f := range binaryOps {
			results = append(results, f(nan, one), f(one, nan))
		}
		for _, f := range reductions {
			results = append(results, f(nodes.Concat(0, one, nan, one)), f(nodes.Stack(0, one, nan, one), 0))
		}
		for _, n := range slices.DeleteFunc(results, func(n *graph.Node) bool { return n.DType() == array.Bool }) {
			if got, err := xlatest.Eval(list(n), nil); err != nil || !math.IsNaN(got[0].Float(0)) {
				t.Errorf("%v: got %v, %v", n, got, err)
			}
		}
	}
}

func TestAssert(t *testing.T) {
	positive := func(x *graph.Node) *graph.Node {
		return nodes.After(nodes.Log(x), nodes.Assert(nodes.Greater(x, nodes.Like(x, 0)), "x must be positive"), x)
	}
	optest.Check(t, positive, array.Vector(1.0, 2))
	optest.Check(t, positive, array.Vector[float64]())

	x := graph.New().Const(array.Vector(1.0, -2))
	positive(x)
	_, err := xlatest.Eval(list(x), nil)
	assertion, found := errors.AsType[*nodes.AssertionError](err)
	if !found || assertion.Message != "x must be positive" || !errors.Is(err, nodes.ErrAssertion) || !strings.Contains(err.Error(), "elementwise_test.go:") {
		t.Error(err)
	}
}

func TestOpsThatPassValuesOn(t *testing.T) {
	x := optest.NewRandom(1).Normal(2, 3)
	optest.CheckWith(t, nodes.StopGradient, giving(x), x)

	identity := autodiff.Custom{
		Forward:  func(in []*graph.Node) []*graph.Node { return in },
		Backward: func(b *graph.Backward) []*graph.Node { return b.Grad },
		Linear:   true,
	}
	optest.CheckWith(t, func(in []*graph.Node) []*graph.Node { return identity.Apply(in...) }, optest.Options{Want: []*array.Array{x}}, x)

	call := func(x *graph.Node) *graph.Node {
		body, _ := x.Graph().Region([]graph.Type{x.Type()}, func(params []*graph.Node) []*graph.Node { return params })
		return graph.Apply(graph.Lookup("call"), attr.Call{Body: body}, x)
	}
	optest.CheckWith(t, call, giving(x), x)
}

func TestActivationsGiveTheBitsOfTheirParts(t *testing.T) {
	for _, dtype := range numberTypes[:2] {
		x := graph.New().Const(converted(dtype, math.Inf(-1), -7, -3, -2.9, math.Copysign(0, -1), 0, 0.1, 2.9, 3, 6, 7, math.Inf(1)))
		for _, name := range []string{"leaky_relu", "relu6", "hard_sigmoid", "hard_swish"} {
			whole := unaryOps[name](x)
			want, err := xlatest.Eval(whole.Op().Decompose(list(x), whole.Attrs()), nil)
			if err != nil {
				t.Fatal(err)
			}
			exactly(t, whole, want[0])
		}
	}
	exactly(t, nodes.ReLU6(graph.New().Const(array.Vector[int32](-1, 2, 7))), array.Vector[int32](0, 2, 6))
}

package tests

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/nodes"
)

// These are faults that other frameworks have shipped, with the right values.

func (m *model) given(values ...float64) *graph.Node { return m.feed(array.Vector(values...)) }

// gives compiles the nodes together, and compares the elements of each.
func (m *model) gives(t *testing.T, outputs []*graph.Node, want ...[]float64) {
	t.Helper()
	got, err := compiled(t, outputs, reprise.Options{}).Run(t.Context(), m.inputs)
	if err != nil {
		t.Fatal(err)
	}
	for i, a := range got {
		if err := near.Array(array.Vector(a.Float64s()...), array.Vector(want[i]...), 1); err != nil {
			t.Errorf("output %d: %v", i, err)
		}
	}
}

func TestAFetchedValueIsNotOverwrittenByItsUser(t *testing.T) {
	m := newModel(0, array.Float64)
	s := nodes.Square(m.given(1, 2, 3, 4))
	m.gives(t, []*graph.Node{s, nodes.Add(s, m.given(10, 20, 30, 40))}, []float64{1, 4, 9, 16}, []float64{11, 24, 39, 56})
}

func TestLookalikeLeavesStayApart(t *testing.T) {
	for _, name := range []string{"", "w"} {
		m := newModel(0, array.Float64)
		a, b := graph.NewVariable(array.Scalar(1.0)), graph.NewVariable(array.Scalar(1.0))
		a.SetName(name)
		b.SetName(name)
		y := nodes.Add(nodes.Scale(m.Read(a), 2), nodes.Scale(m.Read(b), 3))
		if err := b.Set(array.Scalar(10.0)); err != nil {
			t.Fatal(err)
		}
		m.gives(t, append(autodiff.Grad(y, m.Read(a), m.Read(b)), y), []float64{2}, []float64{3}, []float64{32})

		_, err := reprise.Compile([]*graph.Node{nodes.Add(m.Input(name, array.Float64), m.Input(name, array.Float64))}, reprise.Options{})
		if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("already has an input named %q", name)) {
			t.Errorf("two inputs named %q: %v", name, err)
		}
	}
}

// Each pair differs in one thing that a careless hash or comparison would miss.
func TestLookalikeNodesAreBothComputed(t *testing.T) {
	m := newModel(0, array.Float64)
	a, b, minusZero := m.given(1), m.given(3), math.Copysign(0, -1)
	long, lastDiffers := array.Zeros(array.Float64, 5000), array.Zeros(array.Float64, 5000)
	lastDiffers.SetFloat(4999, 1)
	m.gives(t, []*graph.Node{
		nodes.Sub(a, b), nodes.Sub(b, a),
		nodes.Concat(0, a, a, a, a, a, a), nodes.Concat(0, a, a, a, a, a, b),
		nodes.Reciprocal(nodes.Scale(a, 0)), nodes.Reciprocal(nodes.Scale(a, minusZero)),
		nodes.Div(a, nodes.Like(a, 0)), nodes.Div(a, nodes.Like(a, minusZero)),
		nodes.Sum(m.Const(long)), nodes.Sum(m.Const(lastDiffers)),
	}, []float64{-2}, []float64{2}, []float64{1, 1, 1, 1, 1, 1}, []float64{1, 1, 1, 1, 1, 3},
		[]float64{math.Inf(1)}, []float64{math.Inf(-1)}, []float64{math.Inf(1)}, []float64{math.Inf(-1)}, []float64{0}, []float64{1})
}

func TestOtherAxesOfLengthOneSurvive(t *testing.T) {
	m := newModel(0, array.Float64)
	got := m.ran(t, m.check(t, nodes.Mean(m.input(1, 64, 1, 64), 3), nodes.Index(m.input(1, 1, 2, 2), 0, 0)))
	if !got[0].Shape().Equal(array.Shape{1, 64, 1}) || !got[1].Shape().Equal(array.Shape{1, 2, 2}) {
		t.Error(got[0].Shape(), got[1].Shape())
	}
}

func TestWhereDoesNotHideTheNaNOfASqrt(t *testing.T) {
	m := newModel(0, array.Float64)
	x := m.given(-1, -4)
	ok := nodes.Greater(x, nodes.Like(x, 0))
	_, file, line, _ := runtime.Caller(0)
	root := nodes.Sqrt(x)
	unsafe := autodiff.Grad(nodes.Sum(nodes.Where(ok, root, x)), x)
	safe := autodiff.Grad(nodes.Sum(nodes.Where(ok, nodes.Sqrt(nodes.Where(ok, x, nodes.Like(x, 1))), x)), x)
	m.gives(t, append(unsafe, safe...), []float64{math.NaN(), math.NaN()}, []float64{1, 1})

	_, err := compiled(t, unsafe, reprise.Options{CheckFinite: true}).Run(t.Context(), m.inputs)
	if !errors.Is(err, reprise.ErrNotFinite) || !strings.Contains(err.Error(), fmt.Sprintf("%s:%d: sqrt(", file, line+1)) {
		t.Error(err)
	}
	if _, err := compiled(t, safe, reprise.Options{CheckFinite: true}).Run(t.Context(), m.inputs); err != nil {
		t.Error(err)
	}
}

func TestCheckFiniteNamesTheForwardOrigin(t *testing.T) {
	m := newModel(0, array.Float64)
	x := m.given(0)
	_, err := compiled(t, autodiff.Grad(nodes.Sqrt(x), x), reprise.Options{CheckFinite: true}).Run(t.Context(), m.inputs)
	if fault, ok := errors.AsType[*graph.Error](err); !ok || fault.Op != "div" || fault.Origin != "sqrt" || !strings.HasSuffix(fault.File, "known_faults_test.go") {
		t.Error(err)
	}
}

func TestGradientsAtAwkwardPoints(t *testing.T) {
	minusInf := math.Inf(-1)
	whole := func(f func(*graph.Node, ...int) *graph.Node) func(*graph.Node) *graph.Node {
		return func(x *graph.Node) *graph.Node { return f(x) }
	}
	for name, c := range map[string]struct {
		f        func(x *graph.Node) *graph.Node
		at, want []float64
	}{
		"exponent of 0 and 2": {func(b *graph.Node) *graph.Node {
			return nodes.Pow(b.Graph().Const(array.Vector(0.0, 2)), b)
		}, []float64{1, 1}, []float64{0, 2 * math.Ln2}},
		"squared error at the target": {func(p *graph.Node) *graph.Node {
			return nodes.Pow(nodes.Sub(p, nodes.Like(p, 3)), nodes.Like(p, 2))
		}, []float64{3}, []float64{0}},
		"norm":                {whole(nodes.Norm), []float64{0}, []float64{0}},
		"softplus":            {nodes.Softplus, []float64{0}, []float64{0.5}},
		"product":             {whole(nodes.Prod), []float64{0, 2, 3}, []float64{6, 0, 0}},
		"product with zeros":  {whole(nodes.Prod), []float64{0, 2, 0}, []float64{0, 0, 0}},
		"logsumexp":           {whole(nodes.LogSumExp), []float64{minusInf, minusInf}, []float64{0, 0}},
		"logsumexp with mask": {whole(nodes.LogSumExp), []float64{minusInf, 1000}, []float64{0, 1}},
		"second derivative": {func(x *graph.Node) *graph.Node {
			return autodiff.Grad(nodes.Mul(x, nodes.Mul(x, x)), x)[0]
		}, []float64{5}, []float64{30}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(0, array.Float64)
			x := m.given(c.at...)
			m.gives(t, autodiff.Grad(nodes.Sum(c.f(x)), x), c.want)
		})
	}
}

func TestAssigningASumWithItsOwnTranspose(t *testing.T) {
	m := newModel(0, array.Float64)
	v := graph.NewVariable(array.Must(array.FromSlice([]float64{1, 2, 3, 4}, 2, 2)))
	x := m.Read(v)
	m.Assign(v, nodes.Add(x, nodes.Transpose(x)))
	m.gives(t, []*graph.Node{x}, []float64{1, 2, 3, 4})
	if want := array.Must(array.FromSlice([]float64{2, 5, 5, 8}, 2, 2)); !v.Value().Equal(want) {
		t.Errorf("the variable is %v", v.Value())
	}
}

// The same kind of fault, with other views, and past the size of one tile.
func TestAssigningFromAViewOfTheVariable(t *testing.T) {
	for _, view := range []func(x *graph.Node) *graph.Node{
		func(x *graph.Node) *graph.Node { return nodes.Transpose(x) },
		func(x *graph.Node) *graph.Node { return nodes.Flip(x, 0) },
		func(x *graph.Node) *graph.Node { return nodes.Index(x, 0, 0) },
		func(x *graph.Node) *graph.Node { return nodes.Slice(x, 1, 0, 1) },
	} {
		m := newModel(0, array.Float64)
		x := m.weight(150, 150)
		m.Assign(m.variables[0], nodes.Add(x, view(x)))
		m.check(t, nodes.Sum(x))
	}
}

func TestSlicesHaveTheirOwnValues(t *testing.T) {
	m := newModel(0, array.Float64)
	even := nodes.SliceStep(m.given(0, 1, 2, 3, 4), 0, 0, 5, 2)
	right := nodes.Slice(nodes.Reshape(m.given(1, 2, 3, 4, 5, 6), 2, 3), 1, 1, 3)
	m.gives(t, []*graph.Node{even, nodes.MatMul(even, m.given(1, 10, 100)), nodes.MatMul(right, right)},
		[]float64{0, 2, 4}, []float64{420}, []float64{19, 24, 40, 51})
}

func TestCustomGradientsDoNotBreakLoopMatching(t *testing.T) {
	const turns = 40
	m := newModel(0, array.Float64)
	w, h := m.weight(4, 4), m.input(2, 4)
	for turn := range turns {
		halved := autodiff.Custom{ // a new value and new closures in each turn
			Name:     fmt.Sprint("halved ", turn),
			Forward:  func(in []*graph.Node) []*graph.Node { return []*graph.Node{nodes.Tanh(in[0])} },
			Backward: func(b *graph.Backward) []*graph.Node { return []*graph.Node{nodes.Scale(b.Grad[0], 0.5)} },
		}
		h = halved.Apply(nodes.MatMul(h, w))[0]
	}
	program := m.check(t, autodiff.Grad(nodes.Sum(h), w)...)
	if program.Stats().Instructions >= turns {
		t.Errorf("the loops were not found:\n%s", report(t, program))
	}
}

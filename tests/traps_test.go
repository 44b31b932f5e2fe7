package tests

import (
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
)

type list = []*graph.Node

func scanOnce(turns int, state, rows *graph.Node, body func(state, row *graph.Node) *graph.Node) *graph.Node {
	if rows == nil {
		rows = nodes.Zeros(state.Graph(), state.DType(), turns)
	}
	final, _ := nodes.Scan(list{state}, list{rows}, func(s, row list) (next, _ list) { return list{body(s[0], row[0])}, nil }, nodes.ScanOptions{})
	return final[0]
}

func TestADerivativeInABodyIsRightOrRefused(t *testing.T) {
	slope := func(y, x *graph.Node) *graph.Node { return autodiff.Grad(nodes.Mul(y, x), x)[0] }
	type body = func(state, row *graph.Node) *graph.Node
	ofState := func(x *graph.Node) body { return func(s, _ *graph.Node) *graph.Node { return slope(s, x) } }
	const refused = -1
	for name, c := range map[string]struct {
		build func(x, other *graph.Node) *graph.Node // at 3 and 5
		want  float64
	}{
		"first state": {func(x, _ *graph.Node) *graph.Node { return scanOnce(1, nodes.Square(x), nil, ofState(x)) }, refused},
		"later state": {func(x, other *graph.Node) *graph.Node {
			return scanOnce(2, other, nil, func(s, _ *graph.Node) *graph.Node { return nodes.Mul(slope(s, x), x) })
		}, refused},
		"row": {func(x, other *graph.Node) *graph.Node {
			return scanOnce(1, other, nodes.Unsqueeze(x, 0), func(_, row *graph.Node) *graph.Node { return slope(row, x) })
		}, refused},
		"outer state": {func(x, _ *graph.Node) *graph.Node {
			return scanOnce(1, x, nil, func(s, _ *graph.Node) *graph.Node { return scanOnce(1, nodes.Sin(s), nil, ofState(x)) })
		}, refused},
		"in a branch": {func(x, _ *graph.Node) *graph.Node {
			return scanOnce(1, x, nil, func(s, _ *graph.Node) *graph.Node {
				return nodes.Cond(nodes.IsFinite(s), func() list { return list{slope(s, x)} }, func() list { return list{s} })[0]
			})
		}, refused},
		"JVP": {func(x, _ *graph.Node) *graph.Node {
			return scanOnce(1, x, nil, func(s, _ *graph.Node) *graph.Node { return autodiff.JVP(list{nodes.Mul(s, x)}, list{x}, list{s})[0] })
		}, refused},
		"Jacobian": {func(x, _ *graph.Node) *graph.Node {
			return scanOnce(1, x, nil, func(s, _ *graph.Node) *graph.Node { return autodiff.Jacobian(nodes.Mul(s, x), x)[0] })
		}, refused},
		"Vmap": {func(x, _ *graph.Node) *graph.Node {
			return nodes.Vmap(func(row ...*graph.Node) list { return list{slope(row[0], x)} })(nodes.Stack(0, x, x))[0]
		}, refused},
		"independent state": {func(x, other *graph.Node) *graph.Node { return scanOnce(1, other, nil, ofState(x)) }, 5},
		"stopped state": {func(x, _ *graph.Node) *graph.Node {
			return scanOnce(1, nodes.Square(x), nil, func(s, _ *graph.Node) *graph.Node { return slope(nodes.StopGradient(s), x) })
		}, 9},
		"by the state": {func(x, _ *graph.Node) *graph.Node {
			return scanOnce(2, x, nil, func(s, _ *graph.Node) *graph.Node { return slope(s, s) })
		}, 12},
		"by the outer state": {func(x, other *graph.Node) *graph.Node {
			return scanOnce(2, x, nil, func(s, _ *graph.Node) *graph.Node { return scanOnce(1, other, nil, ofState(s)) })
		}, 5},
	} {
		g := graph.New()
		got, err := reprise.Eval(c.build(g.Input("x", array.Float64), g.Input("y", array.Float64)), array.Map{"x": array.Scalar(3.0), "y": array.Scalar(5.0)})
		if c.want == refused && (err == nil || !strings.Contains(err.Error(), "through a state or a row")) || c.want != refused && (err != nil || got.Float(0) != c.want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}

type scalarModel struct{ A, B *graph.Variable }

func newScalarModel() *scalarModel {
	return &scalarModel{graph.NewVariable(array.Scalar(0.0)), graph.NewVariable(array.Scalar(0.0))}
}

func (m *scalarModel) values() [2]float64 {
	return [2]float64{m.A.Value().Float(0), m.B.Value().Float(0)}
}

// loss has a gradient of −1 for each variable.
func (m *scalarModel) loss(g *graph.Graph) (hidden *graph.Node, loss nn.Loss) {
	hidden = nodes.Add(g.Read(m.A), g.Read(m.B))
	return hidden, nn.Average(nodes.Sub(g.Input("y", array.Float64), hidden), nil)
}

func TestLookingAtATrainingGraph(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	m, g := newScalarModel(), graph.New()
	hidden, loss := m.loss(g)
	mean := must(optim.New(m, optim.SGD{LR: 1}, optim.Options{})).Minimize(loss)
	for _, outputs := range []list{{mean}, {hidden, mean}, {loss.Sum}, {nodes.Sqrt(mean)}} {
		compiled(t, outputs, reprise.Options{})
	}
	if got, err := reprise.Eval(hidden, nil); err != nil || got.Float(0) != 0 || m.values() != [2]float64{} || log.Len() > 0 {
		t.Errorf("Eval gives %v, %v and leaves the weights at %v; the log is %q", got, err, m.values(), log.String())
	}
	if compiled(t, list{nodes.Abs(hidden)}, reprise.Options{}); !strings.Contains(log.String(), "OutputsOnly") && !toldOfInnerNode {
		t.Errorf("the log is %q", log.String())
	}
	toldOfInnerNode = true
	scanOnce(1, hidden, nil, func(s, _ *graph.Node) *graph.Node {
		if _, err := reprise.Eval(nodes.Sin(s), nil); err == nil || !strings.Contains(err.Error(), "nodes.Print") {
			t.Errorf("inside a body, Eval gives %v", err)
		}
		return s
	})
}

var toldOfInnerNode bool // for go test -count

func TestAFuncFollowsFreezes(t *testing.T) {
	m := newScalarModel()
	m.B.SetTrainable(false)
	updater, builds := must(optim.New(m, optim.Adam{LR: 1, Eps: 1e-300}, optim.Options{})), 0
	step := reprise.NewFunc(func(in graph.Inputs) list {
		builds++
		_, loss := m.loss(in.Graph())
		return list{updater.Minimize(loss)}
	}, reprise.FuncOptions{})
	// Adam moves by its rate under a constant gradient, but only if it counts each variable's steps rightly.
	for _, c := range []struct {
		a, b bool
		want [2]float64
	}{{true, false, [2]float64{1, 0}}, {true, false, [2]float64{2, 0}}, {true, true, [2]float64{3, 1}}, {false, true, [2]float64{3, 2}}} {
		m.A.SetTrainable(c.a)
		m.B.SetTrainable(c.b)
		_, err := step.Run(t.Context(), array.Map{"y": array.Scalar(0.0)})
		if got := m.values(); err != nil || math.Hypot(got[0]-c.want[0], got[1]-c.want[1]) > 1e-9 {
			t.Fatalf("got %v, %v; want %v", got, err, c.want)
		}
	}
	m.B.SetTrainable(false)
	if _, err := step.Run(t.Context(), array.Map{"y": array.Scalar(0.0)}); err == nil || !strings.Contains(err.Error(), "frozen") || builds != 4 {
		t.Errorf("with all frozen: %v, after %d builds", err, builds)
	}
}

func TestAKeyMadeInsideAFuncGoesOnAcrossShapes(t *testing.T) {
	noise := reprise.NewFunc(func(in graph.Inputs) list {
		nodes.DrawFrom(in.Graph(), nodes.NewRandomKey(7))
		return list{nodes.Uniform(in.Graph(), array.Float64, in.Get("x").Dim(0))}
	}, reprise.FuncOptions{CacheSize: 2})
	seen := map[float64]bool{}
	for _, length := range []int{1, 2, 1, 3, 2} {
		first := must(noise.Run(t.Context(), array.Map{"x": array.Zeros(array.Bool, length)}))[0].Float(0)
		if seen[first] {
			t.Errorf("%v was drawn twice", first)
		}
		seen[first] = true
	}
}

func TestNormsOutliveTheirSquares(t *testing.T) {
	for dtype, units := range map[array.DType][]float64{array.Float32: {1e20, 1e37, 1e-30}, array.Float64: {1e200, 1e-200}} {
		for _, unit := range units {
			m := newModel(0, dtype)
			// Only the first column is extreme.
			x := m.feed(array.Must(array.FromSlice([]float64{3 * unit, 3, 0, 4 * unit, 4, 0}, 2, 3)).As(dtype))
			units := m.feed(array.Vector(unit, 1, 1).As(dtype))
			lengths, rows := nodes.Norm(x, 0), nodes.Transpose(x)
			joint := nodes.Cast(nodes.JointNorm(nodes.Index(nodes.Index(x, 0, 0), 0, 0), nodes.Slice(nodes.Index(x, 0, 1), 0, 0, 1)), dtype)
			outputs := list{nodes.Div(lengths, units), autodiff.Grad(nodes.Sum(lengths), x)[0], nodes.Div(joint, nodes.Index(units, 0, 0))}
			want := [][]float64{{5, 5, 0}, {0.6, 0.6, 0, 0.8, 0.8, 0}, {5}}
			tiny := nodes.NormOptions{Eps: 1e-20}
			rms, a, b := nodes.RMSNorm(rows, nil, tiny), 0.6*math.Sqrt2, 0.8*math.Sqrt2
			slope := nodes.Slice(nodes.Mul(autodiff.Grad(nodes.Sum(rms), x)[0], units), 1, 0, 2)
			da, db := math.Sqrt2*(25-21)/125, math.Sqrt2*(25-28)/125
			if unit > 1 { // Below, epsilon decides.
				outputs = append(outputs, rms, nodes.LayerNorm(rows, nil, nil, tiny), slope)
				want = append(want, []float64{a, b, a, b, 0, 0}, []float64{-1, 1, -1, 1, 0, 0}, []float64{da, da, db, db})
			}
			if unit > 1 && dtype == array.Float32 {
				batch, _, _ := nodes.BatchNorm(x, nil, nil, tiny)
				outputs, want = append(outputs, batch), append(want, []float64{-1, -1, 0, 1, 1, 0})
			}
			for i, got := range must(compiled(t, outputs, reprise.Options{}).Run(t.Context(), m.inputs)) {
				if err := near.Array(array.Must(got.Reshape(-1)), array.Vector(want[i]...).As(dtype), 1); err != nil {
					t.Errorf("at %v in %v, output %d: %v", unit, dtype, i, err)
				}
			}
		}
	}
}

func TestClippingOutlivesItsSquares(t *testing.T) {
	model := &struct{ W *graph.Variable }{graph.ZeroVariable(array.Float32, 2)}
	grad := graph.New().Const(array.Vector[float32](3e20, 4e20))
	norm := must(optim.New(model, optim.SGD{LR: 1}, optim.Options{ClipNorm: 1})).Apply(list{grad}, nil)
	got := must(compiled(t, list{norm}, reprise.Options{}).Run(t.Context(), nil))[0].As(array.Float32)
	if err := near.All([]*array.Array{got, model.W.Value()}, []*array.Array{array.Scalar[float32](5e20), array.Vector[float32](-0.6, -0.8)}, 1); err != nil {
		t.Error(err)
	}
}

func TestCheckFiniteLetsMasksPass(t *testing.T) {
	m := newModel(1, array.Float32)
	q := m.input(2, 4, 3)
	y := nodes.Attention(q, q, q, nodes.AttentionOptions{Causal: true, Mask: nodes.Greater(m.input(4, 4), nodes.Like(q, -0.8))})
	second := autodiff.Grad(nodes.Sum(nodes.Square(autodiff.Grad(nodes.Sum(nodes.Square(y)), q)[0])), q)
	if _, err := compiled(t, second, reprise.Options{CheckFinite: true}).Run(t.Context(), m.inputs); err != nil {
		t.Error(err)
	}
	if _, err := compiled(t, list{nodes.Log(nodes.Sub(q, q))}, reprise.Options{CheckFinite: true}).Run(t.Context(), m.inputs); !errors.Is(err, reprise.ErrNotFinite) {
		t.Errorf("a new −∞ gives %v", err)
	}
}

func TestAMaskKeepsAMissingTargetOut(t *testing.T) {
	for name, loss := range map[string]func(prediction, target, mask *graph.Node) nn.Loss{
		"MSE": nn.MaskedMSE, "L1": nn.MaskedL1, "binary": nn.MaskedBinaryCrossEntropy,
		"Huber": func(p, target, mask *graph.Node) nn.Loss { return nn.MaskedHuber(p, target, mask, 0.5) },
		"KL": func(p, target, mask *graph.Node) nn.Loss {
			return nn.KL(nodes.Stack(1, p, nodes.Neg(p)), nodes.Stack(1, target, nodes.Shift(nodes.Neg(target), 1)), mask)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(0, array.Float64)
			p, target, kept := m.given(0.3, 2, -1), m.given(1, math.NaN(), 0.25), m.Const(array.Vector[int64](0, 2))
			without := loss(nodes.Gather(p, 0, kept), nodes.Gather(target, 0, kept), nil).Mean()
			want := m.evaluated(t, list{without, autodiff.Grad(without, p)[0]})
			for _, mask := range []*graph.Node{nodes.IsFinite(target), m.given(0.5, 0, 0.5)} {
				masked := loss(p, target, mask).Mean()
				m.gives(t, list{masked, autodiff.Grad(masked, p)[0]}, want[0].Float64s(), want[1].Float64s())
			}
		})
	}
}

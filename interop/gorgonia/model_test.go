package gorgonia_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	gg "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/exprmodel"
	"github.com/reprise-ml/reprise/interop/gorgonia"
)

func runTape(t *testing.T, g *gg.ExprGraph) {
	t.Helper()
	machine := gg.NewTapeMachine(g)
	defer machine.Close()
	if err := machine.RunAll(); err != nil {
		t.Fatal(err)
	}
}

func wantAgreement(t *testing.T, name string, got *array.Array, value gg.Value, tolerance float64) {
	t.Helper()
	dense, ok := value.(tensor.Tensor)
	if !ok {
		dense = tensor.New(tensor.FromScalar(value.Data()))
	}
	want := must(gorgonia.FromTensor(dense))
	if !slices.EqualFunc(got.Float64s(), want.Float64s(), func(a, b float64) bool { return math.Abs(a-b) <= tolerance*max(1, math.Abs(b)) }) {
		t.Errorf("%s: got %v, and Gorgonia %v", name, got, want)
	}
}

func withGradients(model *gorgonia.Model) *reprise.Func {
	return reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
		outputs := model.Build(in)
		var weights []*graph.Node
		for _, v := range model.Weights {
			weights = append(weights, in.Graph().Read(v))
		}
		return append(outputs, autodiff.Grad(outputs[0], weights...)...)
	}, reprise.FuncOptions{})
}

func TestModelsAgreeWithTheTapeMachine(t *testing.T) {
	for name, c := range map[string]struct {
		*exprmodel.Model
		compiled string // what the program must have
	}{
		"mlp":     {exprmodel.MLP(5, gg.Rectify, 7, 6, 4), "relu"},
		"convnet": {exprmodel.ConvNet(3, 8, []int{2, 3}, 5, 4), "conv"},
		"lstm":    {exprmodel.LSTM(3, 8, 5, 4, 6), "loop"},
	} {
		t.Run(name, func(t *testing.T) {
			step := withGradients(must(gorgonia.Import(gg.Nodes{c.Loss}, gorgonia.Options{Weights: c.Weights})))
			inputs := must(gorgonia.FromTensors(c.Tensors()))
			got := must(step.Run(t.Context(), inputs))
			var report strings.Builder
			if err := must(step.Program(inputs)).WriteReport(&report); err != nil || !strings.Contains(report.String(), c.compiled) || strings.Contains(report.String(), "gorgonia_do") {
				t.Errorf("want %q and nothing foreign in\n%s", c.compiled, report.String())
			}
			want := make([]gg.Value, len(got))
			for i, n := range append(gg.Nodes{c.Loss}, must(gg.Grad(c.Loss, c.Weights...))...) {
				gg.Read(n, &want[i])
			}
			runTape(t, c.Graph)
			for i := range got {
				wantAgreement(t, name, got[i], want[i], 1e-6)
			}
		})
	}
}

// leaves makes float64 nodes with distinct positive values.
type leaves struct {
	*gg.ExprGraph
	all gg.Nodes
}

func (l *leaves) add(shape ...int) *gg.Node {
	value := counting(shape...)
	for i, x := range value.Float64s() {
		value.Float64s()[i] = 1.3 + math.Sin(3*x+float64(len(l.all)))
	}
	l.all = append(l.all, gg.NodeFromAny(l.ExprGraph, value, gg.WithName(string(rune('a'+len(l.all))))))
	return l.all[len(l.all)-1]
}

func TestOpsAgreeWithTheTapeMachine(t *testing.T) {
	type build = func(l *leaves) (*gg.Node, error)
	cases := map[string]build{
		"comparison":        func(l *leaves) (*gg.Node, error) { return gg.Lt(l.add(2, 3), l.add(2, 3), true) },
		"bools":             func(l *leaves) (*gg.Node, error) { return gg.Gte(l.add(2, 3), l.add(2, 3), false) },
		"scalar first":      func(l *leaves) (*gg.Node, error) { return gg.Sub(gg.NewConstant(2.0), l.add(2, 3)) },
		"vector and column": func(l *leaves) (*gg.Node, error) { return gg.Sub(l.add(3), gg.Must(gg.Mul(l.add(3, 2), l.add(2)))) },
		"power":             func(l *leaves) (*gg.Node, error) { return gg.Pow(l.add(2, 3), l.add(2, 3)) },
		"vector by matrix":  func(l *leaves) (*gg.Node, error) { return gg.Mul(l.add(3), l.add(3, 2)) },
		"dot":               func(l *leaves) (*gg.Node, error) { return gg.Mul(l.add(3), l.add(3)) },
		"outer":             func(l *leaves) (*gg.Node, error) { return gg.OuterProd(l.add(3), l.add(2)) },
		"batched": func(l *leaves) (*gg.Node, error) {
			return gg.BatchedMatMul(l.add(2, 3, 4), l.add(2, 5, 4), false, true)
		},
		"max":                     func(l *leaves) (*gg.Node, error) { return gg.Max(l.add(2, 3), 1) },
		"mean":                    func(l *leaves) (*gg.Node, error) { return gg.Mean(l.add(2, 3, 4), 0, 2) },
		"softmax":                 func(l *leaves) (*gg.Node, error) { return gg.SoftMax(l.add(2, 3)) },
		"softmax of a column":     func(l *leaves) (*gg.Node, error) { return gg.SoftMax(l.add(3, 1)) },
		"log softmax of a column": func(l *leaves) (*gg.Node, error) { return gg.LogSoftMax(l.add(3, 1)) },
		"softmax across a column": func(l *leaves) (*gg.Node, error) { return gg.SoftMax(l.add(3, 1), 1) },
		"transpose":               func(l *leaves) (*gg.Node, error) { return gg.Transpose(l.add(2, 3, 4), 2, 0, 1) },
		"concat":                  func(l *leaves) (*gg.Node, error) { return gg.Concat(1, l.add(2, 3), l.add(2, 2)) },
		"slice":                   func(l *leaves) (*gg.Node, error) { return gg.Slice(l.add(3, 4, 5), gg.S(1), nil, gg.S(1, 4)) },
		"broadcast": func(l *leaves) (*gg.Node, error) {
			return gg.BroadcastHadamardDiv(l.add(3), l.add(3, 4), []byte{1}, nil)
		},
		"leaky":       func(l *leaves) (*gg.Node, error) { return gg.LeakyRelu(gg.Must(gg.Log(l.add(2, 3))), 0.1) },
		"global pool": func(l *leaves) (*gg.Node, error) { return gg.GlobalAveragePool2D(l.add(2, 3, 4, 4)) },
		"padded pool": func(l *leaves) (*gg.Node, error) {
			return gg.MaxPool2D(l.add(2, 2, 5, 6), tensor.Shape{3, 2}, []int{0, 1, 1, 0}, []int{1, 2})
		},
		"odd convolution": func(l *leaves) (*gg.Node, error) {
			return gg.Conv2d(l.add(2, 2, 7, 8), l.add(3, 2, 3, 2), tensor.Shape{3, 2}, []int{1, 0}, []int{2, 1}, []int{1, 2})
		},
		"through its own Do": func(l *leaves) (*gg.Node, error) { return gg.Upsample2D(l.add(1, 2, 2, 2), 2) },
	}
	for name, f := range map[string]func(*gg.Node) (*gg.Node, error){
		"abs": gg.Abs, "sign": gg.Sign, "ceil": gg.Ceil, "floor": gg.Floor, "sin": gg.Sin, "cos": gg.Cos, "exp": gg.Exp, "log2": gg.Log2,
		"neg": gg.Neg, "square": gg.Square, "sqrt": gg.Sqrt, "inverse": gg.Inverse, "inverse root": gg.InverseSqrt, "cube": gg.Cube,
		"log1p": gg.Log1p, "expm1": gg.Expm1, "softplus": gg.Softplus,
	} {
		cases[name] = func(l *leaves) (*gg.Node, error) { return f(l.add(2, 3)) }
	}
	for name, build := range cases {
		t.Run(name, func(t *testing.T) {
			l := &leaves{ExprGraph: gg.NewGraph()}
			y := must(build(l))
			model := must(gorgonia.Import(gg.Nodes{y}, gorgonia.Options{Constants: l.all}))
			got := must(reprise.NewFunc(model.Build, reprise.FuncOptions{}).Run(t.Context(), nil))[0]
			runTape(t, l.ExprGraph)
			wantAgreement(t, name, got, y.Value(), 1e-12)
		})
	}
}

func TestWriteBack(t *testing.T) {
	l := &leaves{ExprGraph: gg.NewGraph()}
	factor := gg.NodeFromAny(l.ExprGraph, 1.0, gg.WithName("factor"))
	y := gg.Must(gg.Mul(gg.Must(gg.Sum(l.add(2))), factor))
	model := must(gorgonia.Import(gg.Nodes{y}, gorgonia.Options{Weights: append(l.all, factor)}))
	if err := graph.Restore(model.Weights, []*array.Array{array.Vector(3.0, 4), array.Scalar(10.0)}); err != nil {
		t.Fatal(err)
	}
	if err := model.WriteBack(); err != nil {
		t.Fatal(err)
	}
	runTape(t, l.ExprGraph)
	wantAgreement(t, "y", array.Scalar(70.0), y.Value(), 0)
}

func TestWeightsMayBeReplaced(t *testing.T) {
	l := &leaves{ExprGraph: gg.NewGraph()}
	model := must(gorgonia.Import(gg.Nodes{gg.Must(gg.Sum(l.add(2)))}, gorgonia.Options{Weights: l.all}))
	run := func() ([]*array.Array, error) {
		return reprise.NewFunc(model.Build, reprise.FuncOptions{}).Run(t.Context(), nil)
	}
	model.Weights[0] = graph.NewVariable(array.Vector(3.0, 4))
	wantAgreement(t, "sum", must(run())[0], gg.NewF64(7), 0)

	for _, misfit := range [][]*graph.Variable{nil, {nil}, {graph.NewVariable(array.Vector[float32](3, 4))}} {
		model.Weights = misfit
		_, err := run()
		for _, err := range []error{err, model.WriteBack()} {
			if err == nil || !strings.Contains(err.Error(), "Weights") {
				t.Errorf("%v gave the error %v", misfit, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	l := &leaves{ExprGraph: gg.NewGraph()}
	image := l.add(1, 2, 2, 2)
	noisy := gg.Must(gg.Add(image, gg.GaussianRandomNode(l.ExprGraph, tensor.Float64, 0, 1, 1, 2, 2, 2)))
	upsampled := gg.Must(gg.Sum(gg.Must(gg.Upsample2D(image, 2))))
	unset := gg.NewVector(l.ExprGraph, tensor.Float64, gg.WithShape(2), gg.WithName("unset"))
	for want, c := range map[string]struct {
		output  *gg.Node
		weights gg.Nodes
	}{
		"randomOp":                 {noisy, l.all},
		"upsampleOp":               {upsampled, l.all},
		`"unset": it has no value`: {unset, gg.Nodes{unset}},
		"is not a leaf":            {upsampled, gg.Nodes{upsampled}},
		`no input named "a"`:       {upsampled, nil},
		"must be float64[2]":       {unset, nil},
		"no nil node":              {nil, nil},
	} {
		model, err := gorgonia.Import(gg.Nodes{c.output}, gorgonia.Options{Weights: c.weights})
		if err == nil {
			_, err = withGradients(model).Program(array.Map{"unset": array.Vector(1.0)})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

package onnx_test

import (
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx"
	"github.com/reprise-ml/reprise/weights"
)

// exported lists the models of testdata/export.py, with the ops that each must become.
var exported = map[string]map[string]int{
	"mlp":        {"matmul": 3},
	"convnet":    {"conv": 6},
	"bilstm":     {"gather": 0},
	"encoder":    {"attention": 2, "layer_norm": 4, "gelu": 2, "softmax": 0, "erf": 0, "sqrt": 0, "mul": 0, "concat": 0},
	"gpt":        {"attention": 3, "layer_norm": 7, "gelu_tanh": 3, "tanh": 0, "where": 0, "not": 0, "concat": 0},
	"gpt_folded": {"attention": 2, "layer_norm": 5, "gelu_tanh": 2, "where": 0, "mul": 0, "concat": 0},
}

func loadExported(t *testing.T, name string) (*onnx.Model, array.Map) {
	t.Helper()
	model, err := onnx.Load(t.Context(), "testdata/"+name+".onnx", onnx.Options{})
	check(t, err)
	answers, err := weights.ReadFile("testdata/" + name + ".safetensors")
	check(t, err)
	return model, answers.Arrays
}

func TestExportedModelsGivePyTorchsOutputsAndGradients(t *testing.T) {
	for name := range exported {
		t.Run(name, func(t *testing.T) {
			model, want := loadExported(t, name)
			g := graph.New()
			x := g.Input("x", want["x"].DType(), want["x"].Shape()...)
			y := model.Forward(x)
			names, targets := []string{"y"}, []*graph.Node{}
			for key := range want {
				switch value, isGradient := strings.CutPrefix(key, "grad."); {
				case isGradient && value == "x":
					names, targets = append(names, key), append(targets, x)
				case isGradient:
					names, targets = append(names, key), append(targets, g.Read(model.Parameters[value]))
				}
			}
			if name != "gpt_folded" && len(targets) < len(model.Parameters) {
				t.Errorf("there are %d parameters, and PyTorch has gradients for %d values", len(model.Parameters), len(targets))
			}
			gradients := autodiff.Grad(nodes.Sum(nodes.Mul(y, g.Const(want["dy"]))), targets...)
			program, err := reprise.Compile(append([]*graph.Node{y}, gradients...), reprise.Options{Verify: true})
			check(t, err)
			got, err := program.Run(t.Context(), want)
			check(t, err)
			for i, key := range names {
				if err := near.Array(got[i], want[key], 1); err != nil {
					t.Errorf("%s: %v", key, err)
				}
			}
		})
	}
}

func TestAQuantizedImportComputesWithItsRoundedWeights(t *testing.T) {
	model, answers := loadExported(t, "gpt")
	check(t, nn.Quantize(model, nn.QuantizeOptions{ExactActivations: true}))
	plain, _ := loadExported(t, "gpt")
	for name, v := range model.Parameters {
		rounded, err := reprise.Eval(graph.New().Read(v), nil)
		check(t, err)
		check(t, plain.Parameters[name].Set(rounded))
	}
	inputs := array.Map{"x": answers["x"]}
	got, err := model.Run(t.Context(), inputs)
	check(t, err)
	want, err := plain.Run(t.Context(), inputs)
	check(t, err)
	check(t, near.All(got, want, 1))
	if near.Array(got[0], answers["y"], 1) == nil {
		t.Error("quantizing changed nothing")
	}
}

func TestExportedModelsReachTheFusedOps(t *testing.T) {
	for name, want := range exported {
		model, answers := loadExported(t, name)
		y := model.Forward(graph.New().Input("x", answers["x"].DType(), answers["x"].Shape()...))
		got := countOps(y)
		for op, count := range want {
			if graph.Lookup(op) == nil || got[op] != count {
				t.Errorf("%s has %d of %s, want %d", name, got[op], op, count)
			}
		}
		for _, n := range graph.Ancestors(y) {
			if n.Op().Name == "attention" && len(n.Inputs()) != 3 {
				t.Errorf("%s: an attention has a mask, where it should be causal or plain", name)
			}
		}
	}
}

func TestOneModelServesAnyBatchAndLength(t *testing.T) {
	model, want := loadExported(t, "gpt")
	// A causal model gives the start of a sequence the same outputs, whatever follows.
	for _, length := range []int{1, 4, 6, 1} {
		ids := array.Must(array.FromSlice(array.Data[int64](want["x"])[:length], 1, length))
		logits := array.Must(array.FromSlice(array.Data[float32](want["y"])[:length*11], 1, length, 11))
		got, err := model.Run(t.Context(), array.Map{"x": ids})
		check(t, err)
		check(t, near.Array(got[0], logits, 1))
	}
}

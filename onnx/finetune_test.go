package onnx_test

import (
	"bytes"
	"errors"
	"log/slog"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/onnx"
)

func twoRows(values ...float32) *array.Array {
	return array.Must(array.FromSlice(values, 2, len(values)/2))
}

func names(variables map[string]*graph.Variable) string {
	return strings.Join(slices.Sorted(maps.Keys(variables)), " ")
}

// trainOn runs a model's forward pass in a graph for training.
func trainOn(t *testing.T, model *onnx.Model, x *array.Array) {
	t.Helper()
	_, err := eval.Run([]*graph.Node{model.Forward(graph.NewWithMode(graph.Training).Const(x))}, nil)
	check(t, err)
}

func TestTrainingTracksTheStatisticsOfBatchNorms(t *testing.T) {
	file := modelOf(input("x", floatType, "n 1"), output("y"),
		initializer("w", floats(1)), initializer("b", floats(0)), initializer("mean", floats(0)), initializer("var", floats(7)),
		initializer("ratio", array.Scalar[float32](0)), initializer("training", array.Scalar(true)),
		node("n m v = BatchNormalization x w b mean var",
			attribute("training_mode", integer(3, 1)), attribute("momentum", float(0.5)), attribute("epsilon", float(0))),
		node("y = Dropout n ratio training"))
	x := twoRows(3, 5)
	for inference, want := range map[bool]*array.Array{false: twoRows(-1, 1), true: twoRows(0.5, 1.5)} {
		model, err := onnx.Parse(t.Context(), file, onnx.Options{Inference: inference})
		check(t, err)
		trainOn(t, model, x)
		wantOutput(t, model, array.Map{"x": x}, want)
		if mean, variance := model.Buffers["mean"].Value(), model.Buffers["var"].Value(); !mean.Equal(floats(2)) || !variance.Equal(floats(4)) {
			t.Errorf("the statistics are %v and %v, want 2 and 4", mean, variance)
		}
		path := filepath.Join(t.TempDir(), "trained.onnx")
		check(t, model.Export(t.Context(), path, array.Map{"x": x}))
		again, err := onnx.Load(t.Context(), path, onnx.Options{})
		check(t, err)
		wantOutput(t, again, array.Map{"x": x}, want)
	}
}

func TestNumbersOfFormulasAreNotTrained(t *testing.T) {
	x, y, w := input("x", floatType, "2 2"), output("y"), initializer("w", twoRows(1, 2, 3, 4))
	sin, cos := float32(math.Sin(1)), float32(math.Cos(1))
	for name, test := range map[string]struct {
		graph               []fields
		parameters, buffers string
	}{
		"a scale of queries": {[]fields{initializer("s", floats(0.7)), node("p = MatMul x w"), node("q = Mul p s"), node("scores = MatMul q x"), node("y = Softmax scores")}, "w", "s"},
		"a scale of scores":  {[]fields{initializer("s", floats(8)), node("p = MatMul x w"), node("q = Div p s"), node("m = Add q x"), node("y = Softmax m")}, "w", "s"},
		"a gate and a bias":  {[]fields{initializer("s", floats(0)), initializer("b", floats(1)), node("p = MatMul x w"), node("q = Mul p s"), node("y = Add q b")}, "b s w", ""},
		"frequencies":        {[]fields{initializer("f", floats(1, 0.1)), node("a = Mul x f"), node("s = Sin a"), node("c = Cos a"), node("y = Sum s c w")}, "w", "f"},
		"a learned phase":    {[]fields{initializer("f", floats(1, 0.1)), node("p = MatMul x w"), node("a = Mul p f"), node("s = Sin a"), node("c = Cos a"), node("y = Add s c")}, "f w", ""},
		"a sine layer":       {[]fields{initializer("f", floats(1, 0.1)), node("a = Mul x f"), node("s = Sin a"), node("y = Add s w")}, "f w", ""},
		"rotary tables":      {[]fields{initializer("c", twoRows(1, 1, cos, cos)), initializer("s", twoRows(0, 0, sin, sin)), node("y = Sum x c s w")}, "w", "c s"},
		"positions":          {[]fields{initializer("p", twoRows(0, 1, sin, cos)), node("y = Sum x p w")}, "w", "p"},
		"fresh weights":      {[]fields{initializer("g", twoRows(1, 1, 1, 1)), initializer("b", twoRows(0, 0, 0, 0)), initializer("i", twoRows(1, 0, 0, 1)), node("y = Sum x g b i w")}, "b g i w", ""},
	} {
		file := modelOf(append(test.graph, x, y, w)...)
		if model := parse(t, file); names(model.Parameters) != test.parameters || names(model.Buffers) != test.buffers {
			t.Errorf("%s: the parameters are %q and the buffers %q", name, names(model.Parameters), names(model.Buffers))
		}
		model, err := onnx.Parse(t.Context(), file, onnx.Options{IsVariable: func(string) bool { return true }})
		if check(t, err); len(model.Buffers) > 0 {
			t.Errorf("%s: %s cannot be asked to learn", name, names(model.Buffers))
		}
	}
}

func TestMergedWeightsAreUntied(t *testing.T) {
	file := modelOf(input("x", floatType, "2"), output("y"), initializer("gain", floats(1, 1)), initializer("bias", floats(0, 0)), initializer("tied", floats(1, 2)),
		node("second = Identity gain"), node("a = Mul x gain"), node("b = Add a bias"), node("c = Mul b second"), node("y = Sum c bias tied tied"))
	for want, untie := range map[string]func(string) bool{
		"bias gain second tied":        nil,
		"bias bias.1 gain second tied": func(name string) bool { return name != "tied" },
		"bias gain tied":               func(string) bool { return false },
	} {
		var warnings bytes.Buffer
		model, err := onnx.Parse(t.Context(), file, onnx.Options{Untie: untie, Logger: slog.New(slog.NewTextHandler(&warnings, nil))})
		check(t, err)
		wantOutput(t, model, array.Map{"x": floats(1, 1)}, floats(3, 5))
		if names(model.Parameters) != want || warnings.Len() > 0 {
			t.Errorf("the parameters are %q, want %q; inference warns %q", names(model.Parameters), want, &warnings)
		}
		if second := model.Parameters["second"]; second != nil {
			check(t, model.Parameters["gain"].Set(floats(2, 2)))
			check(t, second.Set(floats(3, 3)))
			wantOutput(t, model, array.Map{"x": floats(1, 1)}, floats(8, 10))
		}
		trainOn(t, model, floats(1, 1))
		trainOn(t, model, floats(1, 1))
		if warned := strings.Count(warnings.String(), `Options.Untie to give each a copy, or to keep them so" weights=[bias]`) == 1; warned != (untie == nil) {
			t.Errorf("%s: training warns %q", want, &warnings)
		}
	}
}

func TestAMaskOfFloat16IsNotTrainedWhateverItsRank(t *testing.T) {
	const least = -65504
	model := parse(t, modelOf(input("x", floatType, "2 2"), output("y"), initializer("bias", floats(0, -1).As(array.Float16)),
		initializer("row", floats(0, least).As(array.Float16)), initializer("column", twoRows(0, least).As(array.Float16)), node("y = Sum x bias row column")))
	if got := names(model.Parameters); got != "bias" {
		t.Errorf("the parameters are %s", got)
	}
}

func TestWeightsOf16BitsStaySoUntilTheyAreToBeTrained(t *testing.T) {
	x, w := exporttest.Ramp(array.Float32, 1, 1, 16, 20, 20), exporttest.Ramp(array.Float32, 0.1, 16, 16, 3, 3)
	for _, dtype := range []array.DType{array.Float16, array.BFloat16} {
		file := modelOf(input("x", floatType, "1 16 20 20"), output("y"), initializer("w", w.As(dtype)),
			initializer("m", exporttest.Ramp(array.Float32, 0.2, 18, 2).As(dtype)), initializer("b", floats(1, 2).As(dtype)),
			initializer("mask", twoRows(0, float32(math.Inf(-1))).As(dtype)), initializer("first", ints(0)),
			node("c = Conv x w"), node("p = MatMul c m"), node("row = Gather mask first"), node("y = Sum p b row"))
		wide, err := onnx.Parse(t.Context(), file, onnx.Options{IsVariable: func(string) bool { return true }})
		check(t, err)
		want, err := wide.Run(t.Context(), array.Map{"x": x})
		check(t, err)
		for _, thaws := range []bool{false, true} {
			var warnings bytes.Buffer
			model, err := onnx.Parse(t.Context(), file, onnx.Options{Logger: slog.New(slog.NewTextHandler(&warnings, nil))})
			check(t, err)
			if names(model.Parameters) != "b m w" || model.Parameters["w"].Type().DType != dtype || !model.Parameters["b"].Trainable() || !wide.Parameters["w"].Trainable() {
				t.Errorf("%v: the parameters are %v, and with IsVariable %v", dtype, model.Parameters, wide.Parameters)
			}
			if thaws {
				check(t, errors.Join(nn.Convert(model, array.Float32), nn.Unfreeze(model)))
			}
			got, err := model.Run(t.Context(), array.Map{"x": x})
			check(t, err)
			check(t, near.Array(got[0], want[0], 1))
			trainOn(t, model, x)
			if strings.Contains(warnings.String(), "nn.Unfreeze(model) first\" weights=2") == thaws || model.Parameters["w"].Trainable() != thaws {
				t.Errorf("%v, thawed %v: training warns %q", dtype, thaws, &warnings)
			}
		}
	}
}

package onnx_test

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx"
)

func bytesOf(values []uint8, shape ...int) *array.Array {
	return array.Must(array.FromSlice(values, shape...))
}

func TestProgramsShareThePreparedWeights(t *testing.T) {
	model := parse(t, modelOf(input("x", uint8Type, "n 2"), initializer("w", bytesOf([]uint8{1, 2, 3, 255}, 2, 2)), output("y"), node("y = MatMulInteger x w")))
	prepared := map[*array.Array]bool{}
	for rows := range 3 {
		g := graph.New()
		for _, n := range graph.Ancestors(model.Build(g, map[string]*graph.Node{"x": g.Input("x", array.Uint8, rows, 2)})...) {
			if n.DType() == array.Int8 {
				prepared[n.Constant()] = true
			}
		}
		check(t, g.Err())
	}
	if len(prepared) != 1 || prepared[nil] {
		t.Errorf("three graphs read the int8 matrices %v", prepared)
	}
}

func TestOtherWeightsArePreparedAgain(t *testing.T) {
	model := parse(t, modelOf(input("x", uint8Type, "2"), input("w", uint8Type, "2 1"), output("y"), node("y = MatMulInteger x w")))
	for _, last := range []uint8{4, 200} {
		g := graph.New()
		y := model.Build(g, map[string]*graph.Node{"x": g.Input("x", array.Uint8, 2), "w": g.Const(bytesOf([]uint8{3, last}, 2, 1))})
		got, err := eval.Run(y, array.Map{"x": array.Vector[uint8](1, 255)})
		if want := array.Vector(3 + 255*int32(last)); err != nil || !got[0].Equal(want) {
			t.Errorf("got %v and the error %v, want %v", got, err, want)
		}
	}
}

func TestScalesAreNotTrained(t *testing.T) {
	for name, files := range readNodeTests(t, quantizedCases) {
		model, err := onnx.Parse(t.Context(), files["model.onnx"], onnx.Options{})
		check(t, err)
		for parameter := range model.Parameters {
			if parameter != "b" {
				t.Errorf("%s trains %s", name, parameter)
			}
		}
	}
}

func TestGradientsPassWeightsOfFourBits(t *testing.T) {
	files := readNodeTests(t, quantizedCases)["dequantize+1"]
	model, err := onnx.Parse(t.Context(), files["model.onnx"], onnx.Options{})
	check(t, err)
	g, inputs := graph.New(), files.inputs(t)
	given := model.Placeholders(g, inputs)
	x, y := given["x"], model.Build(g, given)[0]
	// The model is linear, so the gradient gives back the sum of all but the bias.
	linear := nodes.Sum(nodes.Sub(y, g.Read(model.Parameters["b"])))
	got, err := eval.Run([]*graph.Node{nodes.Sum(nodes.Mul(x, autodiff.Grad(linear, x)[0])), linear}, inputs)
	check(t, err)
	if !allClose(got[0], got[1], 1e-5) {
		t.Errorf("got %v, want %v", got[0], got[1])
	}
}

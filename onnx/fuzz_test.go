package onnx_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/onnx"
)

// tryModel imports and runs a file, and fails on a panic, also on one that was turned into an error.
func tryModel(t *testing.T, data []byte) {
	t.Helper()
	const maxBytes = 1 << 16
	model, err := onnx.Parse(t.Context(), data, onnx.Options{MaxBytes: maxBytes})
	if err != nil {
		return
	}
	inputs := array.Map{}
	for _, in := range model.Inputs() {
		var shape array.Shape
		for _, dim := range in.Shape {
			shape = append(shape, max(dim.Length, -dim.Length))
		}
		if in.DType == array.Invalid || shape.Check() != nil || shape.Size() > maxBytes {
			return
		}
		a := array.Zeros(in.DType, shape...)
		for i := 0; i < a.Size() && in.DType != array.String; i++ {
			a.SetFloat(i, float64(1-i%2))
		}
		inputs[in.Name] = a
	}
	// Padding and products can take much memory and time on the way to a small result.
	g := graph.New()
	for _, n := range graph.Ancestors(model.Build(g, model.Placeholders(g, inputs))...) {
		if n.Type().Bytes() > 16*maxBytes || n.Op().Cost != nil && n.Op().Cost(n) > 1e7 {
			return
		}
	}
	if _, err := model.Run(t.Context(), inputs); err != nil && strings.Contains(err.Error(), "panic") {
		t.Errorf("%v\nin the model %q", err, data)
	}
}

func seedModels(t testing.TB) (models [][]byte) {
	t.Helper()
	tests := readNodeTests(t, operatorCases)
	for _, family := range []string{"fused", "ml", "quantized", "rare"} {
		maps.Copy(tests, readNodeTests(t, "testdata/operators_"+family+".tar.gz"))
	}
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		if name != "RNN_long" {
			models = append(models, tests[name]["model.onnx"])
		}
	}
	return models
}

func FuzzImport(f *testing.F) {
	for _, data := range seedModels(f) {
		f.Add(data)
	}
	mlp, err := os.ReadFile("testdata/mlp.onnx")
	check(f, err)
	f.Add(mlp)
	f.Add(slices.Concat(modelOf(input("x", floatType, "2"), output("y"), node("y = f.A x")), function("r = A a", statement("r = Relu a"))))
	f.Fuzz(tryModel)
}

// Small numbers in the place of others keep the encoding whole, and change types, lengths and attributes.
func TestAlteredModelsDoNotPanic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, original := range seedModels(t) {
		var numbers []int
		for i := range len(original) - 1 {
			if tag := original[i]; slices.Contains([]byte{1 << 3, 3 << 3, 8 << 3}, tag) && original[i+1] < 16 {
				numbers = append(numbers, i+1)
			}
		}
		for range 4 {
			data := bytes.Clone(original)
			for range 1 + rng.IntN(2) {
				data[numbers[rng.IntN(len(numbers))]] = byte(rng.IntN(10))
			}
			tryModel(t, data)
		}
	}
}

func TestOperatorsSurviveRandomOperands(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, name := range onnx.OperatorNames() {
		inputs, attributes := onnx.Signature(name)
		for range 12 {
			line, graph := "y = "+name, output("y")
			if rng.IntN(5) == 0 {
				line = "y second = " + name
			}
			for i := range inputs - rng.IntN(2)*rng.IntN(inputs+1) {
				operand := fmt.Sprint("x", i)
				line, graph = line+" "+operand, append(graph, initializer(operand, randomOperand(rng))...)
			}
			var given []fields
			for _, a := range attributes {
				if rng.IntN(len(attributes)+1) < 2 {
					given = append(given, attribute(a, randomAttribute(rng)))
				}
			}
			tryModel(t, modelOf(graph, node(line, given...)))
		}
	}
}

func randomInt(rng *rand.Rand) int {
	if rng.IntN(8) == 0 {
		return []int{math.MinInt64, math.MaxInt64, 1 << 32, -1 << 32, 1 << 62}[rng.IntN(5)]
	}
	return rng.IntN(6) - 2
}

func randomOperand(rng *rand.Rand) *array.Array {
	shape := make([]int, []int{0, 1, 1, 1, 2, 3, 3, 4}[rng.IntN(8)])
	for i := range shape {
		shape[i] = []int{0, 1, 1, 2, 2, 2}[rng.IntN(6)]
	}
	a := array.Zeros([]array.DType{array.Float32, array.Float32, array.Int64, array.Int64, array.Bool, array.Uint8}[rng.IntN(6)], shape...)
	for i := range a.Size() {
		if v := randomInt(rng); a.DType() == array.Int64 {
			array.Data[int64](a)[i] = int64(v)
		} else {
			a.SetFloat(i, float64(v))
		}
	}
	return a
}

func randomAttribute(rng *rand.Rand) fields {
	switch rng.IntN(8) {
	case 0:
		return float(float32(randomInt(rng)))
	case 1:
		return text(4, []string{"SAME_UPPER", "reflect", "wrap", "max", "reverse", "ii->i"}[rng.IntN(6)])
	case 2:
		return integer(8, randomInt(rng), randomInt(rng))
	}
	return integer(3, randomInt(rng))
}

package onnx_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx"
)

func parse(t *testing.T, file fields) *onnx.Model {
	t.Helper()
	model, err := onnx.Parse(t.Context(), file, onnx.Options{})
	check(t, err)
	return model
}

func wantOutput(t *testing.T, model *onnx.Model, inputs array.Map, want *array.Array) {
	t.Helper()
	if got, err := model.Run(t.Context(), inputs); err != nil || !got[0].Equal(want) {
		t.Errorf("got %v and the error %v, want %v", got, err, want)
	}
}

func TestInputsAreChecked(t *testing.T) {
	model := parse(t, modelOf(input("a", floatType, "n"), input("b", floatType, "n"), input("c", floatType, "1"), initializer("c", floats(10)),
		output("y"), node("y = Add s c"), node("s = Add a b")))
	if got := fmt.Sprint(model.Inputs()); got != "[a float32[n] b float32[n]]" {
		t.Errorf("the inputs are %s", got)
	}
	wantOutput(t, model, array.Map{"a": floats(1, 2), "b": floats(3, 4)}, floats(14, 16))
	wantOutput(t, model, array.Map{"a": floats(1), "b": floats(3), "c": floats(0)}, floats(4))
	for want, inputs := range map[string]array.Map{
		"but n is already 2":      {"a": floats(1, 2), "b": floats(3)},
		"is given int64[1]":       {"a": ints(1), "b": floats(3)},
		"takes c float32[1], and": {"a": floats(1), "b": floats(3), "c": floats(1, 2)},
		`"b" is missing`:          {"a": floats(1)},
		`no input "d"`:            {"a": floats(1), "b": floats(3), "d": floats(1)},
		`"b" is nil`:              {"a": floats(1), "b": nil},
	} {
		_, err := model.Run(t.Context(), inputs)
		wantError(t, err, nil, want)
	}
	wantError(t, model.Forward(graph.New().Input("x", array.Float32, 1)).Graph().Err(), nil, "use Build")
}

func TestInputsThatDecideShapesAreSpecialized(t *testing.T) {
	model := parse(t, modelOf(input("x", floatType, "n"), input("count", int64Type, "1"), output("y"),
		node("length = Shape x"), node("repeats = Mul count length"), node("y = Tile x repeats")))
	if in := model.Inputs(); in[0].DecidesShape || !in[1].DecidesShape {
		t.Errorf("the inputs are %#v", in)
	}
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() {
			count := ints(0) // one array, whose element changes
			for i := range 40 {
				count.SetFloat(0, float64(i))
				wantOutput(t, model, array.Map{"x": floats(7), "count": count}, floats(slices.Repeat([]float32{7}, i)...))
			}
		})
	}
	runs.Wait()
	first, _ := model.Program(array.Map{"x": floats(1), "count": ints(2)})
	if again, _ := model.Program(array.Map{"x": floats(2), "count": ints(2)}); first != again {
		t.Error("equal shapes and counts were compiled twice")
	}
	_, err := model.Run(t.Context(), array.Map{"x": floats(1)})
	wantError(t, err, nil, `"count" is missing`)
	g := graph.New()
	model.Build(g, map[string]*graph.Node{"x": g.Input("x", array.Float32, 1), "count": g.Input("count", array.Int64, 1)})
	wantError(t, g.Err(), nil, "must be a constant")
}

func TestFunctionsAreInlined(t *testing.T) {
	refer := func(name, to string) fields { return attribute(name, text(21, to)) }
	model := parse(t, slices.Concat(
		modelOf(input("x", floatType, "2"), output("y"), initializer("top", array.Scalar[float32](3)),
			node("a = f.Outer x", attribute("slope", float(0.25))), node("b = f.Outer x top"), node("y = Concat a b", attribute("axis", integer(3, 0)))),
		function("y = Outer x high", statement("a = f.Leaky x", refer("leak", "slope")), statement("y = Clip a", text(1, ""), text(1, "high"))),
		function("y = Leaky x", message(11, text(1, "leak"), float(0.5)), statement("y = LeakyRelu x", refer("alpha", "leak"))),
	))
	wantOutput(t, model, array.Map{"x": floats(-4, 8)}, floats(-1, 8, -2, 3))
}

func TestUsersImporters(t *testing.T) {
	file := modelOf(input("x", floatType, "2"), input("n", int64Type, "1"), output("y"), node("y = my.Repeat x n", attribute("gain", float(2))))
	run := func(importer onnx.Importer) ([]*array.Array, error) {
		model, err := onnx.Parse(t.Context(), file, onnx.Options{Importers: map[string]onnx.Importer{"my.Repeat": importer}})
		if err != nil {
			return nil, err
		}
		return model.Run(t.Context(), array.Map{"x": floats(1, 2), "n": ints(2)})
	}
	type build = func(n *onnx.Node) []*graph.Node
	repeat := func(n *onnx.Node) []*graph.Node {
		return []*graph.Node{nodes.Tile(nodes.Scale(n.Input(0), n.Float("gain", 1)), int(n.Constant(1).Float(0)))}
	}
	if got, err := run(onnx.Importer{Build: repeat, Constants: []int{1}}); err != nil || !got[0].Equal(floats(2, 4, 2, 4)) {
		t.Errorf("got %v and the error %v", got, err)
	}
	for want, faulty := range map[string]build{
		"Importer.Constants does not list it":      repeat,
		"no Build function":                        nil,
		"the operator gives 0":                     func(*onnx.Node) []*graph.Node { return nil },
		"output 0 is nil":                          func(*onnx.Node) []*graph.Node { return []*graph.Node{nil} },
		"panicked: oh":                             func(*onnx.Node) []*graph.Node { panic("oh") },
		"gain is not of type int":                  func(n *onnx.Node) []*graph.Node { return []*graph.Node{nodes.Tile(n.Input(0), n.Int("gain", 1))} },
		"my.Repeat(float32[2], int64[1]) in y: no": func(n *onnx.Node) []*graph.Node { return []*graph.Node{n.Fail(errors.New("no"))} },
	} {
		_, err := run(onnx.Importer{Build: faulty})
		wantError(t, err, nil, want)
	}
}

func TestWhichInitializersAreVariables(t *testing.T) {
	one := floats(1)
	file := modelOf(input("x", floatType, "1 1"), output("y"),
		initializer("w", one), initializer("b", one), initializer("mean", one), initializer("var", one), initializer("unused", one),
		initializer("threshold", one), initializer("scalar", array.Scalar[float32](2)), initializer("ratio", floats(0.5)), initializer("mask", floats(-1e30)),
		node("alias = Identity var"), node("n = BatchNormalization x w b mean alias"), node("d = Dropout n ratio"),
		node("above = Greater x threshold"), node("masked = Add d mask"), node("y = Where above masked scalar"))
	model := parse(t, file)
	vars, err := nn.Variables(model)
	check(t, err)
	var got []string
	for _, v := range vars {
		got = append(got, fmt.Sprint(v.Name, " ", v.Kind == nn.Buffer, " ", v.Variable.Trainable()))
	}
	if want := []string{"b false true", "w false true", "mean true false", "var true false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	wantOutput(t, model, array.Map{"x": array.Must(floats(0).Reshape(1, 1))}, array.Must(floats(2).Reshape(1, 1)))

	model, err = onnx.Parse(t.Context(), file, onnx.Options{IsVariable: func(name string) bool { return name != "b" }})
	check(t, err)
	if got := slices.Sorted(maps.Keys(model.Parameters)); !slices.Equal(got, []string{"mask", "scalar", "threshold", "w"}) {
		t.Errorf("with IsVariable the parameters are %q", got)
	}
}

func TestProgramsSeeChangedWeights(t *testing.T) {
	model := parse(t, modelOf(output("y"), initializer("w", floats(1)), node("y = Neg w")))
	wantOutput(t, model, nil, floats(-1))
	check(t, model.Parameters["w"].Set(floats(5)))
	wantOutput(t, model, nil, floats(-5))
}

// A user may well run a model of 16 bits first, and convert it only when training has warned.
func TestRunsSeeReplacedVariables(t *testing.T) {
	start := slices.Concat(input("go", boolType, "1"), output("y"), initializer("w", twoRows(1, 2).As(array.Float16)), initializer("mask", array.Vector(false, true)))
	pick := slices.Concat(node("wide = Cast w", attribute("to", integer(3, floatType))), node("picked = Compress wide mask"))
	differing := slices.Concat(node("stay = Not go"), node("y = If stay",
		subgraph("then_branch", node("none = Constant", attribute("value", message(5, tensor("", floats())))), output("none")),
		subgraph("else_branch", pick, output("picked"))))
	for _, rest := range []fields{slices.Concat(pick, node("y = Identity picked")), differing} {
		model, inputs := parse(t, modelOf(start, rest)), array.Map{"go": array.Vector(true)}
		wantOutput(t, model, inputs, floats(2))
		check(t, nn.Convert(model, array.Float32))
		check(t, model.Parameters["w"].Set(twoRows(3, 4)))
		wantOutput(t, model, inputs, floats(4))
	}
}

func TestFoldingLeavesTheGraphsAssignmentsAlone(t *testing.T) {
	g, counter := graph.New(), graph.NewVariable(floats(0))
	g.Assign(counter, nodes.Shift(g.Read(counter), 1))
	y := parse(t, modelOf(output("y"), initializer("n", ints(3)), node("y = Mul n n"))).Build(g, nil)[0]
	if !y.Constant().Equal(ints(9)) || !counter.Value().Equal(floats(0)) {
		t.Errorf("the output is %v, and the counter %v", y, counter.Value())
	}
}

func TestDropoutInTrainingMode(t *testing.T) {
	model := parse(t, modelOf(input("x", floatType, "n"), output("y"), output("mask"),
		initializer("ratio", array.Scalar[float32](0.75)), initializer("training", array.Scalar(true)), node("y mask = Dropout x ratio training")))
	_, err := model.Run(t.Context(), array.Map{"x": floats(1)})
	wantError(t, err, errors.ErrUnsupported, "training mode")

	g := graph.NewWithMode(graph.Training)
	nodes.DrawFrom(g, nodes.NewRandomKey(1))
	got, err := eval.Run(model.Build(g, map[string]*graph.Node{"x": nodes.Full(g, 1, array.Float32, 1000)}), nil)
	check(t, err)
	kept := 0.0
	for i := range got[0].Size() {
		if kept += got[1].Float(i); got[0].Float(i) != 4*got[1].Float(i) {
			t.Fatalf("element %d is %v, and its mask %v", i, got[0].Float(i), got[1].Float(i))
		}
	}
	if kept < 200 || kept > 300 {
		t.Errorf("%v of 1000 were kept", kept)
	}
}

func TestTheStepsOfAModelAreNotTakenForALoop(t *testing.T) {
	parts := []fields{input("v0", floatType, "1"), output("v64")}
	for i := range 32 {
		parts = append(parts, initializer(fmt.Sprint("w", i), array.Zeros(array.Float32, i+1, i+2)),
			node(fmt.Sprintf("v%d = MatMul v%d w%d", 2*i+1, 2*i, i)), node(fmt.Sprintf("v%d = Softplus v%d", 2*i+2, 2*i+1)))
	}
	program, err := parse(t, modelOf(parts...)).Program(array.Map{"v0": floats(1)})
	check(t, err)
	var report strings.Builder
	if check(t, program.WriteReport(&report)); strings.Contains(report.String(), "not rolled") {
		t.Errorf("the report is %.300s", &report)
	}
}

package onnx_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx"
)

const flowCases = "testdata/operators_flow.tar.gz"

func TestOnlyModelsThatNeedItAreCut(t *testing.T) {
	loops := map[string]string{"if_then": "cond", "loop_counted": "loop", "loop_given_count": "loop", "loop_bounded": "loop", "endless_loop": "while", "scan_axes": "loop"}
	for name, files := range readNodeTests(t, flowCases) {
		model, g := parse(t, files["model.onnx"]), graph.New()
		ops := countOps(model.Build(g, model.Placeholders(g, files.inputs(t)))...)
		if strings.HasPrefix(name, "cut") {
			wantError(t, g.Err(), nil, "use Model.Run")
		} else if op := loops[name]; g.Err() != nil || op != "" && ops[op] != 1 {
			t.Errorf("%s became %v, with the error %v", name, ops, g.Err())
		}
	}
}

func subgraph(name string, parts ...fields) fields { return attribute(name, message(6, parts...)) }

func TestCutModelsFollowTheirInputs(t *testing.T) {
	model := parse(t, modelOf(input("x", floatType, "n"), output("y"), initializer("w", floats(2)), initializer("zero", array.Scalar[float32](0)),
		node("p = Mul x w"), node("positive = Greater p zero"), node("kept = Compress p positive"), node("y = Mul kept w")))
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() {
			for count := range 40 {
				x := slices.Concat(slices.Repeat([]float32{-1}, count%3), slices.Repeat([]float32{float32(count)}, count))
				wantOutput(t, model, array.Map{"x": floats(x...)}, floats(slices.Repeat([]float32{4 * float32(count)}, count)...))
			}
		})
	}
	runs.Wait()
	check(t, model.Parameters["w"].Set(floats(-1)))
	wantOutput(t, model, array.Map{"x": floats(1, -3)}, floats(-3))
	for want, inputs := range map[string]array.Map{"is given int64[1]": {"x": ints(1)}, "is missing": {}, "is nil": {"x": nil}, `no input "z"`: {"z": ints(1)}} {
		_, err := model.Run(t.Context(), inputs)
		wantError(t, err, nil, want)
	}
}

func TestWeightsBeforeACutStayVariables(t *testing.T) {
	one := array.Must(floats(1).Reshape(1, 1))
	model := parse(t, modelOf(input("x", floatType, "1"), output("y"), output("p"), initializer("w", one),
		node("p = MatMul x w"), node("count = Cast p", attribute("to", integer(3, int64Type))), node("t = Tile x count"), node("y = NonZero t")))
	if model.Parameters["w"] == nil || model.Inputs()[0].DecidesShape {
		t.Errorf("the parameters are %v, and the inputs %#v", model.Parameters, model.Inputs())
	}
	wantOutput(t, model, array.Map{"x": floats(3)}, array.Must(ints(0, 1, 2).Reshape(1, 3)))
}

func TestInitializersOfBranchesKeepApart(t *testing.T) {
	model := parse(t, readNodeTests(t, flowCases)["if_then"]["model.onnx"])
	if got := slices.Sorted(maps.Keys(model.Parameters)); !slices.Equal(got, []string{"w", "y.else_branch.w"}) {
		t.Errorf("the parameters are %q", got)
	}
}

func TestABranchThatIsNotTakenMayBeImpossible(t *testing.T) {
	model := parse(t, modelOf(input("x", floatType, "n"), input("c", boolType, ""), output("y"), initializer("shape", ints(2)),
		node("y = If c", subgraph("then_branch", node("r = Reshape x shape"), output("r")), subgraph("else_branch", output("x")))))
	wantOutput(t, model, array.Map{"x": floats(1, 2, 3), "c": array.Scalar(false)}, floats(1, 2, 3))
	_, err := model.Run(t.Context(), array.Map{"x": floats(1, 2, 3), "c": array.Scalar(true)})
	wantError(t, err, nil, "reshape")
}

func TestOptionalInputsMayBeLeftOut(t *testing.T) {
	optional := message(11, text(1, "x"), message(2, message(9, message(1, message(1, integer(1, floatType))))))
	model := parse(t, modelOf(optional, output("y"), node("y = OptionalHasElement x")))
	wantOutput(t, model, nil, array.Scalar(false))
	wantOutput(t, model, array.Map{"x": floats(1)}, array.Scalar(true))
}

func TestAnEndlessLoopCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	body := subgraph("body", input("i", int64Type, ""), input("on", boolType, ""), output("on"), output("row"), node("row = my.Print i"))
	printer := onnx.Importer{Build: func(n *onnx.Node) []*graph.Node {
		return []*graph.Node{nodes.PrintTo(&cancelling{cancel}, "", n.Input(0))}
	}}
	model, err := onnx.Parse(ctx, modelOf(output("y"), node("y = Loop", body)), onnx.Options{Importers: map[string]onnx.Importer{"my.Print": printer}})
	check(t, err)
	if _, err = model.Run(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got the error %v", err)
	}
}

type cancelling struct{ cancel func() }

func (c cancelling) Write(text []byte) (int, error) {
	c.cancel()
	return len(text), nil
}

func TestFaultyControlFlowIsExplained(t *testing.T) {
	x, y := input("x", floatType, "2"), output("y")
	empty := subgraph("body", input("i", int64Type, ""), input("on", boolType, ""), output("on"), output("x"))
	for want, file := range map[string]fields{
		"a sequence as an output":             modelOf(x, y, node("y = SequenceConstruct x")),
		"a sequence is given in place of a t": modelOf(x, y, node("s = SequenceConstruct x"), node("y = Relu s")),
		"a tensor is given in place of a seq": modelOf(x, y, node("y = SequenceLength x")),
		"position 9223372036854775807 is out": modelOf(x, y, initializer("i", ints(math.MaxInt64)), node("s = SequenceConstruct x"), node("y = SequenceAt s i")),
		"of float32 cannot take int64":        modelOf(x, y, initializer("i", ints(1)), node("s = SequenceConstruct x i"), node("y = SequenceLength s")),
		"the optional is empty":               modelOf(y, node("o = Optional"), node("y = OptionalGetElement o")),
		"the condition must be one bool":      modelOf(x, y, node("y = If x")),
		"with 3 inputs and 2 outputs":         modelOf(x, y, initializer("n", ints(1)), initializer("c", array.Scalar(true)), node("y = Loop n c x", empty)),
		`reads "nowhere", which nothing`:      modelOf(x, y, node("y = If x", subgraph("then_branch", output("nowhere")))),
		"cycle through":                       modelOf(x, y, node("y = If x", subgraph("then_branch", output("y")))),
		"a subgraph as the attribute body of": modelOf(x, y, node("y = Relu x", empty)),
	} {
		model, err := onnx.Parse(t.Context(), file, onnx.Options{})
		if err == nil {
			inputs := array.Map{}
			for _, in := range model.Inputs() {
				inputs[in.Name] = floats(1, 2)
			}
			_, err = model.Run(t.Context(), inputs)
		}
		wantError(t, err, nil, want)
	}
}

package onnx_test

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx"
)

// decoder has a position that comes from the cache's length, and attends to the last few of the cache.
func decoder(window int64) fields { return modelOf(decoderInputsDeclared, decoderBody(window)) }

var decoderInputsDeclared = slices.Concat(input("x", floatType, "batch 1 32"), input("past", floatType, "batch n 32"), input("bias", floatType, "m"))

func decoderBody(window int64) fields {
	weight := func(name string, shape ...int) fields {
		return initializer(name, exporttest.Ramp(array.Float32, 0.01*float64(len(name)), shape...))
	}
	zero, minusTwo := attribute("axis", integer(3, 0)), attribute("axis", integer(3, -2))
	return slices.Concat(
		output("y"), output("present"), output("again"), output("x"), output("position"),
		weight("w", 32, 32), weight("wo", 32, 32), weight("table", 100, 32), weight("scale", 1),
		node("one = Constant", attribute("value", message(5, tensor("", ints(1))))),
		initializer("first", ints(-window)), initializer("end", ints(1<<40)),
		node("shape = Shape past"), node("position = Gather shape one", zero), node("place = Gather table position", zero),
		node("placed = Add x place"), node("turned = Transpose w"), node("q = MatMul placed turned"),
		node("present = Concat past q", minusTwo), node("again = Identity present"),
		node("seen = Slice present first end one"), node("hidden = Slice bias first end"),
		node("k = Transpose seen", attribute("perm", integer(8, 0, 2, 1))), node("scaled = Mul k scale"), node("scores = MatMul q scaled"),
		node("masked = Add scores hidden"), node("weights = Softmax masked"), node("mixed = MatMul weights seen"),
		node("projected = MatMul mixed wo"), node("y = Add projected placed"))
}

func decoderInputs(batch, past int) array.Map {
	return array.Map{
		"x": exporttest.Ramp(array.Float32, 3, batch, 1, 32), "past": exporttest.Ramp(array.Float32, 2, batch, past, 32), "bias": exporttest.Ramp(array.Float32, 1, past+1),
	}
}

// checkStep compares Run with the program for the whole model.
func checkStep(t *testing.T, model, whole *onnx.Model, inputs array.Map) {
	t.Helper()
	got, errRun := model.Run(t.Context(), inputs)
	program, errProgram := whole.Program(inputs)
	if errRun != nil || errProgram != nil {
		t.Error(errRun, errProgram)
		return
	}
	want, err := program.Run(t.Context(), inputs)
	check(t, err)
	for i := range want {
		if err := near.Array(got[i], want[i], 1); err != nil {
			t.Errorf("output %d, which is %v: %v", i, got[i].Shape(), err)
		}
		if slices.Contains(got[:i], got[i]) || got[i] == inputs["x"] {
			t.Errorf("output %d is not an array of its own", i)
		}
	}
}

func TestAGrowingCacheIsNotCompiledAgain(t *testing.T) {
	for _, window := range []int64{1000, 6} {
		var dump bytes.Buffer
		model, err := onnx.Parse(t.Context(), decoder(window), onnx.Options{Compile: reprise.Options{Dump: &dump}})
		check(t, err)
		whole := parse(t, decoder(window))
		for _, batch := range []int{1, 3} {
			for past := range 20 {
				if past == 2 {
					dump.Reset()
				}
				checkStep(t, model, whole, decoderInputs(batch, past))
			}
			if count := strings.Count(dump.String(), "after extract"); count > 0 {
				t.Errorf("a batch of %d with a window of %d was compiled %d more times", batch, window, count)
			}
		}
	}
}

func TestAMergedDecoderIsNotCompiledAgain(t *testing.T) {
	// The other branch is for a prompt: it has no use for the cache, and other shapes.
	prompt := subgraph("else_branch", node("negated = Neg x"), output("negated"), output("x"), output("x"), output("x"), output("bias"))
	file := modelOf(decoderInputsDeclared, input("cached", boolType, "1"), output("a"), output("b"), output("c"), output("d"), output("e"),
		node("a b c d e = If cached", subgraph("then_branch", decoderBody(1000)), prompt))
	var dump bytes.Buffer
	model, err := onnx.Parse(t.Context(), file, onnx.Options{Compile: reprise.Options{Dump: &dump}})
	check(t, err)
	plain := parse(t, decoder(1000))
	for _, first := range []int{1, 30} {
		inputs := decoderInputs(2, 0)
		inputs["cached"], inputs["past"] = array.Vector(false), array.Zeros(array.Float32, 0, 0, 32) // as Optimum gives it
		got, err := model.Run(t.Context(), inputs)
		if check(t, err); got[0].Float(0) != -inputs["x"].Float(0) {
			t.Errorf("the prompt gives %v", got[0])
		}
		for past := first; past < first+20; past++ {
			if past == 3 {
				dump.Reset()
			}
			inputs := decoderInputs(2, past)
			want, err := plain.Run(t.Context(), inputs)
			check(t, err)
			inputs["cached"] = array.Vector(true)
			got, err := model.Run(t.Context(), inputs)
			check(t, err)
			for i := range want {
				check(t, near.Array(got[i], want[i], 1))
			}
		}
	}
	if count := strings.Count(dump.String(), "after extract"); count > 0 {
		t.Errorf("it was compiled %d more times", count)
	}
}

func TestPhasesTakeWhatTheirSamplesDidNotShow(t *testing.T) {
	// In the samples the window is full, so the attention is taken for one of a fixed shape.
	model, whole := parse(t, decoder(4)), parse(t, decoder(4))
	for _, past := range []int{10, 11, 12, 0, 1, 2, 30} {
		checkStep(t, model, whole, decoderInputs(2, past))
	}
	for _, m := range []*onnx.Model{model, whole} {
		check(t, m.Parameters["w"].Set(exporttest.Ramp(array.Float32, -0.1, 32, 32)))
	}
	var runs sync.WaitGroup
	for past := range 8 {
		runs.Go(func() { checkStep(t, model, whole, decoderInputs(2, past)) })
	}
	runs.Wait()
	_, err := model.Run(t.Context(), decoderInputs(2, 100))
	wantError(t, err, nil, "100")
	inputs := decoderInputs(2, 5)
	inputs["past"] = decoderInputs(3, 5)["past"]
	_, err = model.Run(t.Context(), inputs)
	wantError(t, err, nil, "batch is already 2")
}

// layers has four that look alike. Each attends to its own cache, after the operator my.Mix has
// seen that and the mask. The last has another factor. The mask comes from a given input.
func layers(maskSource string) fields {
	body := slices.Concat(input("x0", floatType, "1 1 32"), input("other", floatType, "1 n 32"), output("x4"), node("mask = Neg "+maskSource))
	for i, factor := range []float64{0.5, 0.5, 0.5, 2} {
		own := strings.NewReplacer("#", strconv.Itoa(i), "+", strconv.Itoa(i+1)).Replace
		body = slices.Concat(body, input(own("past#"), floatType, "1 n 32"), output(own("present#")),
			initializer(own("w#"), exporttest.Ramp(array.Float32, 0.01*float64(i+1), 32, 32)), initializer(own("factor#"), array.Scalar(float32(factor))),
			node(own("q# = MatMul x# w#")), node(own("mixed# = my.Mix past# mask q#")), node(own("present# = Concat mixed# q#"), attribute("axis", integer(3, 1))),
			node(own("scaled# = Mul present# factor#")), node(own("x+ = ReduceMean scaled#"), attribute("axes", integer(8, 1))))
	}
	return modelOf(body)
}

func TestLayersAreCopiedOnlyIfTheyAreAlike(t *testing.T) {
	for maskSource, wantImports := range map[string]int{"other": 2, "past0": 4, "past1": 2} {
		imports := 0
		mix := onnx.Importer{Build: func(n *onnx.Node) []*graph.Node {
			imports++
			return []*graph.Node{nodes.Mul(n.Input(0), n.Input(1).Inputs()[0])} // It looks behind the mask.
		}}
		options := onnx.Options{Importers: map[string]onnx.Importer{"my.Mix": mix}}
		model, errModel := onnx.Parse(t.Context(), layers(maskSource), options)
		whole, errWhole := onnx.Parse(t.Context(), layers(maskSource), options)
		check(t, cmp.Or(errModel, errWhole))
		inputs := array.Map{"x0": exporttest.Ramp(array.Float32, 3, 1, 1, 32)}
		for past := 1; past < 6; past++ {
			for i, name := range []string{"other", "past0", "past1", "past2", "past3"} {
				inputs[name] = exporttest.Ramp(array.Float32, float64(i+1), 1, past, 32)
			}
			checkStep(t, model, whole, inputs)
		}
		imports = 0
		_, err := model.Run(t.Context(), inputs)
		if check(t, err); imports != wantImports {
			t.Errorf("with a mask from %s, a run imports %d layers, want %d", maskSource, imports, wantImports)
		}
	}
}

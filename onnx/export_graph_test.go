package onnx_test

import (
	"bytes"
	"errors"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx"
)

func fileSize(t *testing.T, path string) int64 {
	t.Helper()
	info, err := os.Stat(path)
	check(t, err)
	return info.Size()
}

func TestExportsControlFlow(t *testing.T) {
	exporttest.Check(t,
		batchCase("scan along the free axis", func(x *graph.Node) list {
			final, rows := nodes.Scan(list{weight(x, 3)}, list{x}, func(h, row list) (_, _ list) {
				next := nodes.Tanh(nodes.Add(nodes.MatMul(h[0], weight(x, 3, 3)), nodes.Sub(row[0], nodes.Mean(x, 0))))
				return list{next}, list{nodes.Exp(next)}
			}, nodes.ScanOptions{Reverse: true})
			return append(final, rows...)
		}, 3),
		batchCase("no turns", func(x *graph.Node) list {
			final, rows := nodes.Scan(list{x}, nil, func(h, _ list) (_, _ list) { return list{nodes.Exp(h[0])}, h }, nodes.ScanOptions{})
			return append(final, rows...)
		}, 3),
		batchCase("cond", func(x *graph.Node) list {
			return nodes.Cond(nodes.Less(nodes.Max(x), nodes.Like(x, 1.5)), func() list { return list{nodes.Exp(x), x} }, func() list { return list{x, nodes.OnesLike(x)} })
		}, 3),
		batchCase("while", func(x *graph.Node) list {
			isSmall := func(s list) *graph.Node { return nodes.Less(nodes.Sum(nodes.Abs(s[0])), nodes.Like(x, 100)) }
			grow := func(s list) list { return list{nodes.Add(s[0], x)} }
			return slices.Concat(nodes.While(list{x}, isSmall, grow, nodes.WhileOptions{}), nodes.While(list{x}, isSmall, grow, nodes.WhileOptions{MaxTurns: 99}))
		}, 3))
}

func TestExportedRepeatsStaySmall(t *testing.T) {
	rng := nn.NewRand(1)
	lstm := nn.NewLSTM(rng, 3, 4, nn.RecurrentOptions{Bidirectional: true})
	recurrent := func(steps int) exporttest.Case {
		return batchCase("lstm", func(x *graph.Node) list {
			y, _ := lstm.Run(x, nn.RunOptions{})
			return list{y}
		}, steps, 3)
	}
	var layers []*nn.Linear
	for range 20 {
		layers = append(layers, nn.NewLinear(rng, 2, 2))
	}
	deep := func(work int) exporttest.Case {
		return batchCase("layers", func(x *graph.Node) list {
			for _, layer := range layers {
				x = layer.Forward(x)
				for i := range work {
					x = nodes.Sub(x, nodes.Mean(applyEach(x, nodes.Sin, nodes.Cos, nodes.Tanh, nodes.Erf, nodes.Atan, nodes.Sigmoid)[i], 0))
				}
			}
			return list{x}
		}, 2)
	}
	paths := exporttest.Check(t, recurrent(20), recurrent(200), deep(1), deep(6))
	for pair := range slices.Chunk(paths, 2) {
		if short, long := fileSize(t, pair[0]), fileSize(t, pair[1]); long > 2*short {
			t.Errorf("a model of %d bytes grows to %d with its repeats", short, long)
		}
	}
}

func TestExportKeepsSeveralAxesFree(t *testing.T) {
	sample := func(batch, past, length int) array.Map {
		return array.Map{"x": exporttest.Ramp(array.Float32, 1, batch, length, 2), "past": exporttest.Ramp(array.Float32, 1, batch, past, 2)}
	}
	exporttest.Check(t, exporttest.Case{Inputs: []array.Map{sample(1, 2, 1), sample(3, 1, 4), sample(2, 0, 2)}, Build: func(in graph.Inputs) list {
		x := in.Get("x")
		all := nodes.Concat(1, in.Get("past"), x)
		ones := nodes.Exp(in.Graph().Const(array.Zeros(array.Float32, x.Dim(0), 1, 2)))
		return list{nodes.Mean(all), nodes.Reshape(nodes.Add(all, ones), all.Dim(1), 2*x.Dim(0)), nodes.Index(all, 1, -1)}
	}})
}

var (
	opaqueOp = graph.Register(graph.Op{Name: "onnxtest.opaque", Shape: typeOfOperand, Forward: func(*graph.Call) error { return nil }})
	cubeOp   = graph.Register(graph.Op{
		Name: "onnxtest.cube", Shape: typeOfOperand,
		Elementwise: func(*graph.Node) graph.Row {
			return graph.Unary(func(dst, x []float32) {
				for i, v := range x {
					dst[i] = v * v * v
				}
			})
		},
		Decompose: func(in list, _ graph.Attrs) list { return list{nodes.Mul(in[0], nodes.Square(in[0]))} },
	})
)

func typeOfOperand(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in, nil }

var batchOfPairs = []onnx.Value{{Name: "x", DType: array.Float32, Shape: []onnx.Dim{{Symbol: "batch"}, {Length: 2}}}}

func TestExportDecomposesUsersOps(t *testing.T) {
	exporttest.Check(t, batchCase("cube", func(x *graph.Node) list { return list{graph.Apply(cubeOp, nil, x)} }, 2))
}

func TestExportRefuses(t *testing.T) {
	state := graph.NewVariable(floats(1, 2))
	for want, f := range map[string]func(x *graph.Node) *graph.Node{
		"op lgamma, which has neither an ONNX operator nor a Decompose rule; op onnxtest.opaque, ": func(x *graph.Node) *graph.Node {
			return nodes.Lgamma(graph.Apply(opaqueOp, nil, x))
		},
		"assigns the variable": func(x *graph.Node) *graph.Node {
			x.Graph().Assign(state, nodes.Sum(x, 0))
			return x
		},
		"other ops or variables for the lengths [1031]": func(x *graph.Node) *graph.Node {
			if x.Dim(0) > 512 {
				return nodes.Neg(x)
			}
			return x
		},
		"other ops or variables for the lengths [22]": func(x *graph.Node) *graph.Node {
			return nodes.Add(x, x.Graph().Read(graph.NewVariable(floats(1, 2))))
		},
		"at slice in":        func(x *graph.Node) *graph.Node { return nodes.Slice(nodes.Exp(x), 0, 1, 100) },
		"at scale in":        func(x *graph.Node) *graph.Node { return nodes.Scale(x, 1/float64(x.Dim(0))) },
		"at add in":          func(x *graph.Node) *graph.Node { return nodes.Add(x, weight(x, x.Dim(0), 2)) },
		"axis 2 is out":      func(x *graph.Node) *graph.Node { return nodes.Sum(x, 2) },
		"panicked: not here": func(*graph.Node) *graph.Node { panic("not here") },
		"one node or more":   func(*graph.Node) *graph.Node { return nil },
	} {
		path := filepath.Join(t.TempDir(), "model.onnx")
		err := onnx.Export(t.Context(), path, func(in graph.Inputs) list { return list{f(in.Get("x"))} }, onnx.ExportOptions{Inputs: batchOfPairs})
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, errors.ErrUnsupported) != strings.HasPrefix(want, "op ") {
			t.Errorf("got %v, want %q", err, want)
		}
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s: a file was written", want)
		}
	}
}

func TestExportWritesNamesAndExternalData(t *testing.T) {
	layer := nn.NewLinear(nn.NewRand(1), 2, 300)
	layer.Weight.SetName("_1")
	layer.Bias.SetName("x")
	c := batchCase("external", func(x *graph.Node) list { return list{nodes.Add(layer.Forward(x), weight(x, 300))} }, 2)
	c.Write = func(path string) error {
		return onnx.Export(t.Context(), path, c.Build, onnx.ExportOptions{
			Inputs: batchOfPairs, Outputs: []string{"y"}, Metadata: map[string]string{"classes": "many"}, ExternalData: true,
		})
	}
	path := exporttest.Check(t, c)[0]
	if model, data := fileSize(t, path), fileSize(t, path+".data"); model > 1200 || data < 4*4*300 {
		t.Errorf("the model has %d bytes, and its data %d", model, data)
	}
	model, err := onnx.Load(t.Context(), path, onnx.Options{})
	check(t, err)
	got := model.Inputs()[0].String() + ", " + model.Outputs()[0].String() + ", " + model.Metadata()["classes"]
	if want := "x float32[batch 2], y float32[batch 300], many"; got != want || len(model.Parameters) != 2 {
		t.Errorf("got %s and %d parameters, want %s and 2", got, len(model.Parameters), want)
	}
}

// rewritten is the case of an imported model that is written again, with the first inputs as examples.
func rewritten(t *testing.T, name string, model *onnx.Model, inputs ...array.Map) exporttest.Case {
	return exporttest.Case{
		Name: name, Inputs: inputs,
		Write: func(path string) error { return model.Export(t.Context(), path, inputs[0]) },
		Build: func(in graph.Inputs) list {
			given := model.Placeholders(graph.New(), inputs[0])
			for name, x := range given {
				if given[name] = in.Get(name); x.Constant() != nil {
					given[name] = in.Graph().Const(x.Constant())
				}
			}
			return model.Build(in.Graph(), given)
		},
	}
}

func TestImportedModelsAreWrittenAgain(t *testing.T) {
	var cases []exporttest.Case
	for name := range exported {
		model, answers := loadExported(t, name)
		cases = append(cases, rewritten(t, name, model, array.Map{"x": answers["x"]}, array.Map{"x": array.Must(answers["x"].Rows(0, 1))}))
	}
	for i, path := range exporttest.Check(t, cases...) {
		original, answers := loadExported(t, cases[i].Name)
		again, err := onnx.Load(t.Context(), path, onnx.Options{})
		check(t, err)
		if got, want := again.Inputs()[0].String(), original.Inputs()[0].String(); got != want {
			t.Errorf("%s takes %s, want %s", cases[i].Name, got, want)
		}
		ops := countOps(again.Forward(graph.New().Input("x", answers["x"].DType(), answers["x"].Shape()...)))
		for _, op := range []string{"attention", "layer_norm", "gelu", "gelu_tanh"} {
			if want := exported[cases[i].Name][op]; ops[op] != want {
				t.Errorf("%s has %d of %s, want %d", cases[i].Name, ops[op], op, want)
			}
		}
	}
}

func TestRewritingFixesWhatCannotBeFree(t *testing.T) {
	var warnings bytes.Buffer
	file := modelOf(input("a", floatType, "n length"), input("b", floatType, "m length"), input("axes", int64Type, "1"), output("y"),
		initializer("begin", ints(0)), initializer("end", ints(99)), initializer("one", ints(1)), initializer("two", ints(2)),
		node("sum = Add a b"), node("even = Slice sum begin end one two"), node("y = Unsqueeze even axes"))
	model, err := onnx.Parse(t.Context(), file, onnx.Options{Logger: slog.New(slog.NewTextHandler(&warnings, nil))})
	check(t, err)
	sample := func(batch int, axis int64) array.Map {
		return array.Map{"a": exporttest.Ramp(array.Float32, 1, batch, 5), "b": exporttest.Ramp(array.Float32, 3, batch, 5), "axes": ints(axis)}
	}
	again, err := onnx.Load(t.Context(), exporttest.Check(t, rewritten(t, "fixed", model, sample(2, 1), sample(7, 1)))[0], onnx.Options{})
	check(t, err)
	if _, err := again.Run(t.Context(), sample(2, 0)); err == nil {
		t.Error("the written model ignores another value of an input that was fixed")
	}
	if text := warnings.String(); !strings.Contains(text, "input=axes") || !strings.Contains(text, "axis=length length=5") || strings.Count(text, "\n") != 2 {
		t.Errorf("the warnings are %q", text)
	}
	if err := model.Export(t.Context(), filepath.Join(t.TempDir(), "model.onnx"), nil); err == nil || !strings.Contains(err.Error(), `an example of the input "axes"`) {
		t.Errorf("without examples: got %v", err)
	}
}

func TestRewritingFindsWhereALongAxisIsTreatedApart(t *testing.T) {
	x, y := input("x", floatType, "n"), output("y")
	for name, steps := range map[string][]fields{
		"a window": {initializer("from", ints(-4096)), initializer("to", ints(math.MaxInt64)), node("y = Slice x from to")},
		"a band": {
			initializer("k", ints(-4096)), initializer("one", ints(1)), node("column = Unsqueeze x one"), node("square = Mul column x"), node("y = Trilu square k"),
		},
		"a limit": {initializer("from", ints(0)), initializer("most", ints(2048)), node("n = Shape x"), node("to = Min n most"), node("y = Slice x from to")},
		"a branch": {
			initializer("most", ints(4096)), node("n = Shape x"), node("long = Greater n most"),
			node("y = If long", subgraph("then_branch", node("a = Neg x"), output("a")), subgraph("else_branch", node("b = Abs x"), output("b"))),
		},
	} {
		var warnings bytes.Buffer
		model, err := onnx.Parse(t.Context(), modelOf(append(steps, x, y)...), onnx.Options{Logger: slog.New(slog.NewTextHandler(&warnings, nil))})
		check(t, err)
		check(t, model.Export(t.Context(), filepath.Join(t.TempDir(), "model.onnx"), array.Map{"x": floats(1, 2, 3)}))
		if !strings.Contains(warnings.String(), "axis=n length=3") {
			t.Errorf("%s: the axis stays free, and is wrong when it is long; the warnings are %q", name, &warnings)
		}
	}
}

package onnx_test

import (
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/onnx"
)

// detector keeps the boxes with the best scores, which it weighs in float16.
func detector(more ...fields) fields {
	to := func(dataType int) fields { return attribute("to", integer(3, dataType)) }
	const halfType = 10
	return modelOf(append(more, input("boxes", floatType, "1 n 4"), input("features", floatType, "1 n 2"), output("kept"), output("scores"),
		initializer("w", twoRows(1, -1).As(array.Float16)), initializer("most", ints(99)), initializer("overlap", floats(0.5)), initializer("floor", floats(0)),
		initializer("last", array.Scalar[int64](2)),
		node("wide = Cast w", to(floatType)), node("column = MatMul features wide"), node("half = Cast column", to(halfType)), node("rounded = Cast half", to(floatType)),
		node("scores = Transpose rounded", attribute("perm", integer(8, 0, 2, 1))), node("picked = NonMaxSuppression boxes scores most overlap floor"),
		node("indices = Gather picked last", attribute("axis", integer(3, 1))), node("kept = Gather boxes indices", attribute("axis", integer(3, 1))))...)
}

func detections(count int) array.Map {
	return array.Map{"boxes": exporttest.Ramp(array.Float32, 9, 1, count, 4), "features": exporttest.Ramp(array.Float32, 1, 1, count, 2)}
}

func TestExportsADetectorForAnyInputs(t *testing.T) {
	var cases []exporttest.Case
	for name, outputs := range map[string][]string{"whole": nil, "with inner values": {"half", "kept", "picked"}} {
		model, err := onnx.Parse(t.Context(), detector(), onnx.Options{Outputs: outputs})
		check(t, err)
		check(t, model.Parameters["w"].Set(twoRows(-2, 1.5).As(array.Float16)))
		c := rewritten(t, name, model, detections(3), detections(1), detections(40))
		c.Run = model.Run
		cases = append(cases, c)
	}
	exporttest.Check(t, cases...)
}

func TestExportRefusesWhatTheStepsDoNotSay(t *testing.T) {
	same := onnx.Importer{Build: func(n *onnx.Node) []*graph.Node { return n.Inputs() }}
	model, err := onnx.Parse(t.Context(), detector(output("again"), node("again = Neg kept")), onnx.Options{Importers: map[string]onnx.Importer{"Neg": same}})
	check(t, err)
	path := filepath.Join(t.TempDir(), "model.onnx")
	wantError(t, model.Export(t.Context(), path, detections(3)), errors.ErrUnsupported, "Neg, which an importer of yours builds")
	wantError(t, parse(t, detector()).Export(t.Context(), path, nil), nil, `the output "kept" is not declared`)
}

func TestWrittenStepsHeedInference(t *testing.T) {
	file := modelOf(input("x", floatType, "n 1"), output("y"),
		initializer("w", floats(1)), initializer("b", floats(0)), initializer("mean", floats(3)), initializer("var", floats(4)),
		initializer("ratio", array.Scalar[float32](0.5)), initializer("training", array.Scalar(true)),
		node("n m v = BatchNormalization x w b mean var", attribute("training_mode", integer(3, 1))), node("d = Dropout n ratio training"), node("y = NonZero d"))
	model, err := onnx.Parse(t.Context(), file, onnx.Options{Inference: true})
	check(t, err)
	c := rewritten(t, "inference", model, array.Map{"x": twoRows(3, 5)})
	c.Run = model.Run
	exporttest.Check(t, c)
}

func TestTheStepsOfAnyModelAreWrittenAsTheyWereRead(t *testing.T) {
	archives, err := filepath.Glob("testdata/operators*.tar.gz")
	check(t, err)
	path := filepath.Join(t.TempDir(), "model.onnx")
	for _, archive := range archives {
		for name, files := range readNodeTests(t, archive) {
			t.Run(name, func(t *testing.T) {
				model, err := onnx.Parse(t.Context(), files["model.onnx"], onnx.Options{Logger: slog.New(slog.DiscardHandler)})
				check(t, err)
				if err = onnx.ExportSteps(model, t.Context(), path, files.inputs(t)); err != nil && strings.Contains(err.Error(), "writing a tensor of float") {
					return
				}
				check(t, err)
				written := maps.Clone(files)
				written["model.onnx"], err = os.ReadFile(path)
				check(t, err)
				check(t, written.run(t, 1e-5))
			})
		}
	}
}

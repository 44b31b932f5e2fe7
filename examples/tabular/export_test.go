package main

import (
	"io"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/examples/shared/clitest"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/examples/tabular/tablemodel"
)

func TestModelsExportToONNX(t *testing.T) {
	rows, err := data.OpenCSV(t.Context(), clitest.File(t, t.TempDir(), "table.csv", "width,size\n1.5,small\n7.5,large\n"), data.CSVOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	encoder, err := data.FitEncoder(t.Context(), rows, data.EncoderOptions{Target: "size"})
	if err != nil {
		t.Fatal(err)
	}
	trees, err := forestLearner(clitest.File(t, t.TempDir(), "model.txt", stump), rows, "size", encoder, 1, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	features := func(rows, width int) *array.Array { return exporttest.Ramp(array.Float32, 10, rows, width) }
	exporttest.Check(t,
		exporttest.Forward("mlp", tablemodel.NewMLP(encoder, 1).Forward, features(1, encoder.Width()), features(4, encoder.Width())),
		exporttest.Forward("forest", trees.model.(*forestModel).Forward, features(1, 1), features(4, 1)))
}

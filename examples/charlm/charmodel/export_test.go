package charmodel

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
)

func TestModelsExportToONNX(t *testing.T) {
	var cases []exporttest.Case
	for _, kind := range []string{"lstm", "gpt"} {
		model, err := newModel(kind, 20, 1)
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, exporttest.Forward(kind, model.Forward,
			exporttest.Ramp(array.Int64, 20, 1, sequenceLength), exporttest.Ramp(array.Int64, 20, 2, sequenceLength)))
	}
	exporttest.Check(t, cases...)
}

package main

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/nn"
)

func TestModelsExportToONNX(t *testing.T) {
	var cases []exporttest.Case
	for name, r := range recipes {
		cases = append(cases, exporttest.Forward(name, r.model(nn.NewRand(1)).Forward,
			exporttest.Ramp(array.Float32, 1, 1, 1, 28, 28), exporttest.Ramp(array.Float32, 1, 3, 1, 28, 28)))
	}
	exporttest.Check(t, cases...)
}

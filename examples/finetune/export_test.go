package main

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/onnx"
)

func TestTheClassifierExportsToONNX(t *testing.T) {
	body, err := onnx.Parse(t.Context(), pretrained, onnx.Options{Outputs: []string{features}})
	if err != nil {
		t.Fatal(err)
	}
	model := nn.Sequential{body, nn.NewLinear(nn.NewRand(1), featureWidth, len(figures))}
	exporttest.Check(t, exporttest.Forward("classifier", model.Forward,
		exporttest.Ramp(array.Float32, 1, 1, 1, side, side), exporttest.Ramp(array.Float32, 1, 3, 1, side, side)))
}

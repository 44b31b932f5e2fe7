package main

import (
	"math/rand/v2"
	"testing"

	gg "gorgonia.org/gorgonia"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/interop/gorgonia"
)

func TestTheImportedModelExportsToONNX(t *testing.T) {
	test := points(rand.New(rand.NewPCG(1, 1)), batch)
	cost, weights := classifier(gg.NewGraph(), test)
	model, err := gorgonia.Import(gg.Nodes{cost}, gorgonia.Options{Weights: weights})
	if err != nil {
		t.Fatal(err)
	}
	inputs, err := gorgonia.FromTensors(test)
	if err != nil {
		t.Fatal(err)
	}
	exporttest.Check(t, exporttest.Case{Name: "cost", Build: model.Build, Inputs: []array.Map{inputs}})
}

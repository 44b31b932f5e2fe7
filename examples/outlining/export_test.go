package main

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/graph"
)

func TestTheGradientsExportToONNX(t *testing.T) {
	const steps = 20
	inputs := array.Map{
		"x": exporttest.Ramp(array.Float32, 0.1, steps, batch, width), "h": exporttest.Ramp(array.Float32, 1, batch, width),
		"u": exporttest.Ramp(array.Float32, 0.02, width, width), "w": exporttest.Ramp(array.Float32, 0.02, width, width),
	}
	build := func(in graph.Inputs) []*graph.Node { return gradients(in.Graph(), steps) }
	exporttest.Check(t, exporttest.Case{Name: "gradients", Build: build, Inputs: []array.Map{inputs}})
}

package main

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/graph"
)

func TestTheSolverExportsToONNX(t *testing.T) {
	m := newModel(1.5, 3, 1, 1)
	solve := func(in graph.Inputs) []*graph.Node { return []*graph.Node{m.solve(in.Graph(), 200)} }
	exporttest.Check(t, exporttest.Case{Name: "solver", Build: solve, Inputs: []array.Map{{}}})
}

package main

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/customop/layernorm"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func TestTheOpExportsToONNX(t *testing.T) {
	norm := func(x *graph.Node) *graph.Node { return layernorm.Apply(x, nodes.Index(x, 0, 0), nodes.Sum(x, 0)) }
	exporttest.Check(t, exporttest.Forward("layer norm", norm, exporttest.Ramp(array.Float32, 1, 1, 4), exporttest.Ramp(array.Float32, 1, 3, 4)))
}

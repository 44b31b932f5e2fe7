package main

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/graph"
)

// ONNX can neither cut nor hash a string, so the model is written from its buckets on.
func TestTheTaggerExportsToONNXFromItsBuckets(t *testing.T) {
	m := newTagger(1)
	c := exporttest.Case{Name: "tagger", Build: func(in graph.Inputs) []*graph.Node {
		ids := []*graph.Node{in.Get("first"), in.Get("second"), in.Get("third")}
		return []*graph.Node{m.tag(ids, in.Get("package"), in.Get("lengths"))}
	}}
	for _, lengths := range [][]int64{{8}, {3, 8, 1}} {
		ids := func(limit float64) *array.Array { return exporttest.Ramp(array.Int64, limit, len(lengths), 8) }
		c.Inputs = append(c.Inputs, array.Map{
			"first": ids(10), "second": ids(100), "third": ids(buckets),
			"package": exporttest.Ramp(array.Int64, buckets, len(lengths)), "lengths": array.Vector(lengths...),
		})
	}
	exporttest.Check(t, c)
}

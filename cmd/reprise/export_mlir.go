package main

import (
	"context"
	"io"
	"log/slog"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/files/atomicfile"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx"
	"github.com/reprise-ml/reprise/xla"
)

// exportStableHLO writes a model for the shapes of the examples.
func exportStableHLO(_ context.Context, model *onnx.Model, path string, examples array.Map, logger *slog.Logger) error {
	g := graph.NewWithMode(graph.Evaluation)
	given := model.Placeholders(g, examples)
	outputs := model.Build(g, given)
	var inputs []*graph.Node
	for _, name := range sealed.Open(model) {
		x := given[name]
		switch {
		case x == nil: // Build has refused one that is needed, and without an example the others have no shape.
			continue
		case x.Constant() != nil:
			logger.Warn("an input decides a shape, so the written model takes only the example's value", "input", name)
			x = g.Input(name, x.DType(), x.Shape()...)
			nodes.Assert(nodes.All(nodes.Equal(x, given[name])), "an input that decides a shape has changed")
		}
		inputs = append(inputs, x)
	}
	return atomicfile.Write(path, func(w io.Writer) error { return xla.Export(w, outputs, xla.ExportOptions{Inputs: inputs}) })
}

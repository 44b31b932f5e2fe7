package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/forest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
)

// forestModel is a linear model of the tree nodes that a row visits.
type forestModel struct {
	Trees  *forest.Discretizer
	Linear *forest.SparseLinear
}

func (m *forestModel) Forward(x *graph.Node) *graph.Node { return m.Linear.Forward(m.Trees.Forward(x)) }

func forestLearner(path string, table data.Source, target string, encoder *data.Encoder, seed uint64, log io.Writer) (learner, error) {
	trees, err := forest.ReadFile(path)
	if err != nil {
		return learner{}, err
	}
	columns, err := columnsFor(trees, table, target)
	if err != nil {
		return learner{}, err
	}
	fmt.Fprintf(log, "features: the %d nodes of %d trees over %q\n", trees.Nodes(), trees.Trees(), columns)
	model := &forestModel{
		Trees:  forest.NewDiscretizer(trees, forest.PathMode),
		Linear: forest.NewSparseLinear(nn.NewRand(seed), trees.Nodes(), encoder.Outputs()),
	}
	// The trees' thresholds are for the columns as they are, not standardized.
	prepare := func(rows data.Source) data.Source {
		labels := data.Rename(data.Select(encoder.Apply(rows), "label"), "label", target)
		return data.Zip(data.Select(rows, columns...), labels)
	}
	forward := func(in graph.Inputs) (outputs, labels *graph.Node) {
		values := make([]*graph.Node, len(columns))
		for i, name := range columns {
			values[i] = in.Get(name)
		}
		// Rows gives each category the code that it had when the trees were trained.
		return model.Forward(trees.Rows(values...)), in.Get(target)
	}
	return learner{model: model, lr: 1e-2, prepare: prepare, forward: forward}, nil
}

// columnsFor returns the forest's features: by name if the table has any of its
// names, and otherwise all the columns but the target, in order.
func columnsFor(trees *forest.Forest, table data.Source, target string) ([]string, error) {
	index, err := table.Index()
	if err != nil {
		return nil, err
	}
	label, err := index.Stream(target)
	if err != nil {
		return nil, err
	}
	var columns []string
	for _, stream := range index.Streams {
		if stream.Name != label.Name {
			columns = append(columns, stream.Name)
		}
	}
	names := trees.FeatureNames()
	switch {
	case slices.Contains(names, label.Name):
		return nil, errors.Errorf("the target %q is one of the forest's features", label.Name)
	case slices.ContainsFunc(names, func(name string) bool { return slices.Contains(columns, name) }):
		return names, nil
	case len(columns) != trees.Features():
		return nil, errors.Errorf("the forest takes %d features, but the table has %d columns besides the target", trees.Features(), len(columns))
	}
	return columns, nil
}

package main

import (
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/weights"
)

func readArrays(files namedValues) (array.Map, error) {
	arrays := array.Map{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		a, err := weights.ReadNPYFile(files[name])
		if err != nil {
			return nil, errors.WithMessagef(err, "input %q", name)
		}
		arrays[name] = a
	}
	return arrays, nil
}

// inModel blames a fault on a model's file, in place of the line of this program that built the node.
func inModel(path string, err error) error {
	if fault := (*graph.Error)(nil); errors.As(err, &fault) {
		fault.File = ""
	}
	return errors.WithMessage(err, path)
}

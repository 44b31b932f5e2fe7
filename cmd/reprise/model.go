package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/weights"
)

// namedValues is a flag of the form NAME=VALUE that may be repeated.
type namedValues map[string]string

func (namedValues) String() string { return "" }

func (v namedValues) Set(text string) error {
	name, value, found := strings.Cut(text, "=")
	if !found || name == "" {
		return errors.New("want the name of an input, then =")
	}
	if _, repeated := v[name]; repeated {
		return errors.Errorf("%q is given twice", name)
	}
	v[name] = value
	return nil
}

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
		unplaced := *fault
		unplaced.File = ""
		err = &unplaced
	}
	return errors.WithMessage(err, path)
}

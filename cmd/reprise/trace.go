package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/cmd/reprise/internal/trace"
)

// readTrace reads the file that the schedule and outline commands study.
func readTrace(ctx context.Context, path string, model modelFlags, stderr io.Writer) (*trace.Trace, error) {
	if strings.EqualFold(filepath.Ext(path), ".onnx") {
		return model.traceModel(ctx, path, stderr)
	}
	if len(model.shapes)+len(model.files) > 0 {
		return nil, usageErrorf("-shape and -in are for a model, whose name ends in .onnx")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	t, ignored, err := trace.Parse(ctx, data)
	if err != nil {
		return nil, errors.Wrap(err, path)
	}
	if len(ignored) > 0 {
		fmt.Fprintf(stderr, "%s: ignoring the fields %.40q; an op has kind, inputs, bytes and cost\n", path, ignored[:min(len(ignored), maxListed)])
	}
	return t, nil
}

// maxListed is the most items that a report lists in one place.
const maxListed = 10

// formatFlags choose between a report for people, JSON and DOT.
type formatFlags struct {
	json, dot bool
}

func (f *formatFlags) register(flags *flag.FlagSet, jsonForm string) {
	flags.BoolVar(&f.json, "json", false, "print "+jsonForm)
	flags.BoolVar(&f.dot, "dot", false, "print a Graphviz drawing")
}

func (f *formatFlags) check() error {
	if f.json && f.dot {
		return usageErrorf("give -json or -dot, not both")
	}
	return nil
}

// kindText returns an op's kind for a terminal: as it is if it is a plain word, else quoted.
func kindText(op trace.Op) string {
	if op.Kind == "" || strings.ContainsFunc(op.Kind, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return strconv.Quote(op.Kind)
	}
	return op.Kind
}

package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/onnx"
)

// An exporter writes an imported model in one format, given examples of its inputs.
type exporter func(ctx context.Context, model *onnx.Model, path string, examples array.Map, logger *slog.Logger) error

// exporters is indexed by the extension of the file.
var exporters = map[string]exporter{
	".onnx": exportONNX,
	".mlir": exportStableHLO,
}

func exportONNX(ctx context.Context, model *onnx.Model, path string, examples array.Map, _ *slog.Logger) error {
	return model.Export(ctx, path, examples)
}

func runExport(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	extensions := strings.Join(slices.Sorted(maps.Keys(exporters)), " or ")
	flags := newFlagSet("export", "MODEL.onnx -in NAME=FILE.npy ... -out FILE\n\nWrites an ONNX model again from Reprise's own graph, with the same inputs and outputs:\nas ONNX, or as StableHLO text (.mlir) for the shapes of the examples.")
	files := namedValues{}
	flags.Var(files, "in", "an example of an input, as `NAME=FILE.npy`; repeat it for each")
	out := flags.String("out", "", "the `file` to write, whose name ends in "+extensions)
	path, err := parseOneFile(flags, args, stdout)
	if err != nil {
		return err
	}
	write := exporters[strings.ToLower(filepath.Ext(*out))]
	if write == nil {
		return usageErrorf("give -out a file whose name ends in %s", extensions)
	}
	logger := plainLogger(stderr)
	model, err := onnx.Load(ctx, path, onnx.Options{Logger: logger})
	if err != nil {
		return err
	}
	examples, err := readArrays(files)
	if err != nil {
		return err
	}
	if err := write(ctx, model, *out, examples, logger); err != nil {
		return inModel(path, err)
	}
	fmt.Fprintln(stdout, *out)
	return nil
}

// plainLogger writes warnings without their time.
func plainLogger(w io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}}))
}

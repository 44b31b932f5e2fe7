package onnx

import (
	"context"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/onnx/internal/export"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// ExportOptions describe a model that is written.
type ExportOptions struct {
	_ sealed.Growable

	// Inputs give the name, the type and the shape of each input. An axis with a
	// Symbol takes any length. There may be four different symbols.
	Inputs []Value
	// Outputs name the outputs. The default is output_0, output_1 and so on.
	Outputs []string
	// Metadata become the model's metadata properties.
	Metadata map[string]string
	// ExternalData puts large tensors in a second file, the path with ".data"
	// after it. A model past 2 GiB is always written so.
	ExternalData bool
}

// Export writes a function as an ONNX model of opset 20, with the present values of its variables.
//
// It calls build in graphs for evaluation, at several lengths of each free axis.
// The graphs must have the same ops and variables, and their shapes and constants
// may depend on those lengths only through sums and products.
//
// An op of yours is written as its Decompose rule builds it. If some ops have no
// ONNX form, an [UnsupportedError] lists them and nothing is written. Checks such
// as nodes.Assert, and other effects, are left out.
func Export(ctx context.Context, path string, build func(in graph.Inputs) []*graph.Node, options ExportOptions) error {
	if build == nil {
		return errors.New("onnx: the function to export is nil")
	}
	source := export.Source{Build: build, Outputs: lists.Map(options.Outputs, func(name string) proto.Value { return proto.Value{Name: name} })}
	named := map[string]bool{"": true}
	for _, in := range options.Inputs {
		if err := checkExported(in, named[in.Name]); err != nil {
			return err
		}
		named[in.Name] = true
		source.Inputs = append(source.Inputs, export.Input{Name: in.Name, DType: in.DType, Shape: lists.Map(in.Shape, func(d Dim) proto.Dim { return proto.Dim(d) })})
	}
	translated, err := translate(ctx, source)
	if err != nil {
		return err
	}
	return translated.Write(path, options.Metadata, options.ExternalData)
}

func checkExported(in Value, isRepeated bool) error {
	if isRepeated || in.DType == array.Invalid {
		return errors.Errorf("onnx: the input %q needs a name of its own, and a DType", in.Name)
	}
	for axis, dim := range in.Shape {
		if dim.Length < 0 && dim.Symbol == "" {
			return errors.Errorf("onnx: axis %d of the input %q needs a length or a symbol", axis, in.Name)
		}
	}
	return nil
}

func translate(ctx context.Context, source export.Source) (*export.Model, error) {
	translated, err := export.Translate(ctx, source)
	if lacks := export.Lacks(nil); errors.As(err, &lacks) {
		return nil, errors.WithStack(&UnsupportedError{Lacks: lacks})
	}
	return translated, err
}

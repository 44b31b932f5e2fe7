package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-ml/reprise/cmd/reprise/internal/trace"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/onnx"
)

// modelFlags give the inputs that an ONNX model is studied for.
type modelFlags struct{ shapes, files namedValues }

func (f *modelFlags) register(flags *flag.FlagSet) {
	f.shapes, f.files = namedValues{}, namedValues{}
	flags.Var(f.shapes, "shape", "the shape of an ONNX model's input, as `NAME=8,128`; a free axis is 1 by default")
	flags.Var(f.files, "in", "an ONNX model's input, as `NAME=FILE.npy`; needed if its elements decide a shape")
}

// traceModel imports a model, and lists the ops that it becomes.
func (f *modelFlags) traceModel(ctx context.Context, path string, stderr io.Writer) (*trace.Trace, error) {
	model, err := onnx.Load(ctx, path, onnx.Options{})
	if err != nil {
		return nil, err
	}
	arrays, err := readArrays(f.files)
	if err != nil {
		return nil, err
	}
	declared := model.Inputs()
	for name := range f.shapes {
		if arrays[name] != nil || !slices.ContainsFunc(declared, func(in onnx.Value) bool { return in.Name == name }) {
			return nil, usageErrorf("-shape names %q, which is given with -in, or is not one of the inputs %q", name, declared)
		}
	}
	g := graph.NewWithMode(graph.Evaluation)
	inputs := model.Placeholders(g, arrays)
	for _, in := range declared {
		if inputs[in.Name] != nil {
			continue
		}
		shape, err := f.shapeOf(in, stderr)
		if err != nil {
			return nil, err
		}
		inputs[in.Name] = g.Input(in.Name, in.DType, shape...)
	}
	outputs := model.Build(g, inputs)
	if err := g.Err(); err != nil {
		return nil, inModel(path, err)
	}
	return traceOf(outputs), nil
}

func (f *modelFlags) shapeOf(in onnx.Value, stderr io.Writer) (shape []int, err error) {
	text, given := f.shapes[in.Name]
	switch {
	case in.DecidesShape:
		return nil, usageErrorf("the elements of the input %q decide a shape: give them with -in", in.Name)
	case given:
		return parseShape(text)
	case in.Shape == nil:
		return nil, usageErrorf("the model does not declare the shape of the input %q: give it with -shape", in.Name)
	}
	for _, dim := range in.Shape {
		if shape = append(shape, dim.Length); dim.Length < 0 {
			shape[len(shape)-1] = 1
		}
	}
	if slices.ContainsFunc(in.Shape, func(dim onnx.Dim) bool { return dim.Length < 0 }) {
		fmt.Fprintf(stderr, "taking the input %q as %v; -shape sets its free axes\n", in, shape)
	}
	return shape, nil
}

func parseShape(text string) (shape []int, err error) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",x []", r) }) {
		length, err := strconv.Atoi(word)
		if err != nil || length < 0 {
			return nil, usageErrorf("the shape %q is not a list of lengths, such as 8,128", text)
		}
		shape = append(shape, length)
	}
	return shape, nil
}

// traceOf lists the ops that some nodes need, in the order they were built.
// Inputs, variables and constants are values from outside.
func traceOf(outputs []*graph.Node) *trace.Trace {
	t := &trace.Trace{}
	values := map[*graph.Node]trace.Value{}
	valuesOf := func(nodes []*graph.Node) (found []trace.Value) {
		for _, n := range nodes {
			found = append(found, values[n])
		}
		return found
	}
	outside := map[*graph.Node]bool{} // also views of such values, which take no memory
	for _, n := range graph.Ancestors(outputs...) {
		if len(n.Inputs()) == 0 {
			values[n], outside[n] = trace.Value{Op: -1 - len(values)}, true
			continue
		}
		if n.Index() == 0 {
			t.Ops = append(t.Ops, trace.Op{Kind: n.Op().Name, Attributes: fmt.Sprintf("%#v", n.Attrs()), Inputs: valuesOf(n.Inputs()), Cost: 1})
		}
		op, bytes := &t.Ops[len(t.Ops)-1], int64(n.Type().Bytes())
		if outside[n] = n.Op().View != nil && outside[n.Inputs()[0]]; outside[n] {
			bytes = 0
		}
		op.Attributes, op.Bytes = op.Attributes+n.Type().String(), append(op.Bytes, bytes)
		values[n] = trace.Value{Op: len(t.Ops) - 1, Output: n.Index()}
	}
	t.Outputs = valuesOf(outputs)
	return t
}

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx"
	"github.com/reprise-ml/reprise/weights"
)

const gradientsFile = "gradients.safetensors"

func runModel(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := newFlagSet("run", "MODEL.onnx -in NAME=FILE.npy ... -out DIR [-grad]\n\nRuns an ONNX model, and writes its i-th output to DIR/output_i.npy.")
	files := namedValues{}
	flags.Var(files, "in", "an input, as `NAME=FILE.npy`; repeat it for each")
	dir := flags.String("out", "", "the `folder` for the results")
	grad := flags.Bool("grad", false, "also write the gradients of the first output's sum to "+gradientsFile)
	path, err := parseOneFile(flags, args, stdout)
	if err != nil {
		return err
	}
	if *dir == "" {
		return usageErrorf("give a folder for the results with -out")
	}
	model, err := onnx.Load(ctx, path, runOptions(*grad))
	if err != nil {
		return err
	}
	inputs, err := readArrays(files)
	if err != nil {
		return err
	}
	g := graph.NewWithMode(graph.Evaluation)
	outputs := model.Build(g, model.Placeholders(g, inputs))
	var names []string
	var gradients []*graph.Node
	if *grad {
		names, gradients = gradientsOf(outputs[0])
		warnOfFixedInputs(stderr, model)
	}
	program, err := reprise.Compile(append(outputs, gradients...), reprise.Options{})
	if err != nil {
		return inModel(path, err)
	}
	results, err := program.Run(ctx, inputs)
	if err != nil {
		return inModel(path, err)
	}
	if err := writeOutputs(stdout, *dir, model.Outputs(), results); err != nil || !*grad {
		return err
	}
	return writeGradients(stdout, *dir, names, results[len(outputs):])
}

func runOptions(grad bool) onnx.Options {
	if !grad {
		return onnx.Options{}
	}
	return onnx.Options{IsVariable: func(string) bool { return true }}
}

// gradientsOf differentiates the sum of y by the floating-point inputs and variables that y depends on.
func gradientsOf(y *graph.Node) (names []string, gradients []*graph.Node) {
	if !y.DType().IsFloat() {
		return nil, []*graph.Node{graph.Fail("", errors.Errorf("-grad needs a first output of floats, and it is %v", y.Type()), y)}
	}
	var targets []*graph.Node
	for _, n := range graph.Ancestors(y) {
		name, isLeaf := n.InputName()
		if v := n.Variable(); v != nil {
			name, isLeaf = v.Name(), true
		}
		if isLeaf && n.DType().IsFloat() {
			names, targets = append(names, name), append(targets, n)
		}
	}
	if len(targets) == 0 {
		return nil, nil
	}
	gradients = autodiff.GradOrNil(nodes.Sum(y), targets...)
	for i, gradient := range gradients {
		if gradient == nil { // y depends on it through comparisons alone
			gradients[i] = nodes.ZerosLike(targets[i])
		}
	}
	return names, gradients
}

func warnOfFixedInputs(stderr io.Writer, model *onnx.Model) {
	for _, in := range model.Inputs() {
		if in.DecidesShape && in.DType.IsFloat() {
			fmt.Fprintf(stderr, "the input %q is fixed at import, so it gets no gradient\n", in.Name)
		}
	}
}

func writeOutputs(stdout io.Writer, dir string, declared []onnx.Value, results []*array.Array) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return errors.WithStack(err)
	}
	for i, out := range declared {
		path := filepath.Join(dir, fmt.Sprintf("output_%d.npy", i))
		if err := weights.WriteNPYFile(path, results[i]); err != nil {
			return err
		}
		fmt.Fprintf(stdout, "%s  %q %v\n", path, out.Name, graph.TypeOf(results[i]))
	}
	return nil
}

func writeGradients(stdout io.Writer, dir string, names []string, gradients []*array.Array) error {
	file := weights.File{Arrays: array.Map{}}
	for i, name := range names {
		file.Arrays[name] = gradients[i]
	}
	path := filepath.Join(dir, gradientsFile)
	if err := weights.WriteFile(path, file); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "%s  %d gradients\n", path, len(names))
	return nil
}

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/files/atomicfile"
	"github.com/reprise-ml/reprise/internal/files/npy"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx"
	"github.com/reprise-ml/reprise/weights"
	"github.com/reprise-ml/reprise/xla"
)

const gradientsFile = "gradients.safetensors"

func runModel(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := newFlagSet("run", "MODEL.onnx -in NAME=FILE.npy ... -out DIR [-grad] [-seed N]\n\nRuns an ONNX model, and writes its i-th output to DIR/output_i.npy.")
	files := namedValues{}
	flags.Var(files, "in", "an input, as `NAME=FILE.npy`; repeat it for each")
	dir := flags.String("out", "", "the `folder` for the results")
	grad := flags.Bool("grad", false, "also write the gradients of the first output's sum to "+gradientsFile)
	seed := flags.Uint64("seed", 0, "a `number` above 0 for the model's random operators, which are refused without it")
	options := onnx.Options{Logger: plainLogger(stderr)}
	options.Compile.NoWeightCopies = true // One run would not repay them.
	xla.AddFlag(flags, &options.Compile.Device)
	path, err := parseOneFile(flags, args, stdout)
	if err != nil {
		return err
	}
	if *dir == "" {
		return usageErrorf("give a folder for the results with -out")
	}
	if *grad {
		options.IsVariable = func(string) bool { return true }
	}
	if *seed != 0 {
		options.RandomKey = nodes.NewRandomKey(*seed)
	}
	model, err := onnx.Load(ctx, path, options)
	if err != nil {
		return err
	}
	inputs, err := readArrays(files)
	if err != nil {
		return err
	}
	var results []*array.Array
	var names []string
	if *grad {
		warnOfFixedInputs(stderr, model)
		results, names, err = runWithGradients(ctx, model, inputs, options.Compile)
	} else {
		results, err = model.Run(ctx, inputs)
	}
	if err != nil {
		return inModel(path, err)
	}
	if err := writeOutputs(stdout, *dir, model.Outputs(), results); err != nil || !*grad {
		return err
	}
	return writeGradients(stdout, *dir, names, results[len(model.Outputs()):])
}

// runWithGradients returns the outputs and then the gradients, and the names of the latter.
func runWithGradients(ctx context.Context, model *onnx.Model, inputs array.Map, options reprise.Options) ([]*array.Array, []string, error) {
	g := graph.NewWithMode(graph.Evaluation)
	outputs := model.Build(g, model.Placeholders(g, inputs))
	names, gradients := gradientsOf(outputs[0])
	program, err := reprise.Compile(append(outputs, gradients...), options)
	if err != nil {
		return nil, nil, err
	}
	results, err := program.Run(ctx, inputs)
	return results, names, err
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
		written, err := writeAs(path, results[i], out.Declared)
		if err != nil {
			return err
		}
		fmt.Fprintf(stdout, "%s  %q %s%v\n", path, out.Name, written, results[i].Shape())
	}
	return nil
}

// narrowElements holds those of ONNX's types that NumPy has, and that are computed in another.
var narrowElements = map[string]npy.Element{
	"float16": {Kind: 'f', Size: 2}, "int8": {Kind: 'i', Size: 1}, "int16": {Kind: 'i', Size: 2},
	"uint16": {Kind: 'u', Size: 2}, "uint32": {Kind: 'u', Size: 4}, "uint64": {Kind: 'u', Size: 8},
}

// writeAs writes an array in the declared type, or else in its own, and returns the name of that.
func writeAs(path string, a *array.Array, declared string) (string, error) {
	element, isNarrow := narrowElements[declared]
	if !isNarrow {
		return a.DType().String(), weights.WriteNPYFile(path, a)
	}
	if element.Kind == 'f' {
		return declared, weights.WriteNPYFile(path, a.As(array.Float16))
	}
	file, err := npy.Header{Element: element, Shape: a.Shape()}.Encode()
	if err != nil {
		return "", err
	}
	for wide := range slices.Chunk(a.Bytes(), a.DType().Size()) {
		file = append(file, wide[:element.Size]...) // the low bytes come first
	}
	return declared, atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(file)
		return errors.WithStack(err)
	})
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

// Package exporttest checks that a function, written as ONNX, still gives its numbers.
package exporttest

import (
	"context"
	_ "embed" // for the script
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/onnx"
	"github.com/reprise-ml/reprise/weights"
)

// PythonVariable names the environment variable that gives a Python with onnx, onnxruntime and numpy.
const PythonVariable = "REPRISE_TEST_PYTHON"

//go:embed runtime.py
var script string

// Case is a function and inputs for it.
type Case struct {
	Name  string
	Build func(in graph.Inputs) []*graph.Node
	// Inputs has one set or more. An axis whose length differs between them is free.
	Inputs []array.Map
	// Write, unless it is nil, writes the model in place of onnx.Export.
	Write func(path string) error
	// Run, unless it is nil, gives the outputs in place of Build.
	Run func(ctx context.Context, inputs array.Map) ([]*array.Array, error)
	// RuntimeOnly leaves out the importer, for a model with an operator that it lacks.
	RuntimeOnly bool
}

// Forward is the case of a model with one input and one output.
func Forward(name string, forward func(x *graph.Node) *graph.Node, xs ...*array.Array) Case {
	c := Case{Name: name, Build: func(in graph.Inputs) []*graph.Node { return []*graph.Node{forward(in.Get("x"))} }}
	for _, x := range xs {
		c.Inputs = append(c.Inputs, array.Map{"x": x})
	}
	return c
}

// Ramp returns an array of uneven numbers in [0, limit).
func Ramp(dtype array.DType, limit float64, shape ...int) *array.Array {
	a := array.Zeros(dtype, shape...)
	for i := range a.Size() {
		_, fraction := math.Modf(float64(i+1) * math.Phi)
		a.SetFloat(i, limit*fraction)
	}
	return a
}

// Check exports each case, and runs it in our importer. Given a Python, it also has
// onnx.checker check it and ONNX Runtime run it. It returns the path of each model.
func Check(t *testing.T, cases ...Case) (paths []string) {
	t.Helper()
	type run struct {
		name, folder string
		want         []*array.Array
	}
	var runs []run
	for _, c := range cases {
		path := filepath.Join(t.TempDir(), "model.onnx")
		paths = append(paths, path)
		if err := c.write(t, path); err != nil {
			t.Errorf("%s: %v", c.Name, err)
			continue
		}
		if c.Run == nil {
			c.Run = reprise.NewFunc(c.Build, reprise.FuncOptions{Mode: graph.Evaluation}).Run
		}
		for i, inputs := range c.Inputs {
			want, err := c.Run(t.Context(), inputs)
			if err != nil {
				t.Fatalf("%s: %v", c.Name, err)
			}
			if !c.RuntimeOnly {
				got, err := reimport(t, path, inputs)
				compare(t, c.Name+", imported", got, want, err)
			}
			runs = append(runs, run{c.Name + ", in ONNX Runtime", filepath.Join(filepath.Dir(path), fmt.Sprint(i)), want})
			if os.Getenv(PythonVariable) != "" {
				save(t, runs[len(runs)-1].folder, inputs)
			}
		}
	}
	if os.Getenv(PythonVariable) == "" {
		return paths
	}
	python := exec.CommandContext(t.Context(), os.Getenv(PythonVariable), "-c", script)
	for _, r := range runs {
		python.Args = append(python.Args, r.folder)
	}
	if out, err := python.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, r := range runs {
		got, err := results(r.folder, len(r.want))
		compare(t, r.name, got, r.want, err)
	}
	return paths
}

func (c Case) write(t *testing.T, path string) error {
	if c.Write != nil {
		return c.Write(path)
	}
	var options onnx.ExportOptions
	for name, a := range c.Inputs[0] {
		in := onnx.Value{Name: name, DType: a.DType()}
		for axis, length := range a.Shape() {
			dim, lengths := onnx.Dim{Length: length}, []int{}
			for _, other := range c.Inputs {
				lengths = append(lengths, other[name].Shape()[axis])
			}
			if slices.Min(lengths) != slices.Max(lengths) {
				dim = onnx.Dim{Symbol: fmt.Sprint(lengths)}
			}
			in.Shape = append(in.Shape, dim)
		}
		options.Inputs = append(options.Inputs, in)
	}
	slices.SortFunc(options.Inputs, func(a, b onnx.Value) int { return strings.Compare(a.Name, b.Name) })
	return onnx.Export(t.Context(), path, c.Build, options)
}

func reimport(t *testing.T, path string, inputs array.Map) ([]*array.Array, error) {
	model, err := onnx.Load(t.Context(), path, onnx.Options{})
	if err != nil {
		return nil, err
	}
	return model.Run(t.Context(), inputs)
}

// save writes NAME.npy for each input, or for strings NAME.txt with the shape and then a line for each.
func save(t *testing.T, folder string, inputs array.Map) {
	err := os.Mkdir(folder, 0o777)
	for name, a := range inputs {
		switch stem := filepath.Join(folder, name); {
		case err != nil:
		case a.DType() == array.String:
			lines := append([]string{strings.Trim(a.Shape().String(), "[]")}, array.Data[string](a)...)
			err = os.WriteFile(stem+".txt", []byte(strings.Join(lines, "\n")), 0o666)
		default:
			err = weights.WriteNPYFile(stem+".npy", a)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
}

func results(folder string, count int) ([]*array.Array, error) {
	if fault, err := os.ReadFile(filepath.Join(folder, "fault")); err == nil {
		return nil, fmt.Errorf("%s", fault)
	}
	outputs := make([]*array.Array, count)
	for i := range outputs {
		var err error
		if outputs[i], err = weights.ReadNPYFile(filepath.Join(folder, fmt.Sprintf("%d.result", i))); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

func compare(t *testing.T, name string, got, want []*array.Array, err error) {
	t.Helper()
	if err != nil || len(got) != len(want) {
		t.Errorf("%s: got %d outputs of %d: %v", name, len(got), len(want), err)
		return
	}
	for i := range want {
		if !isClose(got[i], want[i]) {
			t.Errorf("%s: output %d is\n%v, want\n%v", name, i, got[i], want[i])
		}
	}
}

func isClose(got, want *array.Array) bool {
	if !graph.TypeOf(got).Equal(graph.TypeOf(want)) || !want.DType().IsFloat() {
		return got.Equal(want)
	}
	tolerance := 1e-10
	if want.DType() == array.Float32 {
		tolerance = 2e-5
	}
	return slices.EqualFunc(got.Float64s(), want.Float64s(), func(g, w float64) bool {
		return g == w || math.IsNaN(g) && math.IsNaN(w) || !math.IsInf(w, 0) && math.Abs(g-w) <= tolerance*(1+math.Abs(w))
	})
}
